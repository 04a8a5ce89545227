//! Arrays in memory that are stored by name, so that a new statistic changes no format.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{EnumCount, VariantArray};

use crate::solver::Status;
use crate::statistics::mean::Mean;
use crate::study::Metric;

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

/// For the first `N` metrics.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "Named<Mean>", from = "Named<Mean>")]
pub struct ByMetric<const N: usize>(pub [Mean; N]);

impl<const N: usize> Default for ByMetric<N> {
    fn default() -> Self {
        Self([Mean::default(); N])
    }
}

impl<const N: usize> From<ByMetric<N>> for Named<Mean> {
    fn from(means: ByMetric<N>) -> Self {
        to_names::<Metric, _>(means.0)
    }
}

impl<const N: usize> From<Named<Mean>> for ByMetric<N> {
    fn from(named: Named<Mean>) -> Self {
        Self(from_names::<Metric, _, _>(named))
    }
}
