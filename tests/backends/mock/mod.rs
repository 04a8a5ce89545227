//! Runs the real binary on copies of lavapipe that pose as graphics cards. It needs a C compiler and Vulkan's headers.
//!
//! | Variable | Effect |
//! |---|---|
//! | `MOCK_FREE_MB` | Each card refuses allocations beyond this |
//! | `MOCK_PIPELINES` | Only this many kernels compile |
//! | `MOCK_LOST_AT_WAIT` | The device that is waited for at this count is lost |
//! | `MOCK_INTEGRATED` | They pose as Intel's integrated GPUs, not as NVIDIA's cards |

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Run, flipfit_with};

/// Where Debian and Ubuntu keep the loader and the driver.
fn library(name: &str) -> PathBuf {
    format!("/usr/lib/{}-linux-gnu/{name}", std::env::consts::ARCH).into()
}

pub fn is_available() -> bool {
    let has_files = library("libvulkan_lvp.so").exists() && Path::new("/usr/include/vulkan/vulkan.h").exists();
    has_files && Command::new("cc").arg("--version").output().is_ok()
}

pub struct Cards {
    folder: TempDir,
    drivers: String,
}

impl Cards {
    pub fn new(count: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut compile = Command::new("cc");
        compile.args(["-Wall", "-Werror", "-shared", "-fPIC", "tests/backends/mock/loader.c", "-o"]);
        assert!(compile.arg(folder.path().join("libvulkan.so.1")).status().unwrap().success());
        // The loader takes a driver only once, so each card needs a file of its own.
        let driver = |card: usize| {
            let [copy, manifest] = ["so", "json"].map(|suffix| folder.path().join(format!("{card}.{suffix}")));
            std::fs::copy(library("libvulkan_lvp.so"), &copy).unwrap();
            let text = serde_json::json!({"file_format_version": "1.0.0", "ICD": {"api_version": "1.1.0", "library_path": copy}});
            std::fs::write(&manifest, text.to_string()).unwrap();
            manifest.display().to_string()
        };
        Self { drivers: Vec::from_iter((0..count).map(driver)).join(":"), folder }
    }

    pub fn flipfit(&self, variables: &[(&str, &str)], arguments: &str) -> Run {
        let (folder, loader) = (self.folder.path().to_str().unwrap(), library("libvulkan.so.1"));
        let own = [
            ("LD_LIBRARY_PATH", folder),
            ("XDG_RUNTIME_DIR", folder),
            ("XDG_CACHE_HOME", folder),
            ("VK_DRIVER_FILES", &self.drivers),
            ("MOCK_LOADER", loader.to_str().unwrap()),
            ("NODEVICE_SELECT", "1"),
        ];
        flipfit_with(&[&own, variables].concat(), arguments)
    }

    /// Where the binary keeps its pipeline cache.
    pub fn cache(&self) -> PathBuf {
        self.folder.path().join("flipfit")
    }
}

/// The card of each device that a run opened.
pub fn opened(run: &Run) -> Vec<usize> {
    run.stderr.lines().filter_map(|line| line.strip_prefix("mock: opened card ")?.parse().ok()).collect()
}

pub fn submissions(run: &Run, card: usize) -> usize {
    let prefix = format!("mock: card {card} had ");
    let count = |line: &str| line.strip_prefix(&prefix)?.strip_suffix(" submissions")?.parse().ok();
    run.stderr.lines().find_map(count).unwrap_or(0)
}
