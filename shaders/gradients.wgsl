// Second of two passes, for large d: X^T slopes for a tile of columns over one span of rows.
// A thread holds 8 columns x 4 fits of each half of the group. Workgroups are (tile, live group, span).
{% include "common.wgsl" %}

@group(0) @binding(0) var<uniform> slab: Slab;
@group(0) @binding(1) var<storage> round: Round;
@group(0) @binding(2) var<storage> features: array<vec4f>; // [group][row][quad]
@group(0) @binding(3) var<storage> slopes: array<vec4f>; // [group][row][FIT_QUADS]
@group(0) @binding(4) var<storage, read_write> partial_gradients: array<vec4f>; // [slot][span][quad]

const FIT_QUADS = {{ 4 * halves }}u;
const TILE_QUADS = {{ tile_quads }}u;
const THREADS = 2u * TILE_QUADS;
{% set slope_loads = (64 * halves + 2 * tile_quads - 1) // (2 * tile_quads) %}
var<workgroup> x_tile: array<vec4f, 16 * TILE_QUADS>;
var<workgroup> slope_tile: array<vec4f, {{ slope_loads }} * THREADS>; // the first 16 rows are used

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let group = round.entries[id.y].x;
    let start = group * slab.rows + id.z * slab.span_rows;
    let end = min(start + slab.span_rows, (group + 1u) * slab.rows);
    let shared_rows = (1u - MATRIX_STRIDE) * group * slab.rows; // which a shared matrix does not have
    let lane = thread % 4u;
    let quad = thread / 4u;
    let staged_quad = min(id.x * TILE_QUADS + thread % TILE_QUADS, QUADS - 1u);
    let staged_row = thread / TILE_QUADS;
    {% for i in range(8) %}
    var next_x{{ i }} = features[(min(start + staged_row + {{ 2 * i }}u, end - 1u) - shared_rows) * QUADS + staged_quad];
    {% for h in range(halves) %}
    var sum{{ i }}_{{ h }} = vec4f();
    {% endfor %}
    {% endfor %}
    {% for k in range(slope_loads) %}
    var next_slope{{ k }} = slope_or_zero(start * FIT_QUADS + {{ k }}u * THREADS + thread, end);
    {% endfor %}

    for (var first = start; first < end; first += 16u) {
        {% for i in range(8) %}
        x_tile[thread + {{ i }}u * THREADS] = next_x{{ i }};
        {% endfor %}
        {% for k in range(slope_loads) %}
        slope_tile[thread + {{ k }}u * THREADS] = next_slope{{ k }};
        {% endfor %}
        workgroupBarrier();
        {% for i in range(8) %}
        next_x{{ i }} = features[(min(first + staged_row + {{ 16 + 2 * i }}u, end - 1u) - shared_rows) * QUADS + staged_quad];
        {% endfor %}
        {% for k in range(slope_loads) %}
        next_slope{{ k }} = slope_or_zero((first + 16u) * FIT_QUADS + {{ k }}u * THREADS + thread, end);
        {% endfor %}
        for (var row = 0u; row < 16u; row++) {
            let x0 = x_tile[row * TILE_QUADS + quad];
            let x1 = x_tile[row * TILE_QUADS + quad + TILE_QUADS / 2u];
            {% for h in range(halves) %}
            let slope{{ h }} = slope_tile[row * FIT_QUADS + lane + {{ 4 * h }}u];
            {% for i in range(8) %}
            sum{{ i }}_{{ h }} = fma(vec4f(x{{ i // 4 }}[{{ i % 4 }}]), slope{{ h }}, sum{{ i }}_{{ h }});
            {% endfor %}
            {% endfor %}
        }
        workgroupBarrier();
    }

    let span = slab.first_row / slab.span_rows + id.z;
    {% for h in range(halves) %}
    let member{{ h }} = 4u * lane + {{ 16 * h }}u;
    store(mat4x4f(sum0_{{ h }}, sum1_{{ h }}, sum2_{{ h }}, sum3_{{ h }}), group, member{{ h }}, span, id.x * TILE_QUADS + quad);
    store(mat4x4f(sum4_{{ h }}, sum5_{{ h }}, sum6_{{ h }}, sum7_{{ h }}), group, member{{ h }}, span, id.x * TILE_QUADS + quad + TILE_QUADS / 2u);
    {% endfor %}
}

// Rows past the span's end count for nothing.
fn slope_or_zero(at: u32, end_row: u32) -> vec4f {
    return select(vec4f(), slopes[min(at, end_row * FIT_QUADS - 1u)], at < end_row * FIT_QUADS);
}

// Stores four columns of four fits.
fn store(by_column: mat4x4f, group: u32, first_member: u32, span: u32, quad: u32) {
    let by_fit = transpose(by_column);
    {% for k in range(4) %}
    if quad < QUADS && first_member + {{ k }}u < GROUP_SIZE {
        let slot = group * GROUP_SIZE + first_member + {{ k }}u;
        partial_gradients[(slot * slab.spans + span) * QUADS + quad] = by_fit[{{ k }}];
    }
    {% endfor %}
}
