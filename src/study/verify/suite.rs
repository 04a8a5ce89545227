//! A quick set of shapes that reaches every kernel, loss and estimator, and the edges of each.

use strum::VariantArray;

use crate::data::{FeatureKind, Labels};
use crate::estimate::Kernel;
use crate::objective::{ClassWeights, Estimator, Loss};
use crate::solver::Method;
use crate::study::{Noise, Spec};

pub fn built_in() -> Vec<Spec> {
    let figure = || Spec { trials: 3, ..Spec::default() };
    let shape = |n, d, rates: u32| Spec {
        n: vec![n],
        d: vec![d],
        rho: (0..rates).map(|index| f64::from(index) / 100.0).collect(),
        trials: 2,
        ..Spec::default()
    };
    let every_loss = || Spec { loss: Loss::VARIANTS.to_vec(), rho: vec![0.0, 0.1], l2: vec![0.02], ..shape(300, 3, 0) };
    vec![
        figure(),
        Spec { n: vec![400], method: Method::Gd, ..figure() },
        // The fused kernel: the least of everything, separable data, two groups at its widest, and many spans.
        Spec { signal: "x1".into(), l2: vec![0.5], ..shape(1, 1, 1) },
        Spec { rho: vec![0.0], trials: 5, ..shape(60, 50, 1) },
        Spec { intercept: true, signal: "1+x1*x2-x3".into(), ..shape(1001, 75, 33) },
        Spec { labels: Labels::Sign, signal: "x1^2+x2-1".into(), independent: true, trials: 1, ..shape(100_003, 3, 2) },
        // The two-pass kernels: a full group over several tiles, d > n, and their narrowest on a shared, weighted
        // table.
        Spec { l2: vec![0.05], trials: 1, ..shape(333, 261, 32) },
        Spec { l2: vec![0.1], trials: 1, ..shape(37, 1030, 2) },
        Spec {
            intercept: true,
            test_size: Some(9),
            splits: 1,
            clean_fraction: 0.3,
            noisy_weight: 0.5,
            ..shape(1301, 76, 5)
        },
        // Losses, estimators, the other noise and features, and the kernel scorer.
        Spec { d: vec![17], ..every_loss() },
        Spec {
            estimator: Estimator::VARIANTS.to_vec(),
            class_weights: ClassWeights::Fixed([1.5, 0.5]),
            ..every_loss()
        },
        Spec {
            features: FeatureKind::Uniform,
            signal: "4*x1-2".into(),
            noise: Noise::Boundary,
            rho: vec![0.3],
            ..shape(300, 3, 0)
        },
        Spec {
            noise: Noise::Class,
            rho: vec![0.1],
            rho_negative: vec![0.3],
            l2: vec![0.01],
            trials: 2,
            ..Spec::long_servedio()
        },
        Spec {
            kernel: Kernel::Rbf,
            loss: vec![Loss::Unhinged],
            test_size: Some(70),
            splits: 1,
            trials: 35,
            ..shape(99, 5, 3)
        },
    ]
}
