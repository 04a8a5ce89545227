//! The macro that makes `Spec`, `FitSpec` and their options from one list.

/// Declares the flat requests. Each section gives fields to a spec, and becomes a struct of the options that a user
/// gave:
///
/// | Section | Fields of | Options of |
/// |---|---|---|
/// | `trials` | `Spec` | `sweep`, `verify` and `threshold` |
/// | `sweep` | `Spec` | `sweep` and `verify` |
/// | `fit` | `FitSpec` | `fit` |
/// | `model` | both | `sweep`, `verify` and `fit` |
/// | `solver` | both | all four |
macro_rules! specs {
    (trials { $($trials:tt)* } sweep { $($sweep:tt)* } fit { $($fit:tt)* } model { $($model:tt)* } solver { $($solver:tt)* }) => {
        specs!(@values
            /// What a sweep or a threshold study computes. Each field is the command line's option of the same name.
            /// The default is Figure 1 of Lee and Barber, with ten times the trials.
            #[derive(Serialize, Deserialize)]
            #[serde(default)]
            Spec [
                /// Which summary is made of the fits.
                study: Study = Study::Sweep,
                /// Set by `Sweep::with_data`.
                data: Option<DataSummary> = None,
            ] $($trials)* $($sweep)* $($model)* $($solver)*
        );
        specs!(@values
            /// What a single fit, or each fit of a batch, minimises. Each field is the option of `flipfit fit` of the
            /// same name. The default is logistic regression with an intercept.
            #[derive(Serialize, Deserialize)]
            #[serde(default)]
            FitSpec [] $($fit)* $($model)* $($solver)*
        );
        specs!(@shared $($model)* $($solver)*);
        specs!(@given TrialOptions [Spec] $($trials)*);
        specs!(@given DesignOptions [Spec] $($sweep)*);
        specs!(@given ObjectiveOptions [FitSpec] $($fit)*);
        specs!(@given ModelOptions [Spec FitSpec] $($model)*);
        specs!(@given SolverOptions [Spec FitSpec] $($solver)*);
    };
    (@values $(#[$meta:meta])* $name:ident [$($(#[$doc:meta])* $other:ident: $other_type:ty = $value:expr,)*]
        $($heading:literal { $($(#[doc = $help:literal])+ $field:ident: $type:ty = $default:expr $(, $value_name:literal)?;)* })*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $name {
            $($(#[$doc])* pub $other: $other_type,)*
            $($($(#[doc = $help])+ pub $field: $type,)*)*
        }

        impl $name {
            fn declared_defaults() -> Self {
                Self { $($other: $value,)* $($($field: $default,)*)* }
            }
        }
    };
    (@shared $($heading:literal { $($(#[doc = $help:literal])+ $field:ident: $type:ty = $default:expr $(, $value_name:literal)?;)* })*) => {
        /// The fields that `Spec` and `FitSpec` have in common.
        #[allow(dead_code)]
        pub struct SharedSpec { $($(pub $field: $type,)*)* }

        impl Spec {
            pub(crate) fn shared(&self) -> SharedSpec {
                SharedSpec { $($($field: self.$field,)*)* }
            }
        }

        impl FitSpec {
            pub(crate) fn shared(&self) -> SharedSpec {
                SharedSpec { $($($field: self.$field,)*)* }
            }
        }
    };
    (@given $name:ident $specs:tt $($heading:literal { $($(#[doc = $help:literal])+ $field:ident: $type:ty = $default:expr $(, $value_name:literal)?;)* })*) => {
        $crate::options::options! {
            /// Options as a user gave them. The defaults of the others depend on the command and on these.
            #[derive(Clone, PartialEq)]
            pub struct $name { $($heading { $($(#[doc = $help])+ $field: Option<$type> $(, $value_name)?;)* })* }
        }
        specs!(@override $name $specs { $($($field)*)* });
    };
    (@override $name:ident [$($spec:ident)*] $fields:tt) => { $(specs!(@override_one $name $spec $fields);)* };
    (@override_one $name:ident $spec:ident { $($field:ident)* }) => {
        impl Overrides<$spec> for $name {
            fn of(spec: &$spec) -> Self {
                Self { $($field: Some(Clone::clone(&spec.$field)),)* }
            }

            fn apply(&self, spec: &mut $spec) {
                $(if let Some(value) = &self.$field { spec.$field.clone_from(value); })*
            }
        }
    };
}
pub(super) use specs;

/// Options that set fields of the spec `S`.
pub trait Overrides<S> {
    /// Every option, with its value in `spec`.
    fn of(spec: &S) -> Self;

    /// Overwrites the fields whose options were given.
    fn apply(&self, spec: &mut S);
}
