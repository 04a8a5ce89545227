// Loss and gradient in one pass, a block of rows at a time. Workgroups are (fit block, live group, span).
{% set gradient_binding = 8 %}
{% include "matrix/lane.wgsl" %}
{% include "matrix/slopes.wgsl" %}
{% include "matrix/store.wgsl" %}

const SLOPE_PITCH = SIDE + 8u;
var<workgroup> slopes: array<f16, 2 * SIDE * SLOPE_PITCH>; // [half][row][rank]
var<workgroup> tile_labels: array<u32, LANES>; // the first SIDE are used

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let group = round.entries[id.y].x;
    if id.x * SIDE >= countOneBits(round.entries[id.y].y) {
        return;
    }
    let lane = lane_in(id.x, round.entries[id.y], thread);
    let fit = fit_settings[lane.slot];
    {% for k in range(column_blocks) %}
    {% for half in range(2) %}
    let w{{ half }}_{{ k }} = coopLoad<Right>(&weights[weight_block(group, {{ half }}u, id.x, {{ k }}u)], SIDE);
    {% endfor %}
    var gradient{{ k }} = Sum();
    {% endfor %}

    var sums = NO_SUMS;
    let start = id.z * slab.span_rows;
    let end = min(start + slab.span_rows, slab.rows);
    var next_labels = labels_at(group, start + thread % SIDE); // read a block ahead, to hide the wait
    for (var first = start; first < end; first += SIDE) {
        let block = (group * row_blocks(slab.rows) + first / SIDE) * COLUMN_BLOCKS;
        tile_labels[thread] = next_labels;
        next_labels = labels_at(group, first + SIDE + thread % SIDE);
        {% for k in range(column_blocks) %}
        let x{{ k }} = coopLoadT<Left>(&features[(block + {{ k }}u) * AREA], SIDE);
        {% endfor %}
        // The low halves go first, since the units may truncate what they add to a larger sum.
        var score = Sum();
        {% for half in [1, 0] %}{% for k in range(column_blocks) %}
        score = coopMultiplyAdd(x{{ k }}, w{{ half }}_{{ k }}, score);
        {% endfor %}{% endfor %}
        coopStoreT(score, &tile[0], PITCH);
        workgroupBarrier();

        var tile_sums = NO_SUMS; // summed apart, since one long sum of equal terms drifts
        {% for i in range(side * side // lanes) %}
        let row{{ i }} = {{ i }}u * SLICES + lane.slice;
        let halves{{ i }} = slope_halves(&tile_sums, lane, fit, first + row{{ i }}, tile_labels[row{{ i }}]);
        slopes[row{{ i }} * SLOPE_PITCH + lane.column] = halves{{ i }}.x;
        slopes[(row{{ i }} + SIDE) * SLOPE_PITCH + lane.column] = halves{{ i }}.y;
        {% endfor %}
        sums = merge(sums, tile_sums);
        workgroupBarrier();

        {% for k in range(column_blocks) %}
        let transposed{{ k }} = coopLoad<Left>(&features[(block + {{ k }}u) * AREA], SIDE);
        {% endfor %}
        {% for half in range(2) %}
        let slope{{ half }} = coopLoadT<Right>(&slopes[{{ half }}u * SIDE * SLOPE_PITCH], SLOPE_PITCH);
        {% for k in range(column_blocks) %}
        gradient{{ k }} = coopMultiplyAdd(transposed{{ k }}, slope{{ half }}, gradient{{ k }});
        {% endfor %}{% endfor %}
    }

    let span = slab.first_row / slab.span_rows + id.z;
    store_partial_sums(lane, sums, end - start, span);
    {% for k in range(column_blocks) %}
    coopStoreT(gradient{{ k }}, &tile[0], PITCH);
    store_gradients(lane, span, {{ k }}u);
    {% endfor %}
}
