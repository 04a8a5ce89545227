//! `flipfit sweep`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use flipfit::io::Folder;
use flipfit::study::sweep::{Row, Summary};
use flipfit::{BackendChoice, Result, Spec, Sweep};

use super::options::{HardwareOptions, SpecOptions};
use super::output::{self, OutputOptions, count, estimate, short};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    spec: SpecOptions,
    #[command(flatten)]
    hardware: HardwareOptions,
    #[command(flatten)]
    output: OutputOptions,
    /// Write spec.json, summary.csv and plots to this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(Arguments { spec, hardware, output, out }: Arguments) -> Result<ExitCode> {
    let started = Instant::now();
    let sweep = Sweep::new(&spec.over(Spec::default()), &hardware.or_backend(BackendChoice::Auto))?;
    let folder = out.map(|path| Folder::claim(&path, &sweep)).transpose()?;
    let start_up = started.elapsed().as_secs_f64();
    let summary = sweep.run(&mut output.progress())?;
    let seconds = started.elapsed().as_secs_f64() - start_up;

    // Each is tried even if the other fails, so that the results land somewhere.
    let printed = output.rows(&summary.rows, || table(&summary.rows));
    folder.map_or(Ok(()), |folder| folder.save(&summary.rows)).and(printed)?;
    let Summary { fits, rounds, handed_over, .. } = summary;
    output.inform(format_args!(
        "{fits} fits on {} in {seconds:.3} s ({:.0} fits/s) after {start_up:.3} s of start-up; {:.1} rounds per fit, {handed_over} finished in float64",
        sweep.engine.describe(),
        fits as f64 / seconds,
        rounds as f64 / fits as f64,
    ));
    warn(&summary);
    Ok(ExitCode::SUCCESS)
}

fn table(rows: &[Row]) -> String {
    let difference = |row: &Row| if row.rho > 0.0 { estimate(row.risk_diff, row.risk_diff_se) } else { String::new() };
    let mut text = output::table(
        rows,
        &[
            ("n", &|row| row.n.to_string()),
            ("d", &|row| row.d.to_string()),
            ("rho", &|row| short(row.rho, 6)),
            ("converged", &|row| format!("{}{}", row.converged, if row.conditional { "*" } else { "" })),
            ("separable", &|row| count(row.separable)),
            ("unfinished", &|row| count(row.unfinished)),
            ("risk", &|row| estimate(row.risk, row.risk_se)),
            ("risk - risk at 0", &difference),
            ("pairs", &|row| count(if row.rho > 0.0 && row.pairs < row.trials { row.pairs } else { 0 })),
            ("0-1 error", &|row| estimate(row.error, row.error_se)),
            ("|w|", &|row| row.norm.map_or(String::new(), |norm| short(norm, 4))),
            ("population risk", &|row| format!("{:.6}", row.population_risk)),
        ],
    );
    if rows.iter().any(|row| row.conditional) {
        text += "\n* Not every trial converged. Means are over those that did, so they are conditional on that.\n";
    }
    text
}

fn warn(summary: &Summary) {
    if let Some((test, population)) = summary.sample_sizes {
        eprintln!(
            "note: this signal needs more than two coordinates, so risks are estimated on a fresh test sample of {test} \
             points per trial, which the standard errors include, and population values on {population} points"
        );
    }
    let unfinished: u64 = summary.rows.iter().map(|row| row.unfinished).sum();
    if unfinished > 0 {
        eprintln!(
            "warning: {unfinished} fits are unfinished and left out of the means; a small --l2 gives every fit a minimiser"
        );
    }
}
