//! The flags that repeat a sweep, for `verify` to print.

use std::path::PathBuf;

use super::inputs::Inputs;
use super::spelling::{as_flags, quote};
use super::sweep::SweepOptions;
use crate::io::data::Selection;
use crate::study::Spec;

impl SweepOptions {
    /// The flags that give `spec`, on the same files as these options.
    pub(super) fn flags_for(&self, spec: &Spec) -> Vec<String> {
        let mut implied = Self { source: None, ..self.clone() };
        implied.design.features = Some(spec.features);
        let defaults = Spec {
            n: Vec::new(),
            d: if spec.data.is_some() { spec.d.clone() } else { Vec::new() },
            data: spec.data.clone(),
            features: Spec::default().features,
            trials: 0,
            ..implied.defaults(spec.data.is_some())
        };
        // Data that was in memory has no path, and a word stands where one would go.
        let path = |name: &str, path: &Option<PathBuf>| {
            format!("--{name} {}", quote(&path.as_ref().map_or(name.into(), |path| path.to_string_lossy())))
        };
        let Inputs { data, test, rate_column, columns } = &self.inputs;
        let files = [
            spec.data.as_ref().map(|_| path("data", data)),
            spec.data.as_ref().and_then(|summary| summary.test_rows).map(|_| path("test", test)),
            rate_column.as_ref().map(|column| format!("--rate-column {}", quote(column))),
        ];
        [files.into_iter().flatten().collect(), as_flags(columns, &Selection::default()), as_flags(spec, &defaults)]
            .concat()
    }
}
