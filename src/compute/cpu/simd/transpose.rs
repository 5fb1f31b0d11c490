//! Transposing a square matrix that is held as one vector for each row.

use super::ops::{MAX_LANES, VectorOps};

/// Transposes the square matrix in the first [`VectorOps::LANES`] vectors.
///
/// Shuffles within four lanes are the cheapest, so each 4 × 4 block is transposed where it is, and then whole
/// blocks are swapped.
#[inline(always)]
pub(crate) fn transpose<V: VectorOps>(rows: &mut [V::Floats; MAX_LANES]) {
    for four in rows[..V::LANES].as_chunks_mut().0 {
        let [a, b, c, d] = *four;
        let [low_ac, high_ac] = interleave_in_fours::<V>(a, c);
        let [low_bd, high_bd] = interleave_in_fours::<V>(b, d);
        let [a, b] = interleave_in_fours::<V>(low_ac, low_bd);
        let [c, d] = interleave_in_fours::<V>(high_ac, high_bd);
        *four = [a, b, c, d];
    }
    swap_off_diagonal::<V, 4>(rows);
    swap_off_diagonal::<V, 8>(rows);
}

/// Interleaves each group of four lanes. The first result holds a₀ b₀ a₁ b₁, and the second a₂ b₂ a₃ b₃.
#[inline(always)]
fn interleave_in_fours<V: VectorOps>(a: V::Floats, b: V::Floats) -> [V::Floats; 2] {
    let low = |lane: usize| lane / 4 * 4 + lane % 4 / 2 + lane % 2 * V::LANES;
    [V::shuffle(a, b, low), V::shuffle(a, b, |lane| low(lane) + 2)]
}

/// In each square block of side 2 × `SIDE`, swaps the upper right quarter with the lower left.
#[inline(always)]
fn swap_off_diagonal<V: VectorOps, const SIDE: usize>(rows: &mut [V::Floats; MAX_LANES]) {
    let upper = |lane: usize| if lane & SIDE == 0 { lane } else { V::LANES + lane - SIDE };
    for square in rows[..V::LANES].chunks_exact_mut(2 * SIDE) {
        for row in 0..SIDE {
            let a = square[row];
            let b = square[row + SIDE];
            square[row] = V::shuffle(a, b, upper);
            square[row + SIDE] = V::shuffle(a, b, |lane| upper(lane) + SIDE);
        }
    }
}
