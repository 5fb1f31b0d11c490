//! The tree's sums in 16-bit vectors. The threads share the blocks of a few maps.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u16x32};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::map::{Lead, MapLayout, Stacked};
use super::tree::{Layer, ROW_UNIT, Term, Tree};
use crate::compute::cpu::simd::AlignedBuffer;
use crate::error::Error;
use crate::tones::grid::{BLOCK_CELLS, Grid, TrackBlock};
use crate::tones::parts::{FIRST_CHILD, FIRST_HALF, Part, SLOTS, slots_of};
use crate::tones::scores::Scores;
use crate::tones::watch::Watch;

/// More drifts in a tree share more of their sums, but the layers of this many still fit in a core's second cache.
const DRIFTS_IN_TREE: usize = 200;
/// A thread takes this many blocks at a time.
const BATCH_BLOCKS: usize = 16;

/// The cells that make one vector.
type Unit = [u16; ROW_UNIT];

/// Evaluates an expression in which a number of terms is a constant.
macro_rules! with_count {
    ($count:expr, $constant:ident => $body:expr) => {
        with_count!($count, $constant => $body, 1 2 3 4 5 6)
    };
    ($count:expr, $constant:ident => $body:expr, $($value:literal)*) => {
        match $count {
            $($value => {
                const $constant: usize = $value;
                $body
            })*
            _ => unreachable!("a node has up to six children"),
        }
    };
}

pub(in crate::tones) struct CpuStack {
    pub layout: MapLayout,
    pub scores: Scores,
    pub simd: Level,
    /// For each width, what a lead's integer is above.
    lead_floors: Vec<u16>,
}

/// Rows of cells, `stride` apart.
#[derive(Clone, Copy)]
struct Rows<'a> {
    cells: &'a [u16],
    stride: usize,
}

/// The highest sums that a block's tracks have had so far.
struct Highest {
    slots: [u16; SLOTS],
    /// What a track must beat to be the lead, and the cell and the drift of the one that has.
    lead_sum: u16,
    lead: Option<(usize, i32)>,
}

/// One thread's buffers, for two layers in turn.
pub(in crate::tones) struct LayerBuffers([AlignedBuffer<u16>; 2]);

impl CpuStack {
    pub fn new(grid: Grid, scores: &Scores, simd: Level) -> Self {
        let layout = MapLayout::new(grid, DRIFTS_IN_TREE, 1);
        let lead_floors = (0..grid.widths).map(|width| layout.lead_floor(scores, width)).collect();
        Self { layout, scores: scores.clone(), simd, lead_floors }
    }

    /// Stacks each block of these chirp rates, from `maps[spectrum][chirp rate][cell of the row]`.
    pub fn block_scores(&self, maps: &[u16], rates: &[i32], watch: &Watch) -> Result<Stacked, Error> {
        let row_length = self.layout.row_length();
        let mut jobs = Vec::new();
        for (index, &rate) in rates.iter().enumerate() {
            let map = Rows { cells: &maps[index * row_length..], stride: rates.len() * row_length };
            jobs.extend(self.layout.grid.blocks(rate).map(|block| (map, block)));
        }
        let score_batch = |buffers: &mut LayerBuffers, batch: &[(Rows, TrackBlock)]| {
            watch.check()?;
            let mut stacked = Stacked::default();
            watch.time("stack", || {
                for &(map, block) in batch {
                    self.stack_block(map, block, &self.scores, buffers, &mut stacked);
                }
            });
            Ok(stacked)
        };
        let batches = jobs.par_chunks(BATCH_BLOCKS).map_init(|| LayerBuffers::new(&self.layout), score_batch);
        let mut stacked = Stacked::default();
        batches.collect::<Result<Vec<Stacked>, Error>>()?.into_iter().for_each(|batch| stacked.append(batch));
        Ok(stacked)
    }

    /// The scores of some blocks of one map, on this thread alone and with these statistics.
    pub fn scores_of_map(
        &self,
        map: &[u16],
        blocks: &[TrackBlock],
        scores: &Scores,
        buffers: &mut LayerBuffers,
    ) -> Vec<f32> {
        let map = Rows { cells: map, stride: self.layout.row_length() };
        let mut stacked = Stacked::default();
        for &block in blocks {
            self.stack_block(map, block, scores, buffers, &mut stacked);
        }
        stacked.scores
    }

    fn stack_block(
        &self,
        map: Rows,
        block: TrackBlock,
        scores: &Scores,
        buffers: &mut LayerBuffers,
        stacked: &mut Stacked,
    ) {
        let section = &self.layout.sections[block.width];
        let rows = Rows { cells: &map.cells[section.start + block.index * BLOCK_CELLS..], ..map };
        let cells = self.layout.grid.block_cells(block.width);
        let mut highest = Highest { slots: [0; SLOTS], lead_sum: self.lead_floors[block.width], lead: None };
        for tree in &section.trees {
            dispatch!(self.simd, simd => raise_highest(simd, tree, &scores.parts, rows, cells, buffers, &mut highest));
        }
        stacked.scores.push(self.layout.score(scores, block.width, |slot| highest.slots[slot].into()));
        stacked.leads.extend(highest.lead.map(|(cell, drift)| Lead { block, cell, drift }));
    }
}

impl LayerBuffers {
    pub fn new(layout: &MapLayout) -> Self {
        let trees = layout.sections.iter().flat_map(|section| &section.trees);
        let layers = trees.flat_map(|tree| &tree.layers);
        let size = layers.map(|layer| layer.rows.len() * (BLOCK_CELLS + layer.overhang)).max().unwrap_or(0);
        Self([AlignedBuffer::new(size), AlignedBuffer::new(size)])
    }
}

/// Raises the highest sums to those of the tracks that start in the first `cells` cells of a map.
#[simd]
fn raise_highest<S: Simd>(
    simd: S,
    tree: &Tree,
    parts: &[Part],
    map: Rows,
    cells: usize,
    buffers: &mut LayerBuffers,
    highest: &mut Highest,
) {
    let [mut below, mut above] = buffers.0.each_mut();
    let mut previous: Option<&Layer> = None;
    for (depth, layer) in tree.layers.iter().enumerate() {
        let input = previous.map_or(map, |layer| {
            let stride = cells + layer.overhang;
            Rows { cells: below.prefix(layer.rows.len() * stride), stride }
        });
        if depth + 1 == tree.layers.len() {
            with_count!(layer.rows[0].len(), COUNT => test_root::<S, COUNT>(simd, tree, parts, input, cells, highest));
        } else {
            let stride = cells + layer.overhang;
            let output = above.prefix(layer.rows.len() * stride);
            for (terms, out) in layer.rows.iter().zip(output.chunks_exact_mut(stride)) {
                let out = out.as_chunks_mut().0;
                with_count!(terms.len(), COUNT => add::<S, COUNT>(simd, input, terms, layer.shift, out));
            }
        }
        std::mem::swap(&mut below, &mut above);
        previous = Some(layer);
    }
}

#[inline(always)]
fn add<S: Simd, const COUNT: usize>(simd: S, input: Rows, terms: &[Term], shift: u32, out: &mut [Unit]) {
    let rows = input.of_terms::<COUNT>(terms, out.len());
    for (at, out) in out.iter_mut().enumerate() {
        (sum_of(&load(simd, &rows, at)) >> shift).store_array(out);
    }
}

/// The root's sums are only tested, and not kept. One load of each term serves all the parts.
#[inline(always)]
fn test_root<S: Simd, const COUNT: usize>(
    simd: S,
    tree: &Tree,
    parts: &[Part],
    input: Rows,
    cells: usize,
    highest: &mut Highest,
) {
    let units = cells / ROW_UNIT;
    let mut tops = [u16x32::splat(simd, 0); SLOTS];
    for (terms, &drift) in tree.root().rows.iter().zip(&tree.drifts) {
        let rows = input.of_terms::<COUNT>(terms, units);
        match slots_of(parts, drift) {
            FIRST_HALF => raise_tops::<S, COUNT, FIRST_HALF>(simd, &rows, units, &mut tops),
            FIRST_CHILD => raise_tops::<S, COUNT, FIRST_CHILD>(simd, &rows, units, &mut tops),
            _ => raise_tops::<S, COUNT, SLOTS>(simd, &rows, units, &mut tops),
        }
        if tops[0].simd_gt(highest.lead_sum).any_true() {
            for at in 0..units {
                for (lane, &sum) in sum_of(&load(simd, &rows, at)).as_slice().iter().enumerate() {
                    if sum > highest.lead_sum {
                        highest.lead_sum = sum;
                        highest.lead = Some((at * ROW_UNIT + lane, drift));
                    }
                }
            }
        }
    }
    for (slot, top) in highest.slots.iter_mut().zip(tops) {
        *slot = top.as_slice().iter().copied().fold(*slot, u16::max);
    }
}

/// Raises the first `USED` slots to the sums of one of the root's rows.
#[inline(always)]
fn raise_tops<S: Simd, const COUNT: usize, const USED: usize>(
    simd: S,
    rows: &[&[Unit]; COUNT],
    units: usize,
    tops: &mut [u16x32<S>; SLOTS],
) {
    for at in 0..units {
        let terms = load(simd, rows, at);
        tops[0] = tops[0].max(sum_of(&terms));
        if USED > FIRST_HALF {
            tops[FIRST_HALF] = tops[FIRST_HALF].max(sum_of(&terms[..COUNT.div_ceil(2)]));
            tops[FIRST_HALF + 1] = tops[FIRST_HALF + 1].max(sum_of(&terms[COUNT / 2..]));
        }
        if USED > FIRST_CHILD {
            for (top, term) in tops[FIRST_CHILD..].iter_mut().zip(terms) {
                *top = top.max(term);
            }
        }
    }
}

impl<'a> Rows<'a> {
    /// The first `units` of each term.
    #[inline(always)]
    fn of_terms<const COUNT: usize>(self, terms: &[Term], units: usize) -> [&'a [Unit]; COUNT] {
        let mut rows = [&[][..]; COUNT];
        for (row, term) in rows.iter_mut().zip(&terms[..COUNT]) {
            *row = &self.cells[term.row * self.stride + term.offset..].as_chunks().0[..units];
        }
        rows
    }
}

#[inline(always)]
fn load<S: Simd, const COUNT: usize>(simd: S, rows: &[&[Unit]; COUNT], at: usize) -> [u16x32<S>; COUNT] {
    let mut terms = [u16x32::splat(simd, 0); COUNT];
    for (term, row) in terms.iter_mut().zip(rows) {
        *term = u16x32::load_array_ref(simd, &row[at]);
    }
    terms
}

#[inline(always)]
fn sum_of<S: Simd>(terms: &[u16x32<S>]) -> u16x32<S> {
    let mut sum = terms[0];
    for &term in &terms[1..] {
        sum += term;
    }
    sum
}
