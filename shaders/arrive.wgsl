// Puts each new group's fits in its place, at their starting points. Workgroups are (fit, arrival, 1).
{% include "common.wgsl" %}

@group(0) @binding(0) var<storage> arrivals: array<Arrival>;
@group(0) @binding(1) var<storage> new_fits: array<Fit>; // [arrival][fit]
@group(0) @binding(2) var<storage> starts: array<vec4f>; // [arrival][fit][quad]
@group(0) @binding(3) var<storage, read_write> fits: array<Fit>; // [slot]
@group(0) @binding(4) var<storage, read_write> points: array<vec4f>; // [slot][quad]
@group(0) @binding(5) var<storage, read_write> flip_counts: array<u32>; // [slot]

const THREADS = 32u;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let arrival = arrivals[id.y];
    let index = id.y * GROUP_SIZE + id.x;
    let slot = arrival.place * GROUP_SIZE + id.x;
    if thread == 0u {
        fits[slot] = new_fits[index];
        flip_counts[slot] = 0u;
    }
    for (var quad = thread; quad < QUADS; quad += THREADS) {
        var start = vec4f();
        if arrival.has_starts != 0u {
            start = starts[index * QUADS + quad];
        }
        points[slot * QUADS + quad] = start;
    }
}
