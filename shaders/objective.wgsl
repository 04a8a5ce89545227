// One row's cost to one fit, as in src/objective/loss/panel.rs.

struct Terms {
    value: f32,
    slope: f32,
    gap: f32,
}
{% include loss %}

{% if row_weights %}
@group(0) @binding(8) var<storage> row_weights: array<f32>; // [group][row]
{% endif %}

// The tilt takes a multiple of the margin off the loss, to prove that a minimiser exists.
fn perturbed(margin: f32, fit: Fit) -> Terms {
    let plain = terms(margin, fit.smoothing);
    {% if tilted %}
    return Terms(plain.value - fit.tilt * margin, plain.slope - fit.tilt, plain.gap);
    {% else %}
    return plain;
    {% endif %}
}

// Adds a row's cost to `sums`, and returns the cost's derivative in the score. `row` counts through all groups.
fn add_row(sums: ptr<function, vec4f>, score: f32, positive: bool, fit: Fit, row: u32) -> f32 {
    let label = select(-1.0, 1.0, positive);
    let margin = label * score;
    let own = perturbed(margin, fit);
    {% if weighted %}
    let row_weight = {% if row_weights %}row_weights[row]{% else %}1.0{% endif %};
    let weight = row_weight * select(fit.own.x, fit.own.y, positive);
    var cost = vec4f(weight * own.value, weight * own.gap, 0.0, select(FAR, margin, row_weight > 0.0));
    var slope = weight * own.slope;
    {% if two_sided %}
    let mirrored = perturbed(-margin, fit);
    let mirrored_weight = row_weight * select(fit.mirrored.x, fit.mirrored.y, positive);
    let size = {{ {"Balanced": "0.0", "Logarithmic": "f32(margin != 0.0)", "Linear": "abs(margin)", "Quadratic": "margin * margin"}[growth] }};
    let growth = select(mirrored_weight, weight, margin < 0.0) * size;
    cost += vec4f(mirrored_weight * mirrored.value, abs(mirrored_weight) * mirrored.gap, growth, 0.0);
    slope -= mirrored_weight * mirrored.slope;
    {% endif %}
    *sums = merge(*sums, cost);
    return label * slope;
    {% else %}
    *sums = merge(*sums, vec4f(own.value, own.gap, 0.0, margin));
    return label * own.slope;
    {% endif %}
}
