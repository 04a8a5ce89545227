//! Losses, as functions of the margin: the label, -1 or 1, times the score.
//!
//! A loss is one file here, one in `shaders/losses/`, and one entry in the list below.

mod hinge;
mod logistic;
mod panel;
mod properties;
mod square;
mod squared_hinge;
mod t_logistic;
mod tangent;
mod unhinged;

use fearless_simd::{Level, Simd, dispatch};

use crate::numeric::lanes::{Lanes, Real};
use crate::numeric::parallel;
use crate::options::named;

pub use logistic::sigmoid;
pub use panel::{Perturbation, Rows, Totals, Weighting};
pub use properties::{Components, Growth, Properties, Tail};

macro_rules! losses {
    ($($(#[doc = $doc:literal])+ $(#[cfg($only:meta)])? $module:ident::$name:ident),* $(,)?) => {
        named!(
            "kebab-case",
            /// A loss, as a function of the margin m: the label, -1 or 1, times the score.
            pub enum Loss { $($(#[doc = $doc])+ $(#[cfg($only)])? $name),* }
        );

        impl Loss {
            #[inline]
            pub(crate) fn properties(self) -> &'static Properties {
                match self { $($(#[cfg($only)])? Self::$name => &$module::$name::PROPERTIES),* }
            }

            /// The value and its first two derivatives, in float64. Any kink is rounded over the width `smoothing`.
            #[inline]
            pub(crate) fn at(self, margin: f64, smoothing: f64) -> [f64; 3] {
                match self { $($(#[cfg($only)])? Self::$name => $module::$name::at(margin, smoothing)),* }
            }

            /// Sums one fit's losses over `scores`, and replaces each score by the derivative in it.
            #[inline(always)]
            pub(crate) fn sum<T: Real, S: Simd>(
                self,
                simd: S,
                scores: &mut [T],
                rows: Rows<T>,
                weighting: Option<&Weighting>,
                perturbation: Perturbation<T>,
            ) -> Totals {
                match self {
                    $($(#[cfg($only)])? Self::$name => panel::sum::<$module::$name, T, S>(simd, scores, rows, weighting, perturbation)),*
                }
            }

            /// The name and text of the loss's WGSL file.
            pub(crate) fn shader(self) -> (&'static str, &'static str) {
                match self {
                    $($(#[cfg($only)])? Self::$name => (
                        concat!("losses/", stringify!($module), ".wgsl"),
                        include_str!(concat!("../../../shaders/losses/", stringify!($module), ".wgsl")),
                    )),*
                }
            }
        }
    };
}

losses![
    /// log(1 + exp(-m)).
    logistic::Logistic,
    /// max(0, 1 - m).
    hinge::Hinge,
    /// max(0, 1 - m)^2.
    squared_hinge::SquaredHinge,
    /// (1 - m)^2.
    square::Square,
    /// 1 - m.
    unhinged::Unhinged,
    /// log(1 - m + sqrt(1 + m^2)).
    t_logistic::TLogistic,
    /// (2 atan(m) - 1)^2.
    tangent::Tangent,
    /// The logistic loss, with none of its properties known.
    #[cfg(test)]
    logistic::Unclaimed,
];

impl Loss {
    /// The loss at `margin`.
    #[inline]
    pub fn value(self, margin: f64) -> f64 {
        self.at(margin, 0.0)[0]
    }

    /// The mean loss of `scores` on rows with these `labels`, and `weights` whose mean is one.
    pub(crate) fn mean(self, scores: &[f64], labels: &[bool], weights: Option<&[f64]>) -> f64 {
        const RUN: usize = Rows::<f64>::MOST;
        let (mut run, mut bits, mut run_weights) = ([0.0; RUN], [0; RUN], [0.0; RUN]);
        let sums = parallel::ranges(scores.len(), RUN).map(|range| {
            let count = range.len();
            run[..count].copy_from_slice(&scores[range.clone()]);
            bits.iter_mut().zip(&labels[range.clone()]).for_each(|(bits, &label)| *bits = label.into());
            weights.inspect(|weights| run_weights[..count].copy_from_slice(&weights[range]));
            let rows = Rows { count, labels: &bits, member: 0, weights: Some(&run_weights[..]) };
            dispatch!(Level::new(), simd => self.sum(simd, &mut run, rows, weights.and(Some(&Weighting::PLAIN)), Perturbation::default()))
                .loss
        });
        sums.sum::<f64>() / scores.len() as f64
    }
}

/// The losses of a SIMD vector of margins.
pub struct Terms<V> {
    /// Each loss is `value + ln(factor)`. A factor lies from 1 to 2, so one logarithm can serve a product of many.
    pub value: V,
    pub factor: Option<V>,
    pub slope: V,
    /// For a rounded kink: how far the tangent at the margin lies below the exact loss there.
    pub gap: Option<V>,
}

/// What a loss's file supplies. A loss without a kink ignores `smoothing`.
trait Formula {
    const PROPERTIES: Properties;

    /// The value and its first two derivatives, in float64.
    fn at(margin: f64, smoothing: f64) -> [f64; 3];

    /// The value and the slope for a SIMD vector of margins.
    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, smoothing: T) -> Terms<Lanes<T, S>>;
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use strum::VariantArray;

    use super::*;
    use crate::numeric::normal;

    const MARGINS: [f64; 7] = [-30.0, -2.5, -0.3, 0.0, 0.6, 1.4, 12.0];

    #[test]
    fn derivatives_match_differences() {
        for (loss, margin) in Loss::VARIANTS.iter().flat_map(|loss| MARGINS.map(|margin| (loss, margin))) {
            let (below, above) = (loss.at(margin - 1e-5, 0.3), loss.at(margin + 1e-5, 0.3));
            for order in 0..2 {
                let difference = (above[order] - below[order]) / 2e-5;
                approx::assert_relative_eq!(
                    loss.at(margin, 0.3)[order + 1],
                    difference,
                    epsilon = 1e-6,
                    max_relative = 1e-9
                );
            }
        }
    }

    #[test]
    fn claimed_properties_hold() {
        for &loss in Loss::VARIANTS {
            let (properties, value) = (loss.properties(), |margin| loss.value(margin));
            let curves_up = MARGINS.iter().all(|&margin| loss.at(margin, 0.3)[2] >= 0.0);
            assert!(properties.convex.is_none_or(|convex| convex == curves_up), "{loss}");
            assert_eq!(properties.has_kink, (loss.at(1.0 + 1e-9, 0.0)[1] - loss.at(1.0 - 1e-9, 0.0)[1]).abs() > 1e-3);
            assert!(
                match properties.tail {
                    Some(Tail::Vanishing) => 0.0 < value(20.0) && value(1e9) < 1e-8,
                    Some(Tail::Flat) => value(0.999) > 0.0 && value(1.001) == 0.0,
                    Some(Tail::Rising) => value(20.0) > value(1.0),
                    Some(Tail::Linear) => MARGINS.iter().all(|&margin| loss.at(margin, 0.0)[2] == 0.0),
                    None => true,
                },
                "{loss}"
            );
            for margin in MARGINS {
                if let Some(slope) = properties.odd_slope {
                    assert_abs_diff_eq!(value(margin) - value(-margin), 2.0 * slope * margin, epsilon = 1e-12);
                }
                if let Some(mean) = properties.normal_mean {
                    let nodes = (-8000..=8000).map(|node| f64::from(node) / 1000.0);
                    let sum: f64 = nodes.map(|z| normal::density(z) * value(margin + 2.0 * z) / 1000.0).sum();
                    assert_abs_diff_eq!(mean(margin, 2.0), sum, epsilon = 1e-6);
                }
                if let Some(mixture) = properties.normal_mixture {
                    let part = |&(variance, share): &(f64, f64)| {
                        share * variance.sqrt() * normal::excess(margin / variance.sqrt())
                    };
                    assert_abs_diff_eq!(mixture().iter().map(part).sum::<f64>(), value(margin), epsilon = 1e-7);
                }
            }
        }
    }
}
