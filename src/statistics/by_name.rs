//! Arrays in memory that are stored by name, so that a new statistic changes no format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{EnumCount, VariantArray};

use super::Metric;
use crate::solver::Status;
use crate::statistics::mean::Mean;

type Named<T> = BTreeMap<String, T>;

/// Empty entries are left out.
fn to_names<K: VariantArray + Copy + Into<&'static str>, T: Default + PartialEq>(
    values: impl IntoIterator<Item = T>,
) -> Named<T> {
    let named = K::VARIANTS.iter().map(|&key| key.into().to_owned()).zip(values);
    named.filter(|(_, value)| *value != T::default()).collect()
}

/// A name that is not there is empty, and one that is not known is passed over.
fn from_names<K: VariantArray + Copy + Into<&'static str>, T: Default, const N: usize>(mut named: Named<T>) -> [T; N] {
    std::array::from_fn(|index| named.remove(K::VARIANTS[index].into()).unwrap_or_default())
}

/// A count of fits for each status.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "Named<u64>", from = "Named<u64>")]
pub struct ByStatus(pub [u64; Status::COUNT]);

impl From<ByStatus> for Named<u64> {
    fn from(counts: ByStatus) -> Self {
        to_names::<Status, _>(counts.0)
    }
}

impl From<Named<u64>> for ByStatus {
    fn from(named: Named<u64>) -> Self {
        Self(from_names::<Status, _, _>(named))
    }
}

/// One value for each metric.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ByMetric<T>(pub [T; Metric::COUNT]);

impl<T> std::ops::Index<Metric> for ByMetric<T> {
    type Output = T;

    fn index(&self, metric: Metric) -> &T {
        &self.0[metric as usize]
    }
}

impl<T> std::ops::IndexMut<Metric> for ByMetric<T> {
    fn index_mut(&mut self, metric: Metric) -> &mut T {
        &mut self.0[metric as usize]
    }
}

impl Default for ByMetric<Mean> {
    fn default() -> Self {
        Self([Mean::default(); Metric::COUNT])
    }
}

impl ByMetric<Mean> {
    pub fn merge(&mut self, other: &Self) {
        self.0
            .iter_mut()
            .zip(&other.0)
            .filter(|(_, other)| other.count > 0)
            .for_each(|(mean, other)| mean.merge(other));
    }
}

impl Serialize for ByMetric<Mean> {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        to_names::<Metric, _>(self.0).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ByMetric<Mean> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Named::deserialize(deserializer).map(|named| Self(from_names::<Metric, _, _>(named)))
    }
}
