//! `flipfit verify`.

use std::path::PathBuf;
use std::process::ExitCode;

use flipfit::study::verify::{Finding, Verification};
use flipfit::{BackendChoice, Hardware, Result, Spec};
use serde::Serialize;

use super::options::{self, HardwareOptions, SpecOptions};
use super::output::{self, OutputOptions, short};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    spec: SpecOptions,
    #[command(flatten)]
    hardware: HardwareOptions,
    /// Check edited copies of the .wgsl files in this folder, instead of the built-in ones
    #[arg(long, value_name = "DIR")]
    shaders: Option<PathBuf>,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Serialize)]
struct Row {
    check: String,
    worst: f64,
    tolerance: f64,
    passed: bool,
    n: usize,
    d: usize,
    trial: usize,
    rho: f64,
    replay: String,
}

pub fn run(Arguments { spec, hardware, shaders, output }: Arguments) -> Result<ExitCode> {
    let spec = (spec != SpecOptions::default()).then(|| spec.over(Spec { trials: 10, ..Spec::default() }));
    let hardware = Hardware { shaders, ..hardware.or_backend(BackendChoice::Gpu) };
    let verification = Verification::new(spec.as_ref(), &hardware)?;
    let findings = verification.run(&mut output.progress())?;

    let mut command = format!("flipfit verify --backend {}", verification.engine.backend());
    command.extend(hardware.device.iter().map(|device| format!(" --device {}", options::quote(device))));
    command.extend(
        hardware.shaders.iter().map(|folder| format!(" --shaders {}", options::quote(&folder.to_string_lossy()))),
    );
    let replay = |finding: &Finding| format!("{command} {}", options::spell(&finding.place.replay));
    let rows = findings.worst.iter().map(|(check, finding)| Row {
        check: check.to_string(),
        worst: finding.error,
        tolerance: finding.tolerance,
        passed: finding.passes(),
        n: finding.place.replay.n[0],
        d: finding.place.replay.d[0],
        trial: finding.place.replay.first_trial,
        rho: finding.place.rho,
        replay: replay(finding),
    });
    let rows: Vec<_> = rows.collect();
    output.rows(&rows, || {
        let mut text = table(&rows);
        text += &format!(
            "\n{} {} with the reference on {} fits ({} finished in float64; {} clean labels differ within rounding).\n",
            verification.engine.describe(),
            if findings.agree() { "agrees" } else { "DISAGREES" },
            findings.fits,
            findings.handed_over,
            findings.borderline_labels,
        );
        text.extend(
            findings
                .gravest()
                .map(|(check, finding)| format!("To replay the worst fit ({check}):\n  {}\n", replay(finding))),
        );
        text
    })?;
    Ok(if findings.agree() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn table(rows: &[Row]) -> String {
    let size =
        |value: f64| if value.fract() == 0.0 && value < 1e9 { value.to_string() } else { format!("{value:.2e}") };
    let place = |row: &Row| format!("n {}, d {}, trial {}, rho {}", row.n, row.d, row.trial, short(row.rho, 6));
    output::table(
        rows,
        &[
            ("check", &|row| row.check.clone()),
            ("worst", &|row| size(row.worst)),
            ("tolerance", &|row| size(row.tolerance)),
            ("", &|row| if row.passed { "ok" } else { "FAILED" }.into()),
            ("worst fit", &|row| if row.worst == 0.0 { String::new() } else { place(row) }),
        ],
    )
}
