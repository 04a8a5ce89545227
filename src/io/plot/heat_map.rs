//! A function on a square grid, as colours.

use super::Figures;
use super::chart::{self, Axis, Mark, Panel, Point, Series};
use crate::study::reproduce::Landscape;

/// Cells along each side. Finer grids are thinned to this, to keep the file small.
const CELLS: usize = 100;
const SHADES: usize = 10;

/// Each shade holds a tenth of the grid, so that a flat valley still shows its shape.
pub fn heat_maps(name: &str, landscapes: &[Landscape]) -> Figures {
    let panel = |landscape: &Landscape| {
        let (side, mut sorted) = (landscape.grid.len(), landscape.risks.clone());
        sorted.sort_by(f64::total_cmp);
        let (stride, bounds) =
            ((side / CELLS).max(1), Vec::from_iter((1..SHADES).map(|shade| sorted[shade * sorted.len() / SHADES])));
        let shade = |index: usize| Series {
            colour: plotters::prelude::ViridisRGB::get_color(index as f32 / (SHADES - 1) as f32),
            ..Series::new(
                match index {
                    0 => "the tenth with the least risk",
                    last if last == SHADES - 1 => "the tenth with the most",
                    _ => "",
                },
                Mark::Cells(stride as f64 * (landscape.grid[1] - landscape.grid[0])),
                0,
                Vec::new(),
            )
        };
        let mut series: Vec<_> = (0..SHADES).map(shade).collect();
        for (first, second) in
            (0..side).step_by(stride).flat_map(|first| (0..side).step_by(stride).map(move |second| (first, second)))
        {
            let shade = bounds.partition_point(|&bound| bound <= landscape.risks[first * side + second]);
            series[shade].points.push(Point::new(landscape.grid[first], landscape.grid[second]));
        }
        series.push(Series::new(
            "minimiser",
            Mark::Dots,
            1,
            vec![Point::new(landscape.minimiser[0], landscape.minimiser[1])],
        ));
        let axis = |label| Axis::linear(label, landscape.grid.iter().copied());
        let title = format!("{}: risk from {:.3} to {:.3}", landscape.loss, sorted[0], sorted[sorted.len() - 1]);
        Panel { title, x: axis("w1"), y: axis("w2"), series }
    };
    chart::pages(name, &landscapes.iter().map(panel).collect::<Vec<_>>())
}
