//! E[Y sign(w.X + c)] for a signal in a plane, which is 1 minus twice the 0-1 risk.
//!
//! For each heading in the plane a *profile* holds H(t) = E[Y sign(heading.U - t)]. The part of w outside
//! the plane adds normal noise to t, which smooths H. Profiles are made when a fit first needs them, on
//! a grid of headings that is refined wherever interpolation is not yet good enough.

use std::f64::consts::PI;
use std::sync::OnceLock;

use super::plane::Plane;
use crate::data::Labels;
use crate::numeric::blurred::{Blurred, Normal};
use crate::numeric::normal;
use crate::numeric::piecewise_linear::BrokenLine;
use crate::numeric::quadrature::{self, Panel};

/// The error in H from joining its knots by straight lines. The 0-1 risk gets half of it.
const KNOT_TOLERANCE: f64 = 5e-5;
/// A sector whose middle profile is this close to the mean of its ends is not cut again. Its halves are used,
/// which have a quarter of that error where H is smooth.
const SECTOR_TOLERANCE: f64 = 1e-4;
const QUADRATURE_TOLERANCE: f64 = 3e-6;
/// The sectors of the first grid of headings, over half a turn. The other half follows by symmetry.
const SECTORS: usize = 32;
/// H changes by less than the angle does, so a sector this narrow always passes.
const NARROWEST_SECTOR: f64 = 5e-5;

pub struct HalfPlanes {
    pub plane: Plane,
    /// The tolerances above are divided by this.
    pub fineness: f64,
    edges: [OnceLock<Blurred>; SECTORS + 1],
    sectors: [OnceLock<Sector>; SECTORS],
}

struct Sector {
    middle: Blurred,
    /// `None` when interpolation within each half is good enough.
    halves: Option<Box<[OnceLock<Sector>; 2]>>,
}

impl HalfPlanes {
    pub fn new(plane: Plane, fineness: f64) -> Self {
        Self {
            plane,
            fineness,
            edges: std::array::from_fn(|_| OnceLock::new()),
            sectors: std::array::from_fn(|_| OnceLock::new()),
        }
    }

    /// E[Y sign(S)] for the score S = `within . U + outside * Z + intercept`, where Z is standard normal and
    /// independent.
    pub fn agreement(&self, within: [f64; 2], outside: f64, intercept: f64) -> f64 {
        let mirrored = within[1] < 0.0 || (within[1] == 0.0 && within[0] < 0.0);
        let sign = if mirrored { -1.0 } else { 1.0 };
        // A score that all but ignores the plane is given a sliver of it, to keep the ratios finite.
        let length = (within[0].powi(2) + within[1].powi(2)).sqrt().max(1e-7 * (outside + intercept.abs()));
        let threshold = Normal::new(-sign * intercept / length, outside / length);
        let at = |profile: &Blurred| sign * profile.mean(&threshold);
        if self.plane.axes.len() == 1 {
            return at(self.edge(0));
        }
        let (profiles, share) = self.neighbours(within[1].abs().atan2(sign * within[0]));
        (1.0 - share) * at(profiles[0]) + share * at(profiles[1])
    }

    /// The profiles on either side of `angle`, and how far between them it lies.
    fn neighbours(&self, angle: f64) -> ([&Blurred; 2], f64) {
        let mut width = PI / SECTORS as f64;
        let index = ((angle / width) as usize).min(SECTORS - 1);
        let (mut start, mut cell) = (index as f64 * width, &self.sectors[index]);
        let mut ends = [self.edge(index), self.edge(index + 1)];
        loop {
            let sector = cell.get_or_init(|| self.sector(ends, start, width));
            width /= 2.0;
            let half = usize::from(angle >= start + width);
            start += half as f64 * width;
            ends[1 - half] = &sector.middle;
            match &sector.halves {
                Some(halves) => cell = &halves[half],
                None => return (ends, (angle - start) / width),
            }
        }
    }

    fn edge(&self, index: usize) -> &Blurred {
        self.edges[index].get_or_init(|| self.profile(PI * index as f64 / SECTORS as f64))
    }

    fn sector(&self, ends: [&Blurred; 2], start: f64, width: f64) -> Sector {
        let middle = self.profile(start + width / 2.0);
        let gap = |&t: &f64| (ends[0].line.at(t).midpoint(ends[1].line.at(t)) - middle.line.at(t)).abs();
        let knots = ends.iter().flat_map(|end| end.line.knots()).chain(middle.line.knots());
        let coarse = width * self.fineness > NARROWEST_SECTOR
            && knots.map(gap).any(|gap| gap * self.fineness > SECTOR_TOLERANCE);
        Sector { middle, halves: coarse.then(Box::default) }
    }

    fn profile(&self, angle: f64) -> Blurred {
        let (heading, tolerance) = ([angle.cos(), angle.sin()], QUADRATURE_TOLERANCE / self.fineness);
        // Losses that grow fast give the tails much weight.
        let knot_tolerance = |t: f64| KNOT_TOLERANCE / self.fineness / (1.0 + t.powi(4) / 8.0);
        let density =
            |t| normal::density(t) * self.plane.label_mean(heading, t, tolerance / normal::density(t).max(1e-3));
        let spacing = if self.plane.labels == Labels::Sign { 1.0 / 16.0 } else { 1.0 / 2.0 };
        // Samples of E[Y; heading.U < t], close enough that straight lines between them add next to no error.
        let mut below = vec![(-quadrature::REACH, 0.0)];
        let sample = |panel: Panel| {
            let (width, before) = (panel.end - panel.start, below[below.len() - 1].1);
            let variation = (panel.values[1] - panel.values[0]).abs() + (panel.values[2] - panel.values[1]).abs();
            let count = (4.0 * width * variation / knot_tolerance(panel.start)).sqrt().ceil().max(1.0);
            let shares = (1..=count as usize).map(|step| step as f64 / count);
            below.extend(shares.map(|share| (panel.start + share * width, before + panel.integral_to(share))));
        };
        quadrature::integrate(density, &self.plane.breaks(heading, spacing), tolerance, sample);
        let total = below[below.len() - 1].1;
        let points: Vec<_> = below.iter().map(|&(t, below)| (t, total - 2.0 * below)).collect();
        Blurred::new(BrokenLine::through(&points, knot_tolerance))
    }
}
