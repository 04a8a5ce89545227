// First of two passes, for large d: scores X W for 256 rows, turned into losses and slopes.
// A thread holds 8 rows x 4 fits of each half of the group, and loads the next columns while it uses these.
// Workgroups are (piece of a span, live group, span).
{% include "common.wgsl" %}
{% include "logistic.wgsl" %}

@group(0) @binding(0) var<uniform> slab: Slab;
@group(0) @binding(1) var<storage> round: Round;
@group(0) @binding(2) var<storage> features: array<vec4f>; // [group][row][quad]
@group(0) @binding(3) var<storage> labels: array<u32>;
@group(0) @binding(4) var<storage> points: array<vec4f>; // [slot][quad]
@group(0) @binding(5) var<storage, read_write> slopes: array<vec4f>; // [group][row][FIT_QUADS]
@group(0) @binding(6) var<storage, read_write> tallies: array<Tally>; // [slot][256 rows]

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
    let x_start{{ i }} = (group * slab.rows + min(first_row + row + {{ 32 * i }}u, slab.rows - 1u)) * QUADS;
    var next{{ i }} = features[x_start{{ i }} + min(lane, QUADS - 1u)];
    {% for h in range(halves) %}
    var score{{ i }}_{{ h }} = vec4f();
    {% endfor %}
    {% endfor %}
    var next_w = points[w_start + min(lane, QUADS - 1u)];

    for (var quad = 0u; quad < QUADS; quad += CHUNK) {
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

    // The tile is free now. It takes each thread's losses, and from 256 on its least margins.
    {% for h in range(halves) %}
    var sums{{ h }} = Sums(vec4f(), vec4f(FAR));
    {% for i in range(8) %}
    store_slopes(score{{ i }}_{{ h }}, group, first_row + row + {{ 32 * i }}u, lane + {{ 4 * h }}u, &sums{{ h }});
    {% endfor %}
    x_tile[row * 8u + lane + {{ 4 * h }}u] = sums{{ h }}.loss;
    x_tile[256u + row * 8u + lane + {{ 4 * h }}u] = sums{{ h }}.least_margin;
    {% endfor %}
    workgroupBarrier();
    if thread < GROUP_SIZE {
        var tally = Tally(0.0, FAR, min(256u, slab.rows - first_row), round.number);
        for (var at = thread / 4u; at < 256u; at += 8u) {
            tally.loss += x_tile[at][thread % 4u];
            tally.least_margin = min(tally.least_margin, x_tile[256u + at][thread % 4u]);
        }
        tallies[(group * GROUP_SIZE + thread) * slab.tallies + (slab.first_row + first_row) / 256u] = tally;
    }
}

// Four columns of four fits.
fn weight_block(at: u32) -> mat4x4f {
    return transpose(mat4x4f(w_tile[at], w_tile[at + 8u], w_tile[at + 16u], w_tile[at + 24u]));
}

fn accumulate(sum: vec4f, w: mat4x4f, x: vec4f) -> vec4f {
    return fma(x.wwww, w[3], fma(x.zzzz, w[2], fma(x.yyyy, w[1], fma(x.xxxx, w[0], sum))));
}

struct Sums {
    loss: vec4f,
    least_margin: vec4f,
}

// Stores one row's slopes for four fits, and counts the row into `sums`.
fn store_slopes(score: vec4f, group: u32, row: u32, fit_quad: u32, sums: ptr<function, Sums>) {
    if row >= slab.rows {
        return;
    }
    let at = group * slab.rows + row;
    let positive = (vec4u(labels[at] >> (fit_quad * 4u)) & vec4u(1u, 2u, 4u, 8u)) != vec4u();
    let label = select(vec4f(-1.0), vec4f(1.0), positive);
    let margin = label * score;
    let values = transpose(mat4x2f(
        loss_and_slope(margin.x), loss_and_slope(margin.y), loss_and_slope(margin.z), loss_and_slope(margin.w),
    ));
    slopes[at * FIT_QUADS + fit_quad] = label * values[1];
    (*sums).loss += values[0];
    (*sums).least_margin = min((*sums).least_margin, margin);
}
