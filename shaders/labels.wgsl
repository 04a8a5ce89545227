// Draws clean labels and flips them for each fit, as src/data/source.rs does.
// A thread takes four rows. Workgroups are (piece of a span, arrival, span).
{% include "entries.wgsl" %}
{% include "chacha.wgsl" %}

// The signal's terms, one after another. A term's last factor carries its coefficient, the others zero.
struct Factor {
    column: u32, // D for the constant one
    coefficient: f32,
}

@group(0) @binding(0) var<uniform> slab: Slab;
@group(0) @binding(1) var<storage> arrivals: array<Arrival>;
@group(0) @binding(2) var<storage> fits: array<Fit>; // [slot]
@group(0) @binding(3) var<storage> factors: array<Factor>;
@group(0) @binding(4) var<storage> features: array<Entry>;
@group(0) @binding(5) var<storage, read_write> labels: array<u32>; // [group][row], one bit per fit
@group(0) @binding(6) var<storage, read_write> flip_counts: array<atomic<u32>>; // [slot]

var<workgroup> counts: array<atomic<u32>, GROUP_SIZE>;

@compute @workgroup_size({{ draw_threads }})
fn main(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    if thread < GROUP_SIZE {
        atomicStore(&counts[thread], 0u);
    }
    workgroupBarrier();
    let first = id.z * slab.span_rows + 4u * id.x;
    if 4u * id.x < slab.span_rows && first < slab.rows {
        draw(arrivals[id.y].place, arrivals[id.y].address, first);
    }
    workgroupBarrier();
    if thread < GROUP_SIZE {
        atomicAdd(&flip_counts[arrivals[id.y].place * GROUP_SIZE + thread], atomicLoad(&counts[thread]));
    }
}

fn draw(group: u32, address: vec2u, first: u32) {
    let numbers = first + vec4u(0u, 1u, 2u, 3u);
    let rows = min(numbers, vec4u(slab.rows - 1u));

    var signal = vec4f();
    var size = vec4f();
    var product = vec4f(1.0);
    for (var k = 0u; k < {{ factors }}u; k++) {
        let factor = factors[k];
        if factor.column < D {
            product *= column_at(group, rows, factor.column);
        }
        signal += factor.coefficient * product;
        size += abs(factor.coefficient * product);
        product = select(product, vec4f(1.0), factor.coefficient != 0.0);
    }
    {% if sign_labels %}
    let deciding = select(signal, column_at(group, rows, {{ tie_column }}u), abs(signal) <= {{ tie }} * size);
    let clean = deciding > vec4f();
    {% else %}
    let chance = 1.0 / (1.0 + exp(-clamp(signal, vec4f(-80.0), vec4f(80.0))));
    let clean = (vec4f(row_draws(LABELS, address, first)) + 0.5) * 0x1p-32f < chance;
    {% endif %}

    var draws = row_draws(FLIPS, address, first);
    {% if near_boundary %}
    let distance = signal / slab.boundary_width;
    draws = vec4u(min((vec4f(draws) + 0.5) * exp(min(0.5 * distance * distance, vec4f(30.0))), vec4f(4e9)));
    {% endif %}
    let exposed = (slab.first_row + numbers >= vec4u(slab.clean_rows)) & (numbers < vec4u(slab.rows));
    draws = select(vec4u(0xffffffffu), draws, exposed);
    var bits = select(vec4u(), vec4u(0xffffffffu), clean);
    for (var member = 0u; member < GROUP_SIZE; member++) {
        let thresholds = fits[group * GROUP_SIZE + member].flip_thresholds;
        let flips = vec4u(draws < select(thresholds.xxxx, thresholds.yyyy, clean));
        bits ^= flips << vec4u(member);
        atomicAdd(&counts[member], dot(flips, vec4u(1u)));
    }
    {% for row in range(4) %}
    if first + {{ row }}u < slab.rows {
        labels[group * slab.rows + rows[{{ row }}]] = bits[{{ row }}];
    }
    {% endfor %}
}

fn column_at(group: u32, rows: vec4u, column: u32) -> vec4f {
    return vec4f({% for row in range(4) %}f32(features[entry_at(group, rows[{{ row }}], column)]), {% endfor %});
}

fn row_draws(purpose: u32, address: vec2u, first: u32) -> vec4u {
    let row = slab.first_row + first;
    var words = random_block(purpose, address, row / 16u);
    return words[row % 16u / 4u];
}
