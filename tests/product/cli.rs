//! The real binary, as users run it.

use std::fs;

use crate::support::{flipfit, number, quoted};

const SMALL: &str = "sweep --n 60,200 --d 5 --rho 0,0.1 --trials 30";

#[test]
fn bad_input_is_refused_with_the_flag_and_the_value() {
    let cases = [
        ("--rho 0.1,0.6", "--rho", "0.6"),
        ("--rho -0.1", "--rho", "-0.1"),
        ("--rho 0:0.2:0", "--rho", "0:0.2:0"),
        ("--n 0", "--n", "'0'"),
        ("--d 0", "--d", "'0'"),
        ("--d 20000", "--d", "20000"),
        ("--trials 0", "--trials", "'0'"),
        ("--trials -3", "--trials", "-3"),
        ("--d 5 --signal x9", "--signal", "x9"),
        ("--signal 'exp(x1)'", "--signal", "exp(x1)"),
        ("--l2 -1", "--l2", "-1"),
        ("--l2 nan", "--l2", "NaN"),
        ("--tol 0", "--tol", "0"),
        ("--threads 0", "--threads", "'0'"),
        ("--n 1e8 --d 500 --backend reference", "--n", "100000000"),
        ("--n 1e8 --d 4096", "--n", "100000000"),
        ("--memory 1KiB", "--memory", "1.0 KiB"),
        ("--device no-such-card", "--device", "no-such-card"),
        ("--out Cargo.toml/results", "--out", "Cargo.toml/results"),
    ];
    for (options, flag, value) in cases {
        let run = flipfit(&format!("sweep {options}"));
        assert_eq!((run.code, &run.stdout[..]), (2, ""), "{options}");
        assert!(run.stderr.contains(flag) && run.stderr.contains(value), "{options}: {}", run.stderr);
    }
}

#[test]
fn the_formats_hold_the_same_numbers() {
    let json = flipfit(&format!("{SMALL} --format json")).rows();
    let (csv, table) = (flipfit(&format!("{SMALL} --format csv --quiet")), flipfit(SMALL));
    assert_eq!(csv.stderr, "");
    assert!(table.stderr.contains("120 fits on cpu"));
    let records: Vec<flipfit::study::sweep::Row> =
        csv::Reader::from_reader(csv.stdout.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(serde_json::to_value(records).unwrap(), serde_json::Value::Array(json.clone()));
    assert!(json.iter().all(|row| table.stdout.contains(&format!(
        "{:.5} ± {:.5}",
        number(&row["risk"]),
        number(&row["risk_se"])
    ))));
}

#[test]
fn means_and_differences_use_only_converged_trials() {
    let options = "sweep --n 22 --d 5 --rho 0,0.2 --format json";
    let rows = flipfit(&format!("{options} --trials 25")).rows();
    let alone = |trial| {
        flipfit(&format!("{options} --trials 1 --first-trial {trial}"))
            .rows()
            .iter()
            .map(|row| row["risk"].as_f64())
            .collect()
    };
    let trials: Vec<Vec<_>> = (0..25).map(alone).collect();
    let noisy: Vec<_> = trials.iter().filter_map(|risks| risks[1]).collect();
    let differences: Vec<_> = trials.iter().filter_map(|risks| Some(risks[1]? - risks[0]?)).collect();
    assert!((2..noisy.len()).contains(&differences.len()));
    for (values, mean, count) in [(noisy, "risk", "converged"), (differences, "risk_diff", "pairs")] {
        assert_eq!(rows[1][count], values.len());
        approx::assert_abs_diff_eq!(
            number(&rows[1][mean]),
            values.iter().sum::<f64>() / values.len() as f64,
            epsilon = 1e-12
        );
    }
    assert!(flipfit("sweep --n 22 --d 5 --rho 0,0.2").stdout.contains("conditional"));
}

#[test]
fn a_folder_holds_the_run_and_is_never_given_to_another() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("new/run");
    let run = flipfit(&format!("{SMALL} --format csv --out {}", quoted(&folder)));
    let read = |name| fs::read_to_string(folder.join(name)).unwrap();
    assert_eq!(read("summary.csv"), run.stdout);
    assert!(read("spec.json").contains("\"trials\": 30"));
    assert!(
        ["n = 60, d = 5", "n = 200, d = 5", "population minimiser"].iter().all(|text| read("risk.svg").contains(text))
    );

    assert_eq!(flipfit(&format!("{SMALL} --out {}", quoted(&folder))).code, 0);
    let other = flipfit(&format!("{SMALL} --seed 1 --out {}", quoted(&folder)));
    assert!(other.code == 2 && other.stderr.contains("another run"));
    assert_eq!(read("summary.csv"), run.stdout);
}

#[test]
fn a_test_sample_is_announced() {
    let run = flipfit(&format!("{SMALL} --signal x1*x2+x3 --format json --quiet"));
    assert!(run.stderr.contains("test sample"));
    assert_eq!(run.rows()[0]["test_points"], 16384);
}

#[test]
fn devices_says_what_auto_takes() {
    assert!(flipfit("devices").stdout.contains("--backend auto takes"));
}
