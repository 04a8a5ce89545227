//! The command line. Only this folder names clap, prints or exits.

mod devices;
mod options;
mod output;
mod sweep;
mod verify;

use std::process::ExitCode;

use clap::Parser;
use flipfit::Error;

/// Thousands of classifiers fitted to noisy labels at once, on the GPU or the CPU.
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run a Monte Carlo sweep over flip rates. With no options it is Figure 1 of Lee and Barber
    Sweep(sweep::Arguments),
    /// Check a backend against the float64 reference. With no sweep options it takes built-in shapes
    Verify(verify::Arguments),
    /// List the GPU adapters, and say which one `--backend auto` takes
    Devices,
}

pub fn run() -> ExitCode {
    let result = match Command::parse() {
        Command::Sweep(arguments) => sweep::run(arguments),
        Command::Verify(arguments) => verify::run(arguments),
        Command::Devices => devices::run(),
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(if matches!(error, Error::Input { .. }) { 2 } else { 1 })
    })
}
