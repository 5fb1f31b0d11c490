//! The two sizes of integer in which the [sieve](crate::v8::screen::sieve) folds. Each lane of a vector holds one integer
//! for each of several strips.

use crate::compute::cpu::simd::{ROUNDER, VectorOps};
use crate::v8::screen::sieve::{CAP, SUMMED_HALVINGS, byte_lowering};

pub(super) trait Integers<V: VectorOps> {
    const STRIPS: usize;

    /// Multiplies each strip's powers by its scales, adds `rounding`, and takes the nearest whole number.
    fn quantise(
        ops: V,
        powers: impl Fn(usize) -> V::Floats,
        scales: &[V::Floats],
        rounding: f32,
    ) -> V::Floats;
    /// For sums of up to four samples, which always fit.
    fn add_few(a: V::Floats, b: V::Floats) -> V::Floats;
    fn add(a: V::Floats, b: V::Floats) -> V::Floats;
    /// What this halving takes off the mean of its halves, or `None` if it adds them.
    fn lowering(slices: usize, halving: usize) -> Option<u8>;
    /// The mean, rounded up, less that. It is never under 0.
    fn average(ops: V, a: V::Floats, b: V::Floats, lowering: u8) -> V::Floats;
    fn max(a: V::Floats, b: V::Floats) -> V::Floats;
    /// A mask with bit `STRIPS` × lane + strip set if that integer is at least `limit`.
    fn reaching(integers: V::Floats, limit: u16) -> u64;
}

pub(super) struct Halves;

impl<V: VectorOps> Integers<V> for Halves {
    const STRIPS: usize = 2;

    #[inline(always)]
    fn quantise(
        ops: V,
        powers: impl Fn(usize) -> V::Floats,
        scales: &[V::Floats],
        rounding: f32,
    ) -> V::Floats {
        // The values are negated on the way, so that a maximum can cap them.
        let cap = ops.splat(-f32::from(CAP));
        let low = V::mul_sub(powers(0), ops.splat(0.0) - scales[0], ops.splat(rounding));
        let high = V::mul_sub(powers(1), ops.splat(0.0) - scales[1], ops.splat(rounding));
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
    fn lowering(_slices: usize, halving: usize) -> Option<u8> {
        (halving > SUMMED_HALVINGS).then_some(0)
    }
    #[inline(always)]
    fn average(_ops: V, a: V::Floats, b: V::Floats, _lowering: u8) -> V::Floats {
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

    #[inline(always)]
    fn quantise(
        ops: V,
        powers: impl Fn(usize) -> V::Floats,
        scales: &[V::Floats],
        rounding: f32,
    ) -> V::Floats {
        let mut parts = [ops.splat(ROUNDER); 4];
        for (strip, part) in parts.iter_mut().enumerate() {
            *part = *part + V::mul_add(powers(strip), scales[strip], ops.splat(rounding));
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
    fn lowering(slices: usize, halving: usize) -> Option<u8> {
        byte_lowering(slices, halving)
    }
    #[inline(always)]
    fn average(ops: V, a: V::Floats, b: V::Floats, lowering: u8) -> V::Floats {
        V::saturating_sub_bytes(V::average_bytes(a, b), ops.splat(f32::from_ne_bytes([lowering; 4])))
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
