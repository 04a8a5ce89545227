//! Runs a sweep or a threshold study on a terminal: progress, Ctrl-C, results and timing.

use std::time::Instant;

use super::output::{OutputOptions, warn};
use super::tables;
use crate::Result;
use crate::command::{Job, Results};
use crate::numeric::Interrupt;
use crate::runtime::Hardware;

/// The exit status that shells give a command that Ctrl-C has ended.
pub const INTERRUPTED: u8 = 130;

/// `hardware` is that of the request that `load` reads. Ctrl-C is caught if there is a folder to save to.
pub fn run(
    hardware: &Hardware,
    has_folder: bool,
    output: &OutputOptions,
    load: impl FnOnce() -> Result<Job>,
) -> Result<()> {
    let started = Instant::now();
    hardware.limit_threads();
    let mut run = load()?.start()?;
    warn(std::mem::take(&mut run.notes));
    if has_folder {
        stop_on_ctrl_c(hardware.interrupt.clone());
    }
    let (start_up, before) = (started.elapsed().as_secs_f64(), run.result.effort());
    let mut progress = output.progress(&hardware.notes);
    let outcome = run.complete(&mut progress);
    drop(progress);
    warn(hardware.notes.take());
    outcome?;
    let results = run.results()?;
    let seconds = started.elapsed().as_secs_f64() - start_up;

    // Each is tried even if the other fails, so that the results land somewhere.
    let printed = show(output, &results);
    run.write(&results).and(printed)?;
    let (after, engine) = (run.result.effort(), &run.sweep.as_ref().expect("the fits ran here").engine);
    if before.fits > 0 {
        output.inform(format_args!("{} fits were in the folder already", before.fits));
    }
    if let fits @ 1.. = after.fits - before.fits {
        output.inform(format_args!(
            "{fits} fits on {} in {seconds:.3} s ({:.0} fits/s) after {start_up:.3} s of start-up; {:.1} rounds per fit, {} finished in float64",
            engine.describe(),
            fits as f64 / seconds,
            (after.rounds - before.rounds) as f64 / fits as f64,
            after.finished_in_float64 - before.finished_in_float64,
        ));
    }
    for gpu in engine.gpus() {
        gpu.profile()?.inspect(|profile| eprint!("{}", tables::profile(profile)));
    }
    Ok(())
}

/// Lets the run save what it has finished. A second Ctrl-C ends it at once.
fn stop_on_ctrl_c(interrupt: Interrupt) {
    let handler =
        move || if interrupt.check().is_ok() { interrupt.raise() } else { std::process::exit(INTERRUPTED.into()) };
    // It fails where the signal is ignored or handled already, and that is then left as it is.
    ctrlc::try_set_handler(handler).ok();
}

pub fn show(output: &OutputOptions, results: &Results) -> Result<()> {
    output.rows(&results.summary(), || tables::sweep(&results.rows) + &tables::threshold(&results.threshold_rows))?;
    warn(results.caveats());
    Ok(())
}
