//! Long and Servedio's three points in the plane. `shaders/distributions/long_servedio.wgsl` draws the same.

use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::{Atom, Distribution, Parameters};
use crate::Result;
use crate::data::noise;
use crate::error::{require, require_within};

#[derive(Debug)]
pub struct LongServedio {
    atoms: [Atom; 3],
    /// For each atom: the least random word that picks it, and the bits of its two coordinates.
    choices: [[u32; 3]; 3],
}

impl LongServedio {
    pub fn new(&Parameters { d, gamma, masses }: &Parameters) -> Result<Self> {
        require(d == 2, "d", d, "Long and Servedio's points have two features")?;
        require_within("gamma", gamma, 1e-6, 1.0)?;
        let is_distribution = masses.iter().all(|&mass| mass > 0.0) && (masses.iter().sum::<f64>() - 1.0).abs() < 1e-9;
        require(is_distribution, "masses", format!("{masses:?}"), "they must be positive and add up to 1")?;

        let points = [[1.0, 0.0], [gamma, 5.0 * gamma], [gamma, -gamma]];
        let choice = |atom: usize| {
            let [x1, x2] = points[atom].map(|x| (x as f32).to_bits());
            [noise::flip_threshold(masses[..atom].iter().sum()), x1, x2]
        };
        let atoms = std::array::from_fn(|atom| Atom { mass: masses[atom], point: points[atom] });
        Ok(Self { atoms, choices: std::array::from_fn(choice) })
    }
}

impl Distribution for LongServedio {
    /// A row's first word picks its atom.
    fn fill(&self, stream: &mut ChaCha8Rng, columns: &mut [f32], rows: usize) {
        stream.fill(bytemuck::cast_slice_mut::<f32, u32>(columns));
        let (first, second) = columns.split_at_mut(rows);
        for (x1, x2) in first.iter_mut().zip(second) {
            let reached = self.choices.iter().filter(|choice| choice[0] <= x1.to_bits()).count();
            [*x1, *x2] = [1, 2].map(|coordinate| f32::from_bits(self.choices[reached - 1][coordinate]));
        }
    }

    fn moment(&self, power: usize) -> f64 {
        self.atoms.iter().map(|atom| atom.mass * atom.point[0].powi(power as i32)).sum()
    }

    fn least_variance(&self, _: usize, _: bool) -> f64 {
        1e-4
    }

    fn atoms(&self) -> &[Atom] {
        &self.atoms
    }

    fn shader_constants(&self) -> &[u32] {
        self.choices.as_flattened()
    }
}
