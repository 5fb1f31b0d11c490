//! Buffers and stack frames that start on a cache line, so that no vector straddles two.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use bytemuck::{Pod, Zeroable};
use fearless_simd::{Simd, f32x16, prelude::*};

pub(crate) const LANES: usize = 16;

/// One cache line: the power of 16 neighbouring bins at one time.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Row(pub [f32; LANES]);

impl Row {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> f32x16<S> {
        f32x16::load_array_ref(simd, &self.0)
    }
}

pub(crate) struct Aligned<T> {
    lines: Vec<Row>,
    element: PhantomData<T>,
}

impl<T: bytemuck::Pod> Aligned<T> {
    pub fn new(length: usize) -> Self {
        let lines = (length * size_of::<T>()).div_ceil(size_of::<Row>());
        Self { lines: vec![Default::default(); lines], element: PhantomData }
    }

    #[inline(always)]
    pub fn first(&mut self, length: usize) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..length]
    }
}

/// Gives the caller a local of a cache line's alignment. Without one, the compiler spills vectors to the
/// stack unaligned, and a sweep takes 1.6 times as long in a thread where one of them straddles two pages.
#[inline(always)]
pub(crate) fn align_spills() {
    std::hint::black_box(&mut MaybeUninit::<Row>::uninit());
}
