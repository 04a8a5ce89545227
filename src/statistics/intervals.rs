//! Quantiles, intervals for proportions, and slopes with their errors.

/// The 97.5% quantile of Student's t.
pub fn student_quantile(degrees_of_freedom: u64) -> f64 {
    distrs::StudentsT::ppf(0.975, degrees_of_freedom as f64)
}

/// Wilson's 95% interval for a proportion.
pub fn wilson(successes: u64, trials: u64) -> [f64; 2] {
    const Z: f64 = 1.959_963_984_540_054;
    let (successes, trials) = (successes as f64, trials as f64);
    let reach = Z * (successes * (trials - successes) / trials + Z * Z / 4.0).sqrt();
    let end = |side: f64| (successes + Z * Z / 2.0 + side * reach) / (trials + Z * Z);
    [if successes == 0.0 { 0.0 } else { end(-1.0) }, if successes == trials { 1.0 } else { end(1.0) }]
}

/// The least-squares slope of points `[x, y, standard error of y]`, and its standard error if there are three or more.
/// That is the larger of what the residuals and the points' own errors give: a few points can line up by chance.
pub fn slope(points: &[[f64; 3]]) -> Option<(f64, Option<f64>)> {
    let count = points.len() as f64;
    let [mean_x, mean_y] = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / count);
    let centred = || points.iter().map(|[x, y, error]| (x - mean_x, y - mean_y, error));
    let spread: f64 = centred().map(|(x, ..)| x * x).sum();
    let slope = centred().map(|(x, y, _)| x * y).sum::<f64>() / spread;
    let from_residuals = centred().map(|(x, y, _)| (y - slope * x).powi(2)).sum::<f64>() / (count - 2.0) / spread;
    let from_errors: f64 = centred().map(|(x, _, error)| (x * error / spread).powi(2)).sum();
    (spread > 1e-12).then(|| (slope, (count > 2.0).then(|| from_residuals.max(from_errors).sqrt())))
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn wilson_and_slope_match_known_values() {
        // SciPy: binomtest(81, 263).proportion_ci(method="wilson").
        assert_relative_eq!(&wilson(81, 263)[..], &[0.255289, 0.366210][..], epsilon = 1e-6);
        assert_eq!((wilson(0, 9)[0], wilson(9, 9)[1]), (0.0, 1.0));
        let (found, error) = slope(&[[0.0, 0.0, 0.1], [1.0, 2.0, 0.1], [2.0, 1.0, 0.1]]).unwrap();
        assert_relative_eq!(&[found, error.unwrap()][..], &[0.5, 0.75f64.sqrt()][..], epsilon = 1e-12);
        assert_eq!(slope(&[[0.0, 1.0, 6.0], [1.0, 1.0, 9.0], [2.0, 1.0, 8.0]]), Some((0.0, Some(5.0))));
    }
}
