//! Remembers what a subband's values were before signals were taken out, which costs far less than a copy of all of them.

use std::ops::Range;

/// Values are kept in blocks of this many. A spectrum has a whole number of them.
const BLOCK: usize = 64;

#[derive(Default)]
pub(super) struct Originals {
    /// One for each of the subband's blocks, up to the last that is kept.
    is_kept: Vec<bool>,
    /// Each with its index.
    blocks: Vec<(usize, [f32; BLOCK])>,
}

impl Originals {
    /// Keeps these bins of the row that has this index, unless they have been kept before.
    pub fn keep(&mut self, row: &[f32], index: usize, bins: Range<usize>) {
        let blocks = row.as_chunks::<BLOCK>().0;
        let first = index * blocks.len();
        self.is_kept.resize(self.is_kept.len().max(first + blocks.len()), false);
        for (block, values) in
            blocks.iter().enumerate().take(bins.end.div_ceil(BLOCK)).skip(bins.start / BLOCK)
        {
            if !std::mem::replace(&mut self.is_kept[first + block], true) {
                self.blocks.push((first + block, *values));
            }
        }
    }

    /// `values` are all the rows.
    pub fn put_back(&self, values: &mut [f32]) {
        let blocks = values.as_chunks_mut().0;
        for &(index, block) in &self.blocks {
            blocks[index] = block;
        }
    }
}
