//! Runs that are killed, cut up, damaged or extended end with the summary of the plain run.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::RowAccessor;
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

use crate::support::{flipfit, number, quoted};

const SMALL: &str = "sweep --n 40,200 --d 5 --rho 0,0.1 --format csv";
const ON_A_FILE: &str =
    "sweep --data tests/fixtures/cases/labels_one_two.csv --loss logistic,square --rho 0,0.1 --splits 3 --format csv";

fn summary(command: &str) -> String {
    let run = flipfit(command);
    assert_eq!(run.code, 0, "{}", run.stderr);
    run.stdout
}

fn contents(folder: &Path) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { contents(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() })
        .collect()
}

/// Asserts that `fits/` holds each of `count` fits once.
fn assert_each_fit_once(folder: &Path, count: usize) {
    let mut keys = Vec::new();
    for path in contents(&folder.join("fits")).into_keys() {
        let reader = SerializedFileReader::new(fs::File::open(path).unwrap()).unwrap();
        for row in reader.get_row_iter(None).unwrap().map(Result::unwrap) {
            keys.push((
                row.get_long(0).unwrap(),
                row.get_long(2).unwrap(),
                row.get_double(4).unwrap().to_bits(),
                row.get_string(6).unwrap().clone(),
            ));
        }
    }
    assert_eq!(keys.len(), count);
    assert_eq!(keys.into_iter().collect::<std::collections::HashSet<_>>().len(), count);
}

fn start(command: &str) -> std::process::Child {
    Command::new(env!("CARGO_BIN_EXE_flipfit"))
        .args(shlex::split(command).unwrap())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

#[test]
fn killed_twenty_times_and_resumed() {
    let (folder, plain) = (
        tempfile::tempdir().unwrap(),
        "sweep --n 2000,3000 --d 50 --rho 0,0.1 --trials 5000 --backend cpu --format csv",
    );
    let (command, mut stream) =
        (format!("{plain} --keep fits --out {}", quoted(folder.path())), ChaCha8Rng::seed_from_u64(0));
    let (parts, mut saved) = (folder.path().join("parts"), BTreeMap::new());
    for kill in 0..20 {
        let mut child = start(&format!("{command} --threads 1"));
        // The first kill comes just after the first commit, so there is certainly work to keep and work to do.
        while kill == 0 && !parts.join("00000000.json").exists() {
            std::thread::sleep(Duration::from_millis(5));
        }
        std::thread::sleep(Duration::from_millis(kill.min(1) * stream.random_range(0..600)));
        child.kill().unwrap();
        child.wait().unwrap();
        let commits =
            contents(&parts).into_iter().filter(|(path, _)| path.extension().is_some_and(|ending| ending == "json"));
        let commits: BTreeMap<_, _> = commits.collect();
        assert!(saved.iter().all(|(path, bytes)| commits.get(path) == Some(bytes)), "a commit was lost or redone");
        saved = commits;
        if kill == 0 {
            assert!(flipfit(&format!("summary {}", quoted(folder.path()))).stderr.contains("still to do"));
        }
    }
    let rows = flipfit(&format!("summary {} --format json", quoted(folder.path()))).rows();
    let (held, resumed) = (rows.iter().map(|row| number(&row["trials"])).sum::<f64>(), flipfit(&command));
    assert!(
        held > 0.0 && resumed.stderr.contains(&format!("{held} fits were in the folder already")),
        "{}",
        resumed.stderr
    );
    assert_eq!(resumed.stdout, summary(plain));
    assert_each_fit_once(folder.path(), 20_000);
}

#[test]
fn sharded_seven_ways_and_merged() {
    for plain in [SMALL, ON_A_FILE] {
        let (parent, plain) = (tempfile::tempdir().unwrap(), format!("{plain} --trials 101"));
        let [folders, out] = [
            (0..7).map(|index| quoted(&parent.path().join(index.to_string()))).collect(),
            vec![quoted(&parent.path().join("all"))],
        ];
        let merge = |folders: &[String]| flipfit(&format!("merge {} --out {} --format csv", folders.join(" "), out[0]));
        folders.iter().enumerate().for_each(|(index, folder)| {
            drop(summary(&format!("{plain} --keep fits --shard {index}/7 --out {folder}")))
        });

        assert!(merge(&folders[2..]).stderr.contains("missing: 0, 1"));
        assert!(merge(&[&folders[..], &folders[..1]].concat()).stderr.contains("overlaps"));
        let other = quoted(&parent.path().join("other"));
        summary(&format!("{plain} --keep fits --seed 1 --shard 0/7 --out {other}"));
        assert!(merge(&[&folders[1..], &[other]].concat()).stderr.contains("its seed is 1, not 0"));
        assert!(!parent.path().join("all").exists());

        assert_eq!(merge(&folders).stdout, summary(&plain));
        assert_each_fit_once(&parent.path().join("all"), 404);
        assert_eq!(
            summary(&format!("{plain} --keep fits --out {}", out[0])),
            summary(&plain),
            "the merged folder is a whole run"
        );
    }
}

#[test]
fn extended_and_mended() {
    for plain in [SMALL, ON_A_FILE] {
        let folder = tempfile::tempdir().unwrap();
        let run =
            |trials| flipfit(&format!("{plain} --trials {trials} --keep weights --out {}", quoted(folder.path())));
        assert_eq!(run(30).code, 0);
        let expected = summary(&format!("{plain} --trials 77"));
        let extended = run(77);
        assert!(
            extended.stdout == expected && extended.stderr.contains("120 fits were in the folder already"),
            "{}",
            extended.stderr
        );
        assert_eq!(fs::read_to_string(folder.path().join("summary.csv")).unwrap(), expected);

        for part in ["parts", "fits"] {
            let (path, bytes) = contents(&folder.path().join(part)).pop_first().unwrap();
            fs::write(path, &bytes[..bytes.len() - 5]).unwrap();
            let mended = run(77);
            assert!(mended.stdout == expected && mended.stderr.contains("damaged"), "{}", mended.stderr);
            assert_each_fit_once(folder.path(), 308);
            assert!(contents(&folder.path().join("damaged")).values().any(|kept| *kept == bytes[..bytes.len() - 5]));
        }
    }
}

#[test]
fn another_run_or_a_second_process_is_refused_and_touches_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let run = |options: &str| flipfit(&format!("{SMALL} {options} --out {}", quoted(folder.path())));
    assert_eq!(run("--trials 30").code, 0);
    let before = contents(folder.path());
    for (options, cause) in [("--trials 30 --seed 1", "seed"), ("--trials 30 --backend reference", "backend")] {
        assert!(run(options).code == 2 && run(options).stderr.contains(cause));
    }
    let lock = fs::File::open(folder.path().join(".lock")).unwrap();
    lock.lock().unwrap();
    assert!(run("--trials 40").stderr.contains("another flipfit is running"));
    assert_eq!(contents(folder.path()), before);
}

#[cfg(unix)]
#[test]
fn a_full_disk_leaves_the_folder_valid() {
    let folder = tempfile::tempdir().unwrap();
    let command = |trials| format!("{SMALL} --trials {trials} --keep weights --out {}", quoted(folder.path()));
    summary(&command(5));
    // With this limit any larger write fails, as on a full disk.
    let script = format!(
        "trap '' XFSZ; ulimit -f 8; exec {} {}",
        quoted(Path::new(env!("CARGO_BIN_EXE_flipfit"))),
        command(500)
    );
    let failed = Command::new("sh").args(["-c", &script]).output().unwrap();
    assert!(
        failed.status.code() == Some(1)
            && String::from_utf8_lossy(&failed.stderr).contains("run the same command again"),
        "{failed:?}"
    );
    assert_each_fit_once(folder.path(), 20);
    assert_eq!(summary(&command(500)), summary(&format!("{SMALL} --trials 500")));
}

fn copy_of(fixture: &str) -> tempfile::TempDir {
    let (fixture, copy) = (Path::new("tests/fixtures").join(fixture), tempfile::tempdir().unwrap());
    for (path, bytes) in contents(&fixture) {
        let path = copy.path().join(path.strip_prefix(&fixture).unwrap());
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }
    copy
}

/// Asserts that `found` has every value of the CSV file `stored`.
fn assert_holds(found: &str, stored: &str) {
    let rows = |text: &str| -> Vec<BTreeMap<String, String>> {
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
    };
    assert_eq!(rows(found).len(), rows(stored).len());
    for (found, stored) in rows(found).into_iter().zip(rows(stored)) {
        // Population values are not stored, but computed afresh.
        stored
            .iter()
            .filter(|(name, _)| !name.starts_with("population"))
            .for_each(|(name, value)| assert_eq!(&found[name], value, "{name}"));
    }
}

#[test]
fn a_folder_of_every_format_opens_and_can_be_extended() {
    let on_a_file = "--data tests/fixtures/cases/labels_one_two.csv";
    for (fixture, options, fits) in
        [("run-format-1", "", 12), ("run-format-1-on-a-file", on_a_file, 40), ("run-format-2", "", 12)]
    {
        let copy = copy_of(fixture);
        let (folder, read) =
            (quoted(copy.path()), |name| fs::read_to_string(copy.path().join(name)).unwrap_or_default());
        let stored = ["summary.csv", "pairs.csv"].map(read);
        assert!(summary(&format!("plot {folder}")).contains("risk.svg") && read("risk.svg").contains("n = "));
        assert_holds(&summary(&format!("summary {folder} --format csv")), &stored[0]);
        let resumed = flipfit(&format!("sweep {options} --out {folder}"));
        assert!(resumed.stderr.contains(&format!("{fits} fits were in the folder already")), "{}", resumed.stderr);
        assert_eq!(resumed.stderr.contains("0.1.0"), !options.is_empty());
        ["summary.csv", "pairs.csv"]
            .map(read)
            .iter()
            .zip(&stored)
            .for_each(|(found, stored)| assert_holds(found, stored));
        assert!(
            flipfit(&format!("sweep --trials 50 --out {folder} --format json"))
                .rows()
                .iter()
                .all(|row| row["trials"] == 50)
        );
    }
}

#[test]
fn what_cannot_be_read_stops_a_run_and_stays() {
    let later_format = |folder: &Path| {
        let body = r#"{"format":9,"sums":[]}"#;
        fs::write(folder.join("parts/00000000.json"), format!("{:08x}\n{body}", crc32fast::hash(body.as_bytes())))
            .unwrap();
    };
    let moved_fits = |folder: &Path| fs::rename(folder.join("fits"), folder.join("elsewhere")).unwrap();
    let moved_parts = |folder: &Path| fs::rename(folder.join("parts"), folder.join("elsewhere")).unwrap();
    let unreadable = |folder: &Path| fs::create_dir(folder.join("parts/00000001.json")).unwrap();
    let faults = [
        (later_format as fn(&Path), "format"),
        (moved_fits, "put it back"),
        (moved_parts, "put it back"),
        (unreadable, "00000001.json"),
    ];
    for (fault, cause) in faults {
        let copy = copy_of("run-format-2");
        fault(copy.path());
        fs::write(copy.path().join(".lock"), "").unwrap();
        let (before, run) =
            (contents(copy.path()), flipfit(&format!("sweep --trials 9 --out {}", quoted(copy.path()))));
        assert!(run.code == 2 && run.stderr.contains(cause), "{}", run.stderr);
        assert_eq!(contents(copy.path()), before);
    }
}

#[test]
fn the_folder_supplies_options_and_takes_any_number_of_trials() {
    for plain in [SMALL, ON_A_FILE, "threshold --n 60 --d 4 --independent --format csv"] {
        let (folder, command) = (tempfile::tempdir().unwrap(), plain.split(' ').next().unwrap());
        let (out, expected) = (quoted(folder.path()), |trials| summary(&format!("{plain} --trials {trials}")));
        let resumed = |options: &str| summary(&format!("{command} {options} --out {out} --format csv"));
        summary(&format!("{plain} --trials 30 --keep fits --out {out}"));
        fs::write(folder.path().join("parts/1.txt"), "a note").unwrap();
        assert_eq!(resumed(""), expected(30));
        assert_eq!(resumed("--trials 20"), expected(20));
        assert_eq!(summary(&format!("summary {out} --format csv")), expected(30), "the further trials stay");
        assert_eq!(resumed("--trials 45"), expected(45));
        assert_eq!(summary(&format!("summary {out} --format csv")), expected(45));
    }
}

#[cfg(unix)]
#[test]
fn a_mistaken_extension_that_is_interrupted_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let command = |trials| format!("{SMALL} --backend cpu --trials {trials} --out {}", quoted(folder.path()));
    let (finished, commits) = (summary(&command(30)), || fs::read_dir(folder.path().join("parts")).unwrap().count());
    let (before, mut extension) = (commits(), Command::new("env"));
    // A shell that runs the tests in the background has told them to ignore the signal.
    extension
        .args(["--default-signal=INT"].iter().filter(|_| cfg!(target_os = "linux")))
        .arg(env!("CARGO_BIN_EXE_flipfit"));
    let child = extension.args(shlex::split(&command(50_000_000)).unwrap()).stderr(Stdio::piped()).spawn().unwrap();
    while commits() == before {
        std::thread::sleep(Duration::from_millis(20));
    }
    Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
    let stopped = child.wait_with_output().unwrap();
    let message = String::from_utf8_lossy(&stopped.stderr);
    assert!(stopped.status.code() == Some(130) && message.contains("finished fits are saved in"), "{message}");
    assert_eq!(fs::read_to_string(folder.path().join("summary.csv")).unwrap(), finished);
    assert!(number(&flipfit(&format!("summary {} --format json", quoted(folder.path()))).rows()[0]["trials"]) > 30.0);
    assert_eq!(summary(&command(30)), finished);
}
