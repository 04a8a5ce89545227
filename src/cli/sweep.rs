//! `flipfit sweep` and `flipfit threshold`.

use std::path::PathBuf;
use std::time::Instant;

use super::options::{Frames, HardwareOptions, Loaded, SweepOptions, TrialOptions, one_of};
use super::output::{OutputOptions, warn};
use super::tables;
use crate::error::require;
use crate::io::{self, Ledger, Results, Storage};
use crate::study::sweep::Keep;
use crate::study::{Data, Design, Shard, Stage};
use crate::{BackendChoice, Error, Result, Spec, Sweep};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    spec: SweepOptions,
    #[command(flatten)]
    pub run: RunOptions,
}

#[derive(clap::Args)]
pub struct ThresholdArguments {
    #[command(flatten)]
    spec: TrialOptions,
    #[command(flatten)]
    pub run: RunOptions,
}

#[derive(clap::Args)]
pub struct RunOptions {
    #[command(flatten)]
    pub hardware: HardwareOptions,
    #[command(flatten)]
    output: OutputOptions,
    /// Save the run here as it goes, with its summary and plots. The same command resumes it, and more --trials extend it
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also save each fit, with or without its weights, as Parquet under DIR/fits
    #[arg(long, value_parser = one_of::<Keep>())]
    keep: Option<Keep>,
    /// Run only part I, from 0, of K. `flipfit merge` joins the parts
    #[arg(long, value_name = "I/K")]
    shard: Option<Shard>,
    /// With --trials 1 and one shape: write the trial's training rows, with their clean and flipped labels, as CSV
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
    /// Time each GPU kernel, and say how much of the time the device was busy
    #[arg(long)]
    profile: bool,
}

impl Arguments {
    pub fn load(&self, frames: Frames) -> Result<Loaded> {
        self.spec.load(Spec::default().trials, frames)
    }
}

impl ThresholdArguments {
    pub fn load(&self) -> Result<Loaded> {
        Ok(Loaded { design: Design::new(&self.spec.over(Spec::threshold()))?, data: None, notes: Vec::new() })
    }
}

impl RunOptions {
    pub fn storage(&self) -> Storage {
        Storage { out: self.out.clone(), keep: self.keep, shard: self.shard }
    }

    pub fn open_sweep(&self, design: Design, data: Option<Data>) -> Result<Sweep> {
        let mut hardware = self.hardware.or_backend(BackendChoice::Auto);
        if hardware.backend == BackendChoice::Auto {
            hardware.backend = self.storage().recorded_backend().unwrap_or(BackendChoice::Auto);
        }
        Sweep::open(design, data, &hardware)
    }

    pub fn open(&self, design: Design, data: Option<Data>) -> Result<(Sweep, Ledger)> {
        let sweep = self.open_sweep(design, data)?;
        let design = &sweep.design;
        if self.profile {
            let no_gpu = || Error::input("profile", "true", "it times a GPU's kernels: give --backend gpu");
            sweep.engine.gpu().ok_or_else(no_gpu)?.start_profile()?;
        }
        if let Some(path) = &self.export {
            require(
                design.spec.trials == 1 && design.shapes.len() == 1,
                "export",
                path.display(),
                "it needs --trials 1, and one --n and --d",
            )?;
            io::check_writable("export", path, || false)?;
            let (trial, data) = (design.spec.first_trial, sweep.data.as_ref());
            let export = Stage::new(design, data, trial % design.splits(), &sweep.engine)
                .export(data, trial / design.splits())?;
            io::write_whole(path, io::columns_to_csv(&export.names, &export.columns))?;
        }
        let ledger = Ledger::open(design, sweep.engine.backend(), sweep.engine.describe(), self.storage())?;
        Ok((sweep, ledger))
    }

    fn complete(&self, load: impl FnOnce() -> Result<Loaded>) -> Result<bool> {
        let started = Instant::now();
        self.hardware.limit_threads();
        let Loaded { design, data, notes } = load()?;
        let (sweep, mut ledger) = self.open(design, data)?;
        warn(notes.into_iter().chain(ledger.notes()).chain(sweep.engine.note.clone()));
        let (start_up, before) = (started.elapsed().as_secs_f64(), ledger.tallies.effort());
        ledger.complete(&sweep, &mut self.output.progress())?;
        let results = Results::new(&ledger.tallies);
        let seconds = started.elapsed().as_secs_f64() - start_up;

        // Each is tried even if the other fails, so that the results land somewhere.
        let printed = show(&self.output, &results);
        ledger.write(&results).and(printed)?;
        let [fits, rounds, handed_over] = std::array::from_fn(|index| ledger.tallies.effort()[index] - before[index]);
        if before[0] > 0 {
            self.output.inform(format_args!("{} fits were in the folder already", before[0]));
        }
        if fits > 0 {
            self.output.inform(format_args!(
                "{fits} fits on {} in {seconds:.3} s ({:.0} fits/s) after {start_up:.3} s of start-up; {:.1} rounds per fit, {handed_over} finished in float64",
                sweep.engine.describe(),
                fits as f64 / seconds,
                rounds as f64 / fits as f64,
            ));
        }
        if let Some(profile) = sweep.engine.gpu().map_or(Ok(None), |gpu| gpu.profile())? {
            eprint!("{}", tables::profile(&profile));
        }
        Ok(true)
    }
}

pub fn run(arguments: Arguments) -> Result<bool> {
    arguments.run.complete(|| arguments.load(Frames::default()))
}

pub fn run_threshold(arguments: ThresholdArguments) -> Result<bool> {
    arguments.run.complete(|| arguments.load())
}

pub(super) fn show(output: &OutputOptions, results: &Results) -> Result<()> {
    output.rows(&results.summary(), || tables::sweep(&results.rows) + &tables::threshold(&results.threshold_rows))?;
    warn(caveats(results));
    Ok(())
}

/// What a reader of the numbers must know.
pub fn caveats(results: &Results) -> Vec<String> {
    let mut caveats = Vec::new();
    if let Some(points) = results.rows.first().and_then(|row| row.test_points) {
        caveats.push(format!(
            "risks are estimated on a fresh test sample of {points} points per trial, which the standard errors include, \
             and population values on a sample of at least 65536"
        ));
    }
    if results.rows.iter().any(|row| row.costless > Some(0.0)) {
        caveats.push(
            "costless fits have many minimisers, so they count as separable ones do; a small --l2 leaves only one"
                .into(),
        );
    }
    let unfinished: u64 = results.rows.iter().map(|row| row.unfinished).sum();
    caveats.extend((unfinished > 0).then(|| {
        format!(
            "{unfinished} fits are unfinished and left out of the means; a small --l2 or a larger --max-rounds helps"
        )
    }));
    for rows in results
        .threshold_rows
        .chunk_by(|a, b| (a.n, a.d) == (b.n, b.d))
        .filter(|rows| rows[0].boundary.predicted_rho.is_none())
    {
        let (n, d, prediction) = (rows[0].n, rows[0].d, &rows[0].boundary.prediction);
        caveats.push(format!("at n = {n}, d = {d} the predicted boundary lies outside (0, 1/2): {prediction}"));
    }
    caveats
}
