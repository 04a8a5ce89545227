// 1 - margin.
fn terms(margin: f32, smoothing: f32) -> Terms {
    return Terms(1.0 - margin, -1.0, 0.0);
}
