//! The objective and its minimiser straight from the formulas, sharing no code with flipfit.

use flipfit::solver::{Backend, Group, Problem};

pub struct Data {
    /// Each row times its label.
    pub signed_rows: Vec<Vec<f64>>,
    pub penalties: Vec<f64>,
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Data {
    /// Each fit's view of the group that `backend` holds at `index`.
    pub fn of(backend: &mut dyn Backend, problem: &Problem, index: usize, group: &Group) -> impl Iterator<Item = Self> {
        let (features, labels) = (backend.features(index).unwrap(), backend.labels(index..index + 1).unwrap());
        group.fits.iter().enumerate().map(move |(member, fit)| {
            let signed = |(row, bits): (&[f32], &u32)| {
                row.iter().map(|&x| f64::from(if bits >> member & 1 == 1 { x } else { -x })).collect()
            };
            let mut penalties = vec![fit.l2; problem.source.d];
            penalties.resize(problem.width(), 0.0);
            Self { signed_rows: features.chunks(problem.width()).zip(&labels).map(signed).collect(), penalties }
        })
    }

    pub fn margins(&self, w: &[f64]) -> Vec<f64> {
        self.signed_rows.iter().map(|row| dot(row, w)).collect()
    }

    pub fn objective(&self, w: &[f64]) -> f64 {
        let loss = |margin: &f64| if *margin < -40.0 { -margin } else { (1.0 + (-margin).exp()).ln() };
        let penalty: f64 = w.iter().zip(&self.penalties).map(|(w, penalty)| penalty / 2.0 * w * w).sum();
        self.margins(w).iter().map(loss).sum::<f64>() / self.signed_rows.len() as f64 + penalty
    }

    pub fn gradient(&self, w: &[f64]) -> Vec<f64> {
        let slopes: Vec<_> =
            self.margins(w).iter().map(|margin| -1.0 / (1.0 + margin.exp()) / self.signed_rows.len() as f64).collect();
        let entry = |j: usize| {
            self.signed_rows.iter().zip(&slopes).map(|(row, slope)| row[j] * slope).sum::<f64>()
                + self.penalties[j] * w[j]
        };
        (0..w.len()).map(entry).collect()
    }

    /// Newton's method from `start`, by Gauss-Jordan elimination.
    pub fn minimiser(&self, start: &[f64]) -> Vec<f64> {
        let (mut w, width, n) = (start.to_vec(), start.len(), self.signed_rows.len() as f64);
        for _ in 0..30 {
            let mut system: Vec<_> =
                self.gradient(&w).iter().map(|&entry| [vec![0.0; width], vec![entry]].concat()).collect();
            for (row, margin) in self.signed_rows.iter().zip(self.margins(&w)) {
                let curvature = 1.0 / (2.0 + 2.0 * margin.cosh()) / n;
                for (equation, x) in system.iter_mut().zip(row) {
                    equation.iter_mut().zip(row).for_each(|(entry, other)| *entry += curvature * x * other);
                }
            }
            (0..width).for_each(|j| system[j][j] += self.penalties[j]);
            for j in 0..width {
                let pivot: Vec<_> = system[j].iter().map(|entry| entry / system[j][j]).collect();
                for equation in &mut system {
                    let factor = equation[j];
                    equation.iter_mut().zip(&pivot).for_each(|(entry, pivot)| *entry -= factor * pivot);
                }
                system[j] = pivot;
            }
            let step: Vec<_> = system.iter().map(|equation| equation[width]).collect();
            w.iter_mut().zip(&step).for_each(|(w, step)| *w -= step);
            if dot(&step, &step) <= 1e-12 * dot(&w, &w) {
                return w;
            }
        }
        panic!("Newton's method does not settle, so there may be no minimiser")
    }
}
