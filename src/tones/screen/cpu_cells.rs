//! Makes a map's row from a spectrum's scaled powers, in vectors.

use fearless_simd::{Simd, f32x16, prelude::*, u16x32, u32x16};
use fearless_simd_macros::simd;

use super::Width;
use crate::tones::grid::Grid;
use crate::tones::scores::{CELL_SHIFT, MAX_CELL};
use crate::tones::tree::ROW_UNIT;

/// The cells of powers that are given over the knee. This is [`crate::tones::scores::compressed`], rounded.
#[simd]
pub(super) fn compress<S: Simd>(simd: S, powers: &[f32], cells: &mut [u16]) {
    let less = 1f32.to_bits() - (1 << (CELL_SHIFT - 1));
    for (cells, [low, high]) in cells.as_chunks_mut().0.iter_mut().zip(powers.as_chunks().0.as_chunks().0) {
        let low: u32x16<S> = (f32x16::load_array_ref(simd, low) + 1.0).bitcast();
        let high: u32x16<S> = (f32x16::load_array_ref(simd, high) + 1.0).bitcast();
        ((low - less) >> CELL_SHIFT).narrow((high - less) >> CELL_SHIFT).min(MAX_CELL).store_array(cells);
    }
}

/// Fills a row at all widths, so that its cell 0 is the spectrum's cell `shear`.
#[simd]
pub(super) fn arrange<S: Simd>(
    simd: S,
    grid: &Grid,
    widths: &[Width],
    cells: &[u16],
    shear: i64,
    row: &mut [u16],
) {
    let (mut cell, mut rest) = ((shear - grid.reach(0) as i64) as usize, &mut row[..widths[0].length]);
    while !rest.is_empty() {
        cell &= grid.cells(0) - 1;
        let (piece, later) = rest.split_at_mut(rest.len().min(cells.len() - cell));
        piece.copy_from_slice(&cells[cell..][..piece.len()]);
        (cell, rest) = (cell + piece.len(), later);
    }
    for (width, pair) in (1..).zip(widths.windows(2)) {
        let ((narrow, wide), lead, count) =
            (row.split_at_mut(pair[1].start), grid.reach(width), grid.cells(width));
        let (narrow, wide) =
            (&narrow[pair[0].start + grid.reach(width - 1)..][..2 * count + 2], &mut wide[..pair[1].length]);
        let pairs = narrow
            .as_chunks::<ROW_UNIT>()
            .0
            .as_chunks()
            .0
            .iter()
            .zip(narrow[2..].as_chunks::<ROW_UNIT>().0.as_chunks().0);
        for (wide, ([a, b], [c, d])) in wide[lead..].as_chunks_mut().0.iter_mut().zip(pairs) {
            let low = u16x32::load_array_ref(simd, a) + u16x32::load_array_ref(simd, c);
            let high = u16x32::load_array_ref(simd, b) + u16x32::load_array_ref(simd, d);
            ((low.unzip_low(high) + 1) >> 1).store_array(wide);
        }
        (0..lead).rev().for_each(|at| wide[at] = wide[at + count]);
        (lead + count..wide.len()).for_each(|at| wide[at] = wide[at - count]);
    }
}
