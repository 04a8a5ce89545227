// max(0, 1 - margin), rounded as smoothing * softplus((1 - margin) / smoothing).
fn terms(margin: f32, smoothing: f32) -> Terms {
    let short = 1.0 - margin;
    let e = exp(-min(abs(short) / max(smoothing, 1e-18), 80.0));
    return Terms(max(short, 0.0) + smoothing * log(1.0 + e), -select(e, 1.0, short > 0.0) / (1.0 + e), abs(short) * e / (1.0 + e));
}
