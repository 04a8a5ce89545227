//! A sweep's plots, after Figure 1 of Lee and Barber: risk against the flip rate, a panel per shape.

use super::chart::{self, Axis, COLOURS, Mark, Panel, Point, Series};
use crate::study::sweep::Row;

type Estimate = fn(&Row) -> (Option<f64>, Option<f64>);

pub fn figures(rows: &[Row]) -> Vec<(String, String)> {
    let risk = panels(rows, "clean logistic risk", |row| (row.risk, row.risk_se), |row| Some(row.population_risk));
    let error = panels(rows, "clean 0-1 error", |row| (row.error, row.error_se), |_| None);
    [chart::pages("risk", &risk), chart::pages("error", &error)].concat()
}

fn panels(rows: &[Row], label: &str, estimate: Estimate, population: fn(&Row) -> Option<f64>) -> Vec<Panel> {
    let point = |row: &Row| estimate(row).0.map(|mean| Point::new(row.rho, mean, estimate(row).1));
    let ideal = |row: &Row| population(row).map(|risk| Point::new(row.rho, risk, None));
    let x = Axis::over("flip rate ρ", rows.iter().map(|row| row.rho));
    let y =
        Axis::over(label, rows.iter().flat_map(|row| [point(row), ideal(row)]).flatten().flat_map(|point| point.bar));
    let panel = |rows: &[Row]| {
        let series = |label: &str, mark, colour: usize, points| Series {
            label: label.into(),
            mark,
            colour: COLOURS[colour],
            points,
        };
        let fitted = |conditional| rows.iter().filter(|row| row.conditional == conditional).filter_map(point).collect();
        let noiseless = rows.iter().find(|row| row.rho == 0.0).and_then(point);
        let level = noiseless
            .iter()
            .flat_map(|point| [0.0, rows[rows.len() - 1].rho].map(|rho| Point::new(rho, point.y, None)));
        Panel {
            title: format!("n = {}, d = {}", rows[0].n, rows[0].d),
            x: x.clone(),
            y: y.clone(),
            series: vec![
                series("fit to clean labels (ρ = 0)", Mark::Dashes, 6, level.collect()),
                series(
                    "population minimiser",
                    if rows.len() > 1 { Mark::Line } else { Mark::Dots },
                    1,
                    rows.iter().filter_map(ideal).collect(),
                ),
                series("fit to corrupted labels: mean ± standard error", Mark::Dots, 0, fitted(false)),
                series("the same, over the converged trials only", Mark::HollowDots, 0, fitted(true)),
            ],
        }
    };
    rows.chunk_by(|a, b| (a.n, a.d) == (b.n, b.d)).map(panel).collect()
}
