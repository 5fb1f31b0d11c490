//! Buffers and stack frames that start on a cache line, so that no vector straddles two.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, f32x16, prelude::*};

/// How many floats fill a cache line, and so the number of lanes in an `f32x16`.
pub(crate) const LANES: usize = 16;

/// One vector of floats in memory, aligned to a cache line.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct CacheLine(pub [f32; LANES]);

impl CacheLine {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }
}

/// A buffer of fixed length that starts on a cache line. It is zeroed when it is made.
#[derive(Clone, Default)]
pub(crate) struct AlignedBuffer<T> {
    lines: Vec<CacheLine>,
    length: usize,
    element: PhantomData<T>,
}

impl<T: bytemuck::Pod> AlignedBuffer<T> {
    pub fn new(length: usize) -> Self {
        let lines = (length * size_of::<T>()).div_ceil(size_of::<CacheLine>());
        Self { lines: vec![Default::default(); lines], length, element: PhantomData }
    }

    /// The first `length` elements of the buffer.
    #[inline(always)]
    pub fn prefix(&mut self, length: usize) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..length]
    }
}

impl<T: Pod> FromIterator<T> for AlignedBuffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = Vec::from_iter(values);
        let mut buffer = Self::new(values.len());
        buffer.copy_from_slice(&values);
        buffer
    }
}

impl<T: Pod> Deref for AlignedBuffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.length]
    }
}

impl<T: Pod> DerefMut for AlignedBuffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.prefix(self.length)
    }
}

/// Aligns the caller's stack frame, by giving it a local variable with a cache line's alignment.
///
/// Without one, the compiler spills vectors to the stack unaligned. A sweep of the long FFT then takes 1.6
/// times as long in a thread where a spilled vector straddles two pages.
#[inline(always)]
pub(super) fn align_spills() {
    std::hint::black_box(&mut MaybeUninit::<CacheLine>::uninit());
}
