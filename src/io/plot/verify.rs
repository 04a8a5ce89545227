//! How near each check came to its tolerance.

use super::Figures;
use super::chart::{self, Mark, Panel, Point, Series};
use crate::study::verify::{Check, Finding, Findings};

pub fn figures(findings: &Findings) -> Figures {
    let measured = findings.worst.iter().filter(|(_, finding)| finding.error > 0.0 && finding.tolerance > 0.0);
    let dot = |(index, (check, finding)): (usize, (&Check, &Finding))| {
        Series::new(
            &check.to_string(),
            Mark::Dots,
            index,
            vec![Point::new(finding.tolerance, finding.error / finding.tolerance)],
        )
    };
    let mut series: Vec<_> = measured.enumerate().map(dot).collect();
    let limit = series.iter().map(|series| Point::new(series.points[0].x, 1.0)).collect();
    series.push(Series::new("the tolerance", Mark::Dashes, 7, limit));
    chart::pages(
        "verify",
        &[Panel::fitting("The worst fit of each check", "tolerance", "worst error over its tolerance", series)],
    )
}
