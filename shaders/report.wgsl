// Adds up each live fit's spans and its penalty, and boils the result down to what the host decides on.
{% include "common.wgsl" %}
{% include "team.wgsl" %}

struct Report {
    objective: f32,
    base_slope: f32,
    slope: f32,
    gradient_max: f32,
    gradient_squared: f32,
    weight_squared: f32,
    least_margin: f32,
    round: u32, // zero unless this round covered every row
    {% if extras %}
    gap: f32,
    growth: f32,
    {% endif %}
}

@group(0) @binding(0) var<uniform> slab: Slab;
@group(0) @binding(1) var<storage> round: Round;
@group(0) @binding(2) var<storage> fits: array<Fit>;
@group(0) @binding(3) var<storage> points: array<vec4f>;
@group(0) @binding(4) var<storage> vectors: array<vec4f>;
@group(0) @binding(5) var<storage> partial_gradients: array<vec4f>; // [slot][span][quad]
@group(0) @binding(6) var<storage> partial_sums: array<PartialSums>; // [slot][partial]
@group(0) @binding(7) var<storage, read_write> gradients: array<vec4f>;
@group(0) @binding(8) var<storage, read_write> reports: array<Report>; // [request]
@group(0) @binding(9) var<storage> unit_penalties: array<vec4f>;

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) thread: u32) {
    let request = request_for(id.y, thread);
    let slot = request.slot;
    let lane = thread % TEAM;

    var sums = NO_SUMS;
    var rows = 0u;
    // In runs, since one long sum of equal terms drifts.
    for (var run = lane; run < slab.partial_sums; run += 64u * TEAM) {
        var run_sums = NO_SUMS;
        for (var k = run; k < min(run + 64u * TEAM, slab.partial_sums); k += TEAM) {
            let partial = partial_sums[slot * slab.partial_sums + k];
            run_sums = merge(run_sums, partial.sums);
            rows += select(0u, partial.rows, partial.round == round.number);
        }
        sums = merge(sums, run_sums);
    }
    var losses = vec4f(sums.x, 0.0, f32(rows / 4096u), f32(rows % 4096u)); // the second is for the penalty
    var extremes = vec2f(-sums.w, 0.0); // minus the least margin, the largest gradient entry

    var products = vec4f(); // base slope, slope, |gradient|^2, |point|^2
    for (var quad = lane; quad < select(0u, QUADS, request.real); quad += TEAM) {
        var sum = vec4f();
        for (var span = 0u; span < slab.spans; span++) {
            sum += partial_gradients[(slot * slab.spans + span) * QUADS + quad];
        }
        let point = points[slot * QUADS + quad];
        let pull = penalties(slot, quad) * point;
        let gradient = sum / f32(slab.n) + pull;
        gradients[slot * QUADS + quad] = gradient;
        let direction = vectors[stored(slot, DIRECTION, quad)];
        let base_slope = dot(vectors[stored(slot, BASE_GRADIENT, quad)], direction);
        products += vec4f(base_slope, dot(gradient, direction), dot(gradient, gradient), dot(point, point));
        losses.y += dot(pull, point);
        let sizes = abs(gradient);
        extremes.y = max(extremes.y, max(max(sizes.x, sizes.y), max(sizes.z, sizes.w)));
    }

    losses = team_sum(losses, thread);
    products = team_sum(products, thread);
    extremes = team_max(extremes.xyxy, thread).xy;
    {% if extras %}
    let means = team_sum(sums, thread).yz / f32(slab.n);
    {% endif %}
    if request.real && lane == 0u {
        let complete = u32(losses.z) * 4096u + u32(losses.w) == slab.n;
        reports[request.index] = Report(
            losses.x / f32(slab.n) + losses.y / 2.0,
            products.x,
            products.y,
            extremes.y,
            products.z,
            products.w,
            -extremes.x,
            select(0u, round.number, complete),
            {% if extras %}
            means.x,
            means.y{% if growth == "Quadratic" %} + losses.y / 2.0{% endif %},
            {% endif %}
        );
    }
}
