//! Seeded noise, the same on every machine.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

/// Endless complex Gaussian noise of mean power 1.
pub(crate) fn noise(seed: u64) -> impl Iterator<Item = Complex64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut uniform = move || (f64::from(random.next_u32()) + 0.5) / (1u64 << 32) as f64;
    std::iter::repeat_with(move || (-libm::log(uniform())).sqrt() * turned(uniform()))
}

/// The point on the unit circle at this many turns.
pub(crate) fn turned(turns: f64) -> Complex64 {
    let (sin, cos) = libm::sincos(TAU * turns.fract());
    Complex64::new(cos, sin)
}

pub(crate) fn single(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}
