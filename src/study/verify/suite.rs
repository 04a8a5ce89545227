//! A quick set of shapes that reaches every kernel, and the edges of each.

use crate::model::Labels;
use crate::solver::{Method, Settings};
use crate::study::Spec;

pub fn built_in() -> Vec<Spec> {
    let figure = || Spec { trials: 3, ..Spec::default() };
    let shape = |n, d, rates: u32| Spec {
        n: vec![n],
        d: vec![d],
        rho: (0..rates).map(|index| f64::from(index) / 100.0).collect(),
        trials: 2,
        ..Spec::default()
    };
    vec![
        figure(),
        Spec { n: vec![400], solver: Settings { method: Method::Gd, ..Settings::default() }, ..figure() },
        // The fused kernel: the least of everything, separable data, two groups at its widest, and many spans.
        Spec { signal: "x1".into(), l2: 0.5, ..shape(1, 1, 1) },
        Spec { rho: vec![0.0], trials: 5, ..shape(60, 50, 1) },
        Spec { intercept: true, signal: "1+x1*x2-x3".into(), ..shape(1001, 75, 33) },
        Spec { labels: Labels::Sign, signal: "x1^2+x2-1".into(), independent: true, trials: 1, ..shape(100_003, 3, 2) },
        // The two-pass kernels: their narrowest, a full group over several tiles, and d > n.
        Spec { intercept: true, l2: 0.01, ..shape(1301, 76, 5) },
        Spec { l2: 0.05, trials: 1, ..shape(333, 261, 32) },
        Spec { l2: 0.1, trials: 1, ..shape(37, 1030, 2) },
    ]
}
