//! Results as tables for reading. CSV and JSON have more columns.

use bytesize::ByteSize;
use strum::VariantArray;

use super::output::{count, estimate, optional, table};
use crate::backend::gpu::{Kind, Profile};
use crate::command::{CheckRow, Devices, FitReport, Prediction};
use crate::io::short;
use crate::objective::Estimator;
use crate::study::reproduce::{Claim, PaperResult, RULES};
use crate::study::sweep::SweepRow;
use crate::study::threshold::ThresholdRow;

pub fn sweep(rows: &[SweepRow]) -> String {
    let Some(first) = rows.first() else { return String::new() };
    let varies = |show: fn(&SweepRow) -> String| {
        let differs = rows.iter().any(|row| show(row) != show(first));
        move |row: &SweepRow| if differs { show(row) } else { String::new() }
    };
    let is_noisy = |row: &SweepRow| row.rho > 0.0 || row.rho_negative > Some(0.0);
    let realised_differs = rows.iter().any(|row| {
        row.estimator != Estimator::Smoothed
            && row.flip_rate.is_some_and(|rate| (rate - row.rho).abs() > 0.1 * row.rho + 0.005)
    });
    let versus = format!("error - {}", rows.iter().find_map(|row| row.versus.as_deref()).unwrap_or(""));
    let mut text = table(
        rows,
        &[
            ("n", &|row| row.n.to_string()),
            ("d", &|row| row.d.to_string()),
            ("loss", &varies(|row| row.loss.to_string())),
            ("estimator", &varies(|row| row.estimator.to_string())),
            ("l2", &varies(|row| short(row.l2, 6))),
            ("rho", &|row| short(row.rho, 6)),
            ("rho negative", &|row| optional(row.rho_negative, 6)),
            ("flipped", &|row| optional(row.flip_rate.filter(|_| realised_differs || row.auc.is_some()), 3)),
            ("converged", &|row| format!("{}{}", row.converged, if row.conditional { "*" } else { "" })),
            ("separable", &|row| count(row.separable)),
            ("quasi", &|row| count(row.quasi_separable)),
            ("unbounded", &|row| count(row.unbounded)),
            ("unfinished", &|row| count(row.unfinished)),
            ("risk", &|row| estimate(row.risk, row.risk_se)),
            ("risk - risk at 0", &|row| {
                estimate(row.risk_diff.filter(|_| is_noisy(row) && row.auc.is_none()), row.risk_diff_se)
            }),
            ("pairs", &|row| {
                count(if is_noisy(row) && row.auc.is_none() && row.pairs < row.trials { row.pairs } else { 0 })
            }),
            ("0-1 error", &|row| estimate(row.error, row.error_se)),
            (&versus, &|row| estimate(row.error_versus, row.error_versus_se)),
            ("balanced error", &|row| optional(row.balanced_error, 4)),
            ("AUC", &|row| estimate(row.auc, row.auc_se)),
            ("constant", &|row| optional(row.constant.filter(|&share| share > 0.0), 2)),
            ("costless", &|row| optional(row.costless.filter(|&share| share > 0.0), 2)),
            ("|w|", &|row| optional(row.norm, 4)),
            ("population risk", &|row| {
                let error = row.population_risk_se.map_or(String::new(), |error| format!(" ± {error:.6}"));
                row.population_risk.map_or(String::new(), |risk| format!("{risk:.6}{error}"))
            }),
        ],
    );
    if rows.iter().any(|row| row.conditional) {
        text +=
            "\n* Not every trial has one minimiser. Means are over those that do, so they are conditional on that.\n";
    }
    if rows.iter().any(|row| row.scored > row.converged) {
        text += "  Error and AUC also count separated fits by their scorer under a tiny penalty, and the unpenalised unhinged loss by its direction.\n";
    }
    text
}

pub fn threshold(rows: &[ThresholdRow]) -> String {
    let Some(first) = rows.first() else { return String::new() };
    let cells = table(
        rows,
        &[
            ("n", &|row| row.n.to_string()),
            ("d", &|row| row.d.to_string()),
            ("rho", &|row| short(row.rho, 4)),
            ("rho n/(d log n)", &|row| optional(row.scaled_rho, 3)),
            ("exists", &|row| row.exists.to_string()),
            ("separable", &|row| row.separable.to_string()),
            ("undecided", &|row| count(row.undecided)),
            ("P(exists) [95%]", &|row| format!("{:.3} [{:.3}, {:.3}]", row.p_exists, row.p_low, row.p_high)),
            ("excess risk", &|row| {
                optional(row.excess_risk, 4) + if row.conditional && row.exists > 0 { "*" } else { "" }
            }),
            ("over its rate", &|row| optional(row.theorem_ratio, 3)),
            ("|w| sqrt(rho)", &|row| optional(row.norm_ratio, 3)),
            ("gap over rate", &|row| optional(row.gap_ratio, 3)),
            ("R(w)/|w|", &|row| optional(row.regulariser_ratio, 3)),
        ],
    );
    let interval = |rho: Option<f64>, low, high| {
        let end = |end: Option<f64>| end.map_or("?".into(), |end| short(end, 3));
        rho.map_or("not within the rates".into(), |rho| format!("{} [{}, {}]", short(rho, 3), end(low), end(high)))
    };
    let shapes: Vec<_> =
        rows.chunk_by(|a, b| (a.n, a.d) == (b.n, b.d)).map(|rows| (rows[0].n, rows[0].d, &rows[0].boundary)).collect();
    let boundaries = table(
        &shapes,
        &[
            ("n", &|(n, ..)| n.to_string()),
            ("d", &|(_, d, _)| d.to_string()),
            ("Candes-Sur rho", &|(.., at)| at.predicted_rho.map_or(at.prediction.clone(), |rho| short(rho, 3))),
            ("rho at 50% [95%]", &|(.., at)| interval(at.rho50, at.rho50_low, at.rho50_high)),
            ("C", &|(.., at)| optional(at.c50, 3)),
            ("rho at 99% [95%]", &|(.., at)| interval(at.rho99, at.rho99_low, at.rho99_high)),
            ("C", &|(.., at)| optional(at.c99, 3)),
            ("best rho [95%]", &|(.., at)| {
                let best =
                    at.best_rho.map_or(String::new(), |_| interval(at.best_rho, at.best_rho_low, at.best_rho_high));
                best + if at.best_at_edge == Some(true) { " (edge)" } else { "" }
            }),
            ("best excess risk", &|(.., at)| optional(at.best_excess_risk, 4)),
        ],
    );
    let mut text = format!(
        "{cells}\n* This and the columns after it are over the trials with a minimiser, so they are conditional on that.\n\n{boundaries}"
    );
    let exponents = &first.exponents;
    for (name, theorem, exponent, error) in [
        ("rho", "1/2", exponents.best_rho_exponent, exponents.best_rho_exponent_se),
        ("excess risk", "1/4", exponents.best_excess_exponent, exponents.best_excess_exponent_se),
    ] {
        text.extend(exponent.zip(error).map(|(exponent, error)| {
            let [low, high] = [-1.0, 1.0].map(|side| exponent + side * exponents.half_width(error));
            format!(
                "\nOver {} shapes the best {name} goes like (d log n / n)^{exponent:.2}, with a 95% interval of [{low:.2}, {high:.2}]. \
                 Theorem 1's exponent is {theorem}.",
                exponents.exponent_shapes
            )
        }));
    }
    text.extend(exponents.exponent_note.as_ref().map(|note| format!("\nNo exponents are fitted: {note}.")));
    text.trim_end().to_owned() + "\n"
}

pub fn profile(profile @ Profile { kernels, seconds }: &Profile) -> String {
    let share = |part: f64| format!("{:.1}%", 100.0 * part / seconds);
    let table = table(
        kernels,
        &[
            ("kernel", &|kernel| kernel.name.into()),
            ("passes", &|kernel| kernel.passes.to_string()),
            ("ms", &|kernel| format!("{:.1}", 1e3 * kernel.seconds)),
            ("share", &|kernel| share(kernel.seconds)),
        ],
    );
    format!("{table}the device was busy for {} of the {seconds:.3} s that were timed\n", share(profile.busy_seconds()))
}

pub fn fit(report: &FitReport, terms: &[serde_json::Value]) -> String {
    let mut text = format!(
        "{} loss on {} rows, with {} as the positive label: {}\n{} {}, training error {}, training AUC {}\n",
        report.loss,
        report.rows,
        report.positive_label,
        report.status,
        if report.objective_is_infimum { "infimum" } else { "objective" },
        short(report.objective, 9),
        short(report.train_error, 4),
        short(report.train_auc, 4),
    );
    let extras = [("threshold", report.threshold), ("bandwidth", report.bandwidth), ("MMD", report.mmd)];
    text.extend(extras.into_iter().filter_map(|(name, value)| Some(format!("{name} {}\n", short(value?, 6)))));
    let show = |value: &serde_json::Value| {
        value.as_f64().map_or_else(|| value.as_str().unwrap_or("").into(), |value| short(value, 7))
    };
    let columns =
        table(terms, &[("term", &|term| show(&term["term"])), ("coefficient", &|term| show(&term["coefficient"]))]);
    if terms.is_empty() { text } else { format!("{text}\n{columns}") }
}

pub fn claims(claims: &[Claim], holds: bool) -> String {
    let verdict =
        |agrees: Option<bool>| agrees.map_or("", |agrees| if agrees { "agrees" } else { "DIFFERS" }).to_owned();
    let mut text = table(
        claims,
        &[
            ("item", &|claim| claim.item.clone()),
            ("case", &|claim| claim.case.clone()),
            ("quantity", &|claim| claim.quantity.clone()),
            ("flipfit", &|claim| {
                if claim.standard_error.is_some() {
                    estimate(claim.flipfit, claim.standard_error)
                } else {
                    optional(claim.flipfit, 7)
                }
            }),
            ("paper", &|claim| optional(claim.paper, 7)),
            ("", &|claim| verdict(claim.agrees_with_paper)),
            ("recomputed", &|claim| optional(claim.recomputed, 7)),
            ("", &|claim| claim.remark.map_or(verdict(claim.agrees_with_recomputed), String::from)),
        ],
    );
    text += &format!("\n{RULES}\n\n");
    for claims in claims.chunk_by(|a, b| a.item == b.item) {
        let score = |of: fn(&Claim) -> Option<bool>| {
            format!(
                "{} of {}",
                claims.iter().filter(|claim| of(claim) == Some(true)).count(),
                claims.iter().filter_map(of).count()
            )
        };
        let (paper, recomputed) = (score(|claim| claim.agrees_with_paper), score(|claim| claim.agrees_with_recomputed));
        text += &format!(
            "{}: {paper} agree with the paper, and {recomputed} with the recomputed values.\n",
            claims[0].item
        );
    }
    text + if holds {
        "flipfit matches the recomputed values. docs/papers.md explains where the papers differ.\n"
    } else {
        "flipfit DOES NOT MATCH the recomputed values.\n"
    }
}

pub fn checks(rows: &[CheckRow]) -> String {
    let size =
        |value: f64| if value.fract() == 0.0 && value < 1e9 { value.to_string() } else { format!("{value:.2e}") };
    let place = |row: &CheckRow| {
        format!(
            "n {}, d {}, trial {}, {} {}, rho {}",
            row.n,
            row.d,
            row.trial,
            row.estimator,
            row.loss,
            short(row.rho, 6)
        )
    };
    table(
        rows,
        &[
            ("check", &|row| row.check.clone()),
            ("worst", &|row| size(row.worst)),
            ("tolerance", &|row| size(row.tolerance)),
            ("", &|row| if row.passed { "ok" } else { "FAILED" }.into()),
            ("worst fit", &|row| if row.worst == 0.0 { String::new() } else { place(row) }),
        ],
    )
}

pub fn predictions(rows: &[Prediction]) -> String {
    table(
        rows,
        &[
            ("row", &|row| row.row.to_string()),
            ("score", &|row| optional(Some(row.score), 6)),
            ("prediction", &|row| row.prediction.clone()),
            ("probability", &|row| optional(row.probability, 6)),
            ("witness", &|row| optional(row.witness, 6)),
        ],
    )
}

pub fn paper_results() -> String {
    let lines = PaperResult::VARIANTS.iter().map(|name| format!("{:<17}{}\n", name.to_string(), name.covers()));
    lines.collect::<String>() + "all              everything that needs no file\n"
}

pub fn devices(Devices { adapters, automatic }: &Devices) -> String {
    let adapters: Vec<_> = adapters.iter().enumerate().collect();
    let listing = table(
        &adapters,
        &[
            ("device", &|(index, _)| index.to_string()),
            ("name", &|(_, adapter)| adapter.name.clone()),
            ("kind", &|(_, adapter)| adapter.kind.to_string()),
            ("bus id", &|(_, adapter)| adapter.bus.clone()),
            ("memory", &|(_, adapter)| adapter.memory.map_or(String::new(), |bytes| ByteSize(bytes).to_string())),
            ("api", &|(_, adapter)| adapter.api.clone()),
            ("driver", &|(_, adapter)| adapter.driver.clone()),
            ("largest binding", &|(_, adapter)| ByteSize(adapter.limits.binding_bytes).to_string()),
            ("matrix units", &|(_, adapter)| {
                adapter.units.map_or("none".into(), |units| format!("{0} x {0}", units.side))
            }),
        ],
    );
    match automatic {
        Some(adapter) if adapter.kind == Kind::Discrete => {
            format!("{listing}\n--backend auto takes {} for large jobs, and cpu for small ones.\n", adapter.name)
        }
        Some(adapter) => {
            format!(
                "{listing}\n--backend auto takes {} for large jobs if it is faster in a trial, else cpu.\n",
                adapter.name
            )
        }
        None if adapters.is_empty() => "No GPU adapter was found, so --backend auto takes cpu.\n".into(),
        None => format!("{listing}\n--backend auto takes cpu, which is faster than a software adapter.\n"),
    }
}
