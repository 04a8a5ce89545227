//! One suite, run on every backend. Without an adapter the GPU's tests are ignored,
//! unless FLIPFIT_REQUIRE_GPU is set, which makes them fail. FLIPFIT_REQUIRE_MATRIX_UNITS and FLIPFIT_REQUIRE_MOCKS do
//! the same for those.

mod cards;
mod cases;
mod checks;
mod data;
mod evaluation;
mod existence;
mod faults;
mod kernel;
mod matrix;
mod mock;
mod oracle;
#[path = "../support/mod.rs"]
mod support;
mod sweeps;
mod tables;
mod verify;

use flipfit::internals::{Backend, GroupPlan, Scenario, Shard, gpu};
use flipfit::{BackendChoice, Hardware, Spec, Sweep};
use libtest_mimic::{Arguments, Trial};

type Test = (&'static str, fn(BackendChoice));

#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}

fn main() {
    let adapter = gpu::adapters().into_iter().next();
    let skip_gpu = adapter.is_none() && std::env::var_os("FLIPFIT_REQUIRE_GPU").is_none();
    let skip_units = adapter.and_then(|adapter| adapter.units).is_none()
        && std::env::var_os("FLIPFIT_REQUIRE_MATRIX_UNITS").is_none();
    let skip_mocks = !mock::is_available() && std::env::var_os("FLIPFIT_REQUIRE_MOCKS").is_none();
    let everywhere =
        [cases::ALL, data::ALL, evaluation::ALL, existence::ALL, kernel::ALL, sweeps::ALL, tables::ALL, verify::ALL]
            .concat();
    let suites = [
        ("reference", BackendChoice::Reference, false, everywhere.clone()),
        ("cpu", BackendChoice::Cpu, false, [&everywhere, evaluation::CPU].concat()),
        (
            "gpu",
            BackendChoice::Gpu,
            skip_gpu,
            [&everywhere, checks::GPU, evaluation::GPU, faults::GPU, sweeps::GPU, verify::GPU].concat(),
        ),
        ("mock_cards", BackendChoice::Gpu, skip_mocks, cards::ALL.into()),
        ("matrix_units", BackendChoice::Gpu, skip_units, matrix::ALL.into()),
    ];
    let trials = suites.into_iter().flat_map(|(suite, backend, skip, tests)| {
        tests.into_iter().map(move |(name, test)| {
            let run = move || {
                test(backend);
                Ok(())
            };
            Trial::test(format!("{suite}::{name}"), run).with_ignored_flag(skip)
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn hardware(backend: BackendChoice) -> Hardware {
    Hardware { backend, ..Hardware::default() }
}

/// A folder with one shader, in which `right` has become `wrong`.
fn edited_shaders(file: &str, right: &str, wrong: &str) -> tempfile::TempDir {
    let (folder, source) = (tempfile::tempdir().unwrap(), std::fs::read_to_string(format!("shaders/{file}")).unwrap());
    assert!(source.contains(right), "{file} has changed");
    std::fs::create_dir_all(folder.path().join(file).parent().unwrap()).unwrap();
    std::fs::write(folder.path().join(file), source.replace(right, wrong)).unwrap();
    folder
}

/// Shows `visit` every group of `spec`, with a backend that has room for it.
fn for_each_group(backend: BackendChoice, spec: &Spec, visit: impl FnMut(&mut dyn Backend, &Scenario, &GroupPlan)) {
    for_each_group_of(&Sweep::new(spec, &hardware(backend)).unwrap(), visit);
}

fn for_each_group_of(sweep: &Sweep, mut visit: impl FnMut(&mut dyn Backend, &Scenario, &GroupPlan)) {
    for range in sweep.design().ranges(Shard::WHOLE) {
        let scenario = Scenario::new(sweep.design(), None, range.scenario, &sweep.engine().interrupt);
        let mut workspace = sweep.engine().workspace(0, &scenario.problem, 1).unwrap();
        scenario.plans(range.trials).iter().for_each(|plan| visit(&mut *workspace, &scenario, plan));
    }
}

fn rates(count: usize) -> Vec<f64> {
    (0..count).map(|index| 0.5 * index as f64 / count as f64).collect()
}
