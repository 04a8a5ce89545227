//! Running means with standard errors.

/// Welford's update, which loses no digits when the spread is small beside the mean.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mean {
    pub count: u64,
    mean: f64,
    squares: f64,
}

impl Mean {
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let deviation = value - self.mean;
        self.mean += deviation / self.count as f64;
        self.squares += deviation * (value - self.mean);
    }

    pub fn value(&self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }

    pub fn standard_error(&self) -> Option<f64> {
        let count = self.count as f64;
        (self.count > 1).then(|| (self.squares / (count - 1.0) / count).sqrt())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_textbook_formulas_far_from_zero() {
        let mut mean = Mean::default();
        assert_eq!(mean.value(), None);
        mean.add(1e9 + 1.0);
        assert_eq!(mean.standard_error(), None);
        [2.0, 6.0].iter().for_each(|offset| mean.add(1e9 + offset));
        assert_eq!(mean.value(), Some(1e9 + 3.0));
        approx::assert_relative_eq!(mean.standard_error().unwrap(), (7.0f64 / 3.0).sqrt());
    }
}
