//! The powers of a long spectrum as its second sweep makes them, and ways to read them.

use crate::compute::cpu::dechirp::ROW_LENGTH;
use crate::compute::cpu::maximum::highest;
use crate::compute::cpu::simd::{ComplexVector, VectorOps};

/// The powers of one row group of a long FFT: `powers[column / 2]`, with one row in each lane.
///
/// Even columns are stored as real parts and odd columns as imaginary parts, so that the long DCT can
/// transform the powers in place.
pub(crate) type RowGroupPowers<V> = [ComplexVector<V>; ROW_LENGTH / 2];

/// The [`RowGroupPowers`] with their bin numbers: lane l of column c is bin `first_bin + l + c × bin_step`.
pub(crate) struct RowGroupBins<'a, V: VectorOps> {
    pub powers: &'a RowGroupPowers<V>,
    pub first_bin: usize,
    pub bin_step: usize,
}

impl<V: VectorOps> RowGroupBins<'_, V> {
    #[inline(always)]
    fn column(&self, column: usize) -> V::Floats {
        let two_columns = &self.powers[column / 2];
        let powers = if column.is_multiple_of(2) { &two_columns.re } else { &two_columns.im };
        *powers
    }

    /// Each bin with its power.
    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = (usize, f32)> {
        (0..ROW_LENGTH).flat_map(|column| {
            (self.first_bin + column * self.bin_step..).zip(V::to_array(self.column(column))).take(V::LANES)
        })
    }

    /// The highest power in the row group, leaving out bin 0.
    #[inline(always)]
    pub fn highest_without_dc(&self) -> f32 {
        let mut tops = ComplexVector::<V> { re: self.column(1), im: self.column(1) };
        for two_columns in &self.powers[1..] {
            tops = ComplexVector { re: V::max(tops.re, two_columns.re), im: V::max(tops.im, two_columns.im) };
        }
        let skipped_lanes = usize::from(self.first_bin == 0);
        let first_column = highest(&V::to_array(self.column(0))[skipped_lanes..]);
        first_column.max(highest(&V::to_array(V::max(tops.re, tops.im))))
    }

    /// The lowest bin, other than bin 0, whose power is `top`, which must come from
    /// [`Self::highest_without_dc`].
    #[inline(always)]
    pub fn bin_of_highest(&self, top: f32) -> usize {
        for column in 0..ROW_LENGTH {
            let lanes = V::to_array(self.column(column));
            let mut bins = (self.first_bin + column * self.bin_step..).zip(lanes);
            if highest(&lanes) >= top
                && let Some((bin, _)) = bins.find(|&(bin, power)| bin > 0 && power == top)
            {
                return bin;
            }
        }
        1
    }

    /// Copies the vector of each column c to `out[c × stride..]`.
    #[inline(always)]
    pub fn store(&self, out: &mut [f32], stride: usize) {
        for (two_columns, out) in self.powers.iter().zip(out.chunks_mut(2 * stride)) {
            V::store(two_columns.re, out);
            V::store(two_columns.im, &mut out[stride..]);
        }
    }
}
