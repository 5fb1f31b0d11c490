//! Buffers that start on a cache line, so that no vector straddles two.

use std::marker::PhantomData;

use super::strips::Row;

pub(super) struct Aligned<T> {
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
