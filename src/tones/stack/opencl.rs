//! A map on a device, and the launches that widen it and add it up. That is done one *slice* of its words at a time.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;

use super::batches::{LONGEST_OVERHANG, batches};
use super::kernels::{
    self, CELLS_IN_WORD, GROUP_ROWS, LEAD_ROW_BIT, LEAD_SUM_BIT, OVERRUN_WORDS, RootBatch, StackKernel,
    TILE_WORDS, TreeRow, WORD_THREADS, Word, local_words,
};
use super::map::{Lead, MapLayout, Section, Stacked};
use super::tree::{Layer, Term};
use crate::compute::opencl::Device;
use crate::compute::opencl::arguments::Arguments;
use crate::compute::opencl::buffer::Buffer;
use crate::compute::opencl::compiler::CompiledKernel;
use crate::compute::opencl::queue::Queue;
use crate::error::Error;
use crate::tones::grid::{BLOCK_CELLS, Grid};
use crate::tones::parts::{SLOTS, slots_of};
use crate::tones::scores::Scores;

/// What may be read past the last row of a buffer.
const SPARE_WORDS: usize = LONGEST_OVERHANG + OVERRUN_WORDS;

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
    kernels: BTreeMap<StackKernel, Arc<CompiledKernel>>,
    /// One for each width.
    slicings: Vec<Slicing>,
    tree_rows: Buffer<TreeRow>,
    root_batches: Buffer<RootBatch>,
}

/// How one width is added up.
struct Slicing {
    slice_words: usize,
    /// Where each of the layers that are kept has its rows in `tree_rows`.
    layers: Vec<Range<usize>>,
    /// Where the last two layers have theirs in `root_batches`.
    batches: Range<usize>,
    lead_floor: u16,
}

/// What the kernels are told of all widths' trees.
#[derive(Default)]
struct Tables {
    rows: Vec<TreeRow>,
    batches: Vec<RootBatch>,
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
        let layers = self.layout.sections.iter().flat_map(kept_layers);
        layers.map(|layer| layer.rows.len() * (slice_words + layer.overhang)).max().unwrap_or(0)
    }
}

impl DeviceStack {
    /// It builds its kernels on the current pool's threads. `scratch_words` is at least what `sizes` ask for.
    pub fn new(
        device: &Device,
        sizes: StackSizes,
        scores: &Scores,
        scratch_words: usize,
    ) -> Result<Self, Error> {
        assert!(scratch_words >= sizes.least_scratch_words());
        let map = Buffer::new(device, sizes.map_words() + SPARE_WORDS)?;
        let layout = sizes.layout;
        let mut tables = Tables::default();
        let room = local_words(&device.limits);
        let slicing = |width| tables.add_width(&layout, width, scores, scratch_words, room);
        let slicings = (0..layout.grid.widths).map(slicing).collect();
        let tree = &layout.sections[0].trees[0];
        let build = |kernel: StackKernel| Ok((kernel, device.build(&kernel.source(tree, &device.limits))?));
        let kernels = StackKernel::for_tree(tree).into_par_iter().map(build).collect::<Result<_, Error>>()?;
        Ok(Self {
            layout,
            map,
            scratch: [
                Buffer::new(device, scratch_words + SPARE_WORDS)?,
                Buffer::new(device, scratch_words + SPARE_WORDS)?,
            ],
            tree_rows: Buffer::constant(device, &tables.rows)?,
            root_batches: Buffer::constant(device, &tables.batches)?,
            kernels,
            slicings,
        })
    }

    /// How many highest sums a map has: `[slot][block]`, and then a lead for each block.
    pub fn sums_in_map(&self) -> usize {
        (SLOTS + 1) * self.layout.grid.blocks(0).count()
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

    /// What the highest sums of the map of one chirp rate mean.
    pub fn stacked(&self, highest: &[u32], rate: i32, scores: &Scores) -> Result<Stacked, Error> {
        let blocks = self.layout.grid.blocks(0).count();
        let drifts = &self.layout.sections[0].trees[0].drifts;
        let mut stacked = Stacked::default();
        for (index, block) in self.layout.grid.blocks(rate).enumerate() {
            stacked
                .scores
                .push(self.layout.score(scores, block.width, |slot| highest[slot * blocks + index]));
            let lead = highest[SLOTS * blocks + index];
            let height = highest[index].saturating_sub(self.slicings[block.width].lead_floor.into());
            if lead >> LEAD_SUM_BIT != height.min(u32::MAX >> LEAD_SUM_BIT) {
                return Err(Error::WrongAnswer("a block's lead is not its best track".to_owned()));
            }
            if lead != 0 {
                let row = (lead % (1 << LEAD_SUM_BIT)) >> LEAD_ROW_BIT;
                let drift = drifts.get(row as usize);
                let &drift = drift.ok_or_else(|| Error::WrongAnswer("a lead is on no track".to_owned()))?;
                stacked.leads.push(Lead { block, cell: lead as usize % BLOCK_CELLS, drift });
            }
        }
        Ok(stacked)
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
        let top = kernels::Top {
            batches: self.root_batches.input(),
            first_batch: slicing.batches.start as u32,
            rows: self.tree_rows.input(),
            below: below.input(),
            start: start as u32,
            shift: layers.iter().nth_back(1).map_or(0, |layer| layer.shift),
            length: slicing.slice_words as u32,
            first_word: first_word as u32,
            words: self.words(width) as u32,
            first_block: destination.first_block as u32,
            blocks: self.layout.grid.blocks(0).count() as u32,
            lead_floor: slicing.lead_floor.into(),
            highest: destination.highest.output(),
        };
        self.launch(queue, [slicing.batches.len(), slicing.slice_words.div_ceil(TILE_WORDS)], top)
    }

    /// The words of a width's row, without the lead and the overhang.
    fn words(&self, width: usize) -> usize {
        self.layout.grid.cells(width) / CELLS_IN_WORD
    }

    /// The work-groups that it takes to make this many words side by side.
    fn groups_for(&self, words: usize) -> usize {
        words.div_ceil(self.kernels[&StackKernel::Widen].threads)
    }

    fn launch<A>(&self, queue: &mut Queue, groups: [usize; 2], arguments: A) -> Result<(), Error>
    where
        A: Arguments<Kernel = StackKernel>,
    {
        // SAFETY: the arguments' type names the kernel. `new` sizes each buffer for the groups and the offsets that the
        // other methods give, and `stack` checks the size of the caller's.
        unsafe { queue.launch(&self.kernels[&A::KERNEL], self.layout.grid.length, groups, &arguments) }
    }
}

impl Tables {
    /// A work-group has `room` words of local memory.
    fn add_width(
        &mut self,
        layout: &MapLayout,
        width: usize,
        scores: &Scores,
        scratch_words: usize,
        room: usize,
    ) -> Slicing {
        let section = &layout.sections[width];
        let fitting =
            kept_layers(section).iter().map(|layer| scratch_words / layer.rows.len() - layer.overhang);
        let longest = 1 << fitting.fold(usize::MAX, usize::min).ilog2();
        let slice_words = (layout.grid.cells(width) / CELLS_IN_WORD).min(longest);
        let mut stride = layout.row_length();
        let mut layers = Vec::new();
        for layer in kept_layers(section) {
            layers.push(self.add_rows(layer.rows.iter().map(|terms| tree_row(0, terms, stride))));
            stride = slice_words + layer.overhang;
        }
        let tree = &section.trees[0];
        let first_batch = self.batches.len();
        let tile_words = TILE_WORDS.min(slice_words);
        for batch in batches(tree, tile_words, room) {
            let length = tile_words + batch.overhang;
            let lower = self.add_rows(batch.lower.iter().map(|terms| tree_row(0, terms, stride)));
            let slots = tree.drifts[batch.rows.clone()].iter().map(|&drift| slots_of(&scores.parts, drift));
            let upper =
                self.add_rows(slots.zip(&batch.upper).map(|(slots, terms)| tree_row(slots, terms, length)));
            self.batches.push(RootBatch {
                first_lower: lower.start as u32,
                lower_rows: lower.len() as u32,
                lower_length: length as u32,
                first_upper: upper.start as u32,
                upper_rows: upper.len() as u32,
                first_root_row: batch.rows.start as u32,
            });
        }
        let lead_floor = layout.lead_floor(scores, width);
        Slicing { slice_words, layers, batches: first_batch..self.batches.len(), lead_floor }
    }

    /// Gives the place of the new rows.
    fn add_rows(&mut self, rows: impl Iterator<Item = TreeRow>) -> Range<usize> {
        let first = self.rows.len();
        self.rows.extend(rows);
        first..self.rows.len()
    }
}

/// The layers that pass through global memory, which are all but the last two.
fn kept_layers(section: &Section) -> &[Layer] {
    let layers = &section.trees[0].layers;
    &layers[..layers.len().saturating_sub(2)]
}

/// A row's terms as the kernels take them, for a layer below whose rows are `stride` words apart.
fn tree_row(slots: usize, terms: &[Term], stride: usize) -> TreeRow {
    let start = |at: usize| terms.get(at).map_or(0, |term| (term.row * stride + term.offset) as u32);
    TreeRow { slots: slots as u32, count: terms.len() as u32, terms: std::array::from_fn(start) }
}
