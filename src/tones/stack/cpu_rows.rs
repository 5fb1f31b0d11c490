//! Puts a spectrum's scaled powers into a map's row, in vectors.

use fearless_simd::{Simd, f32x16, prelude::*, u16x32, u32x16};
use fearless_simd_macros::simd;

use super::map::MapLayout;
use super::tree::ROW_UNIT;
use crate::tones::scores::{CELL_SHIFT, MAX_CELL, PEDESTAL};

/// The cells of powers that are given over the knee. This is [`Scale::compressed`](crate::tones::scores::Scale::compressed), rounded.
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
        let narrow =
            &narrower[sections[width - 1].start + grid.reach(width - 1)..][..grid.cells(width - 1) + 2];
        let wide = &mut rest[..sections[width].length];
        let own = &mut wide[lead..];
        match grid.ladder {
            None => widen(
                simd,
                narrow,
                own,
                #[inline(always)]
                |sum| (sum + 1) >> 1,
            ),
            Some(_) if width == 1 => add_neighbours(simd, narrow, own),
            Some(_) if width % 2 == 1 => widen(
                simd,
                narrow,
                own,
                #[inline(always)]
                |sum| less_pedestal(sum),
            ),
            Some(_) => widen(
                simd,
                narrow,
                own,
                #[inline(always)]
                |sum| (sum >> 1) | (sum & 1),
            ),
        }
        let (before, rest) = wide.split_at_mut(lead);
        let (own, after) = rest.split_at_mut(count);
        copy_round(own, -(lead as i64), before);
        copy_round(own, 0, after);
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

#[inline(always)]
fn less_pedestal<S: Simd>(sum: u16x32<S>) -> u16x32<S> {
    (sum.max(PEDESTAL) - PEDESTAL).min(MAX_CELL)
}

/// Makes rung 1 of a ladder, whose cell n is made of cells n and n + 1 of rung 0.
#[inline(always)]
fn add_neighbours<S: Simd>(simd: S, narrow: &[u16], wide: &mut [u16]) {
    let pairs = narrow.as_chunks::<ROW_UNIT>().0.iter().zip(narrow[1..].as_chunks::<ROW_UNIT>().0);
    for (wide, (lower, upper)) in wide.as_chunks_mut().0.iter_mut().zip(pairs) {
        less_pedestal(u16x32::load_array_ref(simd, lower) + u16x32::load_array_ref(simd, upper))
            .store_array(wide);
    }
}

/// Wide cell n is made from the sum of narrow cells 2n and 2n + 2.
#[inline(always)]
fn widen<S: Simd>(simd: S, narrow: &[u16], wide: &mut [u16], cell_of: impl Fn(u16x32<S>) -> u16x32<S>) {
    let lower = narrow.as_chunks::<ROW_UNIT>().0.as_chunks().0;
    let upper = narrow[2..].as_chunks::<ROW_UNIT>().0.as_chunks().0;
    for (wide, ([a, b], [c, d])) in wide.as_chunks_mut().0.iter_mut().zip(lower.iter().zip(upper)) {
        let low = u16x32::load_array_ref(simd, a) + u16x32::load_array_ref(simd, c);
        let high = u16x32::load_array_ref(simd, b) + u16x32::load_array_ref(simd, d);
        cell_of(low.unzip_low(high)).store_array(wide);
    }
}
