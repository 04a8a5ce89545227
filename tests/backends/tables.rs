//! Ordinary tables, with categories, rules, rare levels and counts. The right values are from scikit-learn and SciPy.

use approx::assert_abs_diff_eq;
use flipfit::BackendChoice;
use serde_json::{Value, json};

use crate::support::{Run, flipfit, number, quoted};
use crate::{Test, tests};

pub const ALL: &[Test] = tests![
    a_rule_is_learnt_whatever_the_tolerance,
    only_the_pure_level_diverges,
    counts_weigh_in_everywhere,
    residue_breaks_no_tie_under_the_hinge,
    rounding_breaks_no_tie_under_the_unhinged_loss,
];

fn on_table(backend: BackendChoice, command: &str) -> Run {
    flipfit(&format!("{} --backend {backend} --format json", command.replace('@', "tests/fixtures/tables/")))
}

fn a_rule_is_learnt_whatever_the_tolerance(backend: BackendChoice) {
    let errors = |backend, tol: f64| {
        let options = format!("--loss logistic,hinge,squared-hinge,t-logistic --rho 0 --trials 4 --tol {tol}");
        let rows = on_table(backend, &format!("sweep --data @rule.csv {options}")).rows();
        assert!(rows.iter().all(|row| row["scored"] == 4 && row["risk"].is_null()));
        rows.iter().map(|row| number(&row["error"])).collect::<Vec<_>>()
    };
    let expected = errors(BackendChoice::Reference, 1e-9);
    assert!(expected.iter().all(|&error| error < 0.005), "{expected:?}");
    assert_eq!([errors(backend, 1e-2), errors(backend, 1e-5)], [&expected[..]; 2]);
}

fn only_the_pure_level_diverges(backend: BackendChoice) {
    let fit = on_table(backend, "fit @rare_level.csv").json();
    assert_eq!((&fit["diverging"], &fit["separated_rows"]), (&json!({"region=island": "+inf"}), &json!([1, 2, 3])));
    assert_abs_diff_eq!(number(&fit["finite_limits"]["z"]), 1.939_668_6, epsilon = 1e-6);
}

fn counts_weigh_in_everywhere(backend: BackendChoice) {
    let found = |command: &str| on_table(backend, &format!("{command} --weight-column count")).json();
    let is = |value: &Value, expected: f64| assert_abs_diff_eq!(number(value), expected, epsilon = 1e-9);
    let scaled = found("fit @counts.csv --scale standard --l2 0.05");
    is(&scaled["coefficients"]["exposed"], 2.152_752_792_468_440_6);
    is(&scaled["coefficients"]["older"], 0.406_012_158_727_209_5);
    is(&found("fit @counts.csv --threshold tuned")["threshold"], -0.578_720_623_137_749_6);
    is(&found("fit @counts.csv --kernel rbf --l2 1")["bandwidth"], 0.519_133_894_096_708_4);
    let (fit, sweep) =
        (found("fit @counts.csv"), found("sweep --data @counts.csv --test @counts.csv --rho 0 --trials 2"));
    for (error, auc) in [(&fit["train_error"], &fit["train_auc"]), (&sweep[0]["error"], &sweep[0]["auc"])] {
        is(error, 0.1365);
        is(auc, 0.608_394_303_857_974_8);
    }
    let refused = on_table(backend, "fit @zero_weight_class.csv --weight-column w --class-weights balanced --l2 0.1");
    assert!(refused.code == 2 && refused.stderr.contains("weight"), "{}", refused.stderr);
}

/// The exact fit gives `older` no weight, so there are only two scores.
fn residue_breaks_no_tie_under_the_hinge(backend: BackendChoice) {
    let (folder, counts) = (tempfile::tempdir().unwrap(), include_str!("../fixtures/tables/counts.csv"));
    let copies = |(row, count): (&str, &str)| format!("{row}\n").repeat(count.parse().unwrap_or(1));
    let path = folder.path().join("copies.csv");
    std::fs::write(&path, counts.lines().map(|line| copies(line.rsplit_once(',').unwrap())).collect::<String>())
        .unwrap();
    let (path, options) = (quoted(&path), "--loss hinge --l2 0.001");
    let fit = on_table(backend, &format!("fit {path} {options}")).json();
    let sweep =
        on_table(backend, &format!("sweep --data {path} --test {path} --scale none --rho 0 --trials 1 {options}"))
            .json();
    assert_eq!(fit["coefficients"]["older"], 0.0);
    for auc in [&fit["train_auc"], &sweep[0]["auc"]] {
        assert_abs_diff_eq!(number(auc), 0.543_243_814_975_052_4, epsilon = 1e-12);
    }
}

/// With x standardised, a row's score is a multiple of its level's mean label. That is zero at x = 0, which is an
/// error.
fn rounding_breaks_no_tie_under_the_unhinged_loss(backend: BackendChoice) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("balanced.csv");
    std::fs::write(&path, format!("x,y\n1,0\n{}", "0,0\n0,1\n".repeat(21))).unwrap();
    let path = quoted(&path);
    let options = "--loss unhinged --l2 0.0001 --rho 0 --trials 2";
    let sweep = on_table(backend, &format!("sweep --data {path} --test {path} {options}")).rows();
    assert_abs_diff_eq!(number(&sweep[0]["error"]), 42.0 / 43.0, epsilon = 1e-12);
}
