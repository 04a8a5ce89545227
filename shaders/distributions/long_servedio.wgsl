// A row's word picks the last atom whose threshold it reaches.
fn feature(word: u32, column: u32) -> f32 {
    var point = vec2u();
    {% for threshold, first, second in constants | batch(3) %}
    point = select(point, vec2u({{ first }}u, {{ second }}u), word >= {{ threshold }}u);
    {% endfor %}
    return bitcast<f32>(select(point.x, point.y, column == 1u));
}
