//! `predict`.

use std::path::Path;

use serde::Serialize;

use super::Frame;
use crate::Result;
use crate::error::require;
use crate::estimate::{Probability, Scorer};
use crate::io::ModelFile;
use crate::io::data::Decimal;
use crate::objective::ClassWeights;
use crate::objective::loss::sigmoid;
use crate::options::options;
use crate::runtime::Hardware;
use crate::solver::Status;

options! {
    pub struct PredictRequest {
        including {
            hardware: Hardware;
        }
        "Options" {
            /// For a kernel scorer: how to estimate the positive class's probability [default: density-ratio]
            probability: Option<Probability>;
            /// The decimal mark, where the file leaves it in doubt
            decimal: Option<Decimal>;
        }
    }
}

#[derive(Serialize)]
pub struct Prediction {
    /// Numbered from 1.
    pub row: usize,
    pub score: f64,
    pub prediction: String,
    /// For a fit of the log-odds without class weights, and for kernel scorers.
    pub probability: Option<f64>,
    /// For kernel scorers.
    pub witness: Option<f64>,
}

impl PredictRequest {
    /// Applies the saved `model` to the rows of `file`. Also returns what the user should know.
    pub fn run(&self, model: &Path, file: &Path) -> Result<(Vec<Prediction>, Vec<String>)> {
        let ModelFile { spec, status, encoding, threshold, scorer, .. } = ModelFile::load(model)?;
        let mut frame = Frame::read(file, self.decimal, &encoding.role(false))?;
        let columns = encoding.features(&mut frame)?;
        let is_kernel = matches!(scorer, Scorer::Kernel(_));
        self.probability
            .map_or(Ok(()), |method| require(is_kernel, "probability", method, "it is for kernel scorers"))?;
        let engine = scorer.engine(columns[0].len(), &self.hardware)?;

        let scored: Vec<_> = if let Scorer::Kernel(scorer) = &scorer {
            let (method, witness) = (self.probability.unwrap_or(Probability::DensityRatio), scorer.witness());
            let densities = scorer.densities(&engine, &columns)?;
            densities.into_iter().map(|at| (scorer.score(at), Some(method.of(at)), Some(witness(at)))).collect()
        } else {
            let is_calibrated =
                spec.loss.fits_log_odds() && spec.class_weights == ClassWeights::EQUAL && status == Status::Converged;
            let scores = scorer.scores_on(&engine, &columns)?;
            scores.into_iter().map(|score| (score, is_calibrated.then(|| sigmoid(score)), None)).collect()
        };
        let negative = encoding.negative.clone().unwrap_or_else(|| format!("not {}", encoding.positive));
        let predict = |(row, (score, probability, witness))| {
            let prediction = if score > threshold.unwrap_or(0.0) { &encoding.positive } else { &negative }.clone();
            Prediction { row, score, prediction, probability, witness }
        };
        if status != Status::Converged && !spec.loss.is_linear() {
            frame.notes.push(format!("the model's fit was {status}, so its scores are not those of a minimiser"));
        }
        Ok(((1..).zip(scored).map(predict).collect(), frame.notes))
    }
}
