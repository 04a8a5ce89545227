//! Draws panels of points, error bars and curves as SVG.

use std::error::Error;
use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;

use super::Figures;
use crate::io::short;

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(120, 120, 120),
    RGBColor(0, 0, 0),
];
const PANEL_SIZE: (u32, u32) = (560, 440);
const PANELS_PER_PAGE: usize = 12;
const LEGEND_LINE: u32 = 22;
const FONT: &str = "sans-serif";

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    Dashes,
    Dots,
    HollowDots,
    /// Filled squares with this side.
    Cells(f64),
}

/// A value with the ends of its error bar.
#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    pub bar: [f64; 2],
}

impl Point {
    pub fn new(x: f64, y: f64) -> Self {
        Self { x, y, bar: [y; 2] }
    }
}

pub struct Series {
    /// Empty to stay out of the legend.
    pub label: String,
    pub mark: Mark,
    pub colour: RGBColor,
    pub points: Vec<Point>,
}

impl Series {
    pub fn new(label: &str, mark: Mark, colour: usize, points: Vec<Point>) -> Self {
        Self { label: label.into(), mark, colour: COLOURS[colour % COLOURS.len()], points }
    }
}

pub struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

impl Panel {
    pub fn fitting(title: &str, x: &str, y: &str, series: Vec<Series>) -> Self {
        let points = || series.iter().flat_map(|series| &series.points);
        Self {
            title: title.into(),
            x: Axis::over(x, points().map(|point| point.x)),
            y: Axis::over(y, points().flat_map(|point| point.bar)),
            series,
        }
    }
}

#[derive(Clone)]
pub struct Axis {
    pub label: String,
    log: bool,
    range: Range<f64>,
}

impl Axis {
    /// Logarithmic if `values` are positive and cover two orders of magnitude.
    pub fn over(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self::spanning(label, values, |low, high| low > 0.0 && high >= 99.0 * low)
    }

    pub fn linear(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self::spanning(label, values, |_, _| false)
    }

    pub fn logarithmic(label: &str, values: impl IntoIterator<Item = f64>) -> Self {
        Self::spanning(label, values, |low, high| low > 0.0 && high > 2.0 * low)
    }

    pub fn ends(&self) -> [f64; 2] {
        [self.range.start, self.range.end]
    }

    pub fn holds(&self, value: f64) -> bool {
        self.range.contains(&value)
    }

    fn spanning(label: &str, values: impl IntoIterator<Item = f64>, is_log: fn(f64, f64) -> bool) -> Self {
        let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
        let (low, high) = values.into_iter().filter(|value| value.is_finite()).fold((f64::MAX, f64::MIN), widen);
        let log = low < high && is_log(low, high);
        let range = if low > high {
            0.0..1.0
        } else if log {
            let margin = (high / low).powf(0.04);
            low / margin..high * margin
        } else {
            let margin = if high - low > 1e-9 { 0.04 * (high - low) } else { 0.01 };
            low - margin..high + margin
        };
        Self { label: label.into(), log, range }
    }
}

impl Ranged for Axis {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        let [start, end, value] =
            [self.range.start, self.range.end, *value].map(|x| if self.log { x.max(1e-300).ln() } else { x });
        first + (f64::from(last - first) * ((value - start) / (end - start)).clamp(0.0, 1.0)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if !self.log {
            return RangedCoordf64::from(self.range()).key_points(hint);
        }
        // 1, 2 and 5 times the powers of ten, or fewer if those would crowd.
        let ticks = |digits: &[f64], stride| {
            (-30..30)
                .step_by(stride)
                .flat_map(|power| digits.iter().map(move |digit| digit * 10f64.powi(power)))
                .filter(|&tick| self.holds(tick))
                .collect::<Vec<_>>()
        };
        [ticks(&[1.0, 2.0, 5.0], 1), ticks(&[1.0], 1)]
            .into_iter()
            .find(|ticks| ticks.len() <= 8)
            .unwrap_or_else(|| ticks(&[1.0], 3))
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

/// The files for `panels`: `name.svg`, and `name-2.svg` and so on if there are many.
pub fn pages(name: &str, panels: &[Panel]) -> Figures {
    let page = |(index, panels): (usize, &[Panel])| {
        let mut svg = String::new();
        draw_page(&mut svg, panels).expect("drawing into a string cannot fail");
        (if index == 0 { format!("{name}.svg") } else { format!("{name}-{}.svg", index + 1) }, svg)
    };
    panels.chunks(PANELS_PER_PAGE).enumerate().map(page).collect()
}

fn draw_page(svg: &mut String, panels: &[Panel]) -> Result<(), Box<dyn Error>> {
    let columns = if panels.len() == 4 { 2 } else { panels.len().min(3) };
    let rows = panels.len().div_ceil(columns);
    let mut legend: Vec<&Series> = Vec::new();
    for series in panels.iter().flat_map(|panel| &panel.series) {
        if !series.label.is_empty()
            && !series.points.is_empty()
            && legend.iter().all(|listed| listed.label != series.label)
        {
            legend.push(series);
        }
    }
    let (width, height) = (PANEL_SIZE.0 * columns as u32, PANEL_SIZE.1 * rows as u32);
    let page =
        SVGBackend::with_string(svg, (width, height + LEGEND_LINE * (legend.len().div_ceil(columns) as u32 + 1)))
            .into_drawing_area();
    page.fill(&WHITE)?;
    let (top, bottom) = page.split_vertically(height);
    top.split_evenly((rows, columns)).iter().zip(panels).try_for_each(|(area, panel)| draw_panel(area, panel))?;
    for (index, series) in legend.iter().enumerate() {
        let (x, y) = (
            (80 + PANEL_SIZE.0 * (index % columns) as u32) as i32,
            (12 + LEGEND_LINE * (index / columns) as u32) as i32,
        );
        let stroke = series.colour.stroke_width(2);
        match series.mark {
            Mark::Line => bottom.draw(&PathElement::new([(x, y), (x + 28, y)], stroke))?,
            Mark::Dashes => {
                bottom.draw(&plotters::element::DashedPathElement::new([(x, y), (x + 28, y)], 6, 5, stroke))?
            }
            _ => bottom.draw(&Circle::new((x + 14, y), 3, dot_style(series)))?,
        }
        bottom.draw(&Text::new(&series.label[..], (x + 38, y - 6), (FONT, 17)))?;
    }
    Ok(page.present()?)
}

fn draw_panel(area: &DrawingArea<SVGBackend, Shift>, panel: &Panel) -> Result<(), Box<dyn Error>> {
    let mut chart = ChartBuilder::on(area)
        .caption(&panel.title, (FONT, 21))
        .margin(14)
        .x_label_area_size(46)
        .y_label_area_size(68)
        .build_cartesian_2d(panel.x.clone(), panel.y.clone())?;
    chart
        .configure_mesh()
        .x_desc(&panel.x.label)
        .y_desc(&panel.y.label)
        .x_labels(8)
        .y_labels(8)
        .x_label_formatter(&tick)
        .y_label_formatter(&tick)
        .label_style((FONT, 16))
        .axis_desc_style((FONT, 18))
        .light_line_style(TRANSPARENT)
        .bold_line_style(BLACK.mix(0.08))
        .draw()?;
    for series in &panel.series {
        let (places, stroke) = (series.points.iter().map(|point| (point.x, point.y)), series.colour.stroke_width(2));
        let bars = series.points.iter().filter(|point| point.bar[0] < point.bar[1]);
        chart.draw_series(
            bars.map(|&Point { x, y, bar }| ErrorBar::new_vertical(x, bar[0], y, bar[1], series.colour, 4)),
        )?;
        match series.mark {
            Mark::Line => chart.draw_series(LineSeries::new(places, stroke))?,
            Mark::Dashes => chart.draw_series(DashedLineSeries::new(places, 6, 5, stroke))?,
            Mark::Cells(side) => {
                let square = |(x, y): (f64, f64)| [(x - side / 2.0, y - side / 2.0), (x + side / 2.0, y + side / 2.0)];
                chart.draw_series(places.map(|place| Rectangle::new(square(place), series.colour.filled())))?
            }
            Mark::Dots | Mark::HollowDots => {
                chart.draw_series(places.map(|place| Circle::new(place, 3, dot_style(series))))?
            }
        };
    }
    Ok(())
}

fn dot_style(series: &Series) -> ShapeStyle {
    ShapeStyle { filled: series.mark != Mark::HollowDots, ..series.colour.into() }
}

/// Six digits, so that rounding in a tick's place does not show.
fn tick(value: &f64) -> String {
    short(if value.abs() < 1e-15 { 0.0 } else { *value }, 6)
}
