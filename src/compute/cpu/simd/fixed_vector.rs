//! Vectors of complex numbers in *fixed point*: each lane holds both parts of one number, as 16-bit integers. They take
//! half the room of floats, and about half the time. Sums wrap round, so the caller must keep them in range.

use std::ops::Mul;

use super::complex_vector::ComplexVector;
use super::ops::VectorOps;

/// Adding this leaves a float's nearest whole number in its low bits, whichever its sign.
pub(crate) const ROUNDER: f32 = 12_582_912.0;

/// The real part is in the low half of a lane, and the imaginary part in the high half.
#[derive(Clone, Copy)]
pub(crate) struct FixedVector<V: VectorOps>(pub V::Floats);

/// What a [`FixedVector`] can be multiplied by: the halves that multiply it, and those that multiply it with its parts
/// swapped.
#[derive(Clone, Copy)]
pub(crate) struct Factor<V: VectorOps>(pub [V::Floats; 2]);

/// A product comes out this many times the true one. A factor that is nearer to 1 or to ½ rounds most values the same
/// way, and such errors add up in a transform.
pub(crate) const PRODUCT_GAIN: f32 = 32440.0 / 32768.0;

/// The same two integers in every lane.
#[inline(always)]
pub(crate) fn splat_halves<V: VectorOps>(ops: V, low: i16, high: i16) -> V::Floats {
    ops.splat(f32::from_bits(u32::from(low as u16) | u32::from(high as u16) << 16))
}

impl<V: VectorOps> FixedVector<V> {
    /// The nearest to `value` × `scale`.
    #[inline(always)]
    pub fn round(ops: V, value: ComplexVector<V>, scale: V::Floats) -> Self {
        let rounder = ops.splat(ROUNDER);
        Self(V::join_halves(V::mul_add(value.re, scale, rounder), V::mul_add(value.im, scale, rounder)))
    }

    /// The squared magnitude of each lane.
    #[inline(always)]
    pub fn power(self, ops: V) -> V::Floats {
        V::dot_to_floats(V::add_dot(ops.splat(0.0), self.0, self.0))
    }

    /// `self + other`, and `self − other`.
    #[inline(always)]
    pub fn add_sub(self, other: Self) -> [Self; 2] {
        [Self(V::add_halves(self.0, other.0)), Self(V::sub_halves(self.0, other.0))]
    }

    /// `self + i × other`, and `self − i × other`.
    #[inline(always)]
    pub fn add_sub_i(self, ops: V, other: Self) -> [Self; 2] {
        let swapped = Self(V::swap_halves(other.0));
        let times_i = swapped.scale(splat_halves(ops, -i16::MAX, i16::MAX));
        self.add_sub(times_i)
    }

    /// Multiplies each part by its own half of `shares`, over 2¹⁵.
    #[inline(always)]
    pub fn scale(self, shares: V::Floats) -> Self {
        Self(V::scale_halves(self.0, shares))
    }
}

impl<V: VectorOps> Factor<V> {
    /// `value` × `scale`, whose magnitude must be at most 1.
    #[inline(always)]
    pub fn new(ops: V, value: ComplexVector<V>, scale: f32) -> Self {
        let scale = scale * PRODUCT_GAIN * 32768.0;
        let rounder = ops.splat(ROUNDER);
        let re = V::mul_add(value.re, ops.splat(scale), rounder);
        let im = V::mul_add(value.im, ops.splat(scale), rounder);
        let minus_im = V::mul_add(value.im, ops.splat(-scale), rounder);
        Self([V::join_halves(re, re), V::join_halves(minus_im, im)])
    }

    /// The first lane, in a form that takes little room.
    pub fn first_lane(self) -> [f32; 2] {
        self.0.map(|halves| V::to_array(halves)[0])
    }

    /// Undoes [`Self::first_lane`], in every lane.
    #[inline(always)]
    pub fn splat(ops: V, lane: &[f32; 2]) -> Self {
        Self([ops.splat(lane[0]), ops.splat(lane[1])])
    }
}

impl<V: VectorOps> Mul<Factor<V>> for FixedVector<V> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, Factor([straight, swapped]): Factor<V>) -> Self {
        Self(V::add_halves(
            V::scale_halves(self.0, straight),
            V::scale_halves(V::swap_halves(self.0), swapped),
        ))
    }
}
