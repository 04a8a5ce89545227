//! The options that subcommands share.

mod data;
mod hardware;
mod spec;

use std::fmt::Display;

use clap::builder::{PossibleValuesParser, TypedValueParser};
pub use data::{ColumnOptions, Frames, Inputs};
pub use hardware::HardwareOptions;
use serde::Serialize;
use serde_json::{Value, json};
pub(super) use spec::apply;
pub use spec::{Loaded, ModelOptions, SolverOptions, SweepOptions, TrialOptions};
use strum::VariantArray;

/// Reads one of a library enum's names, and lists them in the help.
pub fn one_of<T: VariantArray + Display + Clone + Send + Sync>() -> impl TypedValueParser<Value = T> {
    let named =
        |name: String| T::VARIANTS.iter().find(|variant| variant.to_string() == name).expect("clap checked it").clone();
    PossibleValuesParser::new(T::VARIANTS.iter().map(T::to_string)).map(named)
}

/// The options that turn `defaults` into `wanted`, quoted for a shell. Both are structs of options' values.
pub fn spell(wanted: &impl Serialize, defaults: &impl Serialize) -> Vec<String> {
    let (wanted, defaults) = (json!(wanted), json!(defaults));
    let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let changed = wanted.as_object().into_iter().flatten().filter(|(name, value)| defaults[name] != **value);
    let spelt = changed.map(|(name, value)| match (name.replace('_', "-"), value) {
        (name, Value::Bool(on)) => format!("--{}{name}", if *on { "" } else { "no-" }),
        (name, Value::Array(items)) => {
            format!("--{name} {}", quote(&items.iter().map(word).collect::<Vec<_>>().join(",")))
        }
        (name, value) => format!("--{name} {}", quote(&word(value))),
    });
    spelt.collect()
}

pub fn quote(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}
