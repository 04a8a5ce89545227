// log(1 + exp(-margin)), less a tilt where existence is to be proved.
fn terms(margin: f32, tilt: f32) -> Terms {
    let e = exp(-abs(margin));
    let value = log(1.0 + e) + max(-margin, 0.0);
    let slope = -select(e, 1.0, margin < 0.0) / (1.0 + e);
    {% if certify %}
    return Terms(value - tilt * margin, slope - tilt, 0.0);
    {% else %}
    return Terms(value, slope, 0.0);
    {% endif %}
}
