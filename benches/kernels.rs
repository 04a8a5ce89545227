//! The parts of a sweep, one at a time: drawing, a round, a whole solve and scoring.

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use flipfit::internals::{Design, Engine, Risks, Scenario, StepRequest, solve};
use flipfit::{BackendChoice, Hardware, Loss, Spec, Sweep};

const SHAPES: [(&str, usize, usize, u32); 3] =
    [("tall", 2000, 50, 21), ("short", 400, 50, 21), ("wide", 10_240, 1024, 32)];

fn backends(criterion: &mut Criterion) {
    let gpu = Engine::automatic_adapter().map(|_| BackendChoice::Gpu);
    for backend in [BackendChoice::Cpu].into_iter().chain(gpu) {
        for (name, n, d, rates) in SHAPES {
            let rho = (0..rates).map(|index| 0.2 * f64::from(index) / f64::from(rates - 1)).collect();
            let sweep = Sweep::new(
                &Spec { n: vec![n], d: vec![d], rho, ..Spec::default() },
                &Hardware { backend, ..Hardware::default() },
            )
            .unwrap();
            let scenario = Scenario::new(sweep.design(), None, 0, &sweep.engine().interrupt);
            let problem = &scenario.problem;
            let mut workspace =
                sweep.engine().workspace(0, problem, sweep.engine().plan(problem, usize::MAX).capacity).unwrap();
            let groups: Vec<_> =
                scenario.plans(0..workspace.capacity()).iter().map(|plan| scenario.group(plan)).collect();
            let references = Vec::from_iter(&groups);
            let (requests, mut reports) = (StepRequest::evaluate_all(problem, &groups, 0.0), Vec::new());
            solve(&mut *workspace, problem, &references, |_| Ok(())).unwrap();

            let mut group = criterion.benchmark_group(format!("{backend}/{name}"));
            group.sample_size(10).throughput(Throughput::Elements(requests.len() as u64));
            group.bench_function("solve", |bencher| {
                bencher.iter(|| solve(&mut *workspace, problem, &references, |_| Ok(())).unwrap())
            });
            // Elements here are floating-point operations.
            group.throughput(Throughput::Elements((4 * n * d * requests.len()) as u64));
            group.bench_function("round", |bencher| bencher.iter(|| workspace.round(&requests, &mut reports).unwrap()));
            group.throughput(Throughput::Elements((n * d * groups.len()) as u64));
            group.bench_function("draw", |bencher| {
                bencher.iter(|| workspace.load(&groups).and_then(|()| workspace.flips(0..1)).unwrap())
            });
        }
    }
}

fn risks(criterion: &mut Criterion) {
    let source = Design::new(&Spec::default()).unwrap().shapes.remove(0).source.unwrap();
    let weights: Vec<_> = [3.0, 1.2].into_iter().chain([0.2; 48]).collect();
    criterion.bench_function("risks/set up", |bencher| {
        bencher.iter(|| Risks::new(&source).of_fits(source.address(0, 0))(Loss::Logistic, &weights))
    });
    let risks = Risks::new(&source);
    let scorer = risks.of_fits(source.address(0, 0));
    criterion.bench_function("risks/score", |bencher| bencher.iter(|| scorer(Loss::Logistic, &weights)));
}

criterion_group!(benches, backends, risks);
criterion_main!(benches);
