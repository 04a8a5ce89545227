//! Adaptive Simpson integration, which also copes with jumps and square-root ends.

/// Integrals over a standard normal stop this far out, beyond which its mass is below 2e-15.
pub const REACH: f64 = 8.0;
const MAX_DEPTH: u32 = 48;
/// A jump makes one half of a panel go on. Where both halves do, this many times over, the integrand is rounding.
const MAX_FORKS: u32 = 13;

/// An interval on which the integrand is close to the parabola through its ends and middle.
#[derive(Clone, Copy)]
pub struct Panel {
    pub start: f64,
    pub end: f64,
    pub values: [f64; 3],
}

impl Panel {
    pub fn integral(&self) -> f64 {
        self.integral_to(1.0)
    }

    /// The integral over the first `share` of the panel.
    pub fn integral_to(&self, share: f64) -> f64 {
        let [a, m, b] = self.values;
        let mean = a + share * ((4.0 * m - 3.0 * a - b) / 2.0 + share * 2.0 * (a - 2.0 * m + b) / 3.0);
        (self.end - self.start) * share * mean
    }
}

/// Integrates `f` between the first and last of `breaks`, showing `visit` each panel from left to right.
/// A panel is halved until that changes its integral by less than `tolerance`.
pub fn integrate(f: impl Fn(f64) -> f64, breaks: &[f64], tolerance: f64, mut visit: impl FnMut(Panel)) -> f64 {
    let mut left = f(breaks[0]);
    let integrals = breaks.windows(2).map(|ends| {
        let values = [left, f(ends[0].midpoint(ends[1])), f(ends[1])];
        left = values[2];
        refine(&f, Halved::new(&f, Panel { start: ends[0], end: ends[1], values }), tolerance, [0, 0], &mut visit)
    });
    integrals.sum()
}

/// A panel's halves, and by how much they change its integral.
struct Halved {
    halves: [Panel; 2],
    change: f64,
}

impl Halved {
    fn new(f: &impl Fn(f64) -> f64, panel: Panel) -> Self {
        let (Panel { start, end, values: [a, m, b] }, middle) = (panel, panel.start.midpoint(panel.end));
        let left = Panel { start, end: middle, values: [a, f(start.midpoint(middle)), m] };
        let right = Panel { start: middle, end, values: [m, f(middle.midpoint(end)), b] };
        Self { halves: [left, right], change: left.integral() + right.integral() - panel.integral() }
    }
}

fn refine(
    f: &impl Fn(f64) -> f64,
    Halved { halves, change }: Halved,
    tolerance: f64,
    [depth, forks]: [u32; 2],
    visit: &mut impl FnMut(Panel),
) -> f64 {
    if change.abs() > tolerance && depth < MAX_DEPTH && forks < MAX_FORKS {
        let halves = halves.map(|half| Halved::new(f, half));
        let forks = forks + u32::from(halves.iter().all(|half| half.change.abs() > tolerance));
        return halves.map(|half| refine(f, half, tolerance, [depth + 1, forks], visit)).iter().sum();
    }
    halves.into_iter().for_each(visit);
    halves[0].integral() + halves[1].integral() + change / 15.0
}

/// `extra` and a grid over the normal's range, sorted. The grid is `spacing` apart at zero and widens in the tails.
pub fn breaks(spacing: f64, extra: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut breaks: Vec<_> = extra.into_iter().chain([-REACH, 0.0, REACH]).collect();
    let widen = |&z: &f64| Some(z + (spacing * (1.0 + z.powi(4) / 16.0)).min(2.0));
    breaks.extend(std::iter::successors(Some(spacing), widen).take_while(|&z| z < REACH).flat_map(|z| [-z, z]));
    breaks.sort_by(f64::total_cmp);
    breaks.dedup();
    breaks
}

/// (z, weight) for the mean over a standard normal, by Gauss's three-point rule between each pair of `breaks`.
pub fn normal_nodes(breaks: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    let rule = [(-(0.6f64.sqrt()), 5.0 / 18.0), (0.0, 8.0 / 18.0), (0.6f64.sqrt(), 5.0 / 18.0)];
    breaks.windows(2).flat_map(move |ends| {
        rule.map(|(place, weight)| {
            let z = ends[0].midpoint(ends[1]) + place * (ends[1] - ends[0]) / 2.0;
            (z, weight * (ends[1] - ends[0]) * super::normal::density(z))
        })
    })
}
