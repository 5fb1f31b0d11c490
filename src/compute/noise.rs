//! Random noise from a seed, which is the same on every machine.

use num_complex::Complex64;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::complex::turned;

/// An endless stream of complex Gaussian noise with a mean power of 1, made by the Box–Muller method.
pub(crate) fn noise(seed: u64) -> impl Iterator<Item = Complex64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut uniform = move || (f64::from(random.next_u32()) + 0.5) / (1u64 << 32) as f64;
    std::iter::repeat_with(move || (-libm::log(uniform())).sqrt() * turned(uniform()))
}
