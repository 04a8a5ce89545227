//! One split of a data set into training and test rows, ready for all its trials.

use std::sync::Arc;

use faer::{ColRef, Mat, MatRef};
use rand::Rng;

use crate::Result;
use crate::error::require;
use crate::model::stream::{Address, Purpose};
use crate::model::{Dataset, Scaling, Table, noise};
use crate::solver::Problem;
use crate::study::design::{Member, held_out};
use crate::study::{Cut, Data, Design, Kernel, Noise, objective};

pub struct Split {
    /// The training rows, by their place in the data.
    rows: Vec<usize>,
    pub scaling: Scaling,
    /// For linear fits.
    pub table: Option<Arc<Table>>,
    /// The scaled training rows, if a threshold or a kernel needs them.
    pub train: Mat<f64>,
    pub labels: Vec<bool>,
    pub exposures: Option<Vec<f64>>,
    pub test: Mat<f64>,
    pub test_labels: Vec<bool>,
}

impl Split {
    /// Also gives `problem` this split's width and row weights.
    pub fn new(design: &Design, data: Option<&Data>, stage: usize, problem: &mut Problem) -> Self {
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
        let (scaling, scaled) = Scaling::new(spec.scale, &rows.columns, &train, spec.intercept);

        let needs_boundary = spec.noise == Noise::Boundary && data.is_some();
        let whiten = |scaled| Some(Arc::new(Table::new(scaled, spec.intercept, spec.l2 != [0.0], 0)));
        let (table, kept) = match (spec.kernel, spec.threshold) {
            (Kernel::Rbf, _) if !needs_boundary => (None, scaled),
            (Kernel::Rbf, _) | (_, Cut::Tuned) => (whiten(scaled.clone()), scaled),
            _ => (whiten(scaled), Mat::new()),
        };
        let mut exposures =
            rows.exposures.as_ref().filter(|_| matches!(spec.noise, Noise::Boundary | Noise::Column)).map(pick);
        if let Some(table) = &table {
            problem.width = table.width;
            exposures = exposures.or(needs_boundary.then(|| near_boundary(table, &labels, spec.boundary_width)));
        }
        if let Some(weights) = rows.weights.as_ref().map(pick) {
            let known = |row: usize| problem.row_weights.as_ref().map_or(1.0, |weights| weights[row]);
            problem.row_weights =
                Some(objective::normalised(weights.iter().enumerate().map(|(row, weight)| weight * known(row))));
        }
        Self {
            train: kept,
            test: scaling.apply(&test_rows.columns, &test),
            test_labels: test.iter().map(|&row| test_rows.labels[row]).collect(),
            rows: train,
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
fn near_boundary(table: &Table, labels: &[bool], width: f64) -> Vec<f64> {
    let rows = MatRef::from_row_major_slice(&table.values, table.rows, table.width);
    let signs: Vec<_> = labels.iter().map(|&label| if label { 1.0 } else { -1.0 }).collect();
    let weights = crate::model::product(rows.transpose(), ColRef::from_slice(&signs).as_mat());
    let scores = crate::model::product(rows, weights.as_ref());
    let unit = (width * scores.norm_l2() / (table.rows as f64).sqrt()).max(f64::MIN_POSITIVE);
    scores.col(0).iter().map(|score| noise::near_boundary(score / unit)).collect()
}

impl super::Stage<'_> {
    /// The names and columns of a trial's training rows: its features, `y` for the clean labels, and those at each rate.
    pub fn export(&self, data: Option<&Data>, trial: usize) -> Result<(Vec<String>, Vec<Vec<f64>>)> {
        let (cells, mut rates) = (&self.shape.cells, std::collections::HashSet::new());
        let new_rates = |&cell: &usize| {
            cells[cell].flip_rates() != [0.0; 2] && rates.insert(cells[cell].flip_rates().map(f64::to_bits))
        };
        let members: Vec<_> =
            (0..cells.len()).filter(new_rates).map(|cell| Member { trial: 0, cell, start: 0 }).collect();
        let (spec, mut seen) = (&self.design.spec, Vec::new());
        require(
            !spec.independent || spec.is_held_out() || spec.rho.len() == 1,
            "independent",
            "true",
            "each rate has its own data, so give one --rho",
        )?;
        let address = self.address(if spec.is_held_out() { 0 } else { trial }, &Member { trial: 0, cell: 0, start: 0 });
        let rows = match (data, &self.shape.source) {
            (Some(data), _) => data.rows.select(&self.split.as_ref().expect("data is split").rows),
            (None, source) => {
                let source = source.as_ref().expect("without data there is a source");
                source.dataset(if spec.is_held_out() { Address { rate: 0, ..address } } else { address }, self.shape.n)
            }
        };
        let exposures = self.split.as_ref().map_or(rows.exposures.as_deref(), |split| split.exposures.as_deref());
        self.corrupt(&rows.labels, exposures, trial, &members, |_, labels| seen.push(labels.to_vec()));
        let name = |member: &Member| {
            let cell = &cells[member.cell];
            format!("y_at_{}{}", cell.rho, cell.rho_negative.map_or(String::new(), |rho| format!("_{rho}")))
        };
        let labels = [&rows.labels]
            .into_iter()
            .chain(&seen)
            .map(|labels| labels.iter().map(|&label| f64::from(label)).collect());
        let names = rows.names.iter().cloned().chain(["y".into()]).chain(members.iter().map(name)).collect();
        Ok((names, rows.columns.iter().cloned().chain(labels).collect()))
    }
}
