//! `fit` and `predict`.

use std::fs;

use approx::assert_abs_diff_eq;

use crate::support::{flipfit, number, quoted};

/// The features of `sizes.csv`, as size, blue and red, and its labels.
const SIZES: [([f64; 3], bool); 6] = [
    ([1.5, 0.0, 1.0], false),
    ([2.5, 1.0, 0.0], true),
    ([0.5, 0.0, 1.0], true),
    ([3.5, 1.0, 0.0], false),
    ([2.0, 0.0, 1.0], false),
    ([3.0, 1.0, 0.0], true),
];

#[test]
fn a_model_is_applied_by_column_name() {
    let folder = tempfile::tempdir().unwrap();
    let (model, rows) = (quoted(&folder.path().join("model.json")), folder.path().join("rows.csv"));
    let fit =
        flipfit(&format!("fit tests/fixtures/sizes.csv --l2 0.1 --scale standard --out {model} --format json")).json();
    fs::write(&rows, "note,colour,size\n=A1,red,4\nb,green,1\n").unwrap();
    let run = flipfit(&format!("predict {model} {} --format json", quoted(&rows)));
    let weight = |name: &str| number(&fit["coefficients"][name]);
    for (row, score) in run.rows().iter().zip([4.0 * weight("size") + weight("colour=red"), weight("size")]) {
        let score = score + number(&fit["intercept"]);
        assert_abs_diff_eq!(number(&row["score"]), score, epsilon = 1e-12);
        assert_abs_diff_eq!(number(&row["probability"]), 1.0 / (1.0 + (-score).exp()), epsilon = 1e-12);
        assert_eq!(row["prediction"], if score > 0.0 { "yes" } else { "no" });
    }
    assert!(run.stderr.contains("green"));

    fs::write(&rows, "colour,weight\nred,4\n").unwrap();
    assert!(flipfit(&format!("predict {model} {}", quoted(&rows))).stderr.contains("no column size"));
    assert!(flipfit(&format!("predict {0} {0}", quoted(&rows))).stderr.contains("not a flipfit model"));
    assert_eq!(
        flipfit(&format!("fit tests/fixtures/sizes.csv --out {}", quoted(&rows))).code,
        2,
        "only a model may be replaced"
    );
}

#[test]
fn a_label_that_looks_like_a_formula_stays_text() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("rows.csv"), "x,y\n1,=A1\n2,=B1\n").unwrap();
    let [rows, model] = ["rows.csv", "model.json"].map(|name| quoted(&folder.path().join(name)));
    flipfit(&format!("fit {rows} --l2 1 --out {model}"));
    assert!(flipfit(&format!("predict {model} {rows} --format csv")).stdout.contains(",'=B1,"));
}

#[test]
fn a_linear_model_of_format_1_opens() {
    // The gradient of the penalised objective vanishes at the model's own scores.
    let rows = flipfit("predict tests/fixtures/model-format-1.json tests/fixtures/sizes.csv --format json").rows();
    let residuals: Vec<_> =
        rows.iter().zip(SIZES).map(|(row, (_, label))| f64::from(label) - number(&row["probability"])).collect();
    let slope = residuals.iter().zip(SIZES).map(|(residual, (x, _))| residual * x[0]).sum::<f64>() / 6.0 / 0.1;
    assert_abs_diff_eq!(residuals.iter().sum::<f64>(), 0.0, epsilon = 1e-9);
    assert_abs_diff_eq!(number(&rows[0]["score"]) - number(&rows[2]["score"]), slope, epsilon = 1e-9);
}

#[test]
fn a_kernel_model_of_format_1_gives_scores_probabilities_and_the_witness() {
    let predict = |options| {
        flipfit(&format!(
            "predict tests/fixtures/kernel-model-format-1.json tests/fixtures/sizes.csv --format json {options}"
        ))
        .rows()
    };
    let kernel = |a: [f64; 3], b: [f64; 3]| (-(0..3).map(|j| (a[j] - b[j]).powi(2)).sum::<f64>() / 2.0).exp();
    let mut squared_mmd = 0.0;
    for ((row, probed), (x, label)) in predict("").iter().zip(predict("--probability probing")).zip(SIZES) {
        let [negative, positive] = [false, true]
            .map(|class| SIZES.iter().filter(|row| row.1 == class).map(|row| kernel(row.0, x) / 3.0).sum::<f64>());
        assert_abs_diff_eq!(number(&row["score"]), (positive - negative) / 2.0, epsilon = 1e-6);
        assert_abs_diff_eq!(number(&row["witness"]), positive - negative, epsilon = 1e-6);
        assert_abs_diff_eq!(number(&row["probability"]), positive / (positive + negative), epsilon = 1e-6);
        assert_abs_diff_eq!(number(&probed["probability"]), positive / (positive + negative), epsilon = 0.005);
        squared_mmd += if label { 1.0 } else { -1.0 } * (positive - negative) / 3.0;
    }
    let fit = flipfit("fit tests/fixtures/sizes.csv --kernel rbf --bandwidth 1 --l2 1 --format json").json();
    assert_abs_diff_eq!(number(&fit["mmd"]), squared_mmd.sqrt(), epsilon = 1e-6);
    // With balanced classes |w| is half the MMD.
    assert_abs_diff_eq!(number(&fit["objective"]), 1.0 - squared_mmd / 8.0, epsilon = 1e-6);
}

#[test]
fn separating_and_duplicate_columns_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("rows.csv");
    fs::write(&file, "a,b,copy,y\n1,5,1,0\n2,6,2,0\n1,7,1,1\n3,8,3,1\n").unwrap();
    let run = flipfit(&format!("fit {} --format json", quoted(&file)));
    assert_eq!(run.json()["separating_columns"], serde_json::json!(["b"]));
    assert!(run.stderr.contains("copy is a duplicate of a"), "{}", run.stderr);

    // No single column shows this: a - b is zero but for two positives.
    fs::write(&file, "a,b,y\n1,1,0\n1,1,1\n2,2,0\n2,2,1\n2,2,1\n3,1,1\n1,0,1\n").unwrap();
    let fit = flipfit(&format!("fit {} --format json", quoted(&file))).json();
    assert_eq!(
        (&fit["status"], &fit["diverging"]),
        (&"quasi_separable".into(), &serde_json::json!({"a": "+inf", "b": "-inf"}))
    );
}

#[test]
fn a_kernel_sweep_learns_what_no_line_can() {
    let rows = flipfit("sweep --kernel rbf --bandwidth 0.5 --signal x1*x2 --labels sign --n 400 --d 2 --rho 0,0.2 --trials 20 --format json").rows();
    assert!(number(&rows[0]["error"]) < 0.08 && number(&rows[1]["error"]) < 0.15 && number(&rows[1]["auc"]) > 0.9);
}

#[test]
fn a_column_called_intercept_keeps_its_name() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("rows.csv");
    fs::write(&file, "intercept,y\n1,0\n2,1\n3,0\n4,1\n").unwrap();
    let terms = flipfit(&format!("fit {} --format csv", quoted(&file))).stdout;
    assert_eq!(
        terms.lines().map(|line| line.split(',').next().unwrap()).collect::<Vec<_>>(),
        ["term", "intercept", "intercept_"]
    );
}

#[test]
fn a_libsvm_file_has_no_columns_but_its_own() {
    for option in ["--rate-column flip", "--weight-column f99", "--label fraud"] {
        let run = flipfit(&format!("sweep --data tests/fixtures/tables/comments.svm {option} --trials 2"));
        assert!(run.code == 2 && run.stderr.contains("it has no column"), "{}", run.stderr);
    }
}

#[test]
fn only_a_pure_level_diverges_among_several_categories() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("rows.csv");
    let row = |row: usize| format!("a{},b{},c{},{}\n", row % 3, row / 3 % 2, row / 6 % 4, row / 24);
    fs::write(&file, format!("a,b,c,y\n{}a0,b0,pure,1\na1,b1,pure,1\n", (0..48).map(row).collect::<String>())).unwrap();
    for options in ["", "--no-intercept", "--scale standard"] {
        let fit = flipfit(&format!("fit {} {options} --format json", quoted(&file))).json();
        assert_eq!(fit["diverging"], serde_json::json!({"c=pure": "+inf"}), "{options}");
    }
}
