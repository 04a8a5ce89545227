//! The objective and its minimiser straight from the formulas, sharing no code with flipfit.

use flipfit::Loss;
use flipfit::internals::{Backend, FitObjective, Group, Problem};

pub const WIDTH: f64 = 0.25;

pub struct Data {
    /// Each row times its label.
    pub signed_rows: Vec<Vec<f64>>,
    pub penalties: Vec<f64>,
    /// Each row's weights on its loss and on the mirrored loss.
    pub weights: Vec<[f64; 2]>,
    pub loss: Loss,
}

/// The value and the derivative. The hinge's kink is rounded to `width`.
pub fn loss_at(loss: Loss, m: f64, width: f64) -> [f64; 2] {
    let softplus = |x: f64| if x > 40.0 { x } else { (1.0 + x.exp()).ln() };
    match loss {
        Loss::Logistic => [softplus(-m), -1.0 / (1.0 + m.exp())],
        Loss::Hinge => [width * softplus((1.0 - m) / width), -1.0 / (1.0 + ((m - 1.0) / width).exp())],
        Loss::SquaredHinge => [(1.0 - m).max(0.0).powi(2), -2.0 * (1.0 - m).max(0.0)],
        Loss::Square => [(1.0 - m).powi(2), -2.0 * (1.0 - m)],
        Loss::Unhinged => [1.0 - m, -1.0],
        // 1 - m + sqrt(1 + m^2) is 1 + exp(-asinh m).
        Loss::TLogistic => [softplus(-m.asinh()), -1.0 / (1.0 + m.asinh().exp()) / m.hypot(1.0)],
        Loss::Tangent => [(2.0 * m.atan() - 1.0).powi(2), 4.0 * (2.0 * m.atan() - 1.0) / (1.0 + m * m)],
    }
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Data {
    /// Each fit's view of `group`, which `backend` holds.
    pub fn of(backend: &mut dyn Backend, problem: &Problem, group: &Group) -> Vec<Self> {
        let drawn = backend.features(0).unwrap().into_iter().map(f64::from).collect();
        let (features, labels) =
            (group.table().map_or(drawn, |table| table.values.clone()), backend.labels(0..1).unwrap());
        let view = |(member, fit): (usize, &FitObjective)| {
            let classes: Vec<_> = labels.iter().map(|bits| (bits >> member & 1) as usize).collect();
            let signed = |(row, &class): (&[f64], &usize)| row.iter().map(|x| [-x, *x][class]).collect();
            let weights = |(row, &class): (usize, &usize)| {
                [fit.weighting.own, fit.weighting.mirrored]
                    .map(|side| side[class] * group.row_weights.as_ref().map_or(1.0, |weights| weights[row]))
            };
            Self {
                signed_rows: features.chunks(problem.width).zip(&classes).map(signed).collect(),
                penalties: problem.penalties(group).iter().map(|unit| unit * fit.l2).collect(),
                weights: classes.iter().enumerate().map(weights).collect(),
                loss: fit.loss,
            }
        };
        group.fits.iter().enumerate().map(view).collect()
    }

    /// Each row's cost and its derivative, over the number of rows.
    fn costs(&self, w: &[f64]) -> Vec<[f64; 2]> {
        let cost = |(margin, [own, mirrored]): (f64, &[f64; 2])| {
            let ([value, slope], [other, other_slope]) =
                (loss_at(self.loss, margin, WIDTH), loss_at(self.loss, -margin, WIDTH));
            [own * value + mirrored * other, own * slope - mirrored * other_slope]
                .map(|term| term / self.weights.len() as f64)
        };
        self.margins(w).into_iter().zip(&self.weights).map(cost).collect()
    }

    pub fn margins(&self, w: &[f64]) -> Vec<f64> {
        self.signed_rows.iter().map(|row| dot(row, w)).collect()
    }

    pub fn objective(&self, w: &[f64]) -> f64 {
        let penalty: f64 = w.iter().zip(&self.penalties).map(|(w, penalty)| penalty / 2.0 * w * w).sum();
        self.costs(w).iter().map(|cost| cost[0]).sum::<f64>() + penalty
    }

    pub fn gradient(&self, w: &[f64]) -> Vec<f64> {
        let slopes: Vec<_> = self.costs(w).iter().map(|cost| cost[1]).collect();
        let entry = |j: usize| {
            self.signed_rows.iter().zip(&slopes).map(|(row, slope)| row[j] * slope).sum::<f64>()
                + self.penalties[j] * w[j]
        };
        (0..w.len()).map(entry).collect()
    }

    /// For the plain logistic loss: Newton's method from `start`, by Gauss-Jordan elimination.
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
