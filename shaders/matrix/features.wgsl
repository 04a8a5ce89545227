// Copies X into blocks. A thread takes 16 rows of four columns. Workgroups are (piece of a span, group, span).
{% include "matrix/common.wgsl" %}

@group(0) @binding(0) var<uniform> slab: Slab;
@group(0) @binding(1) var<storage> features: array<vec4f>; // [group][row][quad]
@group(0) @binding(2) var<storage, read_write> blocks: array<vec4<f16>>; // [group][row block][column block][row][quad]

const BLOCK_QUADS = SIDE / 4u;

@compute @workgroup_size({{ draw_threads }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let quad = id.x % (COLUMN_BLOCKS * BLOCK_QUADS);
    let offset = id.x / (COLUMN_BLOCKS * BLOCK_QUADS) * 16u;
    let first = id.z * slab.span_rows + offset;
    if offset >= slab.span_rows || first >= row_blocks(slab.rows) * SIDE {
        return;
    }
    for (var row = first; row < first + 16u; row++) {
        let x = features[(id.y * slab.rows + min(row, slab.rows - 1u)) * QUADS + min(quad, QUADS - 1u)];
        let block = (id.y * row_blocks(slab.rows) + row / SIDE) * COLUMN_BLOCKS + quad / BLOCK_QUADS;
        let padded = select(vec4f(), x, row < slab.rows && quad < QUADS);
        blocks[(block * SIDE + row % SIDE) * BLOCK_QUADS + quad % BLOCK_QUADS] = vec4<f16>(padded);
    }
}
