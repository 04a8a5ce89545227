//! Options as a user writes them: flags for a shell, and keywords for Python.

use std::sync::LazyLock;

use serde::Serialize;
use serde_json::{Value as Json, json};

use super::{Options, ReproduceRequest, SweepRequest, VerifyRequest};
use crate::Error;
use crate::options::Declaration;

/// The fields in which `wanted` differs from `defaults`, with their values in `wanted`.
pub(super) fn changed<T: Serialize>(wanted: &T, defaults: &T) -> impl Iterator<Item = (String, Json)> + use<T> {
    let (fields, defaults) = (json!(wanted).as_object().cloned().unwrap_or_default(), json!(defaults));
    fields.into_iter().filter(move |(name, value)| defaults[name] != *value)
}

/// A value as it is written on the command line, before any quoting.
pub(super) fn as_word(value: &Json) -> String {
    match value {
        Json::String(text) => text.clone(),
        Json::Array(items) => items.iter().map(as_word).collect::<Vec<_>>().join(","),
        _ => value.to_string(),
    }
}

/// The flags that turn `defaults` into `wanted`, quoted for a shell.
pub(super) fn as_flags<T: Serialize>(wanted: &T, defaults: &T) -> Vec<String> {
    let flag = |(name, value): (String, Json)| match (name.replace('_', "-"), value) {
        (name, Json::Bool(on)) => format!("--{}{name}", if on { "" } else { "no-" }),
        (name, value) => format!("--{name} {}", quote(&as_word(&value))),
    };
    changed(wanted, defaults).map(flag).collect()
}

pub(super) fn quote(text: &str) -> String {
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

/// An error's message, with Python's keywords for the flags in it.
pub fn error_with_keywords(error: &Error) -> String {
    match error {
        Error::Input { option, value, reason } => {
            format!("invalid value '{value}' for '{}': {}", option.replace('-', "_"), as_keywords(reason))
        }
        Error::File { file, reason } => format!("{file}: {}", as_keywords(reason)),
        _ => as_keywords(&error.to_string()),
    }
}

/// `message`, with `--max-rounds` as `` `max_rounds` `` and `--backend cpu` as `` `backend="cpu"` ``.
/// Text between backticks is a shell command, and stays.
pub fn as_keywords(message: &str) -> String {
    static OPTIONS: LazyLock<Vec<Declaration>> = LazyLock::new(|| {
        [SweepRequest::declarations(), VerifyRequest::declarations(), ReproduceRequest::declarations()].concat()
    });
    /// A word, and the punctuation after it.
    fn parts(word: &str) -> (&str, &str) {
        word.split_at(word.trim_end_matches([',', '.', ':', ';']).len())
    }
    let (mut words, mut spelt, mut is_quoted) = (message.split(' ').peekable(), Vec::new(), false);
    while let Some(word) = words.next() {
        is_quoted ^= word.matches('`').count() % 2 == 1;
        let (flag, punctuation) = parts(word);
        let name = flag.strip_prefix("--").filter(|_| !is_quoted).map(|name| name.replace('-', "_"));
        if let Some(switch) = name.as_deref().and_then(|name| name.strip_prefix("no_")) {
            spelt.push(format!("`{switch}=False`{punctuation}"));
            continue;
        }
        let Some(Declaration { name, choices, .. }) =
            OPTIONS.iter().find(|option| Some(option.name) == name.as_deref())
        else {
            spelt.push(word.to_owned());
            continue;
        };
        let is_number = |word: &str| word.parse::<f64>().is_ok();
        let is_value =
            |next: &&str| punctuation.is_empty() && (choices.contains(&parts(next).0) || is_number(parts(next).0));
        spelt.push(match words.next_if(is_value).map(parts) {
            Some((value, punctuation)) if is_number(value) => format!("`{name}={value}`{punctuation}"),
            Some((value, punctuation)) => format!("`{name}=\"{value}\"`{punctuation}"),
            None => format!("`{name}`{punctuation}"),
        });
    }
    spelt.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_flags_outside_shell_commands_become_keywords() {
        assert_eq!(
            as_keywords(
                "give --backend gpu, --trials 1 or a larger --max-rounds. Run `flipfit sweep --out DIR` on --x"
            ),
            "give `backend=\"gpu\"`, `trials=1` or a larger `max_rounds`. Run `flipfit sweep --out DIR` on --x"
        );
    }
}
