//! The kernels that widen a map and add it up: their arguments, and their sources.

use super::tree::{Layer, Tree};
use crate::compute::opencl::arguments::{built_in_types, kernels, shared_structs};
use crate::compute::opencl::buffer::{Input, Output};
use crate::compute::opencl::limits::Limits;
use crate::compute::opencl::source::{KernelSource, SourceBuilder, kernel_file};
use crate::tones::grid::BLOCK_CELLS;
use crate::tones::parts::{FIRST_CHILD, FIRST_HALF, RADIX, SLOTS};
use crate::tones::scores::{MAX_CELL, PEDESTAL};

/// The most work-items that make words side by side.
pub(super) const WORD_THREADS: usize = 128;
/// The rows of a layer that a work-group of them makes.
pub(super) const GROUP_ROWS: usize = 8;
/// The words of the root's rows that a work-group tests.
pub(super) const TILE_WORDS: usize = 64;
/// How many words of a row a work-item makes at once, in a layer that is kept and below the root. In the latter, this many
/// work-items share a row.
const KEPT_RUN: usize = 4;
const LOWER_RUN: usize = 5;
const LOWER_ROW_ITEMS: usize = 16;
/// Such a run may read up to this many words past its row's end.
pub(super) const OVERRUN_WORDS: usize = WORD_THREADS;
/// Four work-groups with this much local memory fit in a compute unit of a large card.
const MOST_LOCAL_BYTES: usize = 54 << 10;
/// A lead is one integer. From the lowest bit up, it has its cell, its row of the root, and how far its sum is above the floor.
pub(super) const LEAD_ROW_BIT: u32 = BLOCK_CELLS.ilog2();
pub(super) const LEAD_SUM_BIT: u32 = LEAD_ROW_BIT + 12;
pub(super) const CELLS_IN_WORD: usize = 8;

/// See `kernels/tones/words.cl`.
#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub(in crate::tones) struct Word([u16; CELLS_IN_WORD]);

built_in_types!(Word = "Word");

shared_structs! {
    /// One row of a tree's layer.
    pub(in crate::tones) struct TreeRow {
        /// How many slots it has sums for, if it is of the root.
        pub slots: u32,
        pub count: u32,
        pub terms: [u32; RADIX],
    }

    /// Where a [batch](super::batches) has its rows among all.
    pub(in crate::tones) struct RootBatch {
        pub first_lower: u32,
        pub lower_rows: u32,
        pub lower_length: u32,
        pub first_upper: u32,
        pub upper_rows: u32,
        /// The number of its first row in the root.
        pub first_root_row: u32,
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
        batches: Input<'a, RootBatch>,
        first_batch: u32,
        rows: Input<'a, TreeRow>,
        below: Input<'a, Word>,
        start: u32,
        shift: u32,
        length: u32,
        first_word: u32,
        words: u32,
        first_block: u32,
        blocks: u32,
        lead_floor: u32,
        highest: Output<'a, u32>,
    }
}

/// The words that a work-group of the root has in local memory.
pub(super) fn local_words(limits: &Limits) -> usize {
    limits.local_bytes.min(MOST_LOCAL_BYTES) / size_of::<Word>()
}

impl StackKernel {
    /// The kernels that a tree needs. `Top` adds up its last two layers, and `Stack` any others.
    pub fn for_tree(tree: &Tree) -> Vec<Self> {
        let mut kernels = vec![Self::Widen, Self::Pack, Self::Top];
        if tree.layers.len() > 2 {
            kernels.push(Self::Stack);
        }
        kernels
    }

    /// It serves every tree of as many spectra as this one.
    pub fn source(self, tree: &Tree, limits: &Limits) -> KernelSource {
        // Each work-item of the root ends by putting its highest sums in local memory.
        let for_root = (1 << (local_words(limits) / SLOTS).ilog2()).min(4 * TILE_WORDS);
        let threads = if self == Self::Top { for_root } else { WORD_THREADS }.min(limits.group_threads);
        let builder = SourceBuilder::new(self.name(), threads, limits).code(kernel_file!("tones/words.cl"));
        let (kept, last) = tree.layers.split_at(tree.layers.len().saturating_sub(2));
        let root_terms = tree.root().rows[0].len();
        let builder = match self {
            Self::Widen => builder
                .define("PEDESTAL", usize::from(PEDESTAL))
                .define("MAX_CELL", usize::from(MAX_CELL))
                .code(kernel_file!("tones/tone_widen.cl")),
            Self::Pack => builder.code(kernel_file!("tones/tone_pack.cl")),
            Self::Stack => with_rows_of(builder, kept)
                .define("RUN", KEPT_RUN)
                .define("GROUP_ROWS", GROUP_ROWS)
                .code(kernel_file!("tones/tone_stack.cl")),
            Self::Top => with_rows_of(builder, &last[..last.len() - 1])
                .variant(root_terms)
                .define("ROOT_TERMS", root_terms)
                .define("RUN", LOWER_RUN)
                .define("ROW_ITEMS", LOWER_ROW_ITEMS)
                .define("BLOCK_CELLS", BLOCK_CELLS)
                .define("TILE", TILE_WORDS)
                .define("LOCAL_WORDS", local_words(limits))
                .define("FIRST_HALF", FIRST_HALF)
                .define("FIRST_CHILD", FIRST_CHILD)
                .define("SLOTS", SLOTS)
                .define("LEAD_ROW_BIT", LEAD_ROW_BIT as usize)
                .define("LEAD_SUM_BIT", LEAD_SUM_BIT as usize)
                .define("PACKED_MAX", limits.packed_max.into())
                .code(kernel_file!("tones/tone_top.cl")),
        };
        builder.finish()
    }
}

/// Adds the code that makes the rows of these layers. Without any, a row is a copy of a spectrum.
fn with_rows_of(builder: SourceBuilder, layers: &[Layer]) -> SourceBuilder {
    let counts = || layers.iter().flat_map(|layer| &layer.rows).map(Vec::len);
    let fewest = counts().min().unwrap_or(1);
    let most = counts().max().unwrap_or(1);
    builder
        .variant(format!("{fewest}to{most}"))
        .define("RADIX", RADIX)
        .define("FEWEST_TERMS", fewest)
        .define("MOST_TERMS", most)
        .code(kernel_file!("tones/tree_rows.cl"))
}
