//! The two sizes of integer in which the [sieve](crate::v8::screen::sieve) folds. Each lane of a vector holds one integer
//! for each of several strips.

use crate::compute::cpu::simd::VectorOps;
use crate::v8::screen::sieve::{CAP, SUMMED_HALVINGS, SUMMED_HALVINGS_OF_BYTES};

/// Adding this, which is 2²³, leaves a float's nearest whole number in its low bits.
const ROUNDER: f32 = 8_388_608.0;

pub(super) trait Integers<V: VectorOps> {
    const STRIPS: usize;
    const SUMMED_HALVINGS: usize;

    /// Multiplies each strip's powers by its scales, and rounds them up.
    fn quantise(ops: V, powers: impl Fn(usize) -> V::Floats, scales: &[V::Floats]) -> V::Floats;
    /// For sums of up to four samples, which always fit.
    fn add_few(a: V::Floats, b: V::Floats) -> V::Floats;
    fn add(a: V::Floats, b: V::Floats) -> V::Floats;
    /// The mean, rounded up.
    fn average(a: V::Floats, b: V::Floats) -> V::Floats;
    fn max(a: V::Floats, b: V::Floats) -> V::Floats;
    /// A mask with bit `STRIPS` × lane + strip set if that integer is at least `limit`.
    fn reaching(integers: V::Floats, limit: u16) -> u64;
}

pub(super) struct Halves;

impl<V: VectorOps> Integers<V> for Halves {
    const STRIPS: usize = 2;
    const SUMMED_HALVINGS: usize = SUMMED_HALVINGS;

    #[inline(always)]
    fn quantise(ops: V, powers: impl Fn(usize) -> V::Floats, scales: &[V::Floats]) -> V::Floats {
        // The values are negated on the way, so that a maximum can cap them.
        let cap = ops.splat(-f32::from(CAP));
        let low = V::mul_sub(powers(0), ops.splat(0.0) - scales[0], ops.splat(0.5));
        let high = V::mul_sub(powers(1), ops.splat(0.0) - scales[1], ops.splat(0.5));
        V::join_halves(ops.splat(ROUNDER) - V::max(low, cap), ops.splat(ROUNDER) - V::max(high, cap))
    }
    #[inline(always)]
    fn add_few(a: V::Floats, b: V::Floats) -> V::Floats {
        V::add_halves(a, b)
    }
    #[inline(always)]
    fn add(a: V::Floats, b: V::Floats) -> V::Floats {
        V::add_halves(a, b)
    }
    #[inline(always)]
    fn average(a: V::Floats, b: V::Floats) -> V::Floats {
        V::average_halves(a, b)
    }
    #[inline(always)]
    fn max(a: V::Floats, b: V::Floats) -> V::Floats {
        V::max_halves(a, b)
    }
    #[inline(always)]
    fn reaching(integers: V::Floats, limit: u16) -> u64 {
        V::halves_reaching(integers, limit).into()
    }
}

pub(super) struct Bytes;

impl<V: VectorOps> Integers<V> for Bytes {
    const STRIPS: usize = 4;
    const SUMMED_HALVINGS: usize = SUMMED_HALVINGS_OF_BYTES;

    #[inline(always)]
    fn quantise(ops: V, powers: impl Fn(usize) -> V::Floats, scales: &[V::Floats]) -> V::Floats {
        let mut parts = [ops.splat(ROUNDER); 4];
        for (strip, part) in parts.iter_mut().enumerate() {
            *part = *part + V::mul_add(powers(strip), scales[strip], ops.splat(0.5));
        }
        V::join_bytes(parts)
    }
    #[inline(always)]
    fn add_few(a: V::Floats, b: V::Floats) -> V::Floats {
        V::add_bytes(a, b)
    }
    #[inline(always)]
    fn add(a: V::Floats, b: V::Floats) -> V::Floats {
        V::saturating_add_bytes(a, b)
    }
    #[inline(always)]
    fn average(a: V::Floats, b: V::Floats) -> V::Floats {
        V::average_bytes(a, b)
    }
    #[inline(always)]
    fn max(a: V::Floats, b: V::Floats) -> V::Floats {
        V::max_bytes(a, b)
    }
    #[inline(always)]
    fn reaching(integers: V::Floats, limit: u16) -> u64 {
        V::bytes_reaching(integers, limit as u8)
    }
}
