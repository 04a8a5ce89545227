//! The parts of a sweep, one at a time: drawing, a round, a whole solve and scoring.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use flipfit::solver::{self, Order};
use flipfit::study::{Design, Engine};
use flipfit::theory::Risks;
use flipfit::{BackendChoice, Hardware, Spec};

const SHAPES: [(&str, usize, usize, u32); 3] =
    [("tall", 2000, 50, 21), ("short", 400, 50, 21), ("wide", 10_240, 1024, 32)];

fn backends(criterion: &mut Criterion) {
    let gpu = Engine::automatic_adapter().map(|_| BackendChoice::Gpu);
    for backend in [BackendChoice::Cpu].into_iter().chain(gpu) {
        for (name, n, d, rates) in SHAPES {
            let rho = (0..rates).map(|index| 0.2 * f64::from(index) / f64::from(rates - 1)).collect();
            let design = Design::new(&Spec { n: vec![n], d: vec![d], rho, ..Spec::default() }).unwrap();
            let (problem, hardware) = (&design.problems[0], Hardware { backend, ..Hardware::default() });
            let engine = Engine::open(&hardware, &design.problems, 0.0).unwrap();
            let mut workspace = engine.workspaces(problem, usize::MAX).unwrap().remove(0);
            let groups = design.groups(problem, 0..workspace.capacity());
            let (orders, mut reports) = (Order::stay_all(problem, &groups), Vec::new());

            let mut group = criterion.benchmark_group(format!("{backend}/{name}"));
            group.sample_size(10).throughput(Throughput::Elements(orders.len() as u64));
            group.bench_function("draw", |bencher| {
                bencher.iter(|| workspace.load(&groups).and_then(|()| workspace.labels(0..1)).unwrap());
            });
            group.bench_function("solve", |bencher| {
                bencher.iter(|| {
                    workspace.load(&groups).and_then(|()| solver::solve(&mut *workspace, problem, &groups)).unwrap()
                });
            });
            // Elements here are floating-point operations.
            group.throughput(Throughput::Elements((4 * n * d * orders.len()) as u64));
            group.bench_function("round", |bencher| bencher.iter(|| workspace.round(&orders, &mut reports).unwrap()));
        }
    }
}

fn risks(criterion: &mut Criterion) {
    let source = Design::new(&Spec::default()).unwrap().problems.remove(0).source;
    let weights: Vec<_> = [3.0, 1.2].into_iter().chain([0.2; 48]).collect();
    criterion.bench_function("risks/set up", |bencher| {
        bencher.iter(|| Risks::new(&source).scorer(source.address(0, 0))(&weights))
    });
    let risks = Risks::new(&source);
    let scorer = risks.scorer(source.address(0, 0));
    criterion.bench_function("risks/score", |bencher| bencher.iter(|| scorer(&weights)));
}

criterion_group!(benches, backends, risks);
criterion_main!(benches);
