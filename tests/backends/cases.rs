//! Small files of the kinds on which other libraries have gone wrong. `expected.json` says how each value was checked.

use flipfit::BackendChoice;
use serde_json::Value;

use crate::support::{flipfit, number};
use crate::{Test, tests};

pub const ALL: &[Test] = tests![every_case_gives_its_expected_result];

fn every_case_gives_its_expected_result(backend: BackendChoice) {
    let cases: Value = serde_json::from_str(include_str!("../fixtures/cases/expected.json")).unwrap();
    let files = |case: &Value| [&case["file"], &case["twin_file"]].map(|file| file.as_str().map(String::from));
    for (case, file) in cases
        .as_object()
        .unwrap()
        .values()
        .flat_map(|case| files(case).into_iter().flatten().map(move |file| (case, file)))
    {
        let (options, expected) = (&case["options"], &case["expected"]);
        let intercept = if options["intercept"] == true { "--intercept" } else { "--no-intercept" };
        let run = flipfit(&format!(
            "fit tests/fixtures/cases/{file} --loss {} --l2 {} {intercept} --backend {backend} --format json",
            options["loss"], options["l2"]
        ));
        if expected["status"] == "error" {
            let words: &[_] = if file == "nan_cell.csv" {
                &["column x2", "data row 7", "line 8"]
            } else {
                &["column y", "only one class"]
            };
            assert!(run.code == 2 && words.iter().all(|word| run.stderr.contains(word)), "{}", run.stderr);
            continue;
        }
        let found = run.json();
        assert_eq!(found["status"], expected["status"], "{file}");
        approx::assert_abs_diff_eq!(number(&found["objective"]), number(&expected["objective"]), epsilon = 1e-9);
        let agree = |found: &Value, expected: &Value| {
            approx::assert_relative_eq!(number(found), number(expected), max_relative = 1e-6)
        };
        for (ours, theirs) in
            [("coefficients", "coefficients"), ("coefficients", "identified"), ("finite_limits", "finite_limits")]
        {
            let named = expected[theirs].as_object().into_iter().flatten().filter(|(name, _)| !name.contains('+'));
            named.for_each(|(name, value)| agree(&found[ours][name], value));
        }
        if expected["intercept"].is_number() {
            agree(&found["intercept"], &expected["intercept"]);
        }
        for (ours, theirs) in [
            ("diverging", "diverging"),
            ("separated_rows", "separated_data_rows_1based"),
            ("positive_label", "positive_label"),
        ] {
            assert!(expected[theirs].is_null() || found[ours] == expected[theirs], "{file}: {ours}");
        }
        assert_eq!(found["coefficients"].is_null(), expected["status"] != "converged");
        assert!(
            expected["warning_should_name"]
                .as_array()
                .into_iter()
                .flatten()
                .all(|name| run.stderr.contains(name.as_str().unwrap()))
        );
    }
}
