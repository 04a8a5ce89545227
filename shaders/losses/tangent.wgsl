// (2 atan(margin) - 1)^2.
fn terms(margin: f32, smoothing: f32) -> Terms {
    let miss = 2.0 * arctangent(margin) - 1.0;
    return Terms(miss * miss, 4.0 * miss / (1.0 + margin * margin), 0.0);
}

// WGSL lets the built-in be 4096 units off in the last place. This is the series of src/numeric/lanes.rs.
fn arctangent(x: f32) -> f32 {
    let size = abs(x);
    var turn = vec3f(0.0, size, 1.0); // an angle, and the tangent of the rest as a fraction
    turn = select(turn, vec3f(0.78539816, size - 1.0, size + 1.0), size > 0.41421356);
    turn = select(turn, vec3f(1.57079633, -1.0, size), size > 2.41421356);
    let rest = turn.y / turn.z;
    var series = 0.0;
    {% for odd in range(17, 0, -2) %}
    series = 1.0 / {{ odd }}.0 - series * rest * rest;
    {% endfor %}
    return sign(x) * (turn.x + rest * series);
}
