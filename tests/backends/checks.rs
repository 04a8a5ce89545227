//! An ordinary job on a GPU catches wrong kernels itself.

use flipfit::command::{Frames, Options, SweepRequest, Value, summary};
use flipfit::{
    BackendChoice, Batch, Dataset, Error, FeatureKind, FitSpec, Hardware, Kernel, Loss, Noise, Spec, Sweep, SweepRow,
};

use crate::{Test, edited_shaders, hardware, tests};

pub const GPU: &[Test] = tests![
    a_planted_error_stops_gpu_and_sends_auto_to_the_cpu,
    work_since_the_last_good_check_is_never_committed,
    a_batch_is_checked_too,
    rounding_raises_no_alarm,
];

fn auto() -> Hardware {
    Hardware { device: Some("0".into()), ..hardware(BackendChoice::Auto) }
}

fn rows(spec: &Spec, hardware: &Hardware) -> Result<Vec<SweepRow>, Error> {
    Ok(Sweep::new(spec, hardware)?.run(&mut drop)?.rows())
}

fn a_planted_error_stops_gpu_and_sends_auto_to_the_cpu(backend: BackendChoice) {
    let plain = |d| Spec { n: vec![300], d: vec![d], rho: vec![0.1, 0.2], trials: 9, ..Spec::default() };
    let with_a_kernel =
        Spec { kernel: Kernel::Rbf, loss: vec![Loss::Unhinged], test_size: Some(50), splits: 1, ..plain(3) };
    let faults = [
        ("losses/logistic.wgsl", "log(1.0 + e)", "log(1.001 + e)", plain(3)),
        (
            "losses/hinge.wgsl",
            "1.0 - margin",
            "1.01 - margin",
            Spec { loss: vec![Loss::Logistic, Loss::Hinge], ..plain(3) },
        ),
        ("fused.wgsl", "fma(slope, x", "fma(slope * 1.01, x", plain(3)),
        ("gradients.wgsl", "at < end_row * FIT_QUADS", "at + FIT_QUADS < end_row * FIT_QUADS", plain(77)),
        ("distributions/gaussian.wgsl", "0x1p-21f", "0x1.01p-21f", plain(3)),
        ("labels.wgsl", "row_draws(FLIPS", "row_draws(LABELS", plain(3)),
        // Only once the first fits have run.
        ("report.wgsl", "products.z,", "products.z * select(1.0, 1e9, round.number > 4u),", plain(3)),
        // The same, under a loss that is not the last.
        (
            "report.wgsl",
            "products.z,",
            "products.z{% if 'logistic' in loss %} * select(1.0, 1e9, round.number > 4u){% endif %},",
            Spec { loss: vec![Loss::Logistic, Loss::Unhinged], ..plain(3) },
        ),
        ("similarity.wgsl", "shifts - distances", "shifts - 1.01 * distances", with_a_kernel),
    ];
    for (file, right, wrong, spec) in faults {
        let folder = edited_shaders(file, right, wrong);
        let planted = |hardware| Hardware { shaders: Some(folder.path().into()), ..hardware };
        let error = rows(&spec, &planted(hardware(backend))).expect_err(file).to_string();
        assert!(error.contains("in a check against float64"), "{file}: {error}");
        let auto = planted(auto());
        assert_eq!(rows(&spec, &auto).unwrap(), rows(&spec, &hardware(BackendChoice::Cpu)).unwrap(), "{file}");
        assert!(auto.notes.take().concat().contains("The CPU goes on"));
    }
}

fn work_since_the_last_good_check_is_never_committed(backend: BackendChoice) {
    // From trial 700 on every clean label is negative, which only a check of those trials can show.
    let shaders = edited_shaders("labels.wgsl", "* 0x1p-32f < chance;", "* 0x1p-32f < chance * f32(address.x < 700u);");
    let folder = tempfile::tempdir().unwrap();
    let run = |hardware: Hardware| {
        let mut request = SweepRequest::default();
        for (name, value) in [("n", "100"), ("d", "3"), ("rho", "0.1,0.2"), ("trials", "1000"), ("keep", "fits")] {
            assert!(request.set(name, &Value::Text(value.into())).unwrap());
        }
        request.run.out = Some(folder.path().into());
        // One trial at a time, so that a check sees the latest.
        request.run.hardware = Hardware { memory: Some(4000), shaders: Some(shaders.path().into()), ..hardware };
        let mut run = request.load(Frames::default())?.start()?;
        run.complete(&mut drop).and_then(|()| Ok(run.results()?.rows))
    };
    let right = |trials| {
        let spec = Spec { n: vec![100], d: vec![3], rho: vec![0.1, 0.2], trials, ..Spec::default() };
        rows(&spec, &hardware(BackendChoice::Reference)).unwrap()[0].risk.unwrap()
    };
    assert!(matches!(run(hardware(backend)), Err(Error::Stopped { .. })));
    let saved = summary(folder.path()).unwrap().0.rows.remove(0);
    assert!((600..=700).contains(&saved.trials), "{}", saved.trials);
    approx::assert_abs_diff_eq!(saved.risk.unwrap(), right(saved.trials as usize), epsilon = 1e-5);
    approx::assert_abs_diff_eq!(run(Hardware::default()).unwrap()[0].risk.unwrap(), right(1000), epsilon = 1e-5);
}

fn a_batch_is_checked_too(backend: BackendChoice) {
    let x = Vec::from_iter((0..4000).map(|index| f64::from(index).powi(2).sin()));
    let y = Vec::from_iter((0..6000).map(|index| i8::from(index % 7 < 3)));
    let batch = Batch { x: &x, y: &y, n: 100, d: 2, row_weights: None, starts: None };
    let folder = edited_shaders("fused.wgsl", "fma(slope, x", "fma(slope + 0.01, x");
    let fit = |hardware| {
        let hardware = Hardware { shaders: Some(folder.path().into()), ..hardware };
        batch.fit(&FitSpec::default(), &hardware, &mut drop).map(|fits| fits.weights)
    };
    assert!(matches!(fit(hardware(backend)), Err(Error::Device(_))));
    assert_eq!(fit(auto()).unwrap(), fit(hardware(BackendChoice::Cpu)).unwrap());
}

fn rounding_raises_no_alarm(backend: BackendChoice) {
    // The signal's terms cancel, and its rounding is a large part of the boundary's width.
    let narrow = Spec {
        features: FeatureKind::Uniform,
        signal: "0.1*x1+0.3*x2+0.7*x3-0.55".into(),
        noise: Noise::Boundary,
        boundary_width: 0.001,
        n: vec![1_000_000],
        d: vec![3],
        rho: (20..=50).map(|percent| f64::from(percent) / 100.0).collect(),
        loss: vec![Loss::Unhinged],
        trials: 3,
        seed: 8,
        ..Spec::default()
    };
    assert_eq!(rows(&narrow, &hardware(backend)).unwrap().len(), 31);

    // Whitening gives a tiny column a penalty that float32 can hardly hold, or not at all.
    for size in [1e-6, 1e-10, 1e-18, 1e-25, 1e-60] {
        let column = |index: i32, size: f64| (0..200).map(|row| size * f64::from(row * row + index).sin()).collect();
        let data = Dataset::new(vec![column(0, 1.0), column(1, size)], (0..200).map(|row| row % 7 < 3).collect());
        let objective =
            |backend| FitSpec { l2: 10.0, ..FitSpec::default() }.run(&data, &hardware(backend)).unwrap().objective;
        approx::assert_abs_diff_eq!(objective(backend), objective(BackendChoice::Reference), epsilon = 1e-12);
    }
}
