//! The Hessian, or a positive stand-in for it, in factors that can serve several steps.

use faer::linalg::solvers::SelfAdjointEigen;
use faer::{Col, Mat, Side};

use super::Objective;
use crate::Result;

/// With fewer columns a new Hessian costs less than the further step that an old one needs.
const LEAST_WIDTH_TO_KEEP: usize = 32;
/// The share by which a row's curvature may be out of date: in a smooth, convex objective, and in any other.
const MOST_DRIFT: (f64, f64) = (0.1, 0.01);
/// An update subtracts rows' old terms and keeps their rounding. Below this least curvature that error would show, so
/// the Hessian is made anew.
const LEAST_TO_UPDATE: f64 = 1e-11;
/// A smaller pivot, beside the largest diagonal entry, is rounding.
const LEAST_PIVOT: f64 = 1e-14;
/// Multiples of the identity that are added in turn to a singular Hessian, until it can be factored.
const RIDGES: [f64; 3] = [1e-13, 1e-10, 1e-6];
/// An eigenvalue that is smaller in size than this, beside the largest, has no sign.
const LEAST_EIGENVALUE: f64 = 1e-12;

enum Factors {
    /// The lower factor.
    Cholesky(Mat<f64>),
    /// For an indefinite Hessian. Steps use the eigenvalues' absolute values, so they lead away from a saddle.
    Spectral(SelfAdjointEigen<f64>),
}

pub(super) struct Hessian {
    factors: Factors,
    scales: Vec<f64>,
    /// An estimate of the least eigenvalue, or zero unless the Hessian is positive definite.
    pub least_curvature: f64,
    /// The largest share by which a row's curvature now differs from the one that the factors hold.
    pub drift: f64,
    /// Each row's curvature, as `sum` holds it.
    curvatures: Vec<f64>,
    /// The sum over rows of curvature times x x', in the lower triangle.
    sum: Mat<f64>,
}

impl Hessian {
    /// The Hessian for rows with these `terms`. `None` if it is not finite.
    pub fn new(objective: &Objective, terms: &[[f64; 3]]) -> Result<Option<Self>> {
        let width = objective.penalties.len();
        let curvatures: Vec<_> = terms.iter().map(|terms| terms[2]).collect();
        Self::from_sum(objective, terms, Mat::zeros(width, width), &curvatures.clone(), curvatures)
    }

    /// Adds `changes` in the rows' curvatures to `sum`, which then holds `curvatures`, and factors the result.
    fn from_sum(
        objective: &Objective,
        terms: &[[f64; 3]],
        mut sum: Mat<f64>,
        changes: &[f64],
        curvatures: Vec<f64>,
    ) -> Result<Option<Self>> {
        sum += objective.gram(changes, 1.0)?;
        if changes.iter().any(|&change| change < 0.0) {
            sum -= objective.gram(changes, -1.0)?;
        }
        let (mut hessian, width) = (sum.clone(), sum.nrows());
        let (largest, curves_down) =
            (sum.diagonal().column_vector().norm_max(), curvatures.iter().any(|&curvature| curvature < 0.0));
        // Dividing out the penalties keeps a huge one from hiding the other weights' curvature.
        let typical = largest.max(1e-3 * terms.iter().map(|terms| terms[1].abs()).sum::<f64>());
        let scales: Vec<_> =
            objective.penalties.iter().map(|penalty| (typical + penalty).max(1e-290).sqrt().recip()).collect();
        for column in 0..width {
            hessian[(column, column)] += objective.penalties[column];
            let entries = hessian.col_as_slice_mut(column).iter_mut().zip(&scales).skip(column);
            entries.for_each(|(entry, scale)| *entry *= scale * scales[column]);
        }
        let cholesky = |matrix: &Mat<f64>| {
            let factor = matrix.llt(Side::Lower).ok()?;
            let least_pivot = factor.L().diagonal().column_vector().min()?.powi(2);
            (least_pivot > LEAST_PIVOT).then_some((Factors::Cholesky(factor.L().to_owned()), least_pivot * typical))
        };
        let stand_in = || {
            if curves_down {
                return hessian.self_adjoint_eigen(Side::Lower).ok().map(Factors::Spectral);
            }
            let with_ridge = |ridge: f64| cholesky(&(&hessian + ridge * Mat::<f64>::identity(width, width)));
            let penalised = (objective.fit.l2 > 0.0).then(|| by_square_root(objective, &curvatures, &scales)).flatten();
            penalised.or_else(|| RIDGES.into_iter().find_map(with_ridge).map(|(factors, _)| factors))
        };
        let found = cholesky(&hessian).or_else(|| Some((stand_in()?, 0.0)));
        Ok(found.map(|(factors, least_curvature)| Self {
            factors,
            scales,
            least_curvature,
            drift: 0.0,
            curvatures,
            sum,
        }))
    }

    /// The Hessian for `terms`, in which only the rows whose curvature has changed much are put right.
    pub fn updated(mut self, objective: &Objective, terms: &[[f64; 3]]) -> Result<Option<Self>> {
        if self.sum.nrows() < LEAST_WIDTH_TO_KEEP {
            return Self::new(objective, terms);
        }
        let is_gentle = objective.fit.is_convex() && !objective.fit.loss.has_flat_tail();
        let most_drift = if is_gentle { MOST_DRIFT.0 } else { MOST_DRIFT.1 };
        // Where curvatures change sign, the share of one near zero means nothing.
        let floor = -self.curvatures.iter().map(|old| old.min(0.0)).sum::<f64>() / terms.len() as f64 + 1e-100;
        let (mut changes, mut drift, mut changed) = (vec![0.0; terms.len()], 0.0, 0);
        for ((old, new), change) in self.curvatures.iter_mut().zip(terms).zip(&mut changes) {
            match (new[2] - *old).abs() / (old.abs() + floor) {
                share if share <= most_drift => drift = share.max(drift),
                _ => (*change, *old, changed) = (new[2] - *old, new[2], changed + 1),
            }
        }
        let bears_updates =
            is_gentle && self.least_curvature > LEAST_TO_UPDATE * self.sum.diagonal().column_vector().norm_max();
        if (changed > 0 && !bears_updates) || 4 * changed > 3 * terms.len() {
            return Self::new(objective, terms);
        }
        let updated = if changed == 0 {
            Some(self)
        } else {
            Self::from_sum(objective, terms, self.sum, &changes, self.curvatures)?
        };
        Ok(updated.map(|updated| Self { drift, ..updated }))
    }

    pub fn direction(&self, gradient: &[f64]) -> Vec<f64> {
        let mut downhill = Col::from_fn(gradient.len(), |column| -gradient[column] * self.scales[column]);
        let scaled = match &self.factors {
            Factors::Cholesky(lower) => {
                lower.solve_lower_triangular_in_place(downhill.as_mat_mut());
                lower.transpose().solve_upper_triangular_in_place(downhill.as_mat_mut());
                downhill
            }
            Factors::Spectral(eigen) => {
                let (parts, values) = (eigen.U().transpose() * downhill, eigen.S().column_vector());
                eigen.U() * Col::from_fn(gradient.len(), |axis| parts[axis] / values[axis].abs().max(LEAST_EIGENVALUE))
            }
        };
        self.unscaled(scaled.iter())
    }

    /// The direction of the most negative curvature, if there is one.
    pub fn downward(&self) -> Option<Vec<f64>> {
        let Factors::Spectral(eigen) = &self.factors else { return None };
        (eigen.S()[0] < -LEAST_EIGENVALUE).then(|| self.unscaled(eigen.U().col(0).iter()))
    }

    fn unscaled<'a>(&self, entries: impl Iterator<Item = &'a f64>) -> Vec<f64> {
        entries.zip(&self.scales).map(|(entry, scale)| entry * scale).collect()
    }
}

/// Factors the Hessian R^T R by the QR decomposition of R, whose rows are the data's times the roots of their curvatures.
/// That keeps twice the digits, so a tiny penalty is not lost beside the huge curvature of a narrow kink.
fn by_square_root(objective: &Objective, curvatures: &[f64], scales: &[f64]) -> Option<Factors> {
    let curved: Vec<_> = objective.rows.iter().zip(curvatures).filter(|(_, curvature)| **curvature > 0.0).collect();
    let (width, mut roots) = (scales.len(), Mat::zeros(scales.len(), curved.len() + scales.len()));
    for (index, (row, curvature)) in curved.iter().enumerate() {
        objective.add_row(row, curvature.sqrt(), roots.col_as_slice_mut(index));
    }
    (0..width).for_each(|column| roots[(column, curved.len() + column)] = objective.penalties[column].sqrt());
    let roots = Mat::from_fn(roots.ncols(), width, |row, column| roots[(column, row)] * scales[column]);
    let lower = roots.qr().thin_R().transpose().to_owned();
    (0..width).all(|column| lower[(column, column)].abs() > LEAST_PIVOT).then_some(Factors::Cholesky(lower))
}
