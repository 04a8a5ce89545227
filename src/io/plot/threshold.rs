//! A threshold study's plots: the phase diagram, the existence curves, the bounds' ratios and the scaling exponents.

use plotters::style::RGBColor;

use super::Figures;
use super::chart::{self, Axis, Mark, Panel, Point, Series};
use crate::options::axis;
use crate::study::threshold::{ThresholdRow, theorem_rate};

/// The upper ends of the phase diagram's classes of P(exists), with their names and colours.
const CLASSES: [(f64, &str, RGBColor); 5] = [
    (0.01, "exists in under 1% of trials", RGBColor(178, 24, 43)),
    (0.25, "1% to 25%", RGBColor(239, 138, 98)),
    (0.75, "25% to 75%", RGBColor(200, 200, 200)),
    (0.99, "75% to 99%", RGBColor(103, 169, 207)),
    (1.01, "99% or more", RGBColor(33, 102, 172)),
];

/// `boundary` gives the predicted d / n at which the minimiser stops existing, for a flip rate.
pub fn figures(boundary: &dyn Fn(f64) -> f64, rows: &[ThresholdRow]) -> Figures {
    if rows.is_empty() {
        return Vec::new();
    }
    let shapes: Vec<_> = rows.chunk_by(|a, b| (a.n, a.d) == (b.n, b.d)).collect();
    let exists = |row: &ThresholdRow, x| Some(Point { x, y: row.p_exists, bar: [row.p_low, row.p_high] });
    let existence = [
        curves(&shapes, "Existence, with 95% intervals", "flip rate ρ", "P(minimiser exists)", |row| {
            exists(row, row.rho)
        }),
        curves(&shapes, "The same, in the theorem's units", "ρ n / (d log n)", "P(minimiser exists)", |row| {
            exists(row, row.scaled_rho?)
        }),
    ];
    let ratio = |title, label, of: fn(&ThresholdRow) -> Option<f64>| {
        curves(&shapes, title, "flip rate ρ", label, |row| {
            of(row).filter(|_| row.p_exists >= 0.99).map(|ratio| Point::new(row.rho, ratio))
        })
    };
    let bounds = [
        ratio("Theorem 1", "excess risk over its rate", |row| row.theorem_ratio),
        ratio("Lemma 1: the norm", "|w| √ρ", |row| row.norm_ratio),
        ratio("Lemmas 1 and 3: training against population", "gap over its rate", |row| row.gap_ratio),
        ratio("Lemma 2", "R(w) / |w|", |row| row.regulariser_ratio),
    ];
    let scaling = [
        law(&shapes, "best ρ", 0.5, rows[0].exponents.best_rho_exponent, |row| row.boundary.best_rho),
        law(&shapes, "best excess risk", 0.25, rows[0].exponents.best_excess_exponent, |row| {
            row.boundary.best_excess_risk
        }),
    ];
    [
        chart::pages("phase", &[phase(boundary, rows)]),
        chart::pages("existence", &existence),
        chart::pages("bounds", &bounds),
        chart::pages("scaling", &scaling),
    ]
    .concat()
}

fn curves(
    shapes: &[&[ThresholdRow]],
    title: &str,
    x: &str,
    y: &str,
    point: impl Fn(&ThresholdRow) -> Option<Point>,
) -> Panel {
    let series = shapes.iter().enumerate().map(|(index, rows)| {
        let points = rows.iter().filter(|row| row.rho > 0.0 || rows.len() == 1).filter_map(&point).collect();
        Series::new(
            &format!("n = {}, d = {}", rows[0].n, rows[0].d),
            if rows.len() > 2 { Mark::Line } else { Mark::Dots },
            index,
            points,
        )
    });
    let mut panel = Panel::fitting(title, x, y, series.collect());
    panel.y = Axis::linear(y, panel.series.iter().flat_map(|series| &series.points).flat_map(|point| point.bar));
    panel
}

fn phase(boundary: &dyn Fn(f64) -> f64, rows: &[ThresholdRow]) -> Panel {
    let place = |row: &ThresholdRow| Point::new(row.d as f64 / row.n as f64, row.rho);
    let shown = || rows.iter().filter(|row| row.rho > 0.0);
    let x = Axis::logarithmic("d / n", rows.iter().flat_map(|row| [0.8, 1.25].map(|margin| margin * place(row).x)));
    let y = Axis::logarithmic("flip rate ρ", shown().map(|row| row.rho).chain([0.5]));
    let across = |axis: &Axis| axis::log_range(axis.ends()[0], axis.ends()[1], 40).into_iter().flatten();
    let within = |point: &Point| x.holds(point.x) && y.holds(point.y) && point.y <= 0.5;

    let predicted = across(&y).map(|rho| Point::new(boundary(rho.min(0.5)), rho.min(0.5))).filter(within);
    let mut series = vec![Series::new("Candès-Sur boundary", Mark::Line, 7, predicted.collect())];
    let (least, most) = rows.iter().fold((usize::MAX, 0), |(least, most), row| (least.min(row.n), most.max(row.n)));
    for (index, n) in [least].into_iter().chain((most > least).then_some(most)).enumerate() {
        let points = across(&x).map(|ratio| Point::new(ratio, ratio * (n as f64).ln())).filter(within);
        series.push(Series::new(&format!("ρ = d log n / n at n = {n}"), Mark::Dashes, 2 + index, points.collect()));
    }
    for (index, &(_, label, colour)) in CLASSES.iter().enumerate() {
        let points =
            shown().filter(|row| CLASSES.iter().position(|class| row.p_exists < class.0) == Some(index)).map(place);
        series.push(Series { colour, ..Series::new(label, Mark::Dots, 0, points.collect()) });
    }
    Panel { title: "Where the minimiser exists".into(), x, y, series }
}

/// The theorem's line has its slope, and goes through the middle of the points since its constant is not known.
fn law(
    shapes: &[&[ThresholdRow]],
    label: &str,
    theorem: f64,
    fitted: Option<f64>,
    of: fn(&ThresholdRow) -> Option<f64>,
) -> Panel {
    let shown = |at_edge: bool| {
        let shapes = shapes.iter().map(|rows| &rows[0]).filter(|row| row.boundary.best_at_edge == Some(at_edge));
        let points = shapes.filter_map(|row| Some(Point::new(theorem_rate(row.n, row.d), of(row)?)));
        points.filter(|point| point.x > 0.0 && point.y > 0.0).collect::<Vec<_>>()
    };
    let mut points = shown(false);
    points.sort_by(|a, b| a.x.total_cmp(&b.x));
    let middle =
        |of: fn(&Point) -> f64| (points.iter().map(|point| of(point).ln()).sum::<f64>() / points.len() as f64).exp();
    let line = |slope: f64| {
        points
            .iter()
            .map(|point| Point::new(point.x, middle(|point| point.y) * (point.x / middle(|point| point.x)).powf(slope)))
            .collect()
    };
    let series = vec![
        Series::new("slope in Theorem 1", Mark::Dashes, 6, line(theorem)),
        Series::new("fitted slope", Mark::Line, 1, fitted.map_or(Vec::new(), line)),
        Series::new("one (n, d)", Mark::Dots, 0, points.clone()),
        Series::new("at an edge, and so left out", Mark::HollowDots, 0, shown(true)),
    ];
    let all = || series.iter().flat_map(|series| &series.points);
    let (x, y) = (
        Axis::logarithmic("d log n / n", all().map(|point| point.x)),
        Axis::logarithmic(label, all().map(|point| point.y)),
    );
    Panel {
        title: fitted.map_or(label.into(), |slope| format!("{label}: slope {slope:.2}, theorem {theorem}")),
        x,
        y,
        series,
    }
}
