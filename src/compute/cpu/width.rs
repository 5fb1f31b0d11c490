//! The vectors that the long transforms are written on.
//!
//! They are `fearless_simd`'s widest, except for AVX-512. That crate takes it only from Ice Lake on,
//! while the transforms need no more of it than every Skylake server has.

use std::ops::{Add, Mul, Sub};

use fearless_simd::{Simd, prelude::*};

use super::aligned::align_spills;

/// Proof that the machine has an instruction set, and the operations on its vectors of floats.
pub(crate) trait Width: Copy + Send + Sync + 'static {
    type Floats: Copy
        + Send
        + Sync
        + Add<Output = Self::Floats>
        + Sub<Output = Self::Floats>
        + Mul<Output = Self::Floats>;
    const LANES: usize;

    /// Runs `work` with these instructions. It, and all that it calls, must be `#[inline(always)]`.
    fn run<T>(self, work: impl FnOnce() -> T) -> T;
    fn splat(self, value: f32) -> Self::Floats;
    /// These two take the start of a slice.
    fn load(self, values: &[f32]) -> Self::Floats;
    fn store(vector: Self::Floats, values: &mut [f32]);
    /// a × b + c, and a × b − c.
    fn mul_add(a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    fn mul_sub(a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    fn max(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// Lane n of the answer is lane `source(n)` of `a` followed by `b`. The compiler finds the shuffle.
    fn pick(a: Self::Floats, b: Self::Floats, source: impl Fn(usize) -> usize) -> Self::Floats;

    fn make(self, value: impl Fn(usize) -> f32) -> Self::Floats {
        self.load(&(0..Self::LANES).map(value).collect::<Vec<_>>())
    }

    /// The lanes, followed by zeros.
    #[inline(always)]
    fn to_array(vector: Self::Floats) -> [f32; MAX_LANES] {
        let mut values = [0.0; MAX_LANES];
        Self::store(vector, &mut values);
        values
    }
}

/// The most lanes that any instruction set has.
pub(crate) const MAX_LANES: usize = 16;

#[derive(Clone, Copy)]
pub(crate) struct Native<S>(pub S);

impl<S: Simd> Width for Native<S> {
    type Floats = S::f32s;
    const LANES: usize = S::f32s::LEN;

    #[inline(always)]
    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        self.0.vectorize(
            #[inline(always)]
            || {
                align_spills();
                work()
            },
        )
    }
    #[inline(always)]
    fn splat(self, value: f32) -> S::f32s {
        S::f32s::splat(self.0, value)
    }
    #[inline(always)]
    fn load(self, values: &[f32]) -> S::f32s {
        S::f32s::from_slice(self.0, &values[..Self::LANES])
    }
    #[inline(always)]
    fn store(vector: S::f32s, values: &mut [f32]) {
        vector.store_slice(&mut values[..Self::LANES]);
    }
    #[inline(always)]
    fn mul_add(a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a.mul_add(b, c)
    }
    #[inline(always)]
    fn mul_sub(a: S::f32s, b: S::f32s, c: S::f32s) -> S::f32s {
        a.mul_sub(b, c)
    }
    #[inline(always)]
    fn max(a: S::f32s, b: S::f32s) -> S::f32s {
        a.max(b)
    }
    #[inline(always)]
    fn pick(a: S::f32s, b: S::f32s, source: impl Fn(usize) -> usize) -> S::f32s {
        let bytes = S::u8s::from_fn(a.token(), |byte| (4 * source(byte / 4) + byte % 4) as u8);
        a.concat_swizzle_dyn(b, bytes)
    }
}
