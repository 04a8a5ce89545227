// log(1 + exp(-margin)).
fn terms(margin: f32, smoothing: f32) -> Terms {
    let e = exp(-abs(margin));
    return Terms(log(1.0 + e) + max(-margin, 0.0), -select(e, 1.0, margin < 0.0) / (1.0 + e), 0.0);
}
