//! Sign changes of functions of one variable.

use super::quadrature::REACH;

/// A value this small beside the sizes of its terms may be zero.
const ROUNDING: f64 = 1e-14;

/// `coefficients` start with the constant.
pub fn evaluate(coefficients: &[f64], x: f64) -> f64 {
    coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x + coefficient)
}

pub fn derivative(coefficients: &[f64]) -> Vec<f64> {
    coefficients.iter().enumerate().skip(1).map(|(power, coefficient)| power as f64 * coefficient).collect()
}

/// A polynomial's roots within the normal's range, in order. It is monotone between its turns.
/// Rounding blurs a multiple root, which is therefore found as a simple root of a derivative.
pub fn of_polynomial(coefficients: &[f64]) -> Vec<f64> {
    if coefficients.len() < 2 {
        return Vec::new();
    }
    let is_root = |x: f64| {
        let size = coefficients.iter().rev().fold(0.0, |sum, coefficient| sum * x.abs().max(1.0) + coefficient.abs());
        x.abs() < REACH && evaluate(coefficients, x).abs() <= ROUNDING * size
    };
    let ends = [&[-REACH][..], &of_polynomial(&derivative(coefficients)), &[REACH]].concat();
    let root = |ends: &[f64]| match [is_root(ends[0]), is_root(ends[1])] {
        [true, _] => Some(ends[0]),
        [_, true] => None,
        _ => between(|x| evaluate(coefficients, x), ends[0], ends[1]),
    };
    ends.windows(2).filter_map(root).collect()
}

/// The stretches of the normal's range between a polynomial's roots, each with its sign there.
pub fn signs(coefficients: &[f64]) -> Vec<([f64; 2], f64)> {
    let ends = [&[-REACH][..], &of_polynomial(coefficients), &[REACH]].concat();
    ends.windows(2)
        .map(|ends| ([ends[0], ends[1]], evaluate(coefficients, ends[0].midpoint(ends[1])).signum()))
        .collect()
}

/// The sign at `x`, among `signs`.
pub fn sign_at(signs: &[([f64; 2], f64)], x: f64) -> f64 {
    signs[signs.partition_point(|(ends, _)| ends[1] <= x).min(signs.len() - 1)].1
}

/// A sign change of `f` between `a` and `b`, if they differ in sign, by Ridders' method.
pub fn between(f: impl Fn(f64) -> f64, mut a: f64, mut b: f64) -> Option<f64> {
    let (mut at_a, mut at_b) = (f(a), f(b));
    if (at_a > 0.0) == (at_b > 0.0) {
        return None;
    }
    for _ in 0..100 {
        let middle = a.midpoint(b);
        let at_middle = f(middle);
        let spread = (at_middle * at_middle - at_a * at_b).sqrt();
        let x = if spread > 0.0 { middle + (middle - a) * (at_a - at_b).signum() * at_middle / spread } else { middle };
        let (at_x, moved) = (f(x), (x - b).abs());
        if (at_x > 0.0) != (at_middle > 0.0) {
            (a, at_a) = (middle, at_middle);
        } else if (at_x > 0.0) == (at_a > 0.0) {
            (a, at_a) = (b, at_b);
        }
        (b, at_b) = (x, at_x);
        let precision = 1e-13 * x.abs().max(1e-3);
        if (a - b).abs() <= precision || (moved <= precision && (f(x - precision) > 0.0) != (f(x + precision) > 0.0)) {
            break;
        }
    }
    Some(b)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_every_sign_change() {
        // (x + 3)(x - 1)(x - 1.001)(x - 20): one close pair, and one root out of range.
        let roots = of_polynomial(&[-60.06, 103.043, -24.982, -19.001, 1.0]);
        assert_eq!(roots.len(), 3);
        for (found, root) in roots.iter().zip([-3.0, 1.0, 1.001]) {
            approx::assert_abs_diff_eq!(*found, root, epsilon = 1e-9);
        }
        assert!(of_polynomial(&[1.0, 0.0, 1.0]).is_empty());
        // (x - 0.7)^5.
        let quintuple = of_polynomial(&[-0.16807, 1.2005, -3.43, 4.9, -3.5, 1.0]);
        approx::assert_abs_diff_eq!(&quintuple[..], &[0.7][..], epsilon = 1e-12);
        approx::assert_abs_diff_eq!(of_polynomial(&[0.0, 0.0, 0.0, 1.0])[0], 0.0, epsilon = 1e-9);
    }
}
