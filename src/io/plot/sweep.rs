//! A sweep's plots, after Figure 1 of Lee and Barber: a metric against the flip rate, with a panel per shape.

use super::Figures;
use super::chart::{self, Axis, Mark, Panel, Point, Series};
use crate::io::short;
use crate::study::sweep::SweepRow;

/// A mean, and the ends of its interval.
type Estimate = fn(&SweepRow) -> (Option<f64>, [Option<f64>; 2]);

/// Losses have their own scales, so each has its own panel of risks. Errors and AUCs share one.
pub fn figures(rows: &[SweepRow]) -> Figures {
    let pages = |name, label, is_risk, estimate| chart::pages(name, &panels(rows, label, is_risk, estimate));
    let risk = pages("risk", "clean risk", true, |row| (row.risk, [row.risk_low, row.risk_high]));
    let error = pages("error", "clean 0-1 error", false, |row| (row.error, [row.error_low, row.error_high]));
    [risk, error, pages("auc", "AUC on clean labels", false, |row| (row.auc, [row.auc_low, row.auc_high]))].concat()
}

fn panels(all: &[SweepRow], label: &str, is_risk: bool, estimate: Estimate) -> Vec<Panel> {
    let point = |row: &SweepRow| {
        estimate(row).0.map(|y| Point { x: row.rho, y, bar: estimate(row).1.map(|end| end.unwrap_or(y)) })
    };
    let ideal = |row: &SweepRow| row.population_risk.filter(|_| is_risk).map(|risk| Point::new(row.rho, risk));
    let is_conditional = |row: &SweepRow| if is_risk { row.conditional } else { row.scored < row.trials };
    let x = Axis::over("flip rate ρ", all.iter().map(|row| row.rho));
    let panel = |rows: &[SweepRow]| {
        let comparable = all.iter().filter(|row| !is_risk || row.loss == rows[0].loss);
        let y = Axis::over(
            label,
            comparable.flat_map(|row| [point(row), ideal(row)]).flatten().flat_map(|point| point.bar),
        );
        let curves: Vec<_> = rows.chunk_by(|a, b| name(all, a, is_risk) == name(all, b, is_risk)).collect();
        let mut series = Vec::new();
        for (index, rows) in curves.iter().enumerate() {
            let fitted =
                |conditional| rows.iter().filter(|row| is_conditional(row) == conditional).filter_map(point).collect();
            let (name, ideal) = (name(all, &rows[0], is_risk), rows.iter().filter_map(ideal).collect());
            if curves.len() == 1 {
                let noiseless = rows.iter().find(|row| row.rho == 0.0).and_then(point);
                let level = noiseless
                    .iter()
                    .flat_map(|point| [0.0, rows[rows.len() - 1].rho].map(|rho| Point::new(rho, point.y)));
                series.push(Series::new("fit at ρ = 0", Mark::Dashes, 6, level.collect()));
                series.push(Series::new(
                    "population minimiser",
                    if rows.len() > 1 { Mark::Line } else { Mark::Dots },
                    1,
                    ideal,
                ));
                series.push(Series::new("fit: mean and 95% interval", Mark::Dots, 0, fitted(false)));
            } else {
                series.push(Series::new(
                    if index == 0 { "dashed: population minimiser" } else { "" },
                    Mark::Dashes,
                    index,
                    ideal,
                ));
                series.push(Series::new(&name, Mark::Line, index, rows.iter().filter_map(point).collect()));
                series.push(Series::new(
                    if index == 0 { "bars: 95% intervals" } else { "" },
                    Mark::Dots,
                    index,
                    fitted(false),
                ));
            }
            series.push(Series::new(
                "hollow: leaves out trials without a minimiser",
                Mark::HollowDots,
                index,
                fitted(true),
            ));
        }
        let loss = if is_risk || curves.len() == 1 { format!("{} loss, ", rows[0].loss) } else { String::new() };
        Panel { title: format!("{loss}n = {}, d = {}", rows[0].n, rows[0].d), x: x.clone(), y, series }
    };
    let groups = all.chunk_by(|a, b| (a.n, a.d) == (b.n, b.d) && (!is_risk || a.loss == b.loss));
    groups.map(panel).filter(|panel| panel.series.iter().any(|series| !series.points.is_empty())).collect()
}

/// What sets a row's curve apart from the others in its panel.
fn name(all: &[SweepRow], row: &SweepRow, is_risk: bool) -> String {
    let (first, last) = (&all[0], &all[all.len() - 1]);
    let parts = [
        (!is_risk && first.loss != last.loss).then(|| row.loss.to_string()),
        (first.estimator != last.estimator).then(|| row.estimator.to_string()),
        (first.l2 != last.l2).then(|| format!("l2 = {}", short(row.l2, 4))),
        row.rho_negative
            .filter(|_| first.rho_negative != last.rho_negative)
            .map(|rho| format!("negatives at {}", short(rho, 4))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
