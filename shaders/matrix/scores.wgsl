// First of two passes: four blocks of rows by two blocks of fits, or one if no more are live, turned into losses and
// slopes. Workgroups are (piece of a span and pair of fit blocks, live group, span).
{% include "matrix/lane.wgsl" %}
{% include "matrix/slopes.wgsl" %}

@group(0) @binding(8) var<storage, read_write> slopes: array<f16>; // [group][row block][half][fit block][row][rank]

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let group = round.entries[id.y].x;
    let fit_block = id.x % (FIT_BLOCKS / 2u) * 2u;
    let first = id.z * slab.span_rows + id.x / (FIT_BLOCKS / 2u) * 4u * SIDE;
    if first >= slab.rows {
        return;
    }
    let live = countOneBits(round.entries[id.y].y);
    let row_block = group * row_blocks(slab.rows) + first / SIDE;
    // At zero every score is zero, and X need not be read.
    let end = COLUMN_BLOCKS * round.entries[round.groups + round.requests + id.y].x;
    {% for count in [2, 1] %}
    {{ "else " if count == 1 else "" }}if live > (fit_block + {{ count - 1 }}u) * SIDE {
        {% for i in range(4) %}{% for j in range(count) %}
        var score{{ i }}_{{ j }} = Sum();
        {% endfor %}{% endfor %}
        for (var k = 0u; k < end; k++) {
            {% for i in range(4) %}
            let x{{ i }} = coopLoadT<Left>(&features[((row_block + {{ i }}u) * COLUMN_BLOCKS + k) * AREA], SIDE);
            {% endfor %}
            {% for j in range(count) %}
            let high{{ j }} = coopLoad<Right>(&weights[weight_block(group, 0u, fit_block + {{ j }}u, k)], SIDE);
            let low{{ j }} = coopLoad<Right>(&weights[weight_block(group, 1u, fit_block + {{ j }}u, k)], SIDE);
            // The units may truncate what they add to a larger sum, and that error would grow with d. So the low halves
            // start a sum of their own, which takes one block and is then added in float32, with rounding.
            {% for i in range(4) %}
            score{{ i }}_{{ j }} += coopMultiplyAdd(x{{ i }}, high{{ j }}, coopMultiplyAdd(x{{ i }}, low{{ j }}, Sum()));
            {% endfor %}{% endfor %}
        }

        {% for j in range(count) %}
        let lane{{ j }} = lane_in(fit_block + {{ j }}u, round.entries[id.y], thread);
        var sums{{ j }} = NO_SUMS;
        {% for i in range(4) %}
        coopStoreT(score{{ i }}_{{ j }}, &tile[0], PITCH);
        store_slopes(&sums{{ j }}, lane{{ j }}, group, first + {{ i }}u * SIDE, 2u * (row_block + {{ i }}u) * FIT_BLOCKS + fit_block + {{ j }}u);
        {% endfor %}
        store_partial_sums(lane{{ j }}, sums{{ j }}, min(4u * SIDE, slab.rows - first), (slab.first_row + first) / (4u * SIDE));
        {% endfor %}
    }
    {% endfor %}
}

fn store_slopes(sums: ptr<function, vec4f>, lane: Lane, group: u32, first: u32, block: u32) {
    workgroupBarrier();
    let fit = fit_settings[lane.slot];
    for (var row = lane.slice; row < SIDE; row += SLICES) {
        let halves = slope_halves(sums, lane, fit, first + row, labels_at(group, first + row));
        slopes[block * AREA + row * SIDE + lane.column] = halves.x;
        slopes[(block + FIT_BLOCKS) * AREA + row * SIDE + lane.column] = halves.y;
    }
    workgroupBarrier();
}
