//! One split of a data set into training and test rows, ready for all its trials.

use std::sync::Arc;

use faer::Mat;
use rand::Rng;

use crate::data::stream::{Address, Purpose};
use crate::data::{Dataset, Scaling, Table, noise, row_weights};
use crate::numeric::products::{apply, dot};
use crate::solver::Problem;
use crate::study::design::held_out;
use crate::study::{Design, Kernel, Noise, SweepData, Threshold};

pub struct Split {
    /// The training rows, by their place in the data.
    pub(super) rows: Vec<usize>,
    pub scaling: Scaling,
    /// For linear fits.
    pub table: Option<Arc<Table>>,
    /// The scaled training rows, if a threshold or a kernel needs them.
    pub train: Mat<f64>,
    pub labels: Vec<bool>,
    /// With a mean of one, as are the test rows'.
    pub weights: Option<Arc<[f64]>>,
    pub exposures: Option<Vec<f64>>,
    pub test: Mat<f64>,
    pub test_labels: Vec<bool>,
    pub test_weights: Option<Arc<[f64]>>,
}

impl Split {
    /// Also gives `problem` this split's width and row weights.
    pub fn new(design: &Design, data: Option<&SweepData>, stage: usize, problem: &mut Problem) -> Self {
        let (spec, shape, split) = (&design.spec, design.shape_of(stage), (stage % design.splits()) as u32);
        let drawn;
        let (rows, train, test_rows, test) = match (data, &shape.source) {
            (Some(data), _) => {
                let counts = held_out(spec.data.as_ref().expect("the spec notes its data"), spec.test_fraction);
                let (train, test) =
                    stratify(&data.rows, counts, Address { seed: spec.seed, trial: split, ..Address::default() });
                let test = data.test.as_ref().map_or(test, |test| (0..test.rows()).collect());
                (&data.rows, train[..shape.n].to_vec(), data.test.as_ref().unwrap_or(&data.rows), test)
            }
            (None, source) => {
                let (source, total) =
                    (source.as_ref().expect("without data there is a source"), shape.n + spec.test_size.unwrap_or(0));
                drawn = source.dataset(source.address(split, 0), total);
                (&drawn, (0..shape.n).collect(), &drawn, (shape.n..total).collect())
            }
        };
        let pick = |values: &Vec<f64>| train.iter().map(|&row| values[row]).collect::<Vec<_>>();
        let labels: Vec<_> = train.iter().map(|&row| rows.labels[row]).collect();
        if let Some(weights) = rows.weights.as_ref().map(pick) {
            let known = |row: usize| problem.row_weights.as_ref().map_or(1.0, |weights| weights[row]);
            problem.row_weights =
                Some(row_weights::normalised(weights.iter().enumerate().map(|(row, weight)| weight * known(row))));
        }
        let weights = problem.row_weights.clone();
        let (scaling, scaled) = Scaling::new(spec.scale, &rows.columns, &train, weights.as_deref(), spec.intercept);

        let needs_boundary = spec.noise == Noise::Boundary && data.is_some();
        let whiten =
            |scaled| Some(Arc::new(Table::new(scaled, weights.as_deref(), spec.intercept, spec.l2 != [0.0], 0)));
        let (table, kept) = match (spec.kernel, spec.threshold) {
            (Kernel::Rbf, _) if !needs_boundary => (None, scaled),
            (Kernel::Rbf, _) | (_, Threshold::Tuned) => (whiten(scaled.clone()), scaled),
            _ => (whiten(scaled), Mat::new()),
        };
        let mut exposures =
            rows.exposures.as_ref().filter(|_| matches!(spec.noise, Noise::Boundary | Noise::Column)).map(pick);
        if let Some(table) = &table {
            problem.width = table.width;
            exposures = exposures
                .or(needs_boundary.then(|| near_boundary(table, &labels, weights.as_deref(), spec.boundary_width)));
        }
        Self {
            train: kept,
            test: scaling.apply(&test_rows.columns, &test),
            test_labels: test.iter().map(|&row| test_rows.labels[row]).collect(),
            test_weights: test_rows
                .weights
                .as_ref()
                .map(|weights| row_weights::normalised(test.iter().map(|&row| weights[row]))),
            rows: train,
            weights,
            scaling,
            table,
            labels,
            exposures,
        }
    }
}

/// Training and test rows, with `held_out` of each class among the latter. Training rows come in a random order
/// in which every stretch has both classes in proportion, so the first few are a stratified sample too.
fn stratify(rows: &Dataset, held_out: [usize; 2], address: Address) -> (Vec<usize>, Vec<usize>) {
    let mut stream = address.open(Purpose::Split, 0);
    let mut shuffled: Vec<_> = (0..rows.rows()).map(|row| (stream.next_u64(), row)).collect();
    shuffled.sort_unstable();
    let (mut train, mut test) = (Vec::new(), Vec::new());
    for class in [false, true] {
        let members: Vec<_> = shuffled.iter().map(|&(_, row)| row).filter(|&row| rows.labels[row] == class).collect();
        let (out, kept) = members.split_at(held_out[usize::from(class)]);
        test.extend(out);
        train.extend(kept.iter().enumerate().map(|(rank, &row)| ((rank as f64 + 0.5) / kept.len() as f64, row)));
    }
    train.sort_by(|a, b| a.0.total_cmp(&b.0));
    (train.into_iter().map(|(_, row)| row).collect(), test)
}

/// The boundary is that of least squares on the clean labels, and distances are over their root mean square.
fn near_boundary(table: &Table, labels: &[bool], weights: Option<&[f64]>, width: f64) -> Vec<f64> {
    let weight = |row: usize| weights.map_or(1.0, |weights| weights[row]);
    let signs: Vec<_> =
        labels.iter().enumerate().map(|(row, &label)| if label { weight(row) } else { -weight(row) }).collect();
    let coefficients = apply(table.matrix().transpose(), &signs);
    // The table is white, so the scores' root mean square is the norm of their coefficients.
    let unit = (width * dot(&coefficients, &coefficients).sqrt()).max(f64::MIN_POSITIVE);
    apply(table.matrix(), &coefficients).iter().map(|score| noise::near_boundary(score / unit)).collect()
}
