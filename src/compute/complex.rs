//! Points on the unit circle, and changes of precision. They give the same bits on every machine.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};

/// The point on the unit circle at `phase` × 2⁻⁶⁴ turns.
pub(crate) fn phasor(phase: u64) -> Complex64 {
    let (sin, cos) = libm::sincos(phase as i64 as f64 * (TAU / (1u128 << 64) as f64));
    Complex64::new(cos, sin)
}

/// The point on the unit circle at this many turns.
pub(crate) fn turned(turns: f64) -> Complex64 {
    let (sin, cos) = libm::sincos(TAU * turns.fract());
    Complex64::new(cos, sin)
}

/// Rounds to single precision.
pub(crate) fn single(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

/// Widens to double precision.
pub(crate) fn double(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}
