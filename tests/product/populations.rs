//! Population minimisers near separation, and what `threshold` makes of them.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use serde_json::Value;

use crate::support::{flipfit, number};

fn population(signal: &str, options: &str) -> Value {
    let command =
        format!("sweep --signal '{signal}' --labels sign --rho 0 --n 50 --d 4 --trials 1 {options} --format json");
    flipfit(&command).rows().remove(0)
}

/// The values are from SciPy's quadrature.
#[test]
fn long_minimisers_are_resolved() {
    for seed in 0..3 {
        let row = population("x1+0.01*x2*x3", &format!("--seed {seed}"));
        assert_abs_diff_eq!(number(&row["population_risk"]), 0.00724, epsilon = 2e-5);
        assert_abs_diff_eq!(number(&row["population_norm"]), 181.0, epsilon = 1.0);
        assert!(number(&row["population_risk_se"]) < 1e-5);
    }
    let row = population("x1+0.01*x2^2", "--loss hinge");
    assert_abs_diff_eq!(number(&row["population_risk"]), 0.012326, epsilon = 1e-6);
    assert_relative_eq!(number(&row["population_norm"]), 74.0, max_relative = 1e-3);
    assert!(row["population_risk_se"].is_null());
}

#[test]
fn a_sample_that_cannot_tell_gives_null() {
    assert!(population("x1+1e-6*x2*x3", "--loss hinge")["population_risk"].is_null());
    assert_eq!(
        population("x1+x2-1", "--features uniform --intercept")["population_risk"],
        0.0,
        "a linear signal separates"
    );
}

#[test]
fn an_odd_power_has_the_labels_of_its_base() {
    assert_eq!(population("(x1-1)^11", "--intercept --l2 0.01"), population("x1-1", "--intercept --l2 0.01"));
    // The added term keeps the cube from being seen as a factor.
    for base in ["x1-1", "x1+x2-0.5"] {
        let [plain, cubed] = [base, &format!("({base})^3+0")].map(|signal| population(signal, "--l2 0.01"));
        assert_abs_diff_eq!(number(&cubed["population_risk"]), number(&plain["population_risk"]), epsilon = 1e-8);
    }
}

#[test]
fn exponents_come_only_from_interior_optima() {
    let at_edges = flipfit("threshold --n 100,200,400 --d 5 --trials 200 --format json").rows();
    assert!(at_edges.iter().all(|row| row["best_at_edge"] == true && row["best_rho_exponent"].is_null()));
    assert!(at_edges[0]["exponent_note"].as_str().unwrap().contains("0 of 3"));

    let options = "--signal 2*x1 --labels logistic --n 250,300,400 --d 30 --rho 0:0.3:0.03 --trials 1000";
    for row in flipfit(&format!("threshold {options} --format json")).rows() {
        let [low, best, high] = ["best_rho_low", "best_rho", "best_rho_high"].map(|name| number(&row[name]));
        assert!(low < best && best < high && row["best_at_edge"] == false, "{row}");
        // This grid has the same best rate for every shape, which says next to nothing about its exponent.
        assert!(number(&row["best_rho_exponent_se"]) > 1.0 && row["exponent_note"].is_null(), "{row}");
        assert!(number(&row["best_excess_exponent"]) > 4.0 * number(&row["best_excess_exponent_se"]), "{row}");
    }
}
