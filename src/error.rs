//! Everything that can go wrong.

use std::fmt::Display;
use std::path::PathBuf;

/// A value, or an `Error`.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a job was refused, or ended early.
#[non_exhaustive]
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An option that cannot be run. Raised before any work is done.
    #[error("invalid value '{value}' for '--{}': {reason}", option.replace('_', "-"))]
    Input {
        /// The name of the option, which is also that of its field.
        option: &'static str,
        /// What was given.
        value: String,
        /// Why that will not do.
        reason: String,
    },
    /// Options that cannot be used together.
    #[error("{0}")]
    Conflict(String),
    /// A file or folder that cannot be used as it is.
    #[error("{file}: {reason}")]
    File {
        /// Its path.
        file: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A GPU was asked for, and there is none.
    #[error("no GPU adapter was found: install a Vulkan, Metal or DirectX 12 driver, or use --backend cpu")]
    NoAdapter,
    /// The GPU failed, or did not pass a check against float64, and there was nothing else to try.
    #[error("the GPU failed: {0}")]
    Device(String),
    /// A run that has a folder ended early, and can be resumed.
    #[error(
        "{cause}. {fits} finished fits are saved in {folder}. To go on, run the same command again, or `flipfit {command} --out {folder}`. `flipfit summary {folder}` shows them"
    )]
    Stopped {
        /// What ended it.
        cause: Box<Error>,
        /// Where it is saved.
        folder: PathBuf,
        /// How many fits are saved.
        fits: usize,
        /// The command that resumes it.
        command: &'static str,
    },
    /// `Hardware::interrupt` was raised.
    #[error("interrupted")]
    Interrupted,
    /// A file could not be written.
    #[error("cannot write {}: {source}", path.display())]
    Write {
        /// Its path.
        path: PathBuf,
        /// What the system said.
        source: std::io::Error,
    },
}

impl Error {
    pub(crate) fn input(option: &'static str, value: impl Display, reason: impl Display) -> Self {
        Self::Input { option, value: value.to_string(), reason: reason.to_string() }
    }

    pub(crate) fn file(file: impl Display, reason: impl Display) -> Self {
        Self::File { file: file.to_string(), reason: reason.to_string() }
    }

    /// Whether the user can mend it by changing the request.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, Self::Input { .. } | Self::Conflict(_) | Self::File { .. })
    }

    /// Whether the job was interrupted, with or without a folder.
    pub fn is_interruption(&self) -> bool {
        matches!(if let Self::Stopped { cause, .. } = self { cause } else { self }, Self::Interrupted)
    }

    pub(crate) fn device(cause: impl Display) -> Self {
        Self::Device(cause.to_string())
    }
}

/// Refuses `value` of `option` unless `holds`.
pub(crate) fn require(holds: bool, option: &'static str, value: impl Display, reason: impl Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::input(option, value, reason)) }
}

/// Refuses `value` of `option` unless it is from `low` to `high`.
pub(crate) fn require_within(option: &'static str, value: f64, low: f64, high: f64) -> Result<()> {
    require((low..=high).contains(&value), option, format!("{value:?}"), format!("it must be from {low:?} to {high:?}"))
}

/// Refuses `value` of `option` unless it is from 1 to `most`.
pub(crate) fn require_count(option: &'static str, value: usize, most: usize) -> Result<()> {
    require((1..=most).contains(&value), option, value, format!("it must be from 1 to {most}"))
}
