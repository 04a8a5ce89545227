//! `flipfit verify` passes what is right and fails what is wrong.

use flipfit::BackendChoice;

use crate::support::{flipfit, quoted};
use crate::{Test, edited_shaders, tests};

pub const ALL: &[Test] = tests![the_built_in_shapes_agree, a_users_file_agrees];
pub const GPU: &[Test] = tests![a_planted_error_fails_and_replays];

fn the_built_in_shapes_agree(backend: BackendChoice) {
    let rows = flipfit(&format!("verify --backend {backend} --format json")).rows();
    assert!(rows.len() >= 12 && rows.iter().all(|row| row["passed"] == true));
}

fn a_planted_error_fails_and_replays(_: BackendChoice) {
    let faults = [
        ("losses/logistic.wgsl", "log(1.0 + e)", "log(1.0001 + e)", 3, "loss"),
        ("fused.wgsl", "fma(slope, x", "fma(slope * 1.001, x", 3, "gradient"),
        ("gradients.wgsl", "at < end_row * FIT_QUADS", "at + FIT_QUADS < end_row * FIT_QUADS", 77, "gradient"),
        ("distributions/gaussian.wgsl", "+ 0x1000u", "+ 0xf00u", 3, "features"),
        ("labels.wgsl", "let chance = 1.0", "let chance = 0.9", 3, "clean_labels"),
        ("labels.wgsl", "row_draws(FLIPS", "row_draws(LABELS", 3, "flips"),
    ];
    for (file, right, wrong, d, check) in faults {
        let folder = edited_shaders(file, right, wrong);
        let options = format!("--n 300 --d {d} --rho 0.1,0.2 --trials 2 --matrix-units never");
        let run = flipfit(&format!("verify {options} --shaders {}", quoted(folder.path())));
        assert_eq!(run.code, 1, "{}{}", run.stdout, run.stderr);
        assert!(
            run.stdout.lines().any(|line| line.trim().starts_with(check) && line.contains("FAILED")),
            "{}",
            run.stdout
        );

        let replayed = flipfit(run.stdout.lines().last().unwrap().trim().strip_prefix("flipfit ").unwrap());
        assert!(replayed.code == 1 && replayed.stdout.contains("on 2 fits"), "{}{}", replayed.stdout, replayed.stderr);
    }
}

fn a_users_file_agrees(backend: BackendChoice) {
    let options = "--loss logistic,hinge,square --rho 0,0.2 --splits 2 --trials 4 --format json";
    let rows =
        flipfit(&format!("verify --backend {backend} --data tests/fixtures/cases/quasi_separation.csv {options}"))
            .rows();
    let worst = rows.iter().find(|row| row["check"] == "objective").unwrap();
    assert_eq!(flipfit(worst["replay"].as_str().unwrap().strip_prefix("flipfit ").unwrap()).code, 0);
}
