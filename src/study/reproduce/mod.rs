//! Both papers' results, as short uses of sweeps, fits and batches. docs/papers.md gives the protocols and the errata.

mod claims;
mod exact;
mod tables;

use super::sweep::SweepRow;
use crate::Result;
use crate::data::Dataset;
use crate::objective::Loss;
use crate::options::named;
use crate::runtime::Hardware;

pub use claims::{Claim, RULES};
pub use tables::DATA_SETS;

named!(
    "kebab-case",
    pub enum PaperResult {
        Figure1,
        LongServedio,
        Mease,
        Uci,
        Landscapes,
        Counterexamples,
        Limits,
    }
);

impl PaperResult {
    pub fn covers(self) -> &'static str {
        match self {
            Self::Figure1 => "Lee and Barber's simulation",
            Self::LongServedio => "van Rooyen et al.: Proposition 1 and Table 4",
            Self::Mease => "van Rooyen et al.: Table 5",
            Self::Uci => "van Rooyen et al.: Tables 6 to 12, for the files in --data-dir",
            Self::Landscapes => "van Rooyen et al.: appendix B",
            Self::Counterexamples => "van Rooyen et al.: appendices F and G",
            Self::Limits => "van Rooyen et al.: Propositions 8 and 9",
        }
    }
}

/// A loss's risk over a square grid of two weights.
pub struct Landscape {
    pub loss: Loss,
    pub grid: Vec<f64>,
    /// `[first weight][second weight]`.
    pub risks: Vec<f64>,
    pub minimiser: [f64; 2],
}

#[derive(Default)]
pub struct Reproduction {
    pub claims: Vec<Claim>,
    /// The rows behind each figure or table.
    pub sweeps: Vec<(String, Vec<SweepRow>)>,
    pub landscapes: Vec<Landscape>,
}

pub struct Protocol<'a> {
    pub hardware: &'a Hardware,
    /// The number of trials, if not the papers' own.
    pub trials: Option<usize>,
    pub seed: u64,
    /// The public data sets at hand, by their names in `DATA_SETS`.
    pub data: &'a [(&'a str, Dataset)],
}

impl Protocol<'_> {
    /// `progress` is told the share of each sweep that is done.
    pub fn run(&self, name: PaperResult, progress: &mut dyn FnMut(f64)) -> Result<Reproduction> {
        let mut found = Reproduction::default();
        match name {
            PaperResult::Figure1 => self.figure_one(&mut found, progress),
            PaperResult::LongServedio => {
                self.proposition_one(&mut found).and_then(|()| self.table_four(&mut found, progress))
            }
            PaperResult::Mease => self.table_five(&mut found, progress),
            PaperResult::Uci => self.uci_tables(&mut found, progress),
            PaperResult::Landscapes => self.landscapes(&mut found),
            PaperResult::Counterexamples => self.counterexamples(&mut found),
            PaperResult::Limits => self.limits(&mut found),
        }?;
        Ok(found)
    }
}
