//! How an option is declared and read.

pub mod axis;

/// Declares an enum of options, whose names in `$case` serve the command line and stored specs alike.
macro_rules! named {
    ($case:literal, $(#[$meta:meta])* pub enum $name:ident { $($variants:tt)* }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, serde::Deserialize, strum::Display, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = $case)]
        #[strum(serialize_all = $case)]
        pub enum $name { $($variants)* }
    };
}
pub(crate) use named;
