// max(0, 1 - margin)^2.
fn terms(margin: f32, smoothing: f32) -> Terms {
    let past = min(margin - 1.0, 0.0);
    return Terms(past * past, 2.0 * past, 0.0);
}
