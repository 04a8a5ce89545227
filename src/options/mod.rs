//! How an option is declared once, and then read from the command line's text or from Python's values.
//!
//! `options!` declares a struct whose fields are options. A field's doc comment is its help, and its type reads it.

pub mod axis;
mod value;

use crate::{Error, Result};

pub use value::{Choice, Form, OptionValue, Parsed, Value, byte_size};

/// What a front end needs to know of one option.
#[derive(Clone)]
pub struct Declaration {
    /// The Python keyword. The flag has `-` for `_`.
    pub name: &'static str,
    /// One sentence, and the default.
    pub help: String,
    /// The section of the help that it belongs in.
    pub heading: &'static str,
    /// What the help calls its value, unless that is its name.
    pub value_name: Option<&'static str>,
    /// How it is written on the command line.
    pub form: Form,
    /// The words that it takes, if it is a choice among some.
    pub choices: Vec<&'static str>,
    /// Says why a value cannot be read, if it cannot.
    pub check: fn(&Value) -> Parsed<()>,
}

/// Reads a value into a field.
type Setter<'a> = Box<dyn FnOnce(&Value) -> Parsed<()> + 'a>;

/// One option of one struct.
pub struct Field<'a> {
    pub declaration: Declaration,
    pub set: Setter<'a>,
}

/// A struct that `options!` has declared.
pub trait Options: Default {
    /// Each option, and the means to set it.
    fn fields(&mut self) -> Vec<Field<'_>>;

    /// Each option.
    fn declarations() -> Vec<Declaration> {
        Self::default().fields().into_iter().map(|field| field.declaration).collect()
    }

    /// Sets the option called `name`. Returns whether there is one.
    fn set(&mut self, name: &str, value: &Value) -> Result<bool> {
        let Some(Field { declaration, set }) = self.fields().into_iter().find(|field| field.declaration.name == name)
        else {
            return Ok(false);
        };
        set(value).map(|()| true).map_err(|reason| Error::input(declaration.name, value, reason))
    }
}

/// The first of its arguments.
macro_rules! first {
    ($first:expr $(, $rest:expr)*) => {
        $first
    };
}
pub(crate) use first;

/// Declares a struct of options, under their headings. An option is written
///
/// ```text
/// /// Its help
/// name: Type = default, "VALUE NAME", reader;
/// ```
///
/// where all after the type may be left out. Other structs of options go `including`, and fields that are no options
/// go `besides`.
macro_rules! options {
    (
        $(#[$meta:meta])*
        pub struct $name:ident {
            $(including { $($(#[$part_meta:meta])* $part:ident: $part_type:ty $(= $part_default:expr)?;)* })?
            $($heading:literal {
                $($(#[doc = $help:literal])+ $field:ident: $type:ty $(= $default:expr)? $(, $value_name:literal $(, $read:path)?)?;)*
            })*
            $(besides { $($(#[$other_meta:meta])* $other:ident: $other_type:ty;)* })?
        }
    ) => {
        $(#[$meta])*
        pub struct $name {
            $($($(#[doc = $help])+ pub $field: $type,)*)*
            $($($(#[$part_meta])* pub $part: $part_type,)*)?
            $($($(#[$other_meta])* pub $other: $other_type,)*)?
        }

        #[allow(clippy::derivable_impls)]
        impl Default for $name {
            fn default() -> Self {
                Self {
                    $($($field: $crate::options::first!($($default,)? Default::default()),)*)*
                    $($($part: $crate::options::first!($($part_default,)? Default::default()),)*)?
                    $($($other: Default::default(),)*)?
                }
            }
        }

        #[cfg(feature = "commands")]
        impl $crate::options::Options for $name {
            fn fields(&mut self) -> Vec<$crate::options::Field<'_>> {
                let mut fields = Vec::<$crate::options::Field>::new();
                $($(fields.extend(self.$part.fields());)*)?
                $($(fields.extend([{
                    use $crate::options::{Declaration, OptionValue, Parsed, Value, first};
                    const READ: fn(&Value) -> Parsed<$type> = first!($($($read,)?)? <$type>::read);
                    let declaration = Declaration {
                        name: stringify!($field),
                        help: concat!($($help),+).trim().into(),
                        heading: $heading,
                        value_name: first!($(Some($value_name),)? None),
                        form: <$type>::FORM,
                        choices: <$type>::choices(),
                        check: |value| READ(value).map(drop),
                    };
                    let field = &mut self.$field;
                    $crate::options::Field { declaration, set: Box::new(move |value| READ(value).map(|read| *field = read)) }
                }]);)*)*
                fields
            }
        }
    };
}
pub(crate) use options;

/// Declares an enum of choices, whose names in `$case` serve as an option's values and in stored files alike.
macro_rules! named {
    ($case:literal, $(#[$meta:meta])* pub enum $name:ident { $($variants:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        pub enum $name { $($variants)* }

        impl $crate::options::Choice for $name {}
    };
}
pub(crate) use named;
