// Second of two passes: X^T slopes for four blocks of columns by two blocks of fits, or one if no more are live,
// over one span of rows. Workgroups are (columns and pair of fit blocks, live group, span).
{% set gradient_binding = 5 %}
{% include "matrix/lane.wgsl" %}
{% include "matrix/store.wgsl" %}

@group(0) @binding(4) var<storage> slopes: array<f16>; // [group][row block][half][fit block][row][rank]

@compute @workgroup_size(LANES)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let fit_block = id.x % (FIT_BLOCKS / 2u) * 2u;
    let column_block = id.x / (FIT_BLOCKS / 2u) * 4u;
    let live = countOneBits(round.entries[id.y].y);
    let origin = round.entries[id.y].x * row_blocks(slab.rows);
    let end = origin + min((id.z + 1u) * slab.span_rows / SIDE, row_blocks(slab.rows));
    {% for count in [2, 1] %}
    {{ "else " if count == 1 else "" }}if live > (fit_block + {{ count - 1 }}u) * SIDE {
        {% for i in range(4) %}{% for j in range(count) %}
        var sum{{ i }}_{{ j }} = Sum();
        {% endfor %}{% endfor %}
        for (var k = origin + id.z * slab.span_rows / SIDE; k < end; k++) {
            {% for i in range(4) %}
            let x{{ i }} = coopLoad<Left>(&features[(k * COLUMN_BLOCKS + column_block + {{ i }}u) * AREA], SIDE);
            {% endfor %}
            {% for half in range(2) %}{% for j in range(count) %}
            let slope{{ half }}_{{ j }} = coopLoadT<Right>(&slopes[((2u * k + {{ half }}u) * FIT_BLOCKS + fit_block + {{ j }}u) * AREA], SIDE);
            {% endfor %}{% endfor %}
            {% for half in range(2) %}{% for j in range(count) %}{% for i in range(4) %}
            sum{{ i }}_{{ j }} = coopMultiplyAdd(x{{ i }}, slope{{ half }}_{{ j }}, sum{{ i }}_{{ j }});
            {% endfor %}{% endfor %}{% endfor %}
        }

        {% for j in range(count) %}
        let lane{{ j }} = lane_in(fit_block + {{ j }}u, round.entries[id.y], thread);
        {% for i in range(4) %}
        coopStoreT(sum{{ i }}_{{ j }}, &tile[0], PITCH);
        store_gradients(lane{{ j }}, slab.first_row / slab.span_rows + id.z, column_block + {{ i }}u);
        {% endfor %}{% endfor %}
    }
    {% endfor %}
}
