//! One split of a data set into training and test rows, ready for all its trials.

use std::sync::Arc;

use faer::Mat;

use crate::data::stream::Address;
use crate::data::{Scaling, Table, noise, row_weights, stratify};
use crate::estimate::{Preparation, TrainingSet};
use crate::numeric::products::{apply, dot};
use crate::statistics::Threshold;
use crate::study::design::{Dependence, HeldOut, Origin};
use crate::study::{Design, SweepData};

pub struct Split {
    /// The training rows, by their place in the data.
    pub rows: Vec<usize>,
    pub scaling: Scaling,
    pub training: TrainingSet,
    /// The training rows' clean labels.
    pub labels: Vec<bool>,
    /// The factor by which each training row multiplies the flip rate, unless all are alike.
    pub exposures: Option<Vec<f64>>,
    /// The scaled training rows, if a threshold is tuned on them.
    pub tuning_rows: Option<Mat<f64>>,
    /// The scaled test rows.
    pub test: Mat<f64>,
    pub test_labels: Vec<bool>,
    /// The test rows' weights, with a mean of one.
    pub test_weights: Option<Arc<[f64]>>,
}

impl Split {
    /// `noise_weights` are the row weights that the noise model gives, which the data's own are multiplied by.
    pub fn new(
        design: &Design,
        held_out: &HeldOut,
        data: Option<&SweepData>,
        scenario: usize,
        noise_weights: Option<Arc<[f64]>>,
    ) -> Self {
        let (fitting, shape, number) =
            (&design.fitting, design.shape_of(scenario), (scenario % held_out.splits) as u32);
        let drawn;
        let (rows, train, test_rows, test) = match (&held_out.origin, data, &shape.source) {
            (&Origin::Given { test_rows, .. }, Some(data), _) => {
                let (train, test) = stratify(
                    &data.rows,
                    test_rows,
                    Address { seed: fitting.seed, trial: number, ..Address::default() },
                );
                let test = data.test.as_ref().map_or(test, |test| (0..test.rows()).collect());
                (&data.rows, train[..shape.n].to_vec(), data.test.as_ref().unwrap_or(&data.rows), test)
            }
            (&Origin::Drawn { test_rows, .. }, _, Some(source)) => {
                drawn = source.dataset(source.address(number, 0), shape.n + test_rows);
                (&drawn, (0..shape.n).collect(), &drawn, (shape.n..shape.n + test_rows).collect())
            }
            _ => unreachable!("a design is run on the data that it was made for"),
        };
        let pick = |values: &Vec<f64>| train.iter().map(|&row| values[row]).collect::<Vec<_>>();
        let labels: Vec<_> = train.iter().map(|&row| rows.labels[row]).collect();
        let combined = rows.weights.as_ref().map(pick).map(|own| {
            let of_noise = |row: usize| noise_weights.as_ref().map_or(1.0, |weights| weights[row]);
            row_weights::normalised(own.iter().enumerate().map(|(row, weight)| weight * of_noise(row)))
        });
        let weights = combined.or(noise_weights);
        let (scaling, scaled) =
            Scaling::new(held_out.scale, &rows.columns, &train, weights.as_deref(), fitting.intercept);
        let preparation = Preparation { penalised: design.grid.penalties != [0.0], ..Preparation::default() };
        let training = TrainingSet::new(scaled, weights.clone(), fitting, preparation);

        let scaled = || scaling.apply(&rows.columns, &train);
        let exposures = match (&design.noise.dependence, data) {
            (&Dependence::Boundary { width }, Some(_)) => {
                let boundary = |table: &Table| near_boundary(table, &labels, weights.as_deref(), width);
                let of_own_table =
                    || boundary(&Table::new(scaled(), weights.as_deref(), fitting.intercept, preparation.penalised, 0));
                Some(training.table().map_or_else(of_own_table, boundary))
            }
            (Dependence::Boundary { .. } | Dependence::Column, _) => rows.exposures.as_ref().map(pick),
            _ => None,
        };
        Self {
            tuning_rows: (held_out.threshold == Threshold::Tuned).then(scaled),
            training,
            test: scaling.apply(&test_rows.columns, &test),
            test_labels: test.iter().map(|&row| test_rows.labels[row]).collect(),
            test_weights: test_rows
                .weights
                .as_ref()
                .map(|weights| row_weights::normalised(test.iter().map(|&row| weights[row]))),
            rows: train,
            scaling,
            labels,
            exposures,
        }
    }
}

/// Each row's exposure to boundary noise. The boundary is that of least squares on the clean labels, and distances are
/// over their root mean square.
fn near_boundary(table: &Table, labels: &[bool], weights: Option<&[f64]>, width: f64) -> Vec<f64> {
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    let signs: Vec<_> =
        labels.iter().enumerate().map(|(row, &label)| if label { weight(row) } else { -weight(row) }).collect();
    let coefficients = apply(table.matrix().transpose(), &signs);
    // The table is white, so the scores' root mean square is the norm of their coefficients.
    let unit = (width * dot(&coefficients, &coefficients).sqrt()).max(f64::MIN_POSITIVE);
    apply(table.matrix(), &coefficients).iter().map(|score| noise::near_boundary(score / unit)).collect()
}
