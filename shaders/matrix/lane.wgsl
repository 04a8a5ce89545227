// A thread's part in a block of fits: one fit, and every SLICES-th row of it.
{% include "matrix/common.wgsl" %}

@group(0) @binding(0) var<uniform> slab: Slab;
@group(0) @binding(1) var<storage> round: Round;
@group(0) @binding(2) var<storage> features: array<f16>; // [group][row block][column block][row][column]
@group(0) @binding(3) var<storage> scales: array<vec2f>; // [slot]: of the weights, and of the slopes

const SLICES = LANES / SIDE;
const PITCH = SIDE + 4u; // against bank conflicts
var<workgroup> tile: array<f32, SIDE * PITCH>; // a block of sums, with a column for each fit

struct Lane {
    live: bool,
    member: u32,
    slot: u32,
    column: u32,
    slice: u32,
    score_scale: f32,
    slope_scale: f32,
}

fn lane_in(fit_block: u32, entry: vec2u, thread: u32) -> Lane {
    let rank = fit_block * SIDE + thread % SIDE;
    let member = member_at(entry.y, rank);
    let slot = entry.x * GROUP_SIZE + member;
    return Lane(rank < countOneBits(entry.y), member, slot, thread % SIDE, thread / SIDE, 1.0 / scales[slot].x, scales[slot].y);
}
