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
    let words = random_block(FEATURES, addresses[id.y], (slab.first_row + first) / 16u * D + {% if atoms %}0u{% else %}column{% endif %});
    let filler = f32(column < {{ width }}u); // the intercept's one, or padding
    let at = (id.y * slab.rows + first) * 4u * QUADS + column;
    {% for row in range(16) %}
    if first + {{ row }}u < slab.rows {
        features[at + {{ row }}u * 4u * QUADS] = select(filler, feature(words[{{ row // 4 }}][{{ row % 4 }}], column), column < D);
    }
    {% endfor %}
}

{% if atoms %}
fn feature(word: u32, column: u32) -> f32 {
    var point = vec2u();
    {% for threshold, first, second in atoms %}
    point = select(point, vec2u({{ first }}u, {{ second }}u), word >= {{ threshold }}u);
    {% endfor %}
    return bitcast<f32>(select(point.x, point.y, column == 1u));
}
{% elif uniform %}
fn feature(word: u32, column: u32) -> f32 {
    return (f32(word >> 9u) + 0.5) * 0x1p-23f;
}
{% else %}
@group(0) @binding(3) var<storage> segments: array<vec2u>;

// The integer inverse distribution function of src/model/normal.rs.
fn feature(word: u32, column: u32) -> f32 {
    let odd = (word << 1u) | 1u;
    let octave = countLeadingZeros(odd);
    let fraction = odd << octave;
    let segment = segments[octave * 32u + ((fraction >> 26u) & 31u)];
    let place = (fraction >> 10u) & 0xffffu;
    let fall = (segment.y & 0xffffu) - (((segment.y >> 16u) * place) >> 16u);
    let units = max(i32(segment.x - ((fall * place) >> 16u)), 1);
    let rounded = (bitcast<u32>(f32(units) * 0x1p-21f) + 0x1000u) & ~0x1fffu;
    return bitcast<f32>(rounded | (word & 0x80000000u));
}
{% endif %}
