//! The subcommands. Their options are declared with their requests, and only what is printed is declared here.

use std::path::PathBuf;

use clap::builder::PossibleValuesParser;

use super::flags::Flags;
use super::output::OutputOptions;
use crate::command::{FitRequest, PredictRequest, ReproduceRequest, SweepRequest, ThresholdRequest, VerifyRequest};
use crate::options::{OptionValue, Options};
use crate::study::reproduce::PaperResult;

/// Thousands of classifiers fitted to noisy labels at once, on the GPU or the CPU.
#[derive(clap::Parser)]
#[command(name = "flipfit", bin_name = "flipfit", version)]
pub enum Command {
    /// Run a Monte Carlo sweep over flip rates. With no options it is Figure 1 of Lee and Barber
    Sweep(Printed<SweepRequest>),
    /// Find the flip rate at which the minimiser begins to exist, and measure Lee and Barber's bounds
    Threshold(Printed<ThresholdRequest>),
    /// Check a backend against the float64 reference. With no sweep options it takes built-in shapes
    Verify(Printed<VerifyRequest>),
    /// Fit one model to a file, exactly
    Fit {
        /// A CSV, TSV, Parquet, NumPy or LIBSVM file
        file: PathBuf,
        #[command(flatten)]
        options: Printed<FitRequest>,
    },
    /// Apply a saved model to a file
    Predict {
        /// A model that `flipfit fit --out` saved
        model: PathBuf,
        /// A file with the model's columns, in any order. Others are ignored
        file: PathBuf,
        #[command(flatten)]
        options: Printed<PredictRequest>,
    },
    /// Reproduce the results of the two papers. With no name it lists them
    Reproduce {
        /// `all` runs everything, and `uci` with it if there is a --data-dir
        #[arg(value_parser = PossibleValuesParser::new(PaperResult::choices().into_iter().chain(["all"])))]
        name: Option<String>,
        #[command(flatten)]
        options: Printed<ReproduceRequest>,
    },
    /// Join the folders of a run's shards
    Merge {
        /// The --out folders of all the shards
        #[arg(required = true, value_name = "DIR")]
        folders: Vec<PathBuf>,
        #[command(flatten)]
        output: OutputOptions,
        /// A new folder for the whole run
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Print the results that a run folder holds, finished or not
    Summary {
        /// The --out folder of a sweep or a threshold study
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        #[command(flatten)]
        output: OutputOptions,
    },
    /// Draw a run folder's plots again
    Plot {
        /// The --out folder of a sweep or a threshold study
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// List the GPU adapters, and say which one `--backend auto` takes
    Devices,
}

// A request, and how its result is printed. A doc comment here would become the subcommand's help.
#[derive(clap::Args)]
pub struct Printed<T: Options> {
    #[command(flatten)]
    pub request: Flags<T>,
    #[command(flatten)]
    pub output: OutputOptions,
}
