// First of two passes, for large d: scores X W for 256 rows, turned into losses and slopes.
// A thread holds 8 rows x 4 fits of each half of the group, and loads the next columns while it uses these.
// Workgroups are (piece of a span, live group, span).
{% include "inputs.wgsl" %}

@group(0) @binding(5) var<storage, read_write> slopes: array<vec4f>; // [group][row][FIT_QUADS]
@group(0) @binding(6) var<storage, read_write> partial_sums: array<PartialSums>; // [slot][256 rows]

const FIT_QUADS = {{ 4 * halves }}u;
const CHUNK = 4u; // quads staged at once
const PITCH = CHUNK + 1u; // odd, against bank conflicts
var<workgroup> x_tile: array<vec4f, 256 * PITCH>;
var<workgroup> w_tile: array<vec4f, 128>; // [quad][fit % 4][fit / 4]

@compute @workgroup_size(128)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let first_row = id.z * slab.span_rows + id.x * 256u;
    if first_row >= slab.rows {
        return;
    }
    let group = round.entries[id.y].x;
    let lane = thread % 4u;
    let row = thread / 4u;
    let w_start = (group * GROUP_SIZE + min(row, GROUP_SIZE - 1u)) * QUADS;
    {% for i in range(8) %}
    let x_start{{ i }} = (group * MATRIX_STRIDE * slab.rows + min(first_row + row + {{ 32 * i }}u, slab.rows - 1u)) * QUADS;
    var next{{ i }} = features[x_start{{ i }} + min(lane, QUADS - 1u)];
    {% for h in range(halves) %}
    var score{{ i }}_{{ h }} = vec4f();
    {% endfor %}
    {% endfor %}
    var next_w = points[w_start + min(lane, QUADS - 1u)];

    // At zero every score is zero, and X need not be read.
    let end = QUADS * round.entries[round.groups + round.requests + id.y].x;
    for (var quad = 0u; quad < end; quad += CHUNK) {
        {% for i in range(8) %}
        x_tile[(row + {{ 32 * i }}u) * PITCH + lane] = next{{ i }};
        {% endfor %}
        w_tile[lane * 32u + row % 4u * 8u + row / 4u] = select(vec4f(), next_w, quad + lane < QUADS);
        workgroupBarrier();
        let ahead = min(quad + CHUNK + lane, QUADS - 1u);
        {% for i in range(8) %}
        next{{ i }} = features[x_start{{ i }} + ahead];
        {% endfor %}
        next_w = points[w_start + ahead];
        for (var q = 0u; q < CHUNK; q++) {
            {% for h in range(halves) %}
            let w{{ h }} = weight_block(q * 32u + lane + {{ 4 * h }}u);
            {% endfor %}
            {% for i in range(8) %}
            let x{{ i }} = x_tile[(row + {{ 32 * i }}u) * PITCH + q];
            {% for h in range(halves) %}
            score{{ i }}_{{ h }} = accumulate(score{{ i }}_{{ h }}, w{{ h }}, x{{ i }});
            {% endfor %}
            {% endfor %}
        }
        workgroupBarrier();
    }

    // The tile is free now, and takes each thread's sums for each of its fits.
    {% for h in range(halves) %}
    let scores{{ h }} = array({% for i in range(8) %}score{{ i }}_{{ h }}, {% endfor %});
    store_slopes(scores{{ h }}, group, first_row, row, lane + {{ 4 * h }}u);
    {% endfor %}
    workgroupBarrier();
    if thread < GROUP_SIZE {
        var partial = PartialSums(NO_SUMS, min(256u, slab.rows - first_row), round.number);
        for (var at = thread; at < 32u * 32u; at += 32u) {
            partial.sums = merge(partial.sums, x_tile[at]);
        }
        partial_sums[(group * GROUP_SIZE + thread) * slab.partial_sums + (slab.first_row + first_row) / 256u] = partial;
    }
}

// Four columns of four fits.
fn weight_block(at: u32) -> mat4x4f {
    return transpose(mat4x4f(w_tile[at], w_tile[at + 8u], w_tile[at + 16u], w_tile[at + 24u]));
}

fn accumulate(sum: vec4f, w: mat4x4f, x: vec4f) -> vec4f {
    return fma(x.wwww, w[3], fma(x.zzzz, w[2], fma(x.yyyy, w[1], fma(x.xxxx, w[0], sum))));
}

// Stores the slopes of a thread's eight rows for four fits, and leaves their sums in the tile.
fn store_slopes(scores: array<vec4f, 8>, group: u32, first_row: u32, row: u32, fit_quad: u32) {
    {% for k in range(4) %}
    let fit{{ k }} = fit_settings[group * GROUP_SIZE + min(4u * fit_quad + {{ k }}u, GROUP_SIZE - 1u)];
    var sums{{ k }} = NO_SUMS;
    {% endfor %}
    {% for i in range(8) %}
    let row{{ i }} = first_row + row + {{ 32 * i }}u;
    if row{{ i }} < slab.rows {
        let at = group * slab.rows + row{{ i }};
        let bits = labels[at] >> (4u * fit_quad);
        slopes[at * FIT_QUADS + fit_quad] = vec4f(
            {% for k in range(4) %}
            add_row(&sums{{ k }}, scores[{{ i }}][{{ k }}], (bits & {{ 2 ** k }}u) != 0u, fit{{ k }}, at),
            {% endfor %}
        );
    }
    {% endfor %}
    {% for k in range(4) %}
    x_tile[row * 32u + 4u * fit_quad + {{ k }}u] = sums{{ k }};
    {% endfor %}
}
