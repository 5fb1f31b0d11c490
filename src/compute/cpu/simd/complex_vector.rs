//! Vectors of complex numbers, with the real parts in one register and the imaginary parts in another.

use std::ops::Mul;

use num_complex::Complex32;

use super::ops::{MAX_LANES, VectorOps};

/// A complex number in each lane of the machine's widest vector.
#[derive(Clone, Copy)]
pub(crate) struct ComplexVector<V: VectorOps> {
    pub re: V::Floats,
    pub im: V::Floats,
}

impl<V: VectorOps> ComplexVector<V> {
    #[inline(always)]
    pub fn splat(ops: V, value: Complex32) -> Self {
        Self { re: ops.splat(value.re), im: ops.splat(value.im) }
    }

    /// Reads the real parts from the start of one slice, and the imaginary parts from the start of another.
    #[inline(always)]
    pub fn load(ops: V, re: &[f32], im: &[f32]) -> Self {
        Self { re: ops.load(re), im: ops.load(im) }
    }

    pub fn from_fn(ops: V, value: impl Fn(usize) -> Complex32) -> Self {
        let mut re = [0.0; MAX_LANES];
        let mut im = [0.0; MAX_LANES];
        for lane in 0..V::LANES {
            let number = value(lane);
            re[lane] = number.re;
            im[lane] = number.im;
        }
        Self::load(ops, &re, &im)
    }

    /// The squared magnitude of each lane.
    #[inline(always)]
    pub fn power(self) -> V::Floats {
        V::mul_add(self.re, self.re, self.im * self.im)
    }

    #[inline(always)]
    pub fn conjugate(self, ops: V) -> Self {
        Self { im: ops.splat(0.0) - self.im, ..self }
    }

    /// `self + i × other`, and `self − i × other`.
    #[inline(always)]
    pub fn add_sub_i(self, other: Self) -> [Self; 2] {
        let plus_re = self.re - other.im;
        let minus_re = self.re + other.im;
        [Self { re: plus_re, im: self.im + other.re }, Self { re: minus_re, im: self.im - other.re }]
    }

    /// `self + other`, and `self − other`.
    #[inline(always)]
    pub fn add_sub(self, other: Self) -> [Self; 2] {
        let plus_re = self.re + other.re;
        let minus_re = self.re - other.re;
        [Self { re: plus_re, im: self.im + other.im }, Self { re: minus_re, im: self.im - other.im }]
    }

    /// `self + factor × other`
    #[inline(always)]
    pub fn add_scaled(self, other: Self, factor: V::Floats) -> Self {
        Self { re: V::mul_add(other.re, factor, self.re), im: V::mul_add(other.im, factor, self.im) }
    }
}

impl<V: VectorOps> Mul for ComplexVector<V> {
    type Output = Self;
    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self {
            re: V::mul_sub(self.re, other.re, self.im * other.im),
            im: V::mul_add(self.re, other.im, self.im * other.re),
        }
    }
}
