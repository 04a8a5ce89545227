// From a tile of sums to a span's gradients.

@group(0) @binding({{ gradient_binding }}) var<storage, read_write> partial_gradients: array<vec4f>; // [slot][span][quad]

fn store_gradients(lane: Lane, span: u32, column_block: u32) {
    workgroupBarrier();
    for (var k = lane.slice; k < SIDE / 4u; k += SLICES) {
        let at = 4u * k * PITCH + lane.column;
        let sums = vec4f(tile[at], tile[at + PITCH], tile[at + 2u * PITCH], tile[at + 3u * PITCH]);
        let quad = column_block * (SIDE / 4u) + k;
        if lane.live && quad < QUADS {
            partial_gradients[(lane.slot * slab.spans + span) * QUADS + quad] = sums * (1.0 / lane.slope_scale);
        }
    }
    workgroupBarrier();
}
