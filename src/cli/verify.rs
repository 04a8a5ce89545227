//! `flipfit verify`.

use std::path::PathBuf;

use serde::Serialize;

use super::options::{Frames, HardwareOptions, SweepOptions, quote};
use super::output::{self, OutputOptions, warn};
use crate::Result;
use crate::io::plot::{self, short};
use crate::objective::{Estimator, Loss};
use crate::runtime::{BackendChoice, Hardware, MatrixUnits};
use crate::study::Sweep;
use crate::study::verify::{Check, Finding, Verification};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    spec: SweepOptions,
    #[command(flatten)]
    pub hardware: HardwareOptions,
    /// Check edited copies of the .wgsl files in this folder, instead of the built-in ones
    #[arg(long, value_name = "DIR")]
    shaders: Option<PathBuf>,
    #[command(flatten)]
    output: OutputOptions,
}

#[derive(Serialize)]
pub struct Row {
    check: String,
    worst: f64,
    tolerance: f64,
    passed: bool,
    n: usize,
    d: usize,
    trial: usize,
    loss: Loss,
    estimator: Estimator,
    rho: f64,
    replay: String,
}

pub struct Verdict {
    pub rows: Vec<Row>,
    pub agrees: bool,
    /// The verdict in words, with the command that replays the worst fit.
    pub conclusion: String,
    pub notes: Vec<String>,
    /// File names and their SVG.
    pub figures: Vec<(String, String)>,
}

impl Arguments {
    pub fn verify(&self, frames: Frames, progress: &mut dyn FnMut(f64)) -> Result<Verdict> {
        let given = self.hardware.or_backend(BackendChoice::Gpu);
        let on_units = given.matrix_units != MatrixUnits::Never;
        let hardware = Hardware { shaders: self.shaders.clone(), matrix_units: MatrixUnits::Never, ..given };
        let (verification, notes) = if self.spec == SweepOptions::default() {
            (Verification::built_in(&hardware)?, Vec::new())
        } else {
            let loaded = self.spec.load(10, frames, None)?;
            (Verification::of(Sweep::open(loaded.design, loaded.data, &hardware)?), loaded.notes)
        };
        let verification = if on_units { verification.with_matrix_units()? } else { verification };
        let (findings, engine) =
            (verification.run(progress)?, &verification.sweeps[verification.sweeps.len() - 1].engine);

        let mut command = vec![format!("flipfit verify --backend {}", engine.backend())];
        command.extend(hardware.device.iter().map(|device| format!("--device {}", quote(device))));
        command.extend((!on_units).then(|| "--matrix-units never".into()));
        command.extend(hardware.shaders.iter().map(|folder| format!("--shaders {}", quote(&folder.to_string_lossy()))));
        let replay = |finding: &Finding| [command.clone(), self.spec.spell(&finding.place.replay)].concat().join(" ");
        let row = |(check, finding): (&Check, &Finding)| Row {
            check: check.to_string(),
            worst: finding.error,
            tolerance: finding.tolerance,
            passed: finding.passes(),
            n: finding.place.replay.n[0],
            d: finding.place.replay.d[0],
            trial: finding.place.replay.first_trial,
            loss: finding.place.cell.loss,
            estimator: finding.place.cell.estimator,
            rho: finding.place.cell.rho,
            replay: replay(finding),
        };
        let mut conclusion = format!(
            "{} {} with the reference on {} fits ({} finished in float64; {} labels differ within rounding).\n",
            engine.describe(),
            if findings.agree() { "agrees" } else { "DISAGREES" },
            findings.fits,
            findings.finished_in_float64,
            findings.borderline_labels,
        );
        conclusion.extend(
            findings
                .gravest()
                .map(|(check, finding)| format!("To replay the worst fit ({check}):\n  {}\n", replay(finding))),
        );
        Ok(Verdict {
            rows: findings.worst.iter().map(row).collect(),
            agrees: findings.agree(),
            conclusion,
            notes,
            figures: plot::verify(&findings),
        })
    }
}

pub fn run(arguments: Arguments) -> Result<bool> {
    arguments.hardware.limit_threads();
    let Verdict { rows, agrees, conclusion, notes, .. } =
        arguments.verify(Frames::default(), &mut arguments.output.progress())?;
    warn(notes);
    arguments.output.rows(&rows, || format!("{}\n{conclusion}", table(&rows))).map(|()| agrees)
}

fn table(rows: &[Row]) -> String {
    let size =
        |value: f64| if value.fract() == 0.0 && value < 1e9 { value.to_string() } else { format!("{value:.2e}") };
    let place = |row: &Row| {
        format!(
            "n {}, d {}, trial {}, {} {}, rho {}",
            row.n,
            row.d,
            row.trial,
            row.estimator,
            row.loss,
            short(row.rho, 6)
        )
    };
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
