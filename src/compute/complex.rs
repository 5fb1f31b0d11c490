//! Points on the unit circle, and conversions between precisions. All give the same bits on every machine.
//!
//! Angles are in *turns*: one turn is 2π radians.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};

/// The point on the unit circle at `phase` × 2⁻⁶⁴ turns. In this unit, wrapping arithmetic on phases is
/// exact.
pub(crate) fn phasor(phase: u64) -> Complex64 {
    let (sin, cos) = libm::sincos(phase as i64 as f64 * (TAU / (1u128 << 64) as f64));
    Complex64::new(cos, sin)
}

/// The point on the unit circle at this many turns.
pub(crate) fn turned(turns: f64) -> Complex64 {
    let (sin, cos) = libm::sincos(TAU * turns.fract());
    Complex64::new(cos, sin)
}

/// The point on the unit circle at `count / whole` turns, in single precision. `whole` is a power of two
/// above 1.
pub(crate) fn root_of_unity(count: usize, whole: usize) -> Complex32 {
    // The shift drops whole turns.
    single(phasor((count as u64) << (64 - whole.ilog2())))
}

/// Rounds to single precision.
pub(crate) fn single(value: Complex64) -> Complex32 {
    Complex32::new(value.re as f32, value.im as f32)
}

/// Widens to double precision.
pub(crate) fn double(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}
