// Draws X. A thread turns one random block into 16 rows of one column.
// Workgroups are (piece of a span, group, span).
{% include "common.wgsl" %}
{% include "chacha.wgsl" %}

@group(0) @binding(0) var<uniform> slab: Slab;
@group(0) @binding(1) var<storage> addresses: array<vec2u>; // [group]
@group(0) @binding(2) var<storage, read_write> features: array<f32>; // [group][row][4 * QUADS]

@compute @workgroup_size({{ draw_threads }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let column = id.x % (4u * QUADS);
    let offset = id.x / (4u * QUADS) * 16u;
    let first = id.z * slab.span_rows + offset;
    if offset >= slab.span_rows || first >= slab.rows {
        return;
    }
    let words = random_block(FEATURES, addresses[id.y], (slab.first_row + first) / 16u * D + {% if one_word_per_row %}0u{% else %}column{% endif %});
    let filler = f32(column < {{ width }}u); // the intercept's one, or padding
    let at = (id.y * slab.rows + first) * 4u * QUADS + column;
    {% for row in range(16) %}
    if first + {{ row }}u < slab.rows {
        features[at + {{ row }}u * 4u * QUADS] = select(filler, feature(words[{{ row // 4 }}][{{ row % 4 }}], column), column < D);
    }
    {% endfor %}
}

// Supplies `fn feature(word: u32, column: u32) -> f32`.
{% include distribution %}
