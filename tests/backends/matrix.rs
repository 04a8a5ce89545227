//! The matrix-unit kernels, on an adapter that has the units.

use flipfit::internals::{Design, Engine, gpu};
use flipfit::{BackendChoice, Hardware, Interrupt, Loss, MatrixUnits, Spec, Sweep};

use crate::evaluation::check_evaluations;
use crate::support::{flipfit, quoted};
use crate::{Test, edited_shaders, for_each_group_of, hardware, rates, tests};

pub const ALL: &[Test] = tests![
    evaluations_match_the_formulas,
    results_do_not_depend_on_batches_or_bindings,
    a_wrong_or_broken_kernel_is_never_used,
    verify_passes_them,
];

fn on_units(backend: BackendChoice) -> Hardware {
    Hardware { matrix_units: MatrixUnits::Always, ..hardware(backend) }
}

fn shape(n: usize, d: usize, count: usize) -> Spec {
    Spec { n: vec![n], d: vec![d], rho: rates(count), trials: 1, ..Spec::default() }
}

fn evaluations_match_the_formulas(backend: BackendChoice) {
    let losses = vec![Loss::Hinge, Loss::Square, Loss::Tangent];
    let specs = [
        shape(1, 17, 1),
        Spec { intercept: true, l2: vec![0.3], ..shape(4099, 50, 21) },
        shape(1025, 131, 33),
        shape(70, 4099, 9),
        Spec { loss: losses, ..shape(301, 20, 2) },
    ];
    for spec in specs {
        let sweep = Sweep::new(&spec, &on_units(backend)).unwrap();
        assert!(sweep.engine().describe().contains("matrix units"), "{spec:?}");
        for_each_group_of(&sweep, |backend, scenario, plan| check_evaluations(backend, scenario, plan, 1e-5));
    }
}

fn results_do_not_depend_on_batches_or_bindings(backend: BackendChoice) {
    for (d, binding_bytes) in [(20, 200_000), (130, 700_000)] {
        let spec = Spec { trials: 7, ..shape(4500, d, 3) };
        let (design, mut adapter) = (Design::new(&spec).unwrap(), gpu::adapters().remove(0));
        adapter.limits.binding_bytes = binding_bytes;
        let problems = design.problems(&Interrupt::default());
        let engine = Engine::on_adapters(&on_units(backend), &[adapter], &problems, 0.0).unwrap();
        assert!(engine.gpus()[0].layout(&problems[0]).slabs().count() > 2);
        let (cut, whole) = (Sweep::from_parts(design, engine), Sweep::new(&spec, &on_units(backend)));
        assert_eq!(cut.run(&mut drop).unwrap().rows(), whole.unwrap().run(&mut drop).unwrap().rows());
        assert!(cut.engine().describe().contains("matrix units"));
    }
}

fn a_wrong_or_broken_kernel_is_never_used(backend: BackendChoice) {
    let spec = shape(300, 20, 2);
    let expected = Sweep::new(&spec, &hardware(backend)).unwrap().run(&mut drop).unwrap().rows();
    // Without the low halves, and without a bracket.
    for (wrong, verdict) in [("f16(0.0));", "DISAGREES"), ("f16(0.0);", "the GPU failed")] {
        let folder = edited_shaders("matrix/common.wgsl", "f16(value - high));", wrong);
        let hardware = Hardware { shaders: Some(folder.path().into()), ..on_units(backend) };
        let sweep = Sweep::new(&spec, &hardware).unwrap();
        assert_eq!(sweep.run(&mut drop).unwrap().rows(), expected);
        assert!(!sweep.engine().describe().contains("matrix units"));
        assert!(hardware.notes.take().concat().contains("matrix units are not used"));
        let run = flipfit(&format!("verify --n 300 --d 20 --rho 0.1 --trials 1 --shaders {}", quoted(folder.path())));
        assert!(run.code == 1 && (run.stdout + &run.stderr).contains(verdict), "{}", run.stderr);
    }
}

/// The second has slopes too small for f16, and must be left to the float64 finish.
fn verify_passes_them(_: BackendChoice) {
    for options in ["--n 400 --d 50", "--n 15 --d 30 --l2 1e-12,1e-6,1e6 --rho 0,0.2"] {
        let run = flipfit(&format!("verify {options} --trials 3"));
        assert!(run.code == 0 && run.stdout.contains("matrix units"), "{}{}", run.stdout, run.stderr);
    }
}
