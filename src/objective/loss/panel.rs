//! Any loss, summed over a panel of one fit's scores. `shaders/objective.wgsl` does the same on the GPU.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{Formula, Growth, Tail, Terms};
use crate::numeric::lanes::{BitLanes, Lanes, Real, ln, load, splat, store};

/// A row with label y (0 negative, 1 positive) costs `own[y] * loss(margin) + mirrored[y] * loss(-margin)`.
/// Every estimator and class weight takes this form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Weighting {
    pub own: [f64; 2],
    pub mirrored: [f64; 2],
}

impl Weighting {
    pub const PLAIN: Self = Self { own: [1.0; 2], mirrored: [0.0; 2] };

    pub fn is_two_sided(&self) -> bool {
        self.mirrored != [0.0; 2]
    }
}

/// Two changes that the solver can make to a loss. Zero leaves it as it is.
#[derive(Clone, Copy, Debug, Default)]
pub struct Perturbation<T> {
    /// The width over which a kink is rounded.
    pub smoothing: T,
    /// A vanishing loss has this multiple of the margin taken off, to prove that a minimiser exists.
    pub tilt: T,
}

/// The labels and weights of a panel's rows. The slices are padded to whole SIMD vectors.
#[derive(Clone, Copy)]
pub struct Rows<'a, T: Real> {
    pub count: usize,
    pub labels: &'a [T::Bits],
    /// The bit of `labels` to read.
    pub member: usize,
    /// Row weights, which are read only if there is a `Weighting`.
    pub weights: Option<&'a [T]>,
}

impl<T: Real> Rows<'_, T> {
    /// The most rows in a panel. With more, a product of factors could overflow.
    pub const MOST: usize = 256;
}

/// One fit's sums over some rows.
#[derive(Clone, Copy, Debug)]
pub struct Totals {
    pub loss: f64,
    /// The sum of `Terms::gap`.
    pub gap: f64,
    /// The coefficient of the objective's leading term as these scores are scaled up. Only for a two-sided weighting.
    pub growth: f64,
    pub least_margin: f64,
}

impl Totals {
    pub const NONE: Self = Self { loss: 0.0, gap: 0.0, growth: 0.0, least_margin: f64::INFINITY };

    #[inline]
    pub fn merge(self, other: Self) -> Self {
        let least_margin = self.least_margin.min(other.least_margin);
        Self {
            loss: self.loss + other.loss,
            gap: self.gap + other.gap,
            growth: self.growth + other.growth,
            least_margin,
        }
    }
}

struct Sums<V> {
    value: V,
    product: V,
    gap: V,
    growth: V,
    least_margin: V,
}

#[simd]
pub(super) fn sum<F: Formula, T: Real, S: Simd>(
    simd: S,
    scores: &mut [T],
    rows: Rows<T>,
    weighting: Option<&Weighting>,
    perturbation: Perturbation<T>,
) -> Totals {
    let (zero, one, far) = (splat::<T, S>(simd, 0.0), splat::<T, S>(simd, 1.0), splat::<T, S>(simd, f64::INFINITY));
    let mut sums = Sums { value: zero, product: one, gap: zero, growth: zero, least_margin: far };
    let lanes = Lanes::<T, S>::LEN;
    let (whole, rest) = (rows.count / lanes, rows.count % lanes);
    let real = Lanes::<T, S>::from_fn(simd, |lane| T::from(lane < rest));

    if let Some(weighting) = weighting {
        for index in 0..rows.count.div_ceil(lanes) {
            let (margin, negative) = margins::<T, S>(simd, scores, &rows, index);
            let weight =
                if index < whole { one } else { real } * rows.weights.map_or(one, |weights| load(simd, weights, index));
            let is_negative = Lanes::<T, S>::from_bits(one.to_bits() | negative).simd_lt(zero);
            let [own, mirrored] = [weighting.own, weighting.mirrored];
            let own = weight * is_negative.select(splat::<T, S>(simd, own[0]), splat::<T, S>(simd, own[1]));
            let mut slope = add_weighted::<F, T, S>(simd, &mut sums, margin, own, perturbation);
            if weighting.is_two_sided() {
                let mirrored =
                    weight * is_negative.select(splat::<T, S>(simd, mirrored[0]), splat::<T, S>(simd, mirrored[1]));
                slope -= add_weighted::<F, T, S>(simd, &mut sums, -margin, mirrored, perturbation);
                sums.growth += margin.simd_lt(zero).select(own, mirrored) * growth::<F, T, S>(simd, margin.abs());
            }
            sums.least_margin = sums.least_margin.min(weight.simd_gt(zero).select(margin, far));
            store(Lanes::<T, S>::from_bits(slope.to_bits() ^ negative), scores, index);
        }
    } else {
        for (scores, labels) in scores.chunks_exact_mut(lanes).zip(rows.labels.chunks_exact(lanes)).take(whole) {
            add_plain::<F, T, S>(simd, &mut sums, scores, &Rows { labels, ..rows }, None, perturbation);
        }
        if rest > 0 {
            let rows = Rows { labels: &rows.labels[whole * lanes..], ..rows };
            add_plain::<F, T, S>(simd, &mut sums, &mut scores[whole * lanes..], &rows, Some(real), perturbation);
        }
    }
    Totals {
        loss: (sums.value + ln::<T, S>(simd, sums.product)).reduce_sum().into(),
        gap: sums.gap.reduce_sum().into(),
        growth: sums.growth.reduce_sum().into(),
        least_margin: sums.least_margin.reduce_min().into(),
    }
}

#[inline(always)]
fn perturbed<F: Formula, T: Real, S: Simd>(
    simd: S,
    margin: Lanes<T, S>,
    Perturbation { smoothing, tilt }: Perturbation<T>,
) -> Terms<Lanes<T, S>> {
    let mut terms = F::lanes::<T, S>(simd, margin, smoothing);
    if let Some(Tail::Vanishing) = F::PROPERTIES.tail {
        (terms.value, terms.slope) = (margin.mul_add(-tilt, terms.value), terms.slope - tilt);
    }
    terms
}

/// One vector of margins, and the sign bits that turn scores into them.
#[inline(always)]
fn margins<T: Real, S: Simd>(simd: S, scores: &[T], rows: &Rows<T>, index: usize) -> (Lanes<T, S>, BitLanes<T, S>) {
    let to_sign_bit = (8 * size_of::<T>() - 1 - rows.member) as u32;
    let negative =
        !(load::<BitLanes<T, S>, S>(simd, rows.labels, index) << to_sign_bit) & splat::<T, S>(simd, -0.0).to_bits();
    (Lanes::<T, S>::from_bits(load::<Lanes<T, S>, S>(simd, scores, index).to_bits() ^ negative), negative)
}

/// Adds the first vector of `scores` to `sums`, without weights. Where `real` is zero the row is padding.
#[inline(always)]
fn add_plain<F: Formula, T: Real, S: Simd>(
    simd: S,
    sums: &mut Sums<Lanes<T, S>>,
    scores: &mut [T],
    rows: &Rows<T>,
    real: Option<Lanes<T, S>>,
    perturbation: Perturbation<T>,
) {
    let (margin, negative) = margins::<T, S>(simd, scores, rows, 0);
    let terms = perturbed::<F, T, S>(simd, margin, perturbation);
    store(Lanes::<T, S>::from_bits(terms.slope.to_bits() ^ negative), scores, 0);
    sums.value += or_neutral::<T, S>(simd, real, terms.value, 0.0);
    sums.least_margin = sums.least_margin.min(or_neutral::<T, S>(simd, real, margin, f64::INFINITY));
    if let Some(factor) = terms.factor {
        sums.product *= or_neutral::<T, S>(simd, real, factor, 1.0);
    }
    if let Some(gap) = terms.gap {
        sums.gap += or_neutral::<T, S>(simd, real, gap, 0.0);
    }
}

#[inline(always)]
fn or_neutral<T: Real, S: Simd>(simd: S, real: Option<Lanes<T, S>>, term: Lanes<T, S>, neutral: f64) -> Lanes<T, S> {
    let Some(real) = real else { return term };
    real.simd_gt(splat::<T, S>(simd, 0.0)).select(term, splat::<T, S>(simd, neutral))
}

/// Adds one vector of weighted losses to `sums`, and returns their weighted slopes.
#[inline(always)]
fn add_weighted<F: Formula, T: Real, S: Simd>(
    simd: S,
    sums: &mut Sums<Lanes<T, S>>,
    margin: Lanes<T, S>,
    weight: Lanes<T, S>,
    perturbation: Perturbation<T>,
) -> Lanes<T, S> {
    let mut terms = perturbed::<F, T, S>(simd, margin, perturbation);
    if let Some(factor) = terms.factor {
        terms.value += ln::<T, S>(simd, factor);
    }
    if let Some(gap) = terms.gap {
        sums.gap = gap.mul_add(weight.abs(), sums.gap);
    }
    sums.value = terms.value.mul_add(weight, sums.value);
    terms.slope * weight
}

#[inline(always)]
fn growth<F: Formula, T: Real, S: Simd>(simd: S, size: Lanes<T, S>) -> Lanes<T, S> {
    let zero = splat::<T, S>(simd, 0.0);
    match F::PROPERTIES.growth.unwrap_or(Growth::Balanced) {
        Growth::Balanced => zero,
        Growth::Logarithmic => size.simd_gt(zero).select(splat::<T, S>(simd, 1.0), zero),
        Growth::Linear => size,
        Growth::Quadratic => size * size,
    }
}
