// Loss and gradient in one pass over X, for small d. Workgroups are (1, live group, span).
// A thread holds one fit's weights and gradient in registers and takes every `slices`-th row,
// so the fewer fits are live, the more threads share each of them.
{% include "inputs.wgsl" %}

@group(0) @binding(5) var<storage, read_write> partial_gradients: array<vec4f>; // [slot][span][quad]
@group(0) @binding(6) var<storage, read_write> partial_sums: array<PartialSums>; // [slot][span]

const THREADS = 64u; // and rows staged at once
var<workgroup> tile: array<vec4f, THREADS * QUADS>;
var<workgroup> tile_labels: array<u32, THREADS>;
var<workgroup> thread_tallies: array<PartialSums, THREADS>;
var<workgroup> slots: array<u32, 32>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let group = round.entries[id.y].x;
    let mask = round.entries[id.y].y;
    let fits = countOneBits(mask);
    let slices = THREADS / fits;
    let slice = thread / fits;
    let member = member_at(mask, thread % fits);
    let slot = group * GROUP_SIZE + member;

    {% for q in range(quads) %}
    let w{{ q }} = points[slot * QUADS + {{ q }}u];
    var gradient{{ q }} = vec4f();
    {% endfor %}
    let fit = fit_settings[slot];
    var partial = PartialSums(NO_SUMS, 0u, round.number);

    let end = min((id.z + 1u) * slab.span_rows, slab.rows);
    for (var first = id.z * slab.span_rows; first < end; first += THREADS) {
        let rows = min(THREADS, end - first);
        let base = group * MATRIX_STRIDE * slab.rows + first;
        // Clamped indices, not branches, let every load issue before the first is used.
        {% for q in range(quads) %}
        tile[{{ q }}u * THREADS + thread] = features[base * QUADS + min({{ q }}u * THREADS + thread, rows * QUADS - 1u)];
        {% endfor %}
        tile_labels[thread] = labels[group * slab.rows + first + min(thread, rows - 1u)];
        workgroupBarrier();
        var tile_sums = NO_SUMS; // summed apart, since one long sum of equal terms drifts
        for (var row = select(rows, slice, slice < slices); row < rows; row += slices) {
            var sum = vec4f();
            {% for q in range(quads) %}
            let x{{ q }} = tile[row * QUADS + {{ q }}u];
            sum = fma(x{{ q }}, w{{ q }}, sum);
            {% endfor %}
            let positive = ((tile_labels[row] >> member) & 1u) == 1u;
            let slope = vec4f(add_row(&tile_sums, (sum.x + sum.y) + (sum.z + sum.w), positive, fit, group * slab.rows + first + row));
            partial.rows++;
            {% for q in range(quads) %}
            gradient{{ q }} = fma(slope, x{{ q }}, gradient{{ q }});
            {% endfor %}
        }
        partial.sums = merge(partial.sums, tile_sums);
        workgroupBarrier();
    }

    {% for q in range(quads) %}
    tile[thread * QUADS + {{ q }}u] = gradient{{ q }};
    {% endfor %}
    thread_tallies[thread] = partial;
    if thread < fits {
        slots[thread] = slot;
    }
    workgroupBarrier();
    let span = slab.first_row / slab.span_rows + id.z;
    for (var k = thread; k < fits * QUADS; k += THREADS) {
        var sum = vec4f();
        for (var s = 0u; s < slices; s++) {
            sum += tile[s * fits * QUADS + k];
        }
        partial_gradients[(slots[k / QUADS] * slab.spans + span) * QUADS + k % QUADS] = sum;
    }
    if thread < fits {
        for (var s = 1u; s < slices; s++) {
            let other = thread_tallies[s * fits + thread];
            partial.sums = merge(partial.sums, other.sums);
            partial.rows += other.rows;
        }
        partial_sums[slot * slab.partial_sums + span] = partial;
    }
}
