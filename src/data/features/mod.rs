//! Distributions of synthetic features.
//!
//! A distribution is one file here, one in `shaders/distributions/`, and one entry in the list below.

mod gaussian;
mod long_servedio;
mod uniform;

use std::sync::Arc;

use rand::rngs::ChaCha8Rng;

use crate::Result;
use crate::options::named;

pub use gaussian::{fill_normal, normals_from_words};

macro_rules! distributions {
    ($($(#[doc = $doc:literal])+ $module:ident::$name:ident),* $(,)?) => {
        named!(
            "kebab-case",
            /// The distribution of synthetic features.
            pub enum FeatureKind { $($(#[doc = $doc])+ $name),* }
        );

        impl FeatureKind {
            /// Fails if the distribution cannot take these `parameters`.
            pub(crate) fn with(self, parameters: &Parameters) -> Result<Features> {
                let distribution: Arc<dyn Distribution> = match self {
                    $(Self::$name => Arc::new($module::$name::new(parameters)?)),*
                };
                Ok(Features { kind: self, distribution })
            }

            /// The name and text of the distribution's WGSL file.
            pub(crate) fn shader(self) -> (&'static str, &'static str) {
                match self {
                    $(Self::$name => (
                        concat!("distributions/", stringify!($module), ".wgsl"),
                        include_str!(concat!("../../../shaders/distributions/", stringify!($module), ".wgsl")),
                    )),*
                }
            }
        }
    };
}

distributions![
    /// Independent and standard normal.
    gaussian::Gaussian,
    /// Independent and uniform on [0, 1].
    uniform::Uniform,
    /// The three points (1, 0), (g, 5g) and (g, -g).
    long_servedio::LongServedio,
];

/// The options that a distribution may depend on.
pub struct Parameters {
    pub d: usize,
    pub gamma: f64,
    pub masses: [f64; 3],
}

/// What a distribution's file supplies. Unless it has `atoms`, its features must be independent and identically
/// distributed. The default methods claim nothing, and are always safe.
pub trait Distribution: std::fmt::Debug + Send + Sync {
    /// Fills `columns`, each `rows` long, from one word of `stream` for each entry. The WGSL must give the same bits.
    fn fill(&self, stream: &mut ChaCha8Rng, columns: &mut [f32], rows: usize);

    /// E x^power, for the first feature.
    fn moment(&self, power: usize) -> f64;

    /// About the least of E (x . v)^2 over unit vectors v, where x has `width` entries and may end in a one.
    fn least_variance(&self, width: usize, intercept: bool) -> f64;

    /// A lower bound on the mean of |x . v| over a sample of `rows` rows, for all unit vectors v at once.
    /// Where it is above zero, existence can be proved without going to float64.
    fn least_mean_projection(&self, _rows: usize, _width: usize) -> f64 {
        0.0
    }

    /// Whether the features have a density. Then tied rows, dependent columns and quasi-separation have no chance, and
    /// the solver need not look for them.
    fn is_continuous(&self) -> bool {
        false
    }

    /// Whether the features are N(0, I), for which risks need no test sample.
    fn is_standard_normal(&self) -> bool {
        false
    }

    /// Whether every draw is exact in float16 and below 8 in size, as a GPU's matrix units need.
    fn fits_float16(&self) -> bool {
        false
    }

    /// The points of a finite distribution in the plane. Empty for any other.
    fn atoms(&self) -> &[Atom] {
        &[]
    }

    /// Numbers that the WGSL template gets as `constants`.
    fn shader_constants(&self) -> &[u32] {
        &[]
    }

    /// A table that the WGSL reads at binding 3, unless it is empty.
    fn shader_table(&self) -> &[[u32; 2]] {
        &[]
    }
}

/// A point of a finite distribution, and its probability.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Atom {
    pub mass: f64,
    pub point: [f64; 2],
}

/// A distribution with its parameters set.
#[derive(Clone, Debug)]
pub struct Features {
    pub kind: FeatureKind,
    distribution: Arc<dyn Distribution>,
}

impl std::ops::Deref for Features {
    type Target = dyn Distribution;

    fn deref(&self) -> &Self::Target {
        &*self.distribution
    }
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use super::*;
    use crate::data::stream::{Address, Purpose};

    #[test]
    fn draws_have_the_claimed_moments_and_bounds() {
        const ROWS: usize = 200_000;
        for kind in FeatureKind::VARIANTS {
            let features = kind.with(&Parameters { d: 2, gamma: 0.1, masses: [0.25, 0.5, 0.25] }).unwrap();
            let mut columns = vec![0.0; 2 * ROWS];
            features.fill(&mut Address::default().open(Purpose::Features, 0), &mut columns, ROWS);
            for power in 1..=4 {
                let mean = columns[..ROWS].iter().map(|&x| f64::from(x).powi(power as i32)).sum::<f64>() / ROWS as f64;
                let standard_error = (features.moment(2 * power) / ROWS as f64).sqrt();
                assert!((mean - features.moment(power)).abs() < 4.0 * standard_error, "{kind}, power {power}");
            }
            let is_float16 = |&x: &f32| x.abs() < 8.0 && half::f16::from_f32(x).to_f32() == x;
            assert!(!features.fits_float16() || columns.iter().all(is_float16), "{kind}");
            let mean_size = columns[..ROWS].iter().map(|x| f64::from(x.abs())).sum::<f64>() / ROWS as f64;
            assert!(features.least_mean_projection(ROWS, 2) < mean_size, "{kind}");
        }
    }
}
