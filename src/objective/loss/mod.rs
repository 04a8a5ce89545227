//! Margin losses. Each is one file here, one in `shaders/losses/`, and one entry in the list below.

mod panel;

use fearless_simd::{Level, Simd, dispatch};

use crate::numeric::lanes::{Lanes, Real};
use crate::numeric::parallel;
use crate::options::named;

pub use logistic::sigmoid;
pub use panel::{Rows, Totals, Weighting};

macro_rules! losses {
    ($($module:ident::$name:ident),* $(,)?) => {
        $(mod $module;)*

        named!("kebab-case", pub enum Loss { $($name),* });

        impl Loss {
            pub fn traits(self) -> Traits {
                match self { $(Self::$name => $module::$name::TRAITS),* }
            }

            /// The value and its first two derivatives at `margin`, in float64.
            #[inline]
            pub fn at(self, margin: f64, knob: f64) -> [f64; 3] {
                match self { $(Self::$name => $module::$name::at(margin, knob)),* }
            }

            /// Sums one fit's losses over `scores`, and replaces the scores by the derivatives in them.
            #[inline(always)]
            pub fn sum<T: Real, S: Simd>(self, simd: S, scores: &mut [T], rows: Rows<T>, weighting: Option<&Weighting>, knob: T) -> Totals {
                match self { $(Self::$name => panel::sum::<$module::$name, T, S>(simd, scores, rows, weighting, knob)),* }
            }

            /// The name and text of its WGSL file.
            pub fn shader(self) -> (&'static str, &'static str) {
                match self {
                    $(Self::$name => (
                        concat!("losses/", stringify!($module), ".wgsl"),
                        include_str!(concat!("../../../shaders/losses/", stringify!($module), ".wgsl")),
                    )),*
                }
            }
        }
    };
}

losses![
    logistic::Logistic,
    hinge::Hinge,
    squared_hinge::SquaredHinge,
    square::Square,
    unhinged::Unhinged,
    t_logistic::TLogistic,
    tangent::Tangent,
];

impl Loss {
    #[inline]
    pub fn value(self, margin: f64) -> f64 {
        self.at(margin, 0.0)[0]
    }

    /// The mean loss of `scores` on rows with these `labels`, and `weights` whose mean is one.
    pub fn mean(self, scores: &[f64], labels: &[bool], weights: Option<&[f64]>) -> f64 {
        const RUN: usize = Rows::<f64>::MOST;
        let (mut run, mut bits, mut run_weights) = ([0.0; RUN], [0; RUN], [0.0; RUN]);
        let sums = parallel::ranges(scores.len(), RUN).map(|range| {
            let count = range.len();
            run[..count].copy_from_slice(&scores[range.clone()]);
            bits.iter_mut().zip(&labels[range.clone()]).for_each(|(bits, &label)| *bits = label.into());
            weights.inspect(|weights| run_weights[..count].copy_from_slice(&weights[range]));
            let rows = Rows { count, labels: &bits, member: 0, weights: Some(&run_weights[..]) };
            dispatch!(Level::new(), simd => self.sum(simd, &mut run, rows, weights.and(Some(&Weighting::PLAIN)), 0.0))
                .loss
        });
        sums.sum::<f64>() / scores.len() as f64
    }
}

/// What the solver must know of a loss.
#[derive(Clone, Copy, Debug)]
pub struct Traits {
    /// A typical second derivative, which sizes the first step.
    pub curvature: f64,
    pub convex: bool,
    /// loss(m) - loss(-m) is linear in m, so the loss curves alike at m and at -m.
    pub linear_odd: bool,
    /// It is zero from a margin of one on, so a minimiser need not be unique.
    pub flat: bool,
    pub kind: Kind,
    pub growth: Growth,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Falls towards zero without reaching it, so separable data has no minimiser.
    /// The knob is a tilt: that multiple of the margin is taken off the loss.
    Vanishing,
    /// Smooth, and reaches its least value.
    Attained,
    /// Has a corner. The knob is the width over which it is rounded, and zero gives the loss itself.
    Cornered,
    /// A straight line, whose minimiser under a penalty has a closed form.
    Linear,
}

/// How the loss grows as the margin falls, if that outweighs its growth as the margin rises.
/// With a negative weight on mirrored margins, this decides whether there is a lower bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Growth {
    Neither,
    Logarithmic,
    Linear,
    Quadratic,
}

/// A vector of losses: each is `value + ln(factor)`, with a factor from 1 to 2. One logarithm serves many factors.
pub struct Terms<V> {
    pub value: V,
    pub factor: Option<V>,
    pub slope: V,
    /// For a rounded corner: by how much the loss's tangent here lies below the exact loss.
    pub gap: Option<V>,
}

trait Formula {
    const TRAITS: Traits;

    fn at(margin: f64, knob: f64) -> [f64; 3];

    fn lanes<T: Real, S: Simd>(simd: S, margin: Lanes<T, S>, knob: T) -> Terms<Lanes<T, S>>;
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;

    #[test]
    fn derivatives_match_differences() {
        for &loss in Loss::VARIANTS {
            let knob = if loss == Loss::Hinge { 0.3 } else { 0.0 };
            for margin in [-30.0, -2.5, -0.3, 0.0, 0.6, 1.4, 12.0] {
                let (below, above) = (loss.at(margin - 1e-5, knob), loss.at(margin + 1e-5, knob));
                for order in 0..2 {
                    let difference = (above[order] - below[order]) / 2e-5;
                    approx::assert_abs_diff_eq!(loss.at(margin, knob)[order + 1], difference, epsilon = 1e-6);
                }
            }
        }
    }
}
