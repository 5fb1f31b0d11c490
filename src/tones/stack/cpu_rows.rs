//! Puts a spectrum's scaled powers into a map's row, in vectors.

use fearless_simd::{Simd, f32x16, prelude::*, u16x32, u32x16};
use fearless_simd_macros::simd;

use super::map::MapLayout;
use super::tree::ROW_UNIT;
use crate::tones::scores::{CELL_SHIFT, MAX_CELL};

/// The cells of powers that are given over the knee. This is [`crate::tones::scores::compressed`], rounded.
#[simd]
pub(in crate::tones) fn compress<S: Simd>(simd: S, powers: &[f32], cells: &mut [u16]) {
    let less = 1f32.to_bits() - (1 << (CELL_SHIFT - 1));
    for (cells, [low, high]) in cells.as_chunks_mut().0.iter_mut().zip(powers.as_chunks().0.as_chunks().0) {
        let low: u32x16<S> = (f32x16::load_array_ref(simd, low) + 1.0).bitcast();
        let high: u32x16<S> = (f32x16::load_array_ref(simd, high) + 1.0).bitcast();
        ((low - less) >> CELL_SHIFT).narrow((high - less) >> CELL_SHIFT).min(MAX_CELL).store_array(cells);
    }
}

/// Fills a row at all widths, so that its cell 0 is the spectrum's cell `shear`.
#[simd]
pub(in crate::tones) fn fill_row<S: Simd>(
    simd: S,
    layout: &MapLayout,
    cells: &[u16],
    shear: i64,
    row: &mut [u16],
) {
    let MapLayout { grid, sections } = layout;
    copy_round(cells, shear - grid.reach(0) as i64, &mut row[..sections[0].length]);
    for width in 1..grid.widths {
        let lead = grid.reach(width);
        let count = grid.cells(width);
        let (narrower, rest) = row.split_at_mut(sections[width].start);
        let narrow = &narrower[sections[width - 1].start + grid.reach(width - 1)..][..2 * count + 2];
        let wide = &mut rest[..sections[width].length];
        widen(simd, narrow, &mut wide[lead..]);
        for at in (0..lead).rev() {
            wide[at] = wide[at + count];
        }
        for at in lead + count..wide.len() {
            wide[at] = wide[at - count];
        }
    }
}

/// Fills `out` from a circle of cells, whose number is a power of two, starting at cell `first`.
#[inline(always)]
fn copy_round(cells: &[u16], first: i64, mut out: &mut [u16]) {
    let mut cell = first as usize;
    while !out.is_empty() {
        cell &= cells.len() - 1;
        let (piece, later) = out.split_at_mut(out.len().min(cells.len() - cell));
        piece.copy_from_slice(&cells[cell..][..piece.len()]);
        cell += piece.len();
        out = later;
    }
}

/// Wide cell n is the mean of narrow cells 2n and 2n + 2, rounded up.
#[inline(always)]
fn widen<S: Simd>(simd: S, narrow: &[u16], wide: &mut [u16]) {
    let lower = narrow.as_chunks::<ROW_UNIT>().0.as_chunks().0;
    let upper = narrow[2..].as_chunks::<ROW_UNIT>().0.as_chunks().0;
    for (wide, ([a, b], [c, d])) in wide.as_chunks_mut().0.iter_mut().zip(lower.iter().zip(upper)) {
        let low = u16x32::load_array_ref(simd, a) + u16x32::load_array_ref(simd, c);
        let high = u16x32::load_array_ref(simd, b) + u16x32::load_array_ref(simd, d);
        ((low.unzip_low(high) + 1) >> 1).store_array(wide);
    }
}
