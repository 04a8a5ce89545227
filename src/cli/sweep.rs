//! `flipfit sweep` and `flipfit threshold`.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::Value;

use super::options::{Frames, HardwareOptions, Loaded, SweepOptions, TrialOptions, one_of};
use super::output::{OutputOptions, warn};
use super::tables;
use crate::error::require;
use crate::io::{self, Ledger, Manifest, Results, Storage};
use crate::numeric::Interrupt;
use crate::runtime::BackendChoice;
use crate::study::sweep::Keep;
use crate::study::{Design, ShapeSplit, Shard, Spec, Study, Sweep, SweepData};
use crate::{Error, Result};

/// The exit status that shells give a command that Ctrl-C has ended.
pub(super) const INTERRUPTED: u8 = 130;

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
    /// Save the run here as it goes, with its summary and plots. A folder that holds a run is resumed, and supplies the options that are not given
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
    /// The text of a spec.json that stands in for the one in --out, for a worker that cannot see the folder
    #[arg(long, hide = true)]
    earlier_run: Option<Manifest>,
}

impl Arguments {
    pub fn load(&self, frames: Frames) -> Result<Loaded> {
        self.spec.load(Spec::default().trials, frames, self.run.earlier()?.as_ref())
    }
}

impl ThresholdArguments {
    pub fn load(&self) -> Result<Loaded> {
        let earlier = self.run.earlier()?.map(|earlier| earlier.spec).filter(|spec| spec.study == Study::Threshold);
        let design = Design::new(&self.spec.over(earlier.unwrap_or_else(Spec::threshold)))?;
        Ok(Loaded { design, data: None, notes: Vec::new(), inputs: Value::Null })
    }
}

impl RunOptions {
    /// The run that the folder holds.
    pub fn earlier(&self) -> Result<Option<Manifest>> {
        self.out.as_deref().map_or_else(|| Ok(self.earlier_run.clone()), Manifest::find)
    }

    pub fn storage(&self, inputs: Value) -> Result<Storage> {
        let (keep, shard) = self.earlier()?.map(|earlier| (earlier.keep, earlier.shard)).unzip();
        Ok(Storage { out: self.out.clone(), keep: self.keep.or(keep.flatten()), shard: self.shard.or(shard), inputs })
    }

    pub fn open_sweep(&self, design: Design, data: Option<SweepData>) -> Result<Sweep> {
        let mut hardware = self.hardware.or_backend(BackendChoice::Auto);
        if hardware.backend == BackendChoice::Auto {
            hardware.backend = self.earlier()?.map_or(BackendChoice::Auto, |earlier| earlier.backend);
        }
        Sweep::open(design, data, &hardware)
    }

    /// Also returns what the user should know.
    pub fn open(&self, Loaded { design, data, mut notes, inputs }: Loaded) -> Result<(Sweep, Ledger, Vec<String>)> {
        let sweep = self.open_sweep(design, data)?;
        if self.profile {
            let no_gpu = || Error::input("profile", "true", "it times a GPU's kernels: give --backend gpu");
            sweep.engine.gpu().ok_or_else(no_gpu)?.start_profile()?;
        }
        notes.extend(self.export.as_deref().map(|path| export(&sweep, path)).transpose()?.into_iter().flatten());
        let ledger =
            Ledger::open(&sweep.design, sweep.engine.backend(), sweep.engine.describe(), self.storage(inputs)?)?;
        notes.extend(ledger.notes().into_iter().chain(sweep.engine.note.clone()));
        Ok((sweep, ledger, notes))
    }

    fn complete(&self, load: impl FnOnce() -> Result<Loaded>) -> Result<bool> {
        let started = Instant::now();
        self.hardware.limit_threads();
        let (sweep, mut ledger, notes) = self.open(load()?)?;
        warn(notes);
        if self.out.is_some() {
            stop_on_ctrl_c(self.hardware.interrupt.clone());
        }
        let (start_up, before) = (started.elapsed().as_secs_f64(), ledger.tallies.effort());
        ledger.complete(&sweep, &mut self.output.progress())?;
        let results = ledger.results(&self.hardware.interrupt)?;
        let seconds = started.elapsed().as_secs_f64() - start_up;

        // Each is tried even if the other fails, so that the results land somewhere.
        let printed = show(&self.output, &results);
        ledger.write(&results).and(printed)?;
        let [fits, rounds, finished_in_float64] =
            std::array::from_fn(|index| ledger.tallies.effort()[index] - before[index]);
        if before[0] > 0 {
            self.output.inform(format_args!("{} fits were in the folder already", before[0]));
        }
        if fits > 0 {
            self.output.inform(format_args!(
                "{fits} fits on {} in {seconds:.3} s ({:.0} fits/s) after {start_up:.3} s of start-up; {:.1} rounds per fit, {finished_in_float64} finished in float64",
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

/// Lets the run save what it has finished. A second Ctrl-C ends it at once.
fn stop_on_ctrl_c(interrupt: Interrupt) {
    let handler =
        move || if interrupt.check().is_ok() { interrupt.raise() } else { std::process::exit(INTERRUPTED.into()) };
    // It fails where the signal is ignored or handled already, and that is then left as it is.
    ctrlc::try_set_handler(handler).ok();
}

/// Returns what the user should know of the file.
fn export(Sweep { design, data, engine }: &Sweep, path: &Path) -> Result<Vec<String>> {
    let is_one_trial = design.spec.trials == 1 && design.shapes.len() == 1;
    require(is_one_trial, "export", path.display(), "it needs --trials 1, and one --n and --d")?;
    let (trial, data) = (design.spec.first_trial, data.as_ref());
    let export =
        ShapeSplit::new(design, data, trial % design.splits(), engine).export(data, trial / design.splits())?;
    let text = io::columns_to_csv(&export.names, &export.columns);
    io::check_writable("export", path, || std::fs::read(path).is_ok_and(|held| held == text.as_bytes()))?;
    io::write_whole(path, text).map(|()| export.notes)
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
            "risks are estimated on a fresh test sample of {points} points per trial, which the standard errors include. \
             Population values are sampled too, and are left out where the sample cannot tell"
        ));
    }
    if results.rows.iter().any(|row| row.splits == Some(1) && row.trials > 1) {
        caveats.push("there is one split, so standard errors are conditional on it: they cover the flips, not the choice of rows".into());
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
    if results.threshold_rows.iter().any(|row| row.exists > 0 && row.excess_risk.is_none()) {
        caveats.push(
            "the classes are so near separable that a sample cannot tell the least risk, so there are no excess risks"
                .into(),
        );
    }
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
