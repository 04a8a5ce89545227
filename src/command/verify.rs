//! `verify`.

use std::path::PathBuf;

use serde::Serialize;

use super::spelling::quote;
use super::sweep::SweepOptions;
use super::{Figures, Frames};
use crate::objective::{Estimator, Loss};
use crate::options::options;
use crate::runtime::{BackendChoice, Hardware, MatrixUnits};
use crate::study::verify::{Check, Finding, Verification};
use crate::{Result, io};

/// The trials of a sweep that is verified, unless they are given.
const TRIALS: usize = 10;

options! {
    pub struct VerifyRequest {
        including {
            sweep: SweepOptions;
            hardware: Hardware = Hardware { backend: BackendChoice::Gpu, ..Hardware::default() };
        }
        "Hardware" {
            /// Check edited copies of the .wgsl files in this folder, instead of the built-in ones
            shaders: Option<PathBuf>, "DIR";
        }
    }
}

/// The worst fit of one check.
#[derive(Serialize)]
pub struct CheckRow {
    pub check: String,
    pub worst: f64,
    pub tolerance: f64,
    pub passed: bool,
    pub n: usize,
    pub d: usize,
    pub trial: usize,
    pub loss: Loss,
    pub estimator: Estimator,
    pub rho: f64,
    pub replay: String,
}

pub struct Verified {
    pub rows: Vec<CheckRow>,
    pub agrees: bool,
    /// The verdict in words, with the command that replays the worst fit.
    pub conclusion: String,
    pub notes: Vec<String>,
    pub figures: Figures,
}

impl VerifyRequest {
    /// Without sweep options or data it takes the built-in shapes.
    pub fn run(&self, frames: Frames, progress: &mut dyn FnMut(f64)) -> Result<Verified> {
        let hardware = Hardware { shaders: self.shaders.clone(), ..self.hardware.clone() };
        let (verification, notes) =
            if self.sweep == SweepOptions::default() && frames.data.is_none() && frames.test.is_none() {
                (Verification::built_in(&hardware)?, Vec::new())
            } else {
                let loaded = self.sweep.load(TRIALS, frames, None)?;
                (Verification::of(loaded.design, loaded.data, &hardware)?, loaded.notes)
            };
        let (findings, engine) = (verification.run(progress)?, &verification.sweeps[0].engine);

        let mut command = vec![format!("flipfit verify --backend {}", engine.backend())];
        command.extend(hardware.device.iter().map(|device| format!("--device {}", quote(device))));
        command.extend((hardware.matrix_units == MatrixUnits::Never).then(|| "--matrix-units never".into()));
        command.extend(hardware.shaders.iter().map(|folder| format!("--shaders {}", quote(&folder.to_string_lossy()))));
        let replay =
            |finding: &Finding| [command.clone(), self.sweep.flags_for(&finding.place.replay)].concat().join(" ");
        let row = |(check, finding): (&Check, &Finding)| CheckRow {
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
            verification.describe(),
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
        Ok(Verified {
            rows: findings.worst.iter().map(row).collect(),
            agrees: findings.agree(),
            conclusion,
            notes,
            figures: io::plot::verify(&findings),
        })
    }
}
