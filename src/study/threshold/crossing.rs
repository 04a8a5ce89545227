//! The rate at which a rising probability reaches a level.

/// The least-squares fit that never falls, by pooling neighbours that do.
fn rising(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut pools: Vec<(f64, usize)> = Vec::new();
    for value in values {
        let mut pool = (value, 1);
        while let Some((mean, count)) = pools.pop_if(|last| last.0 > pool.0) {
            pool = ((mean * count as f64 + pool.0 * pool.1 as f64) / (count + pool.1) as f64, count + pool.1);
        }
        pools.push(pool);
    }
    pools.into_iter().flat_map(|(mean, count)| std::iter::repeat_n(mean, count)).collect()
}

/// Interpolates in log rho. `None` if the level is not crossed within `rates`.
pub fn crossing(rates: &[f64], probabilities: impl Iterator<Item = f64>, level: f64) -> Option<f64> {
    let curve = rising(probabilities);
    let above = curve.iter().position(|&probability| probability >= level)?;
    let Some(below) = above.checked_sub(1) else { return (rates[0] == 0.0).then_some(0.0) };
    let share = (level - curve[below]) / (curve[above] - curve[below]);
    Some(if rates[below] > 0.0 {
        rates[below] * (rates[above] / rates[below]).powf(share)
    } else {
        share * rates[above]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dip_is_pooled_before_interpolating() {
        let rates = [0.001, 0.002, 0.004, 0.016];
        let at = |level| crossing(&rates, [0.1, 0.55, 0.25, 0.6].into_iter(), level);
        approx::assert_relative_eq!(at(0.5).unwrap(), 0.008, epsilon = 1e-12);
        assert_eq!((at(0.05), at(0.99)), (None, None));
    }
}
