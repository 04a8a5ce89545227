// Scales and splits each live fit's point. Workgroups are (place, live group, 1).
{% include "matrix/common.wgsl" %}
{% include "objective.wgsl" %}

@group(0) @binding(0) var<storage> round: Round;
@group(0) @binding(1) var<storage> points: array<f32>; // [slot][4 * QUADS]
@group(0) @binding(2) var<storage, read_write> weights: array<f16>; // [group][half][fit block][column block][place][column]
@group(0) @binding(3) var<storage, read_write> scales: array<vec2f>; // [slot]: of the weights, and of the slopes

const THREADS = 64u;
var<workgroup> sizes: array<f32, THREADS>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let group = round.entries[id.y].x;
    let mask = round.entries[id.y].y;
    if id.x >= countOneBits(mask) {
        return;
    }
    let slot = group * GROUP_SIZE + member_at(mask, id.x);
    var share = 0.0;
    for (var column = thread; column < {{ width }}u; column += THREADS) {
        share += abs(points[slot * 4u * QUADS + column]);
    }
    sizes[thread] = share;
    workgroupBarrier();
    var size = 0.0;
    for (var k = 0u; k < THREADS; k++) {
        size += sizes[k];
    }

    let scale = scale_for(size);
    if thread == 0u {
        // No feature reaches 8 in size, and a slope that does is steepest at the lowest margin.
        scales[slot] = vec2f(scale, scale_for(max(8.0, abs(terms(-8.0 * size, 1.0).slope))));
    }
    // The columns past the width stay zero.
    for (var column = thread; column < {{ width }}u; column += THREADS) {
        let halves = split(scale * points[slot * 4u * QUADS + column]);
        let block = (2u * group * FIT_BLOCKS + id.x / SIDE) * COLUMN_BLOCKS + column / SIDE;
        let at = block * AREA + id.x % SIDE * SIDE + column % SIDE;
        weights[at] = halves.x;
        weights[at + FIT_BLOCKS * COLUMN_BLOCKS * AREA] = halves.y;
    }
}
