// The logistic loss at a margin, and its derivative.
fn loss_and_slope(margin: f32) -> vec2f {
    let e = exp(-abs(margin));
    return vec2f(log(1.0 + e) + max(-margin, 0.0), -select(e, 1.0, margin < 0.0) / (1.0 + e));
}
