//! `flipfit predict`.

use std::path::PathBuf;

use serde::Serialize;

use super::options::{HardwareOptions, one_of};
use super::output::{self, OutputOptions, optional, warn};
use crate::Result;
use crate::error::require;
use crate::io::Model;
use crate::io::data::{Decimal, Frame};
use crate::objective::loss::sigmoid;
use crate::objective::{ClassWeights, Loss};
use crate::runtime::{BackendChoice, Engine};
use crate::solver::Status;
use crate::study::fit::{Probability, Scorer};

#[derive(clap::Args)]
pub struct Arguments {
    /// A model that `flipfit fit --out` saved
    model: PathBuf,
    /// A file with the model's columns, in any order. Others are ignored
    file: PathBuf,
    /// For a kernel scorer: how to estimate the positive class's probability [default: density-ratio]
    #[arg(long, value_parser = one_of::<Probability>())]
    probability: Option<Probability>,
    /// The decimal mark, where the file leaves it in doubt
    #[arg(long, value_parser = one_of::<Decimal>())]
    decimal: Option<Decimal>,
    #[command(flatten)]
    hardware: HardwareOptions,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Serialize)]
struct Prediction<'a> {
    /// From 1.
    row: usize,
    score: f64,
    prediction: &'a str,
    /// For the logistic loss without class weights, and for kernel scorers.
    probability: Option<f64>,
    /// For kernel scorers.
    witness: Option<f64>,
}

pub fn run(Arguments { model, file, probability, decimal, hardware, output }: Arguments) -> Result<bool> {
    hardware.limit_threads();
    let Model { spec, status, encoding, threshold, scorer, .. } = Model::load(&model)?;
    let mut frame = Frame::read(&file, decimal, &encoding.role(false))?;
    let columns = encoding.features(&mut frame)?;
    let points = if let Scorer::Kernel(scorer) = &scorer { scorer.points.len() } else { 0 };
    probability.map_or(Ok(()), |method| require(points > 0, "probability", method, "it is for kernel scorers"))?;
    let engine = Engine::open(
        &hardware.or_backend(BackendChoice::Auto),
        &[],
        (points * columns.len() * columns[0].len()) as f64 / 10.0,
    )?;

    let scored: Vec<_> = match &scorer {
        Scorer::Kernel(scorer) => {
            let (method, witness) = (probability.unwrap_or(Probability::DensityRatio), scorer.witness());
            scorer
                .densities(&engine, &columns)?
                .into_iter()
                .map(|at| (scorer.score(at), Some(method.of(at)), Some(witness(at))))
                .collect()
        }
        Scorer::Linear { .. } => {
            let calibrated =
                (spec.loss, spec.class_weights, status) == (Loss::Logistic, ClassWeights::EQUAL, Status::Converged);
            scorer
                .scores(&engine, &columns)?
                .into_iter()
                .map(|score| (score, calibrated.then(|| sigmoid(score)), None))
                .collect()
        }
    };
    let negative = encoding.negative.clone().unwrap_or_else(|| format!("not {}", encoding.positive));
    let predict = |(row, (score, probability, witness))| {
        let prediction = if score > threshold.unwrap_or(0.0) { &encoding.positive } else { &negative };
        Prediction { row, score, prediction, probability, witness }
    };
    let rows: Vec<_> = (1..).zip(scored).map(predict).collect();
    let no_minimiser = status != Status::Converged && spec.loss != Loss::Unhinged;
    warn(frame.notes.into_iter().chain(
        no_minimiser.then(|| format!("the model's fit was {status}, so its scores are not those of a minimiser")),
    ));
    let columns: &[output::Column<Prediction>] = &[
        ("row", &|row| row.row.to_string()),
        ("score", &|row| optional(Some(row.score), 6)),
        ("prediction", &|row| row.prediction.into()),
        ("probability", &|row| optional(row.probability, 6)),
        ("witness", &|row| optional(row.witness, 6)),
    ];
    output.rows(&rows, || output::table(&rows, columns)).map(|()| true)
}
