//! A GPU that fails.

use flipfit::command::{Frames, Options, SweepRequest, Value};
use flipfit::{BackendChoice, Error, Hardware, Spec, Sweep};

use crate::{Test, hardware, tests};

pub const GPU: &[Test] =
    tests![a_lost_device_is_reopened_once_and_then_the_work_is_saved, a_batch_too_large_to_allocate_is_halved];

fn a_lost_device_is_reopened_once_and_then_the_work_is_saved(backend: BackendChoice) {
    let folder = tempfile::tempdir().unwrap();
    let run = |out: Option<&std::path::Path>, mut losses: Vec<f64>| {
        let mut request = SweepRequest::default();
        for (name, value) in [("n", "100"), ("d", "3"), ("rho", "0.1,0.2"), ("trials", "1500")] {
            assert!(request.set(name, &Value::Text(value.into())).unwrap());
        }
        (request.run.hardware, request.run.out) =
            (Hardware { memory: Some(1 << 14), ..hardware(backend) }, out.map(Into::into));
        let mut run = request.load(Frames::default()).unwrap().start().unwrap();
        let (resumed, engine) = (run.fits(), run.engine());
        run.complete(&mut |done| losses.pop_if(|at| done > *at).iter().for_each(|_| engine.gpus()[0].lose()))?;
        Ok::<_, Error>((run.results()?.rows, resumed))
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
    let problem = sweep.design().problems(&sweep.engine().interrupt).remove(0);
    // Ten terabytes.
    assert!((1..1 << 16).contains(&sweep.engine().workspace(0, &problem, 1 << 16).unwrap().capacity()));
}
