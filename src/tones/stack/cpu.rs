//! The tree's sums in 16-bit vectors. The threads share the blocks of a few maps.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u16x32};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::map::MapLayout;
use super::tree::{Layer, ROW_UNIT, Term, Tree};
use crate::compute::cpu::simd::AlignedBuffer;
use crate::error::Error;
use crate::tones::grid::{BLOCK_CELLS, Grid, TrackBlock};
use crate::tones::parts::Part;
use crate::tones::scores::Scores;
use crate::tones::watch::Watch;

/// More drifts in a tree share more of their sums, but this many already take 2 MiB for a block.
const DRIFTS_IN_TREE: usize = 800;
/// A thread takes this many blocks at a time.
const BATCH_BLOCKS: usize = 16;

pub(in crate::tones) struct CpuStack {
    pub layout: MapLayout,
    pub scores: Scores,
    pub simd: Level,
}

/// Rows of cells, `stride` apart.
#[derive(Clone, Copy)]
struct Rows<'a> {
    cells: &'a [u16],
    stride: usize,
}

/// One thread's buffers, for two layers in turn.
pub(in crate::tones) struct LayerBuffers([AlignedBuffer<u16>; 2]);

impl CpuStack {
    pub fn new(grid: Grid, scores: &Scores, simd: Level) -> Self {
        Self { layout: MapLayout::new(grid, DRIFTS_IN_TREE, 1), scores: scores.clone(), simd }
    }

    /// The score of each block of these chirp rates, from `maps[spectrum][chirp rate][cell of the row]`.
    pub fn block_scores(&self, maps: &[u16], rates: &[i32], watch: &Watch) -> Result<Vec<f32>, Error> {
        let row_length = self.layout.row_length();
        let mut jobs = Vec::new();
        for (index, &rate) in rates.iter().enumerate() {
            let map = Rows { cells: &maps[index * row_length..], stride: rates.len() * row_length };
            jobs.extend(self.layout.grid.blocks(rate).map(|block| (map, block)));
        }
        let score_batch = |buffers: &mut LayerBuffers, batch: &[(Rows, TrackBlock)]| {
            watch.check()?;
            let scores =
                batch.iter().map(|&(map, block)| self.block_score(map, block, &self.scores, buffers));
            Ok(watch.time("stack", || scores.collect()))
        };
        let batches = jobs.par_chunks(BATCH_BLOCKS).map_init(|| LayerBuffers::new(&self.layout), score_batch);
        Ok(batches.collect::<Result<Vec<Vec<f32>>, Error>>()?.concat())
    }

    /// The same for some blocks of one map, on this thread alone and with these statistics.
    pub fn scores_of_map(
        &self,
        map: &[u16],
        blocks: &[TrackBlock],
        scores: &Scores,
        buffers: &mut LayerBuffers,
    ) -> Vec<f32> {
        let map = Rows { cells: map, stride: self.layout.row_length() };
        blocks.iter().map(|&block| self.block_score(map, block, scores, buffers)).collect()
    }

    fn block_score(&self, map: Rows, block: TrackBlock, scores: &Scores, buffers: &mut LayerBuffers) -> f32 {
        let section = &self.layout.sections[block.width];
        let rows = Rows { cells: &map.cells[section.start + block.index * BLOCK_CELLS..], ..map };
        let cells = self.layout.grid.block_cells(block.width);
        let parts = &scores.parts;
        let mut highest = vec![0; parts.len()];
        for tree in &section.trees {
            dispatch!(self.simd, simd => raise_highest(simd, tree, parts, rows, cells, buffers, &mut highest));
        }
        self.layout.score(scores, block.width, highest.into_iter().map(u32::from))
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

/// Raises each part's highest sum to that of the tracks that start in the first `cells` cells of a map.
#[simd]
fn raise_highest<S: Simd>(
    simd: S,
    tree: &Tree,
    parts: &[Part],
    map: Rows,
    cells: usize,
    buffers: &mut LayerBuffers,
    highest_of_parts: &mut [u16],
) {
    let [mut below, mut above] = buffers.0.each_mut();
    let mut previous: Option<&Layer> = None;
    for (depth, layer) in tree.layers.iter().enumerate() {
        let input = previous.map_or(map, |layer| {
            let stride = cells + layer.overhang;
            Rows { cells: below.prefix(layer.rows.len() * stride), stride }
        });
        let stride = cells + layer.overhang;
        let output = above.prefix(layer.rows.len() * stride);
        if depth + 1 == tree.layers.len() {
            for (part, highest_of_part) in parts.iter().zip(&mut *highest_of_parts) {
                let mut highest = u16x32::splat(simd, *highest_of_part);
                for (_, terms) in tree.rows_of(part) {
                    add(
                        simd,
                        input,
                        terms,
                        output[..stride].as_chunks_mut().0,
                        #[inline(always)]
                        |sum, _| highest = highest.max(sum),
                    );
                }
                *highest_of_part = highest.as_slice().iter().copied().fold(0, u16::max);
            }
        } else {
            let shift = layer.shift;
            for (terms, out) in layer.rows.iter().zip(output.chunks_exact_mut(stride)) {
                add(
                    simd,
                    input,
                    terms,
                    out.as_chunks_mut().0,
                    #[inline(always)]
                    |sum, out| (sum >> shift).store_array(out),
                );
            }
        }
        std::mem::swap(&mut below, &mut above);
        previous = Some(layer);
    }
}

/// Gives `take` each vector of a row's sums, with its place in `out`.
#[inline(always)]
fn add<S: Simd>(
    simd: S,
    input: Rows,
    terms: &[Term],
    out: &mut [[u16; ROW_UNIT]],
    take: impl FnMut(u16x32<S>, &mut [u16; ROW_UNIT]),
) {
    match terms.len() {
        1 => add_terms::<S, 1>(simd, input, terms, out, take),
        2 => add_terms::<S, 2>(simd, input, terms, out, take),
        3 => add_terms::<S, 3>(simd, input, terms, out, take),
        4 => add_terms::<S, 4>(simd, input, terms, out, take),
        5 => add_terms::<S, 5>(simd, input, terms, out, take),
        _ => add_terms::<S, 6>(simd, input, terms, out, take),
    }
}

#[inline(always)]
fn add_terms<S: Simd, const COUNT: usize>(
    simd: S,
    input: Rows,
    terms: &[Term],
    out: &mut [[u16; ROW_UNIT]],
    mut take: impl FnMut(u16x32<S>, &mut [u16; ROW_UNIT]),
) {
    let count = out.len();
    let mut rows = [&[][..]; COUNT];
    for (row, term) in rows.iter_mut().zip(&terms[..COUNT]) {
        *row = &input.cells[term.row * input.stride + term.offset..].as_chunks::<ROW_UNIT>().0[..count];
    }
    for at in 0..count {
        let mut sum = u16x32::load_array_ref(simd, &rows[0][at]);
        for row in &rows[1..] {
            sum += u16x32::load_array_ref(simd, &row[at]);
        }
        take(sum, &mut out[at]);
    }
}
