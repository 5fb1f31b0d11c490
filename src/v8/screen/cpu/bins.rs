//! The powers of a long spectrum, as they come from its second sweep.

use super::strips::Strips;
use crate::compute::cpu::dechirp::WIDTH;
use crate::compute::cpu::fused::Powers;
use crate::compute::cpu::lanes::Lanes;
use crate::compute::cpu::width::Width;
use crate::v8::detect::highest;

/// Lane l of column c is bin `first + l + c × step`.
pub(super) struct Bins<'a, W: Width> {
    pub powers: &'a Powers<W>,
    pub first: usize,
    pub step: usize,
}

impl<W: Width> Bins<'_, W> {
    #[inline(always)]
    fn column(&self, column: usize) -> W::Floats {
        let two = &self.powers[column / 2];
        *if column.is_multiple_of(2) { &two.re } else { &two.im }
    }

    /// Bin 0 is left out.
    #[inline(always)]
    pub fn highest(&self) -> f32 {
        let mut tops = Lanes::<W> { re: self.column(1), im: self.column(1) };
        for two in &self.powers[1..] {
            tops = Lanes { re: W::max(tops.re, two.re), im: W::max(tops.im, two.im) };
        }
        let first_column = highest(&W::to_array(self.column(0))[usize::from(self.first == 0)..]);
        first_column.max(highest(&W::to_array(W::max(tops.re, tops.im))))
    }

    /// The first bin that has the [highest](Self::highest) power.
    #[inline(always)]
    pub fn place_of(&self, top: f32) -> usize {
        for column in 0..WIDTH {
            let lanes = W::to_array(self.column(column));
            let mut bins = (self.first + column * self.step..).zip(lanes);
            if highest(&lanes) >= top
                && let Some((bin, _)) = bins.find(|&(bin, power)| bin > 0 && power == top)
            {
                return bin;
            }
        }
        1
    }

    #[inline(always)]
    pub fn store(&self, strips: &mut Strips, spectrum: usize) {
        let (places, stride) = strips.every(self.step, self.first, spectrum);
        for (two, places) in self.powers.iter().zip(places.chunks_mut(2 * stride)) {
            W::store(two.re, places);
            W::store(two.im, &mut places[stride..]);
        }
    }
}
