//! The tree's sums in 16-bit vectors, for one block of tracks.

use fearless_simd::{Simd, prelude::*, u16x32};
use fearless_simd_macros::simd;

use crate::compute::cpu::simd::AlignedBuffer;
use crate::tones::tree::{Layer, ROW_UNIT, Term, Tree};

/// More drifts in a tree share more of their sums, but this many already take 2 MiB for a block.
pub(super) const DRIFTS_IN_TREE: usize = 800;

/// Rows of cells, `stride` apart.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub cells: &'a [u16],
    pub stride: usize,
}

/// One thread's buffers, for two layers in turn.
pub(super) struct Layers([AlignedBuffer<u16>; 2]);

impl Layers {
    pub fn new<'a>(trees: impl Iterator<Item = &'a Tree>, cells: usize) -> Self {
        let sizes =
            trees.flat_map(|tree| &tree.layers).map(|layer| layer.rows.len() * (cells + layer.overhang));
        let size = sizes.max().unwrap_or(0);
        Self([AlignedBuffer::new(size), AlignedBuffer::new(size)])
    }
}

/// The highest sum of the tracks that start in the first `cells` cells of a map.
#[simd]
pub(super) fn highest_sum<S: Simd>(
    simd: S,
    tree: &Tree,
    map: Rows,
    cells: usize,
    layers: &mut Layers,
) -> u16 {
    let ([below, above], mut highest) = (&mut layers.0, u16x32::splat(simd, 0));
    let (mut below, mut above, mut previous) = (below, above, None::<&Layer>);
    for (depth, layer) in tree.layers.iter().enumerate() {
        let input = previous.map_or(map, |layer| {
            let stride = cells + layer.overhang;
            Rows { cells: below.prefix(layer.rows.len() * stride), stride }
        });
        let stride = cells + layer.overhang;
        let output = above.prefix(layer.rows.len() * stride);
        if depth + 1 == tree.layers.len() {
            for terms in &layer.rows {
                add(
                    simd,
                    input,
                    terms,
                    output[..stride].as_chunks_mut().0,
                    #[inline(always)]
                    |sum, _| highest = highest.max(sum),
                );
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
        (below, above, previous) = (above, below, Some(layer));
    }
    highest.as_slice().iter().copied().max().unwrap_or(0)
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
    let (count, mut rows) = (out.len(), [&[][..]; COUNT]);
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
