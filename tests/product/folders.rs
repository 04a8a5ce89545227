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
    for _ in 0..20 {
        let mut child = start(&command);
        std::thread::sleep(Duration::from_millis(stream.random_range(0..600)));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    assert_eq!(summary(&command), summary(plain));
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
        }
    }
}

#[test]
fn another_run_or_a_second_process_is_refused_and_touches_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let run = |options: &str| flipfit(&format!("{SMALL} {options} --out {}", quoted(folder.path())));
    assert_eq!(run("--trials 30").code, 0);
    let before = contents(folder.path());
    for (options, cause) in
        [("--trials 30 --seed 1", "seed"), ("--trials 20", "trials"), ("--trials 30 --backend reference", "backend")]
    {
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

#[test]
fn a_folder_of_format_1_opens() {
    let (fixture, copy) = (Path::new("tests/fixtures/run-format-1"), tempfile::tempdir().unwrap());
    for (path, bytes) in contents(fixture) {
        let path = copy.path().join(path.strip_prefix(fixture).unwrap());
        fs::create_dir_all(path.parent().unwrap()).and_then(|()| fs::write(path, bytes)).unwrap();
    }
    assert!(summary(&format!("plot {}", quoted(copy.path()))).contains("risk.svg"));
    assert!(fs::read_to_string(copy.path().join("risk.svg")).unwrap().contains("n = 30, d = 2"));
    let resumed = flipfit(&format!(
        "sweep --n 30 --d 2 --rho 0,0.2 --trials 6 --keep weights --format json --out {}",
        quoted(copy.path())
    ));
    assert!(resumed.stderr.contains("12 fits were in the folder already"));
    let stored =
        csv::Reader::from_path(fixture.join("summary.csv")).unwrap().into_deserialize::<BTreeMap<String, String>>();
    for (row, stored) in resumed.rows().iter().zip(stored.map(Result::unwrap)) {
        assert!(
            ["converged", "risk", "risk_se", "error"]
                .iter()
                .all(|&name| number(&row[name]) == stored[name].parse::<f64>().unwrap())
        );
    }
}
