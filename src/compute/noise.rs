//! Random noise from a seed, which is the same on every machine.

use num_complex::{Complex32, Complex64};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::complex::turned;
use super::opencl::arguments::shared_structs;

/// An endless stream of complex Gaussian noise with a mean power of 1, made by the Box–Muller method.
pub(crate) fn noise(seed: u64) -> impl Iterator<Item = Complex64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut uniform = move || (f64::from(random.next_u32()) + 0.5) / (1u64 << 32) as f64;
    std::iter::repeat_with(move || (-libm::log(uniform())).sqrt() * turned(uniform()))
}

/// Complex noise with a mean power of 1, which is nearly Gaussian and many times quicker to make than [`noise`].
/// Each part is the sum of four random bytes.
pub(crate) struct QuickNoise(ChaCha8Rng);

shared_structs! {
    /// What a device needs to make the same noise.
    pub(crate) struct NoiseKey {
        words: [u32; 8],
    }
}

impl QuickNoise {
    /// One over the root of the variance of eight bytes.
    pub const SCALE: f32 = 1.0 / 209.021_53;
    /// The mean of the sum of four bytes.
    pub const MEAN: i32 = 510;

    pub fn key(seed: u64) -> NoiseKey {
        NoiseKey { words: bytemuck::cast(ChaCha8Rng::seed_from_u64(seed).get_seed()) }
    }

    /// The streams of one seed are independent.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        random.set_stream(stream);
        Self(random)
    }

    pub fn word(&mut self) -> u32 {
        self.0.next_u32()
    }

    pub fn sample(&mut self) -> Complex32 {
        let mut part = || {
            let bytes = self.word().to_le_bytes();
            let sum: i32 = bytes.into_iter().map(i32::from).sum();
            (sum - Self::MEAN) as f32
        };
        Complex32::new(part(), part()) * Self::SCALE
    }
}
