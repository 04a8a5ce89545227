// Draws X. A thread turns one random block into 16 rows of one column.
// Workgroups are (piece of a span, group, span).
{% include "common.wgsl" %}
{% include "chacha.wgsl" %}

@group(0) @binding(0) var<uniform> slab: Slab;
@group(0) @binding(1) var<storage> addresses: array<vec2u>; // [group]
@group(0) @binding(2) var<storage> segments: array<vec2u>;
@group(0) @binding(3) var<storage, read_write> features: array<f32>; // [group][row][4 * QUADS]

@compute @workgroup_size({{ draw_threads }})
fn main(@builtin(global_invocation_id) id: vec3u) {
    let column = id.x % (4u * QUADS);
    let offset = id.x / (4u * QUADS) * 16u;
    let first = id.z * slab.span_rows + offset;
    if offset >= slab.span_rows || first >= slab.rows {
        return;
    }
    let words = random_block(FEATURES, addresses[id.y], (slab.first_row + first) / 16u * D + column);
    let filler = f32(column < WIDTH); // the intercept's one, or padding
    let at = (id.y * slab.rows + first) * 4u * QUADS + column;
    {% for row in range(16) %}
    if first + {{ row }}u < slab.rows {
        features[at + {{ row }}u * 4u * QUADS] = select(filler, normal(words[{{ row // 4 }}][{{ row % 4 }}]), column < D);
    }
    {% endfor %}
}

// The integer inverse distribution function of src/model/normal.rs.
fn normal(word: u32) -> f32 {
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
