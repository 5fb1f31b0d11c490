//! The kernels that widen a map and add it up: their arguments, and their sources.

use crate::compute::opencl::arguments::{built_in_types, kernels, shared_structs};
use crate::compute::opencl::buffer::{Input, Output};
use crate::compute::opencl::limits::Limits;
use crate::compute::opencl::source::{KernelSource, SourceBuilder, kernel_file};
use crate::tones::grid::BLOCK_CELLS;
use crate::tones::parts::RADIX;
use crate::tones::scores::{MAX_CELL, PEDESTAL};

/// The most work-items that make words side by side.
pub(super) const WORD_THREADS: usize = 128;
/// The rows of a layer that they make one after another.
pub(super) const GROUP_ROWS: usize = 16;
pub(super) const CELLS_IN_WORD: usize = 8;

/// See `kernels/tones/words.cl`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(in crate::tones) struct Word([u16; CELLS_IN_WORD]);

built_in_types!(Word = "Word");

shared_structs! {
    /// One row of a tree's layer.
    pub(in crate::tones) struct TreeRow {
        /// Which part of the integration it adds up, if it is of the root.
        pub part: u32,
        pub count: u32,
        pub terms: [u32; RADIX],
    }
}

kernels! {
    pub(in crate::tones) enum StackKernel<'a>;

    Widen = "tone_widen" {
        narrow: u32,
        wide: u32,
        words: u32,
        lead: u32,
        length: u32,
        row_length: u32,
        rung: u32,
        map: Output<'a, Word>,
    }
    Pack = "tone_pack" {
        cells: Input<'a, u16>,
        words: u32,
        lead: u32,
        length: u32,
        row_length: u32,
        map: Output<'a, Word>,
    }
    Stack = "tone_stack" {
        rows: Input<'a, TreeRow>,
        first_row: u32,
        row_count: u32,
        below: Input<'a, Word>,
        start: u32,
        shift: u32,
        length: u32,
        above: Output<'a, Word>,
    }
    Top = "tone_top" {
        rows: Input<'a, TreeRow>,
        first_row: u32,
        row_count: u32,
        below: Input<'a, Word>,
        start: u32,
        length: u32,
        first_word: u32,
        words: u32,
        first_block: u32,
        blocks: u32,
        highest: Output<'a, u32>,
    }
}

impl StackKernel {
    pub const ALL: [Self; 4] = [Self::Widen, Self::Pack, Self::Stack, Self::Top];

    pub fn source(self, limits: &Limits) -> KernelSource {
        let threads = WORD_THREADS.min(limits.group_threads);
        let builder = SourceBuilder::new(self.name(), threads, limits).code(kernel_file!("tones/words.cl"));
        let builder = match self {
            Self::Widen => builder
                .define("PEDESTAL", usize::from(PEDESTAL))
                .define("MAX_CELL", usize::from(MAX_CELL))
                .code(kernel_file!("tones/tone_widen.cl")),
            Self::Pack => builder.code(kernel_file!("tones/tone_pack.cl")),
            Self::Stack | Self::Top => builder
                .define("RADIX", RADIX)
                .define("BLOCK_CELLS", BLOCK_CELLS)
                .define("GROUP_ROWS", GROUP_ROWS)
                .code(kernel_file!("tones/tone_stack.cl")),
        };
        builder.finish()
    }
}
