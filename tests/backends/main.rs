//! One suite, run on every backend. Without an adapter the GPU's tests are ignored,
//! unless FLIPFIT_REQUIRE_GPU is set, which makes them fail.

mod data;
mod evaluation;
mod oracle;
#[path = "../support/mod.rs"]
mod support;
mod sweeps;
mod verify;

use flipfit::study::{Design, Engine};
use flipfit::{BackendChoice, Hardware, Spec};
use libtest_mimic::{Arguments, Trial};

type Test = (&'static str, fn(BackendChoice));

#[macro_export]
macro_rules! tests {
    ($($test:ident),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}

fn main() {
    let skip_gpu = flipfit::gpu::adapters().is_empty() && std::env::var_os("FLIPFIT_REQUIRE_GPU").is_none();
    let everywhere = [data::ALL, evaluation::ALL, sweeps::ALL, verify::ALL].concat();
    let suites = [
        (BackendChoice::Reference, everywhere.clone()),
        (BackendChoice::Cpu, [&everywhere, evaluation::CPU].concat()),
        (BackendChoice::Gpu, [&everywhere, evaluation::GPU, verify::GPU].concat()),
    ];
    let trials = suites.into_iter().flat_map(|(backend, tests)| {
        tests.into_iter().map(move |(name, test)| {
            let run = move || {
                test(backend);
                Ok(())
            };
            Trial::test(format!("{backend}::{name}"), run).with_ignored_flag(backend == BackendChoice::Gpu && skip_gpu)
        })
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit();
}

fn hardware(backend: BackendChoice) -> Hardware {
    Hardware { backend, ..Hardware::default() }
}

fn open(backend: BackendChoice, spec: &Spec) -> (Design, Engine) {
    let design = Design::new(spec).unwrap();
    let engine = Engine::open(&hardware(backend), &design.problems, 0.0).unwrap();
    (design, engine)
}

fn rates(count: usize) -> Vec<f64> {
    (0..count).map(|index| 0.5 * index as f64 / count as f64).collect()
}
