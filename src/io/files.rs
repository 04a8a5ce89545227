//! Writing files so that a crash or a full disk never leaves half of one.

use std::io::Write;
use std::path::Path;

use crate::{Error, Result};

pub const TEMPORARY_PREFIX: &str = ".partial-";

fn temporary_in(folder: &Path) -> std::io::Result<tempfile::NamedTempFile> {
    let mut builder = tempfile::Builder::new();
    // A temporary file is private by default, and results are for sharing.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    builder.prefix(TEMPORARY_PREFIX).tempfile_in(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })
}

/// The file appears whole or not at all.
pub fn write_whole(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let write = || {
        let mut file = temporary_in(path.parent().unwrap_or(path))?;
        file.write_all(contents.as_ref())?;
        file.as_file().sync_all()?;
        file.persist(path).map(drop).map_err(|failure| failure.error)
    };
    write().map_err(|source| Error::Write { path: path.to_owned(), source })
}

/// Refuses `option` before the work if `path` could not be written, or holds something that `may_replace` does not
/// know.
pub fn check_writable(option: &'static str, path: &Path, may_replace: impl FnOnce() -> bool) -> Result<()> {
    crate::error::require(
        !path.exists() || may_replace(),
        option,
        path.display(),
        "it exists already: choose another name",
    )?;
    temporary_in(path.parent().unwrap_or(path))
        .map(drop)
        .map_err(|error| Error::input(option, path.display(), error.kind()))
}
