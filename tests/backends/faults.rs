//! A GPU that fails.

use crate::{Test, hardware, tests};

pub const GPU: &[Test] =
    tests![a_lost_device_is_reopened_once_and_then_the_work_is_saved, a_batch_too_large_to_allocate_is_halved];

fn a_lost_device_is_reopened_once_and_then_the_work_is_saved(backend: BackendChoice) {
    let spec = Spec { n: vec![100], d: vec![3], rho: vec![0.1, 0.2], trials: 1500, ..Spec::default() };
    let hardware = Hardware { memory: Some(1 << 18), ..hardware(backend) };
    let folder = tempfile::tempdir().unwrap();
    let run = |out: Option<&std::path::Path>, mut losses: Vec<f64>| {
        let sweep = Sweep::new(&spec, &hardware).unwrap();
        let mut ledger = Ledger::open(
            &sweep.design,
            backend,
            String::new(),
            Storage { out: out.map(Into::into), ..Storage::default() },
        )
        .unwrap();
        let resumed = ledger.tallies.effort()[0];
        let outcome = ledger.complete(&sweep, &mut |done| {
            losses.pop_if(|at| done > *at).iter().for_each(|_| sweep.engine.gpu().unwrap().lose())
        });
        outcome.map(|()| (ledger.tallies.rows(), resumed))
    };
    let (expected, _) = run(None, vec![]).unwrap();
    assert_eq!(run(None, vec![0.1]).unwrap().0, expected);

    let stopped = run(Some(folder.path()), vec![0.6, 0.1]).unwrap_err();
    assert!(
        matches!(stopped, Error::Stopped { .. }) && stopped.to_string().contains("run the same command again"),
        "{stopped}"
    );
    let (rows, resumed) = run(Some(folder.path()), vec![]).unwrap();
    assert!(rows == expected && resumed >= 1800, "{resumed}");
}

fn a_batch_too_large_to_allocate_is_halved(backend: BackendChoice) {
    let sweep =
        Sweep::new(&Spec { n: vec![10_000_000], d: vec![2], rho: vec![0.1], ..Spec::default() }, &hardware(backend))
            .unwrap();
    let problem = sweep.design.shapes[0].problem(&sweep.design.spec, &sweep.engine.interrupt);
    // Ten terabytes.
    assert!((1..1 << 16).contains(&sweep.engine.workspace(&problem, 1 << 16).unwrap().capacity()));
}
