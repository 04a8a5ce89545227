//! The structs that the host and the shaders share. A test holds them to the layouts that naga gives the WGSL.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::Layout;
use crate::objective::FitObjective;
use crate::solver::{Action, Group, GroupData, Problem, Report, StepRequest};

/// `Slab` in `common.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RawSlab {
    first_row: u32,
    rows: u32,
    n: u32,
    span_rows: u32,
    spans: u32,
    partial_sums: u32,
    seed: [u32; 2],
    clean_rows: u32,
    boundary_width: f32,
}

impl RawSlab {
    pub fn new(problem: &Problem, layout: &Layout, rows: Range<usize>) -> Self {
        let (seed, clean_rows, boundary_width) =
            problem.source().map_or((0, 0, None), |source| (source.seed, source.clean_rows, source.boundary_width));
        Self {
            first_row: rows.start as u32,
            rows: rows.len() as u32,
            n: problem.rows as u32,
            span_rows: layout.span_rows as u32,
            spans: layout.spans as u32,
            partial_sums: layout.partial_sums as u32,
            seed: [seed as u32, (seed >> 32) as u32],
            clean_rows: clean_rows as u32,
            boundary_width: boundary_width.unwrap_or(0.0) as f32,
        }
    }
}

/// `Fit` in `common.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RawFit {
    flip_thresholds: [u32; 2],
    own: [f32; 2],
    mirrored: [f32; 2],
    l2: f32,
    curvature: f32,
    smoothing: f32,
    tilt: f32,
}

impl From<&FitObjective> for RawFit {
    fn from(fit: &FitObjective) -> Self {
        Self {
            flip_thresholds: fit.flips,
            own: fit.weighting.own.map(|weight| weight as f32),
            mirrored: fit.weighting.mirrored.map(|weight| weight as f32),
            l2: fit.l2 as f32,
            curvature: fit.curvature() as f32,
            smoothing: 0.0,
            tilt: 0.0,
        }
    }
}

/// `Arrival` in `common.wgsl`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RawArrival {
    address: [u32; 2],
    place: u32,
    has_starts: u32,
}

impl RawArrival {
    pub fn new(place: usize, group: &Group) -> Self {
        let address = if let GroupData::Drawn(address) = group.data { [address.trial, address.rate] } else { [0; 2] };
        Self { address, place: place as u32, has_starts: group.starts.is_some().into() }
    }
}

/// `Report` in `report.wgsl`. The last two fields are sent only where `Layout::has_extras` says so.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RawReport {
    objective: f32,
    base_slope: f32,
    slope: f32,
    gradient_max: f32,
    gradient_squared: f32,
    weight_squared: f32,
    least_margin: f32,
    round: u32,
    gap: f32,
    growth: f32,
}

impl RawReport {
    pub const fn bytes(has_extras: bool) -> usize {
        if has_extras { size_of::<Self>() } else { std::mem::offset_of!(Self, gap) }
    }
}

/// Replaces `reports` with those in `bytes`. Returns whether all are of this `round`, and none is left over from another.
pub fn unpack_reports(bytes: &[u8], has_extras: bool, round: u32, reports: &mut Vec<Report>) -> bool {
    fn unpack<const SIZE: usize>(bytes: &[u8], round: u32, reports: &mut Vec<Report>) -> bool {
        let mut is_complete = true;
        reports.clear();
        reports.extend(bytes.as_chunks::<SIZE>().0.iter().map(|bytes| {
            let mut raw = RawReport::zeroed();
            bytemuck::bytes_of_mut(&mut raw)[..SIZE].copy_from_slice(bytes);
            is_complete &= raw.round == round;
            Report {
                objective: raw.objective.into(),
                base_slope: raw.base_slope.into(),
                slope: raw.slope.into(),
                gradient_max: raw.gradient_max.into(),
                gradient_norm: raw.gradient_squared.sqrt().into(),
                weight_norm: raw.weight_squared.sqrt().into(),
                least_margin: raw.least_margin.into(),
                gap: raw.gap.into(),
                growth: raw.growth.into(),
            }
        }));
        is_complete
    }
    match has_extras {
        true => unpack::<{ RawReport::bytes(true) }>(bytes, round, reports),
        false => unpack::<{ RawReport::bytes(false) }>(bytes, round, reports),
    }
}

/// Replaces `packed` with the round of this `number`, as `Round` in `common.wgsl` holds it, and returns the number of live
/// groups. `at_zero` says for each place whether all its points are zero, and is kept up to date.
pub fn pack_round(
    problem: &Problem,
    number: u32,
    requests: &[StepRequest],
    at_zero: &mut [bool],
    packed: &mut Vec<[u32; 2]>,
) -> usize {
    let (size, memory) = (problem.group_size as u32, problem.settings.method.memory().max(1) as u32);
    // The groups come first, and there are at most as many as places.
    let (first_request, mut moved) = (2 + at_zero.len(), Vec::new());
    packed.resize(first_request + requests.len(), [0; 2]);
    let (head, entries) = packed.split_at_mut(first_request);
    let mut index = 0;
    while let Some(first) = requests.get(index) {
        let (place, mut mask, mut rank) = (first.slot / size, 0, 0);
        let at_zero = &mut at_zero[place as usize];
        while let Some(request) = requests.get(index).filter(|request| request.slot < (place + 1) * size) {
            *at_zero &= matches!(request.action, Action::Evaluate { .. });
            entries[index] = pack_request(request, rank, memory);
            (mask, rank, index) = (mask | 1 << (request.slot - place * size), rank + 1, index + 1);
        }
        head[2 + moved.len()] = [place, mask];
        moved.push([u32::from(!*at_zero), 0]);
    }
    head[..2].copy_from_slice(&[[number, moved.len() as u32], [requests.len() as u32, 0]]);
    packed.drain(2 + moved.len()..first_request);
    packed.extend(&moved);
    moved.len()
}

/// A request as `request_for` in `team.wgsl` reads it, for L-BFGS with this much `memory`. `rank` is its fit's among the
/// group's live ones.
fn pack_request(request: &StepRequest, rank: u32, memory: u32) -> [u32; 2] {
    let (code, amount) = match request.action {
        Action::Begin { step } => (0, step),
        Action::Accept { step } => (1, step),
        Action::Retry { step } => (2, step),
        Action::Evaluate { smoothing } => (3, smoothing),
        Action::SaveAndTilt { tilt } => (4, tilt),
        Action::RestoreAndTilt { tilt } => (5, tilt),
    };
    // The kernel needs only the place in the ring of past moves, and whether the ring is full.
    let moves = if request.moves < 2 * memory { request.moves } else { memory + request.moves % memory };
    [(request.slot << 13) | (rank << 8) | (moves << 3) | code, amount.to_bits()]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Compares a struct's size, and the name and offset of each field, with its twin's in `source`.
    macro_rules! assert_same_layout {
        ($source:expr, $name:literal, $raw:ty: $($field:ident)*) => {{
            let (source, start) = ($source, $source.find(concat!("struct ", $name, " {")).unwrap());
            let lines = source[start..].split_inclusive("\n}").next().unwrap().lines().filter(|line| !line.contains("{%"));
            let module = naga::front::wgsl::parse_str(&lines.collect::<Vec<_>>().join("\n")).unwrap();
            let Some((_, naga::Type { inner: naga::TypeInner::Struct { members, span }, .. })) = module.types.iter().last() else {
                panic!("{} is no struct", $name)
            };
            let found: Vec<_> = members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize)).collect();
            assert_eq!(found, [$((stringify!($field), std::mem::offset_of!($raw, $field))),*]);
            assert_eq!(*span as usize, size_of::<$raw>());
        }};
    }

    #[test]
    fn structs_have_the_layouts_of_the_shaders() {
        let (common, report) =
            (include_str!("../../../shaders/common.wgsl"), include_str!("../../../shaders/report.wgsl"));
        assert_same_layout!(common, "Slab", RawSlab: first_row rows n span_rows spans partial_sums seed clean_rows boundary_width);
        assert_same_layout!(common, "Fit", RawFit: flip_thresholds own mirrored l2 curvature smoothing tilt);
        assert_same_layout!(common, "Arrival", RawArrival: address place has_starts);
        assert_same_layout!(report, "Report", RawReport:
            objective base_slope slope gradient_max gradient_squared weight_squared least_margin round gap growth);
    }
}
