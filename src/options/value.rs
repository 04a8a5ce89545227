//! An option's value as a user gave it, and how each type of option reads one.

use std::ffi::OsString;
use std::fmt::Display;
use std::path::PathBuf;

use bytesize::ByteSize;
use strum::VariantArray;

use super::axis;

/// A value, or the reason why there is none.
pub type Parsed<T> = std::result::Result<T, String>;

/// The command line gives text, and Python gives any of these.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// True or false.
    Flag(bool),
    /// A whole number, kept exact since a seed has 64 bits.
    Integer(i128),
    /// Any other number.
    Real(f64),
    /// Text, or a path.
    Text(OsString),
    /// A sequence, or one axis of an array.
    List(Vec<Value>),
}

impl Display for Value {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Flag(flag) => formatter.write_str(if *flag { "True" } else { "False" }),
            Self::Integer(integer) => integer.fmt(formatter),
            Self::Real(real) => write!(formatter, "{real:?}"),
            Self::Text(text) => text.display().fmt(formatter),
            Self::List(items) => items.iter().map(Self::to_string).collect::<Vec<_>>().join(",").fmt(formatter),
        }
    }
}

/// How an option is written on the command line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// `--name` or `--no-name`.
    Switch,
    /// With numbers, which may start with a minus sign.
    Numbers,
    /// With one word or path.
    Text,
    /// With words between commas, any number of times.
    Words,
}

/// A type that an option can have.
pub trait OptionValue: Sized {
    const FORM: Form = Form::Numbers;

    /// The words that it takes, if it is a choice among some.
    fn choices() -> Vec<&'static str> {
        Vec::new()
    }

    fn read(value: &Value) -> Parsed<Self>;
}

/// An enum that `named!` has declared.
pub trait Choice: VariantArray + Copy + Into<&'static str> {}

impl<T: Choice> OptionValue for T {
    const FORM: Form = Form::Text;

    fn choices() -> Vec<&'static str> {
        T::VARIANTS.iter().map(|&variant| variant.into()).collect()
    }

    fn read(value: &Value) -> Parsed<Self> {
        let (word, choices) = (String::read(value)?, Self::choices());
        let place = choices.iter().position(|choice| *choice == word);
        place.map(|place| T::VARIANTS[place]).ok_or_else(|| format!("it must be one of {}", choices.join(", ")))
    }
}

impl<T: OptionValue> OptionValue for Option<T> {
    const FORM: Form = T::FORM;

    fn choices() -> Vec<&'static str> {
        T::choices()
    }

    fn read(value: &Value) -> Parsed<Self> {
        T::read(value).map(Some)
    }
}

impl OptionValue for bool {
    const FORM: Form = Form::Switch;

    fn read(value: &Value) -> Parsed<Self> {
        match *value {
            Value::Flag(flag) => Ok(flag),
            Value::Integer(flag @ (0 | 1)) => Ok(flag == 1),
            _ => Err("it must be true or false".into()),
        }
    }
}

impl OptionValue for String {
    const FORM: Form = Form::Text;

    fn read(value: &Value) -> Parsed<Self> {
        match value {
            Value::List(items) if items.len() != 1 => Err("it takes one value".into()),
            Value::Text(text) => text.to_str().map(Self::from).ok_or("it is not valid Unicode".into()),
            _ => Ok(value.to_string()),
        }
    }
}

impl OptionValue for PathBuf {
    const FORM: Form = Form::Text;

    fn read(value: &Value) -> Parsed<Self> {
        match value {
            Value::Text(text) if !text.is_empty() => Ok(text.into()),
            Value::Integer(number) => Ok(number.to_string().into()),
            _ => Err("it must be a path".into()),
        }
    }
}

impl OptionValue for f64 {
    fn read(value: &Value) -> Parsed<Self> {
        match *value {
            Value::Integer(integer) => Ok(integer as f64),
            Value::Real(real) => axis::finite(real),
            _ => axis::fraction(&String::read(value)?),
        }
    }
}

impl OptionValue for usize {
    fn read(value: &Value) -> Parsed<Self> {
        axis::whole(f64::read(value)?)
    }
}

impl OptionValue for u64 {
    fn read(value: &Value) -> Parsed<Self> {
        String::read(value)?.parse().map_err(|_| "it must be a whole number from 0 to 2^64 - 1".into())
    }
}

/// Reads a number of bytes, which may have a unit.
pub fn byte_size(value: &Value) -> Parsed<Option<u64>> {
    Ok(Some(String::read(value)?.parse::<ByteSize>()?.as_u64()))
}

/// The items of a value that may be one item, a list, or text that `split` reads as several.
fn items<T: OptionValue>(value: &Value, split: fn(&str) -> Parsed<Vec<T>>) -> Parsed<Vec<T>> {
    match value {
        Value::List(list) => list.iter().try_fold(Vec::new(), |mut all, item| {
            all.extend(items(item, split)?);
            axis::within_limit(all.len() as f64).map(|_| all)
        }),
        Value::Text(_) => split(&String::read(value)?),
        _ => Ok(vec![T::read(value)?]),
    }
}

fn at_least_one<T>(items: Vec<T>) -> Parsed<Vec<T>> {
    if items.is_empty() { Err("it is empty".into()) } else { Ok(items) }
}

impl OptionValue for Vec<f64> {
    fn read(value: &Value) -> Parsed<Self> {
        at_least_one(items(value, axis::reals)?)
    }
}

impl OptionValue for Vec<usize> {
    fn read(value: &Value) -> Parsed<Self> {
        at_least_one(items(value, axis::sizes)?)
    }
}

impl<const N: usize> OptionValue for [f64; N] {
    fn read(value: &Value) -> Parsed<Self> {
        let numbers = items(value, |text| text.split(',').map(axis::fraction).collect())?;
        numbers.try_into().map_err(|_| format!("it takes {N} numbers"))
    }
}

impl OptionValue for Vec<String> {
    const FORM: Form = Form::Words;

    fn read(value: &Value) -> Parsed<Self> {
        // Empty text is no names, but an item of a list may be the empty name.
        if *value == Value::Text(OsString::new()) {
            return Ok(Vec::new());
        }
        items(value, |text| Ok(text.split(',').map(|word| word.trim().into()).collect()))
    }
}

impl<T: Choice> OptionValue for Vec<T> {
    const FORM: Form = Form::Words;

    fn choices() -> Vec<&'static str> {
        T::choices()
    }

    fn read(value: &Value) -> Parsed<Self> {
        at_least_one(items(value, |text| text.split(',').map(|word| T::read(&Value::Text(word.into()))).collect())?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_and_typed_values_read_alike() {
        let typed = Value::List(vec![Value::Integer(0), Value::Real(0.1), Value::Text("0.2:0.3:0.1".into())]);
        assert_eq!(Vec::<f64>::read(&typed), Ok(vec![0.0, 0.1, 0.2, 0.3]));
        assert_eq!(Vec::<f64>::read(&Value::Text("0,0.1,0.2,0.3".into())), Ok(vec![0.0, 0.1, 0.2, 0.3]));
        assert_eq!(u64::read(&Value::Integer(u64::MAX.into())), Ok(u64::MAX));
        assert_eq!(Vec::<String>::read(&Value::List(vec![Value::Text("".into())])), Ok(vec![String::new()]));
        assert_eq!(usize::read(&Value::Real(1e6)), Ok(1_000_000));
    }

    #[test]
    fn nothing_is_rounded_or_cut_to_fit() {
        assert!(usize::read(&Value::Real(2.5)).is_err() && usize::read(&Value::Flag(true)).is_err());
        assert!(u64::read(&Value::Integer(-1)).is_err() && u64::read(&Value::Integer(1 << 64)).is_err());
        assert!(f64::read(&Value::Real(f64::NAN)).is_err() && bool::read(&Value::Text("no".into())).is_err());
        assert!(f64::read(&Value::List(vec![Value::Integer(1), Value::Integer(2)])).is_err());
    }
}
