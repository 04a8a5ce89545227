//! Names the columns that are redundant, and those that separate the classes.

use std::collections::HashMap;

use faer::{ColRef, Mat};

use crate::Result;
use crate::data::{Dataset, Scaling, Table, row_weights};
use crate::estimate::Scorer;
use crate::objective::{ClassWeights, FitObjective, Loss};
use crate::runtime::Hardware;
use crate::solver::Status;
use crate::solver::exact::{Objective, Termination};
use crate::study::FitSpec;

/// A term that moves scores by less than this share of the most is zero but for rounding.
const NEGLIGIBLE: f64 = 1e-7;
/// The tolerance of the fits that test for separation, which need few digits.
const TOL: f64 = 1e-4;
/// Rows times columns cubed, up to which a separating set of columns is pruned one column at a time.
const PRUNING_WORK: usize = 1 << 30;

/// What is amiss in the data of a linear fit. Columns and rows are numbered from 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Diagnosis {
    /// Columns that have one value throughout.
    pub constant: Vec<usize>,
    /// A column, and the earlier one that it repeats.
    pub duplicates: Vec<[usize; 2]>,
    /// Other columns that are linear combinations of each other and of any intercept.
    pub dependent: Vec<usize>,
    /// Under complete separation: columns that together separate the classes.
    pub separating: Vec<usize>,
    /// Under quasi-complete separation: each weight that runs away, the intercept last, and whether it goes up.
    pub diverging: Vec<(usize, bool)>,
    /// Under quasi-complete separation: the weights that do not run away, at their limits.
    pub finite_limits: Vec<(usize, f64)>,
    /// Under quasi-complete separation: the rows whose margins grow without bound.
    pub separated_rows: Vec<usize>,
}

impl Diagnosis {
    pub(super) fn new(
        spec: &FitSpec,
        data: &Dataset,
        table: &Table,
        scaling: &Scaling,
        status: Status,
        hardware: &Hardware,
    ) -> Result<Self> {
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
        if status == Status::QuasiSeparable {
            diagnosis.describe_escape(spec, data, table, scaling, hardware)?;
        }
        Ok(diagnosis)
    }

    fn describe_escape(
        &mut self,
        spec: &FitSpec,
        data: &Dataset,
        table: &Table,
        scaling: &Scaling,
        hardware: &Hardware,
    ) -> Result<()> {
        let weights = data.weights.as_ref().map(|weights| row_weights::normalised(weights.iter().copied()));
        let objective = logistic(table, data, weights.as_deref()).until(&hardware.interrupt);
        let Some(escape) = objective.minimise(&mut vec![0.0; table.width], 0.0, TOL)?.escape else { return Ok(()) };
        let separated = objective.separated_by(&escape);
        let (separated_rows, held): (Vec<_>, Vec<_>) = (0..data.rows()).partition(|&row| separated[row]);

        let largest = |values: &[f64]| ColRef::from_slice(values).norm_max();
        let reaches: Vec<_> = data.columns.iter().map(|column| largest(column)).chain([1.0]).collect();
        let effects = |weights: Vec<f64>| weights.iter().zip(&reaches).map(|(weight, reach)| weight * reach).collect();
        // Beside an intercept each category is a dependency of its own.
        let centred = Table::new(
            Mat::from_fn(data.rows(), data.columns.len(), |row, column| data.columns[column][row]),
            None,
            true,
            false,
            0,
        );
        let with_intercept = |weights: Vec<f64>| [&weights[..], &[-centred.mean_score(&weights)]].concat();
        let mut raw = table.user_weights(&escape);
        scaling.undo(&mut raw);
        let direction = sparsest(
            effects(raw),
            centred.dependencies().into_iter().map(with_intercept).map(effects).collect(),
            spec.intercept,
        );
        let (diverging, finite): (Vec<_>, Vec<_>) = (0..reaches.len()).partition(|&term| direction[term] != 0.0);
        (self.diverging, self.separated_rows) =
            (diverging.into_iter().map(|term| (term, direction[term] > 0.0)).collect(), separated_rows);

        // The limits are the fit to the rows that stay, under the class weights of all rows.
        let share = || row_weights::positive_share(data.labels.iter().copied(), weights.as_deref());
        let rest = FitSpec { class_weights: ClassWeights::Fixed(spec.class_weights.given(share)), ..spec.clone() };
        let rest = rest.run(&data.select(&held), hardware)?;
        if let (Status::Converged, Scorer::Linear { weights, intercept }) = (rest.status, rest.scorer) {
            self.finite_limits =
                finite.into_iter().map(|term| (term, weights.get(term).copied().unwrap_or(intercept))).collect();
        }
        Ok(())
    }
}

/// `direction` plus the multiples of `dependencies` that leave few of its terms, such as one level of a category.
/// The last term is the intercept, which goes if it can, and must unless the fit `has_intercept`.
fn sparsest(mut direction: Vec<f64>, mut dependencies: Vec<Vec<f64>>, has_intercept: bool) -> Vec<f64> {
    let intercept = direction.len() - 1;
    let subtract = |target: &mut [f64], multiple: f64, vector: &[f64]| {
        let rounding = NEGLIGIBLE * ColRef::from_slice(target).norm_max();
        for (entry, part) in target.iter_mut().zip(vector) {
            *entry = Some(*entry - multiple * part).filter(|rest| rest.abs() > rounding).unwrap_or(0.0);
        }
    };
    // In reduced echelon form each dependency is as short as it can be: the levels of one category, say.
    for index in 0..dependencies.len() {
        let vector = dependencies[index].clone();
        let pivot = (0..intercept).max_by(|&a, &b| vector[a].abs().total_cmp(&vector[b].abs())).unwrap_or(0);
        for (_, other) in
            dependencies.iter_mut().enumerate().filter(|(other, _)| *other != index && vector[pivot] != 0.0)
        {
            let multiple = other[pivot] / vector[pivot];
            subtract(other, multiple, &vector);
        }
    }
    let cost = |direction: &Vec<f64>| {
        (direction[..intercept].iter().filter(|&&entry| entry != 0.0).count(), direction[intercept].abs())
    };
    let less = |direction: &[f64], term: usize, vector: &[f64]| {
        let mut rest = direction.to_vec();
        subtract(&mut rest, if vector[term] == 0.0 { 0.0 } else { direction[term] / vector[term] }, vector);
        rest
    };
    let cheaper = |best: Vec<f64>, next: Vec<f64>| if cost(&next) < cost(&best) { next } else { best };
    direction = less(&direction, 0, &vec![0.0; intercept + 1]);
    // The second pass settles what hangs on the intercept that the first has left.
    for vector in dependencies.iter().chain(&dependencies) {
        let candidates = (0..intercept).filter(|&term| vector[term] != 0.0).map(|term| less(&direction, term, vector));
        direction = candidates.fold(direction.clone(), cheaper);
    }
    let without =
        dependencies.iter().map(|vector| less(&direction, intercept, vector)).filter(|rest| rest[intercept] == 0.0);
    without.filter(|_| !has_intercept).reduce(cheaper).unwrap_or(direction)
}

fn logistic<'a>(table: &'a Table, data: &Dataset, weights: Option<&[f64]>) -> Objective<'a> {
    Objective::on_table(table, data.labels.iter().copied(), weights, &FitObjective::plain(Loss::Logistic, 0.0))
}

/// Columns that separate the classes: one if one will do, and else, where that is cheap, a set from which none can be
/// dropped.
fn separating_columns(data: &Dataset, intercept: bool) -> Vec<usize> {
    let separates = |columns: &[usize]| {
        let matrix = Mat::from_fn(data.rows(), columns.len(), |row, index| data.columns[columns[index]][row]);
        let table = Table::new(matrix, None, intercept, false, 0);
        let termination = logistic(&table, data, None).minimise(&mut vec![0.0; table.width], 0.0, TOL);
        matches!(termination, Ok(Termination { status: Status::Separable, .. }))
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
