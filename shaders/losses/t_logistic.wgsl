// log(1 - margin + sqrt(1 + margin^2)), in a form that does not cancel.
fn terms(margin: f32, smoothing: f32) -> Terms {
    let root = sqrt(1.0 + margin * margin);
    let large = root + abs(margin);
    let odds = select(large, 1.0 / large, margin > 0.0);
    return Terms(log(1.0 + odds), -odds / (root * (1.0 + odds)), 0.0);
}
