//! A map on a device, and the launches that widen it and add it up. That is done one *slice* of its words at a time.

use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::kernels::{self, CELLS_IN_WORD, GROUP_ROWS, StackKernel, TreeRow, WORD_THREADS, Word};
use super::map::{MapLayout, Section};
use super::tree::Term;
use crate::compute::opencl::Device;
use crate::compute::opencl::arguments::Arguments;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::compiler::CompiledKernel;
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::tones::grid::Grid;
use crate::tones::parts::parts;
use crate::tones::scores::Scores;

/// The sizes of a device's buffers, in words.
pub(in crate::tones) struct StackSizes {
    layout: MapLayout,
}

pub(in crate::tones) struct DeviceStack {
    pub layout: MapLayout,
    /// `map[spectrum][word of the row]`. The caller fills in the cells of width 0.
    pub map: Buffer<Word>,
    /// These hold the layers in turn. The caller may use them while it makes a map.
    pub scratch: [Buffer<Word>; 2],
    kernels: Vec<Arc<CompiledKernel>>,
    /// One for each width.
    slicings: Vec<Slicing>,
    tree_rows: Buffer<TreeRow>,
}

/// How one width is added up.
struct Slicing {
    slice_words: usize,
    /// Where each layer below the root has its rows in `tree_rows`.
    layers: Vec<Range<usize>>,
    /// The same for the root. It has each part's rows in turn, with empty ones to fill up the part's last work-group.
    root: Range<usize>,
}

/// Where the highest sums of a width's blocks go.
#[derive(Clone, Copy)]
struct Destination<'a> {
    highest: &'a Buffer<u32>,
    first_block: usize,
}

impl StackSizes {
    pub fn new(grid: Grid) -> Self {
        Self { layout: MapLayout::new(grid, usize::MAX, CELLS_IN_WORD) }
    }

    pub fn map_words(&self) -> usize {
        self.layout.grid.spectra * self.layout.row_length()
    }

    /// The least that a scratch buffer must hold.
    pub fn least_scratch_words(&self) -> usize {
        self.scratch_words(WORD_THREADS)
    }

    /// The most that is of any use.
    pub fn useful_scratch_words(&self) -> usize {
        self.scratch_words(self.layout.grid.cells(0) / CELLS_IN_WORD)
    }

    fn scratch_words(&self, slice_words: usize) -> usize {
        let layers = self.layout.sections.iter().flat_map(|section| &section.trees[0].layers);
        layers.map(|layer| layer.rows.len() * (slice_words + layer.overhang)).max().unwrap_or(0)
    }
}

impl DeviceStack {
    /// It builds its kernels on the current pool's threads. `scratch_words` is at least what `sizes` ask for.
    pub fn new(device: &Device, sizes: StackSizes, scratch_words: usize) -> Result<Self, Error> {
        assert!(scratch_words >= sizes.least_scratch_words());
        let map = Buffer::new(device, sizes.map_words())?;
        let layout = sizes.layout;
        let mut tree_rows = Vec::new();
        let mut slicings = Vec::new();
        for (width, section) in layout.sections.iter().enumerate() {
            let layers = &section.trees[0].layers;
            let fitting = layers.iter().map(|layer| scratch_words / layer.rows.len() - layer.overhang);
            let longest = 1 << fitting.fold(usize::MAX, usize::min).ilog2();
            let slice_words = (layout.grid.cells(width) / CELLS_IN_WORD).min(longest);
            let mut stride = layout.row_length();
            let mut slicing = Slicing { slice_words, layers: Vec::new(), root: 0..0 };
            for layer in &layers[..layers.len() - 1] {
                let first = tree_rows.len();
                tree_rows.extend(layer.rows.iter().map(|terms| tree_row(0, terms, stride)));
                slicing.layers.push(first..tree_rows.len());
                stride = slice_words + layer.overhang;
            }
            let first = tree_rows.len();
            for (index, part) in parts(layout.grid.spectra).iter().enumerate() {
                tree_rows
                    .extend(section.trees[0].rows_of(part).map(|(_, terms)| tree_row(index, terms, stride)));
                let filled = (tree_rows.len() - first).next_multiple_of(GROUP_ROWS);
                tree_rows.resize(first + filled, tree_row(index, &[], stride));
            }
            slicing.root = first..tree_rows.len();
            slicings.push(slicing);
        }
        let build = |kernel: &StackKernel| device.build(&kernel.source(&device.limits));
        Ok(Self {
            layout,
            map,
            scratch: [Buffer::new(device, scratch_words)?, Buffer::new(device, scratch_words)?],
            tree_rows: Buffer::constant(device, &tree_rows)?,
            kernels: StackKernel::ALL.par_iter().map(build).collect::<Result<_, _>>()?,
            slicings,
        })
    }

    /// How many highest sums a map has: `[part][block]`.
    pub fn sums_in_map(&self) -> usize {
        parts(self.layout.grid.spectra).len() * self.layout.grid.blocks(0).count()
    }

    /// Fills in the cells of width 0 from `cells[spectrum][cell]`.
    pub fn pack(&self, queue: &mut Queue, cells: &Buffer<u16>) -> Result<(), Error> {
        let MapLayout { grid, sections } = &self.layout;
        assert!(grid.spectra * grid.cells(0) <= cells.capacity());
        let pack = kernels::Pack {
            cells: cells.input(),
            words: self.words(0) as u32,
            lead: grid.reach(0) as u32,
            length: sections[0].length as u32,
            row_length: self.layout.row_length() as u32,
            map: self.map.output(),
        };
        self.launch(queue, [self.groups_for(sections[0].length), grid.spectra], pack)
    }

    /// The score of each block of one map, from its highest sums.
    pub fn scores_of(&self, highest: &[u32], scores: &Scores) -> impl Iterator<Item = f32> {
        let blocks = self.layout.grid.blocks(0).count();
        self.layout.grid.blocks(0).enumerate().map(move |(index, block)| {
            self.layout.score(scores, block.width, highest[index..].iter().step_by(blocks).copied())
        })
    }

    /// Widens the map, adds it up, and leaves its highest sums in `highest`, from `first_block` on.
    pub fn stack(&self, queue: &mut Queue, highest: &Buffer<u32>, first_block: usize) -> Result<(), Error> {
        let grid = &self.layout.grid;
        assert!(first_block + self.sums_in_map() <= highest.capacity());
        for width in 1..grid.widths {
            self.widen(queue, width)?;
        }
        let mut destination = Destination { highest, first_block };
        for width in 0..grid.widths {
            for first_word in (0..self.words(width)).step_by(self.slicings[width].slice_words) {
                self.stack_slice(queue, width, first_word, destination)?;
            }
            destination.first_block += grid.block_count(width);
        }
        Ok(())
    }

    /// Makes a width's cells from those of the one before.
    fn widen(&self, queue: &mut Queue, width: usize) -> Result<(), Error> {
        let MapLayout { grid, sections } = &self.layout;
        let Section { start, length, .. } = sections[width];
        let widen = kernels::Widen {
            narrow: (sections[width - 1].start + grid.reach(width - 1)) as u32,
            wide: start as u32,
            words: self.words(width) as u32,
            lead: grid.reach(width) as u32,
            length: length as u32,
            row_length: self.layout.row_length() as u32,
            rung: if grid.ladder.is_some() { width as u32 } else { 0 },
            map: self.map.output(),
        };
        self.launch(queue, [self.groups_for(length), grid.spectra], widen)
    }

    fn stack_slice(
        &self,
        queue: &mut Queue,
        width: usize,
        first_word: usize,
        destination: Destination,
    ) -> Result<(), Error> {
        let section = &self.layout.sections[width];
        let slicing = &self.slicings[width];
        let layers = &section.trees[0].layers;
        let mut below = &self.map;
        let mut start = section.start + first_word;
        for (depth, (layer, rows)) in layers.iter().zip(&slicing.layers).enumerate() {
            let above = &self.scratch[depth % 2];
            let length = slicing.slice_words + layer.overhang;
            let stack = kernels::Stack {
                rows: self.tree_rows.input(),
                first_row: rows.start as u32,
                row_count: rows.len() as u32,
                below: below.input(),
                start: start as u32,
                shift: layer.shift,
                length: length as u32,
                above: above.output(),
            };
            self.launch(queue, [rows.len().div_ceil(GROUP_ROWS), self.groups_for(length)], stack)?;
            below = above;
            start = 0;
        }
        let rows = &slicing.root;
        let top = kernels::Top {
            rows: self.tree_rows.input(),
            first_row: rows.start as u32,
            row_count: rows.len() as u32,
            below: below.input(),
            start: start as u32,
            length: slicing.slice_words as u32,
            first_word: first_word as u32,
            words: self.words(width) as u32,
            first_block: destination.first_block as u32,
            blocks: self.layout.grid.blocks(0).count() as u32,
            highest: destination.highest.output(),
        };
        self.launch(queue, [rows.len() / GROUP_ROWS, self.groups_for(slicing.slice_words)], top)
    }

    /// The words of a width's row, without the lead and the overhang.
    fn words(&self, width: usize) -> usize {
        self.layout.grid.cells(width) / CELLS_IN_WORD
    }

    /// The work-groups that it takes to make this many words side by side.
    fn groups_for(&self, words: usize) -> usize {
        words.div_ceil(self.kernels[StackKernel::Stack as usize].threads)
    }

    fn launch<A>(&self, queue: &mut Queue, groups: [usize; 2], arguments: A) -> Result<(), Error>
    where
        A: Arguments<Kernel = StackKernel>,
    {
        // SAFETY: the arguments' type names the kernel. `new` sizes each buffer for the groups and the offsets that the
        // other methods give, and `stack` checks the size of the caller's.
        unsafe {
            queue.launch(&self.kernels[A::KERNEL as usize], self.layout.grid.length, groups, &arguments)
        }
    }
}

/// A row's terms as the kernels take them, for a layer below whose rows are `stride` words apart.
fn tree_row(part: usize, terms: &[Term], stride: usize) -> TreeRow {
    let start = |at: usize| terms.get(at).map_or(0, |term| (term.row * stride + term.offset) as u32);
    TreeRow { part: part as u32, count: terms.len() as u32, terms: std::array::from_fn(start) }
}
