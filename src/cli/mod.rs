//! The command line: a front on `command`. Only this folder names clap, prints or exits.

mod arguments;
mod flags;
mod output;
mod study;
mod tables;

use std::ffi::OsString;
use std::path::Path;

use arguments::{Command, Printed};
use clap::Parser;
use flags::Flags;
use output::{Format, print, warn};

use crate::command::{self, FitRequest, Frames, PredictRequest, ReproduceRequest, Reproduced, Verified, VerifyRequest};
use crate::solver::Status;
use crate::{Result, io};

/// Runs the `flipfit` command on these arguments, of which the first is its own name.
///
/// Returns the exit status: 0 for success, 1 for a failed run or check, 2 for bad input, and 130 for Ctrl-C.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    match Command::try_parse_from(arguments).map(execute) {
        Err(usage) => usage.print().map_or(1, |()| usage.exit_code() as u8),
        Ok(Ok(passed)) => u8::from(!passed),
        Ok(Err(error)) => {
            eprintln!("error: {error}");
            match error {
                _ if error.is_bad_input() => 2,
                _ if error.is_interruption() => study::INTERRUPTED,
                _ => 1,
            }
        }
    }
}

/// Returns whether the command's own check passed, if it has one.
fn execute(command: Command) -> Result<bool> {
    let show = |output, (results, notes)| {
        warn(notes);
        study::show(&output, &results)
    };
    match command {
        Command::Sweep(Printed { request: Flags(request), output }) => {
            study::run(&request.run.hardware.clone(), request.run.out.is_some(), &output, || {
                request.load(Frames::default())
            })
        }
        Command::Threshold(Printed { request: Flags(request), output }) => {
            study::run(&request.run.hardware.clone(), request.run.out.is_some(), &output, || request.load())
        }
        Command::Verify(options) => return verify(options),
        Command::Fit { file, options } => return fit(&file, options),
        Command::Predict { model, file, options } => predict(&model, &file, options),
        Command::Reproduce { name: Some(name), options } => return reproduce(&name, options),
        Command::Reproduce { name: None, .. } => print(&tables::paper_results()),
        Command::Merge { folders, out, output } => show(output, command::merge(&folders, &out)?),
        Command::Summary { folder, output } => show(output, command::summary(&folder)?),
        Command::Plot { folder } => {
            let (paths, notes) = command::plot(&folder)?;
            warn(notes);
            print(&paths.iter().map(|path| format!("{}\n", path.display())).collect::<String>())
        }
        Command::Devices => print(&tables::devices(&command::devices())),
    }
    .map(|()| true)
}

fn verify(Printed { request: Flags(request), output }: Printed<VerifyRequest>) -> Result<bool> {
    request.hardware.limit_threads();
    let Verified { rows, agrees, conclusion, notes, .. } =
        request.run(Frames::default(), &mut output.progress(&request.hardware.notes))?;
    warn([request.hardware.notes.take(), notes].concat());
    output.rows(&rows, || format!("{}\n{conclusion}", tables::checks(&rows))).map(|()| agrees)
}

fn fit(file: &Path, Printed { request: Flags(request), output }: Printed<FitRequest>) -> Result<bool> {
    request.fit.hardware.limit_threads();
    let (report, saved) = request.run(file)?;
    let terms = report.terms();
    let printed = match output.format {
        Format::Json => print(&io::to_json(&report)),
        _ => output.rows(&terms, || tables::fit(&report, &terms)),
    };
    warn([request.fit.hardware.notes.take(), report.warnings].concat());
    saved.and(printed).map(|()| report.status != Status::Unfinished)
}

fn predict(
    model: &Path,
    file: &Path,
    Printed { request: Flags(request), output }: Printed<PredictRequest>,
) -> Result<()> {
    request.hardware.limit_threads();
    let (rows, notes) = request.run(model, file)?;
    warn([request.hardware.notes.take(), notes].concat());
    output.rows(&rows, || tables::predictions(&rows))
}

fn reproduce(name: &str, Printed { request: Flags(request), output }: Printed<ReproduceRequest>) -> Result<bool> {
    request.hardware.limit_threads();
    let Reproduced { claims, holds, notes, .. } = request.run(name, &mut output.progress(&request.hardware.notes))?;
    warn([request.hardware.notes.take(), notes].concat());
    output.rows(&claims, || tables::claims(&claims, holds)).map(|()| holds)
}
