//! The real binary, as users run it.

use flipfit::SweepRow;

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
        ("--l2 nan", "--l2", "nan"),
        ("--tol 0", "--tol", "0"),
        ("--threads 0", "--threads", "'0'"),
        ("--n 1e8 --d 500 --backend reference", "--n", "100000000"),
        ("--n 1e8 --d 4096", "--n", "100000000"),
        ("--estimator corrected --rho 0.5", "--rho", "0.5"),
        ("--estimator smoothed --noise boundary", "--estimator", "smoothed"),
        ("--noise class", "--noise", "class"),
        ("--kernel rbf --loss hinge", "--loss", "hinge"),
        ("--threshold tuned", "--threshold", "tuned"),
        ("--clean-fraction 2", "--clean-fraction", "2"),
        ("--label y", "--label", "y"),
        ("--label --quiet", "--label", "a value is required"),
        ("--keep fits", "--keep", "fits"),
        ("--shard 3/3", "--shard", "3/3"),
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
    let records: Vec<SweepRow> =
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
fn a_test_sample_is_announced() {
    let run = flipfit(&format!("{SMALL} --signal x1*x2+x3 --format json --quiet"));
    assert!(run.stderr.contains("test sample"));
    assert_eq!(run.rows()[0]["test_points"], 16384);
}

#[test]
fn devices_says_what_auto_takes() {
    assert!(flipfit("devices").stdout.contains("--backend auto takes"));
}

#[test]
fn threshold_picks_its_own_rates_and_says_when_there_is_no_boundary() {
    let folder = tempfile::tempdir().unwrap();
    let run = flipfit(&format!(
        "threshold --n 30,400 --d 20 --trials 60 --format json --out {}",
        crate::support::quoted(folder.path())
    ));
    assert!(run.stderr.contains("n = 30, d = 20 the predicted boundary lies outside (0, 1/2)"), "{}", run.stderr);
    let rows: Vec<_> = run.rows().into_iter().filter(|row| row["n"] == 400).collect();
    let (first, last) = (&rows[0], &rows[rows.len() - 1]);
    assert!(number(&first["rho"]) < number(&first["predicted_rho"]));
    approx::assert_abs_diff_eq!(number(&last["scaled_rho"]), 1.0, epsilon = 1e-12);
    assert!(
        number(&first["rho50_low"]) < number(&first["rho50"]) && number(&first["rho50"]) < number(&first["rho50_high"])
    );
    let rho = number(&last["rho"]);
    approx::assert_relative_eq!(
        number(&last["theorem_ratio"]),
        number(&last["excess_risk"]) / (rho.sqrt() + 1.0),
        epsilon = 1e-12
    );
    assert!(
        ["phase", "existence", "bounds", "scaling"]
            .iter()
            .all(|name| folder.path().join(format!("{name}.svg")).exists())
    );
}

#[test]
fn losses_on_a_file_are_compared_on_the_same_flips() {
    let rows = flipfit("sweep --data tests/fixtures/cases/outlier_overflow.csv --loss logistic,square --rho 0,0.2 --splits 10 --trials 45 --format json").rows();
    assert!(rows.iter().all(|row| row["trials"] == 45 && row["n"] == 961));
    assert_eq!((&rows[1]["flip_rate"], &rows[3]["versus"]), (&rows[3]["flip_rate"], &"logistic".into()));
    approx::assert_abs_diff_eq!(
        number(&rows[3]["error_versus"]),
        number(&rows[3]["error"]) - number(&rows[1]["error"]),
        epsilon = 1e-12
    );
    // Without noise a split's trials are all alike, so this is the variation between splits alone.
    assert!(number(&rows[0]["error_se"]) > 1e-3 && rows[0]["error_sd"] == 0.0);
}

#[test]
fn more_starts_find_the_lower_of_two_minima() {
    // Two negatives far out pull a start at zero to a negative weight. The hundred positives want a large positive one.
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("x,y\n{}{}", "0.02,1\n".repeat(100), "5,0\n".repeat(2))).unwrap();
    let objective = |starts| {
        let options = format!("--loss tangent --no-intercept --starts {starts} --format json");
        number(&flipfit(&format!("fit {} {options}", quoted(file.path()))).json()["objective"])
    };
    let loss = |margin: f64| (2.0 * margin.atan() - 1.0).powi(2);
    let least_on_grid = |side: f64| {
        let weights = (0..500_000).map(|step| side * f64::from(step) * 1e-4);
        weights.map(|weight| (100.0 * loss(0.02 * weight) + 2.0 * loss(-5.0 * weight)) / 102.0).fold(f64::MAX, f64::min)
    };
    assert!(least_on_grid(1.0) < least_on_grid(-1.0) - 0.5);
    approx::assert_abs_diff_eq!(objective(1), least_on_grid(-1.0), epsilon = 1e-7);
    approx::assert_abs_diff_eq!(objective(40), least_on_grid(1.0), epsilon = 1e-7);
}

#[test]
fn starts_do_not_change_a_closed_form() {
    let sweep =
        "sweep --n 100 --d 3 --loss unhinged --estimator corrected --l2 0.1 --rho 0.2 --trials 20 --format json";
    assert_eq!(flipfit(&format!("{sweep} --starts 5")).rows(), flipfit(sweep).rows());
}

#[test]
fn fits_with_a_cone_of_minimisers_are_not_averaged() {
    let rows =
        flipfit("sweep --n 400 --signal x1 --labels sign --rho 0 --loss hinge,squared-hinge --trials 20 --format json")
            .rows();
    assert_eq!(rows.len(), 2);
    assert!(rows.iter().all(|row| row["costless"] == 1.0 && row["risk"].is_null() && row["conditional"] == true));
}
