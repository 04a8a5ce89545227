//! The rules of docs/architecture.md that the compiler does not hold the source to.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// Each may use only those before it.
const FOLDERS: [&str; 14] = [
    "options",
    "numeric",
    "objective",
    "data",
    "solver",
    "theory",
    "backend",
    "runtime",
    "estimate",
    "statistics",
    "study",
    "io",
    "command",
    "cli",
];

/// Each Rust file under `folder`, and its code without comments and unit tests.
fn sources(folder: &Path) -> Vec<(PathBuf, String)> {
    let read = |path: PathBuf| {
        if path.is_dir() {
            return sources(&path);
        }
        let text = fs::read_to_string(&path).unwrap();
        let lines = text.split("#[cfg(test)]\nmod tests").next().unwrap().lines();
        let code = lines.map(|line| line.split("//").next().unwrap()).collect::<Vec<_>>().join("\n");
        Vec::from_iter(path.extension().is_some_and(|ending| ending == "rs").then_some((path, code)))
    };
    fs::read_dir(folder).unwrap().flat_map(|entry| read(entry.unwrap().path())).collect()
}

#[test]
fn each_folder_uses_only_those_before_it() {
    let folders = fs::read_dir("src").unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    assert_eq!(folders.count(), FOLDERS.len());
    let (from_root, climb) = (Regex::new(r"crate::(\w+|\{[^;]*\})").unwrap(), Regex::new(r"(super::)+").unwrap());
    let first_segment = Regex::new(r"(?:^|[{,]\s*)(\w+)").unwrap();
    for (place, folder) in FOLDERS.iter().enumerate() {
        let allowed = [&FOLDERS[..=place], &["error", "Error", "Result"]].concat();
        for (path, code) in sources(&Path::new("src").join(folder)) {
            for used in from_root.captures_iter(&code) {
                let mut names = first_segment.captures_iter(&used[1]);
                assert!(names.all(|name| allowed.contains(&&name[1])), "{} uses {}", path.display(), &used[0]);
            }
            let depth = path.components().count() - 1 - usize::from(path.ends_with("mod.rs"));
            let stays = climb.find_iter(&code).all(|supers| supers.as_str().matches("::").count() < depth);
            assert!(stays, "{} leaves its folder by `super`", path.display());
        }
    }
}

#[test]
fn each_library_stays_in_its_folder() {
    for (library, home) in [
        ("wgpu::", "src/backend/gpu"),
        ("clap::", "src/cli"),
        ("println!", "src/cli"),
        ("parquet::", "src/io"),
        ("plotters::", "src/io/plot"),
    ] {
        for (path, code) in sources(Path::new("src")) {
            assert!(path.starts_with(home) || !code.contains(library), "{} names {library}", path.display());
        }
    }
}

#[test]
fn nothing_outside_their_folder_asks_which_loss_it_is() {
    let asks = Regex::new(r"[=!]= [(\[&]*Loss::|Loss::\w+[)\]]* (==|!=|=>|\|)|matches!\([^;]*Loss::").unwrap();
    for (path, code) in
        sources(Path::new("src")).into_iter().filter(|(path, _)| !path.starts_with("src/objective/loss"))
    {
        assert!(!asks.is_match(&code), "{} should ask for a property", path.display());
    }
}
