use std::fmt::Display;
use std::path::PathBuf;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// An option that cannot be run. Raised before any work is done.
    #[error("invalid value '{value}' for '--{option}': {reason}")]
    Input { option: &'static str, value: String, reason: String },
    /// A file or folder that cannot be used as it is.
    #[error("{file}: {reason}")]
    File { file: String, reason: String },
    #[error("no GPU adapter was found: install a Vulkan, Metal or DirectX 12 driver, or use --backend cpu")]
    NoAdapter,
    #[error("the GPU failed: {0}")]
    Device(String),
    #[error(
        "{cause}. {fits} finished fits are saved in {folder}. To go on, run the same command again, or `flipfit {command} --out {folder}`. `flipfit summary {folder}` shows them"
    )]
    Stopped { cause: Box<Error>, folder: PathBuf, fits: usize, command: &'static str },
    #[error("interrupted")]
    Interrupted,
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: std::io::Error },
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
        matches!(self, Self::Input { .. } | Self::File { .. })
    }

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
