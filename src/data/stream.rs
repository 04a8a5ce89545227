//! Addressed random streams. This layout is what a seed means: `shaders/chacha.wgsl` mirrors it.

use rand::SeedableRng;
use rand::rngs::ChaCha8Rng;

#[derive(Clone, Copy, Debug)]
pub enum Purpose {
    Features = 0,
    Labels = 1,
    Flips = 2,
    TestSample = 3,
    PopulationSample = 4,
    Probes = 5,
    Split = 6,
    Starts = 7,
}

/// Names one data set, so that any trial can be drawn alone, on any device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Address {
    pub seed: u64,
    pub n: u32,
    pub d: u32,
    /// Zero when all rates share the data, else the rate's flip threshold plus one.
    pub rate: u32,
    pub trial: u32,
}

impl Address {
    /// The stream for `purpose`, from its 16-word block number `block` on.
    pub fn open(&self, purpose: Purpose, block: u64) -> ChaCha8Rng {
        // The last two words are free for further coordinates.
        let key = [self.seed as u32, (self.seed >> 32) as u32, purpose as u32, self.n, self.d, self.rate, 0, 0];
        let mut stream = ChaCha8Rng::from_seed(bytemuck::cast(key.map(u32::to_le)));
        stream.set_stream(self.trial.into());
        stream.set_block_pos(block);
        stream
    }
}
