//! The host's time for each fit of a sweep on a GPU, measured without one. The CPU's reports are recorded in the GPU's
//! format, and then played back by a device that takes no time. That leaves out wgpu and the driver.

use std::ops::Range;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use flipfit::internals::gpu::{pack_round, unpack_reports};
use flipfit::internals::{Backend, Cpu, Fitter, Group, Problem, Report, Scenario, StepRequest, Sums, Vectors};
use flipfit::{BackendChoice, Hardware, Result, Spec, Sweep};

/// What a large card gets of the short shape: a batch of 65,520 fits, filled four times.
const PLACES: usize = 3120;
const TRIALS: usize = 4 * PLACES;

struct Playback {
    problem: Problem,
    /// One for each place, while it records.
    cpus: Vec<Cpu<f32>>,
    /// Everything that the device has sent.
    tape: Vec<Vec<f32>>,
    played: usize,
    packed: Vec<[u32; 2]>,
}

impl Playback {
    fn next(&mut self, record: impl FnOnce(&mut [Cpu<f32>]) -> Vec<f32>) -> &[f32] {
        if self.played == self.tape.len() {
            self.tape.push(record(&mut self.cpus));
        }
        self.played += 1;
        &self.tape[self.played - 1]
    }
}

impl Backend for Playback {
    fn capacity(&self) -> usize {
        PLACES
    }

    fn epsilon(&self) -> f64 {
        f32::EPSILON.into()
    }

    fn place(&mut self, groups: &[(usize, &Group)]) -> Result<()> {
        self.next(|cpus| {
            groups.iter().for_each(|&(place, group)| cpus[place].place(&[(0, group)]).unwrap());
            Vec::new()
        });
        Ok(())
    }

    fn round(&mut self, requests: &[StepRequest], reports: &mut Vec<Report>) -> Result<()> {
        pack_round(&self.problem, 0, requests, &mut [false; PLACES], &mut self.packed);
        let size = self.problem.group_size as u32;
        let sent = self.next(|cpus| {
            let (mut sent, mut reports) = (Vec::new(), Vec::new());
            for own in requests.chunk_by(|a, b| a.slot / size == b.slot / size) {
                let local =
                    Vec::from_iter(own.iter().map(|request| StepRequest { slot: request.slot % size, ..*request }));
                cpus[(own[0].slot / size) as usize].round(&local, &mut reports).unwrap();
                for it in &reports {
                    let [gradient, weight] = [it.gradient_norm, it.weight_norm].map(|norm| norm * norm);
                    let fields = [
                        it.objective,
                        it.base_slope,
                        it.slope,
                        it.gradient_max,
                        gradient,
                        weight,
                        it.least_margin,
                        0.0,
                    ];
                    sent.extend(fields.map(|field| field as f32));
                }
            }
            sent
        });
        assert!(unpack_reports(bytemuck::cast_slice(sent), false, 0, reports));
        Ok(())
    }

    fn read(&mut self, vectors: Vectors, places: Range<usize>, values: &mut Vec<f64>) -> Result<()> {
        let of_place = |cpu: &mut Cpu<f32>| cpu.vectors(vectors, 0..1).unwrap();
        let sent = self.next(|cpus| cpus[places].iter_mut().flat_map(of_place).map(|value| value as f32).collect());
        values.clear();
        values.extend(sent.iter().map(|&value| f64::from(value)));
        Ok(())
    }

    fn flips(&mut self, places: Range<usize>) -> Result<Vec<u32>> {
        let of_place = |cpu: &mut Cpu<f32>| cpu.flips(0..1).unwrap();
        let sent = self.next(|cpus| cpus[places].iter_mut().flat_map(of_place).map(f32::from_bits).collect());
        Ok(bytemuck::cast_slice(sent).into())
    }

    fn set_points(&mut self, _: usize, _: &[f64]) -> Result<()> {
        unreachable!("the fits start at zero")
    }

    fn features(&mut self, place: usize) -> Result<Vec<f32>> {
        Ok(self.next(|cpus| cpus[place].features(0).unwrap()).into())
    }

    fn labels(&mut self, places: Range<usize>) -> Result<Vec<u32>> {
        let of_place = |cpu: &mut Cpu<f32>| cpu.labels(0..1).unwrap();
        let sent = self.next(|cpus| cpus[places].iter_mut().flat_map(of_place).map(f32::from_bits).collect());
        Ok(bytemuck::cast_slice(sent).into())
    }
}

fn short(criterion: &mut Criterion) {
    let hardware = Hardware { backend: BackendChoice::Cpu, threads: Some(1), ..Hardware::default() };
    hardware.limit_threads();
    let sweep = Sweep::new(&Spec { n: vec![400], ..Spec::default() }, &hardware).unwrap();
    let scenario = Scenario::new(sweep.design(), None, 0, &hardware.interrupt);
    let (engine, problem) = (sweep.engine(), &scenario.problem);
    let cpus = (0..PLACES).map(|_| Cpu::new(problem)).collect();
    let mut device = Playback { problem: problem.clone(), cpus, tape: Vec::new(), played: 0, packed: Vec::new() };
    let mut piece = || {
        device.played = 0;
        let mut fitter = Fitter { engine, problem, backend: Some(&mut device), most_tasks: TRIALS };
        Sums::of(scenario.shape, &scenario.solve(&mut fitter, 0..TRIALS, false).unwrap())
    };
    piece();
    let mut group = criterion.benchmark_group("host");
    group.sample_size(10).throughput(Throughput::Elements((TRIALS * problem.group_size) as u64));
    group.bench_function("short", |bencher| bencher.iter(&mut piece));
}

criterion_group!(benches, short);
criterion_main!(benches);
