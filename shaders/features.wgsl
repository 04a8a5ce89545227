// Draws X. A thread turns one random block into 16 rows of one column.
// Workgroups are (piece of a span, arrival, span).
{% include "entries.wgsl" %}
{% include "chacha.wgsl" %}

@group(0) @binding(0) var<uniform> slab: Slab;
@group(0) @binding(1) var<storage> arrivals: array<Arrival>;
@group(0) @binding(2) var<storage, read_write> features: array<Entry>;

@compute @workgroup_size({{ draw_threads }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let column = id.x % (4u * QUADS);
    let offset = id.x / (4u * QUADS) * 16u;
    let first = id.z * slab.span_rows + offset;
    if offset >= slab.span_rows || first >= slab.rows {
        return;
    }
    let arrival = arrivals[id.y];
    let words = random_block(FEATURES, arrival.address, (slab.first_row + first) / 16u * D + {% if one_word_per_row %}0u{% else %}column{% endif %});
    let filler = f32(column < {{ width }}u); // the intercept's one, or padding
    {% for row in range(16) %}
    if first + {{ row }}u < slab.rows {
        let x = select(filler, feature(words[{{ row // 4 }}][{{ row % 4 }}], column), column < D);
        features[entry_at(arrival.place, first + {{ row }}u, column)] = Entry(x);
    }
    {% endfor %}
}

// Supplies `fn feature(word: u32, column: u32) -> f32`.
{% include distribution %}
