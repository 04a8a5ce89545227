//! The command line. Only this folder names clap, prints or exits. The Python package reads its keywords through it too.

mod devices;
pub mod fit;
mod folders;
pub mod options;
mod output;
mod predict;
pub mod reproduce;
pub mod sweep;
mod tables;
pub mod verify;

use std::ffi::OsString;

use clap::Parser;

/// Thousands of classifiers fitted to noisy labels at once, on the GPU or the CPU.
#[derive(Parser)]
#[command(name = "flipfit", bin_name = "flipfit", version)]
pub enum Command {
    /// Run a Monte Carlo sweep over flip rates. With no options it is Figure 1 of Lee and Barber
    Sweep(Box<sweep::Arguments>),
    /// Find the flip rate at which the minimiser begins to exist, and measure Lee and Barber's bounds
    Threshold(Box<sweep::ThresholdArguments>),
    /// Check a backend against the float64 reference. With no sweep options it takes built-in shapes
    Verify(Box<verify::Arguments>),
    /// Fit one model to a file, exactly
    Fit(Box<fit::Arguments>),
    /// Apply a saved model to a file
    Predict(predict::Arguments),
    /// Reproduce the results of the two papers. With no name it lists them
    Reproduce(reproduce::Arguments),
    /// Join the folders of a run's shards
    Merge(folders::MergeArguments),
    /// Print the results that a run folder holds, finished or not
    Summary(folders::SummaryArguments),
    /// Draw a run folder's plots again
    Plot(folders::PlotArguments),
    /// List the GPU adapters, and say which one `--backend auto` takes
    Devices,
}

impl Command {
    /// For callers that show the error themselves.
    pub fn read(arguments: impl IntoIterator<Item = String>) -> Result<Self, String> {
        let first_paragraph = |error: clap::Error| {
            error.to_string().split("\n\n").next().unwrap_or("").trim_start_matches("error: ").to_owned()
        };
        Self::try_parse_from(["flipfit".into()].into_iter().chain(arguments)).map_err(first_paragraph)
    }
}

/// Returns the exit status: 0 for success, 1 for a failed run or check, 2 for bad input, and 130 for Ctrl-C.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let succeeded = match Command::try_parse_from(arguments) {
        Err(error) => return error.print().map_or(1, |()| error.exit_code() as u8),
        Ok(Command::Sweep(arguments)) => sweep::run(*arguments),
        Ok(Command::Threshold(arguments)) => sweep::run_threshold(*arguments),
        Ok(Command::Verify(arguments)) => verify::run(*arguments),
        Ok(Command::Fit(arguments)) => fit::run(*arguments),
        Ok(Command::Predict(arguments)) => predict::run(arguments),
        Ok(Command::Reproduce(arguments)) => reproduce::run(arguments),
        Ok(Command::Merge(arguments)) => folders::merge(arguments),
        Ok(Command::Summary(arguments)) => folders::summary(arguments),
        Ok(Command::Plot(arguments)) => folders::plot(arguments),
        Ok(Command::Devices) => devices::run(),
    };
    succeeded.map(|succeeded| u8::from(!succeeded)).unwrap_or_else(|error| {
        eprintln!("error: {error}");
        match error {
            _ if error.is_bad_input() => 2,
            _ if error.is_interruption() => sweep::INTERRUPTED,
            _ => 1,
        }
    })
}
