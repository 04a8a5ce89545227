//! Names the columns that are redundant, and those that separate the classes.

use std::collections::HashMap;

use faer::Mat;

use super::FitSpec;
use crate::model::{Dataset, Loss, Scaling, Table};
use crate::solver::exact::{Features, Objective};
use crate::solver::{Fit, Status};

/// Rows times columns cubed, up to which a separating set of columns is pruned one column at a time.
const PRUNING_WORK: usize = 1 << 30;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnosis {
    pub constant: Vec<usize>,
    /// A column, and the earlier one that it repeats.
    pub duplicates: Vec<[usize; 2]>,
    /// Other columns that are linear combinations of each other and of any intercept.
    pub dependent: Vec<usize>,
    /// Under complete separation: columns that together separate the classes.
    pub separating: Vec<usize>,
    /// Under quasi-complete separation: each weight that runs away, the intercept last, and whether it goes up.
    pub diverging: Vec<(usize, bool)>,
    /// The rows that those separate.
    pub separated_rows: Vec<usize>,
}

impl Diagnosis {
    pub(super) fn new(
        spec: &FitSpec,
        data: &Dataset,
        table: &Table,
        scaling: &Scaling,
        status: Status,
        escape: Option<&[f64]>,
    ) -> Self {
        let (mut diagnosis, mut seen) = (Self::default(), HashMap::new());
        let dependent = table.dependent_columns();
        for (index, column) in data.columns.iter().enumerate() {
            if column.iter().all(|&x| x == column[0]) {
                diagnosis.constant.push(index);
            } else if dependent.contains(&index)
                && let Some(&earlier) = Some(&*seen.entry(bytemuck::cast_slice::<f64, u64>(column)).or_insert(index))
                    .filter(|&&first| first < index)
            {
                diagnosis.duplicates.push([index, earlier]);
            }
        }
        let explained = |column: &usize| {
            diagnosis.constant.contains(column) || diagnosis.duplicates.as_flattened().contains(column)
        };
        diagnosis.dependent = dependent.into_iter().filter(|column| !explained(column)).collect();

        if status == Status::Separable && spec.l2 == 0.0 {
            diagnosis.separating = separating_columns(data, spec.intercept);
        }
        if let Some(escape) = escape {
            let mut weights = table.user_weights(escape);
            scaling.undo(&mut weights);
            let scores: Vec<f64> = table
                .values
                .chunks(table.width)
                .map(|row| row.iter().zip(escape).map(|(x, weight)| x * weight).sum())
                .collect();
            let negligible = 1e-7 * scores.iter().fold(0.0, |largest, score| score.abs().max(largest));
            let reach = |column: usize| {
                data.columns
                    .get(column)
                    .map_or(1.0, |column| column.iter().fold(0.0, |largest, x| x.abs().max(largest)))
            };
            let matters = |(column, weight): &(usize, &f64)| weight.abs() * reach(*column) > negligible;
            diagnosis.diverging =
                weights.iter().enumerate().filter(matters).map(|(column, weight)| (column, *weight > 0.0)).collect();
            diagnosis.separated_rows = (0..scores.len()).filter(|&row| scores[row].abs() > negligible).collect();
        }
        diagnosis
    }
}

/// One column if one will do. Else, where that is cheap, a set from which none can be dropped.
fn separating_columns(data: &Dataset, intercept: bool) -> Vec<usize> {
    let separates = |columns: &[usize]| {
        let table = Table::new(
            Mat::from_fn(data.rows(), columns.len(), |row, index| data.columns[columns[index]][row]),
            intercept,
            false,
            0,
        );
        let objective = Objective::new(
            Features::Double(&table.values),
            data.labels.iter().copied(),
            None,
            &Fit::plain(Loss::Logistic, 0.0),
            &table.penalties,
        );
        objective
            .minimise(&mut vec![0.0; table.width], 0.0, 1e-4)
            .is_ok_and(|ending| ending.status == Status::Separable)
    };
    let mut columns = Vec::from_iter(0..data.columns.len());
    if let Some(&alone) = columns.iter().find(|&&column| separates(&[column])) {
        return vec![alone];
    }
    for dropped in
        (0..columns.len()).rev().filter(|_| data.rows().saturating_mul(data.columns.len().pow(3)) <= PRUNING_WORK)
    {
        let rest: Vec<_> = columns.iter().copied().filter(|&column| column != dropped).collect();
        if !rest.is_empty() && separates(&rest) {
            columns = rest;
        }
    }
    columns
}
