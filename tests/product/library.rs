//! The public Rust interface refuses bad arguments, and neither panics nor cuts them to fit.

use flipfit::{Batch, Dataset, FitSpec, Hardware, Noise, Result, Scale, Scorer, Spec, Sweep, SweepData};

#[track_caller]
fn assert_refused<T>(result: Result<T>, cause: &str) {
    let error = result.err().expect("it is refused");
    assert!(error.is_bad_input() && error.to_string().contains(cause), "{error}");
}

fn rows() -> Dataset {
    Dataset::new(vec![vec![1.0, 2.0, 3.0, 4.0]], vec![false, true, false, true])
}

#[test]
fn a_scorer_takes_only_its_own_columns() {
    let (scorer, hardware) = (Scorer::Linear { weights: vec![1.0, 2.0], intercept: 0.5 }, Hardware::default());
    assert_eq!(scorer.scores(&[vec![1.0], vec![10.0]], &hardware).unwrap(), [21.5]);
    assert_refused(scorer.scores(&[], &hardware), "reads 2");
    assert_refused(scorer.scores(&[vec![1.0]], &hardware), "reads 2");
    assert_refused(scorer.scores(&[vec![1.0], vec![1.0, 2.0]], &hardware), "differ in length");
    assert_refused(scorer.scores(&[vec![1.0], vec![f64::NAN]], &hardware), "missing");
}

#[test]
fn a_batch_takes_only_whole_arrays_and_options_that_it_uses() {
    let batch = Batch { x: &[1.0, 2.0, 3.0, 4.0], y: &[0, 1, 0, 1], n: 4, d: 1, row_weights: None, starts: None };
    let fit = |batch: Batch<f64>, spec| batch.fit(&spec, &Hardware::default(), &mut drop);
    assert_refused(fit(Batch { n: usize::MAX, d: 2, ..batch }, FitSpec::default()), "whole matrices");
    assert_refused(fit(Batch { n: 0, ..batch }, FitSpec::default()), "whole matrices");
    assert_refused(fit(Batch { y: &[0, 1, 0], ..batch }, FitSpec::default()), "whole vectors");
    assert_refused(fit(Batch { row_weights: Some(&[1.0; 8]), ..batch }, FitSpec::default()), "8 weights");
    assert_refused(fit(Batch { starts: Some(&[0.0]), ..batch }, FitSpec::default()), "d + 1");
    assert_refused(fit(batch, FitSpec { scale: Scale::Standard, ..FitSpec::default() }), "as they are");
}

#[test]
fn data_and_specs_are_checked() {
    let hardware = Hardware::default();
    let sweep = |spec, rows, test| Sweep::with_data(&spec, SweepData { rows, test }, &hardware);
    let with_rates = Dataset { exposures: Some(vec![0.0, 0.5, 1.0, 7.0]), ..rows() };
    assert_refused(sweep(Spec { noise: Noise::Column, ..Spec::for_data() }, with_rates, None), "from 0 to 1");
    assert_refused(sweep(Spec::for_data(), rows(), Some(Dataset::new(vec![vec![0.0]; 2], vec![true]))), "columns");
    assert_refused(FitSpec::default().run(&Dataset { labels: vec![true], ..rows() }, &hardware), "4 rows");
    assert_refused(Sweep::new(&Spec::for_data(), &hardware), "at least one value");
    assert_refused(Sweep::new(&Spec { d: vec![], ..Spec::default() }, &hardware), "at least one value");
    assert_refused(Sweep::new(&Spec { max_rounds: (1 << 32) + 5, ..Spec::default() }, &hardware), "max-rounds");
    assert_refused(Sweep::new(&Spec { rho: vec![f64::NAN], ..Spec::default() }, &hardware), "flip rate");
}
