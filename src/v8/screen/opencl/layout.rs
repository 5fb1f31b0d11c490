//! How each kernel's work is cut into work-groups on a given device. This is plain data.

use std::ops::RangeInclusive;

use super::parameters::SieveLayout;
use crate::compute::opencl::fft::{FftPlan, FftShape};
use crate::compute::opencl::limits::Limits;
use crate::v8::plan::LengthPlan;

/// The words that local memory serves at once, one from each of its banks.
pub(super) const BANKS: usize = 32;
/// How many samples past a window's end the sieve may read.
pub(super) const OVERRUN: usize = 8;

/// Plans a length's FFT, and its DCT if it has the autocorrelation search.
pub(super) fn transforms(length: &LengthPlan, limits: &Limits) -> (FftPlan, Option<DctShape>) {
    match length.autocorr {
        Some(_) => fft_with_dct(length.length, limits),
        None => (FftPlan::new(length.length, limits), None),
    }
}

/// An FFT that goes on to the DCT always takes two steps, and `cosine_rows` takes its rows two at a time.
fn fft_with_dct(length: usize, limits: &Limits) -> (FftPlan, Option<DctShape>) {
    let fft = FftPlan::two_step(length, 2, limits);
    (fft, DctShape::after(&fft, limits))
}

/// The second step of the DCT, which transforms a matrix's columns. The first has the shape of the FFT's
/// rows.
#[derive(Clone, Copy, Debug)]
pub(super) struct DctShape {
    pub columns: FftShape,
    pub row_length: usize,
}

impl DctShape {
    /// Returns `None` for an FFT that takes a single step.
    fn after(fft: &FftPlan, limits: &Limits) -> Option<Self> {
        let FftPlan::TwoStep { columns, rows } = fft else { return None };
        Some(Self {
            columns: FftShape::for_columns(columns.length / 2, rows.length, limits),
            row_length: 2 * rows.length,
        })
    }

    /// How many partial sums of lags a spectrum leaves: one for each work-item of `cosine_columns`.
    pub fn partials(&self) -> usize {
        (self.row_length / 2 / self.columns.batch + 1) * self.columns.threads()
    }
}

/// The FFT lengths at which a device uses the coarse grid. Shorter ones have few pairs.
pub(super) const COARSE_LENGTHS: RangeInclusive<usize> = 4096..=1 << 19;

/// The second step of the lags' bounds.
#[derive(Clone, Copy, Debug)]
pub(super) struct LagShape {
    pub columns: FftShape,
    pub row_length: usize,
}

impl LagShape {
    /// Returns `None` for an FFT that takes a single step.
    pub fn after(fft: &FftPlan, limits: &Limits) -> Option<Self> {
        let FftPlan::TwoStep { columns, rows } = fft else { return None };
        Some(Self {
            columns: FftShape::for_columns(columns.length, rows.length / 16, limits),
            row_length: rows.length,
        })
    }

    /// The columns that are transformed: half of the first step's outputs, and one more batch.
    pub fn column_count(&self) -> usize {
        self.row_length + self.columns.batch
    }

    /// How many bounds a spectrum has.
    pub fn bounds(&self) -> usize {
        self.columns.length / 2 * self.column_count()
    }
}

/// A variant of the `sieve` kernel. There are few, so that workunits share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct SieveShape {
    /// The room for samples in local memory, in words of two columns. With 0 they stay in global memory.
    pub local_words: usize,
    pub threads: usize,
}

impl SieveShape {
    /// The variant for windows of `window` samples.
    pub fn new(window: usize, limits: &Limits) -> Self {
        // Each variant has room for a bundle of full width, if its windows are no longer than this power of
        // two. The biases take 256 bytes of local memory.
        let variant = |window: usize, threads: usize| Self {
            local_words: (BANKS * stride(window, BANKS)).min(limits.local_bytes / 4 - 64),
            threads: limits.group_threads.min(threads),
        };
        let small = variant(256, 128);
        let large = variant(1024, 512);
        if small.holds(window, BANKS) {
            small
        } else if large.holds(window, 1) {
            large
        } else {
            Self { local_words: 0, threads: default_threads(limits) }
        }
    }

    /// Whether a bundle of `width` words fits in local memory.
    fn holds(&self, window: usize, width: usize) -> bool {
        width * stride(window, width) <= self.local_words
    }

    /// Chooses the widest bundle that fits, as one of [`BANKS`] words has no bank conflicts. With short
    /// windows a work-item takes several fold lengths, so that loading the bundle is worth while.
    pub fn layout(&self, window: usize, fft_length: usize) -> SieveLayout {
        let widest = BANKS.min(fft_length / 2).min(self.threads);
        let widths = (0..=widest.ilog2()).map(|bits| 1 << bits);
        let width = widths.rev().find(|&width| self.holds(window, width)).unwrap_or(1);
        // The fold lengths are from a sixth to a third of the window.
        let lengths = window / 6 + 3 * (BANKS / width);
        let lengths_each = (32768 / window).max(1);
        SieveLayout {
            width: width as u32,
            stride: stride(window, width) as u32,
            groups: (lengths * width).div_ceil(self.threads * lengths_each) as u32,
        }
    }
}

/// The room for one word's samples, padded so that the words of a bundle spread evenly over the banks.
fn stride(window: usize, width: usize) -> usize {
    ((window + OVERRUN).div_ceil(BANKS / width) | 1) * (BANKS / width)
}

/// The work-items in a work-group, for the kernels that work with any number.
pub(super) fn default_threads(limits: &Limits) -> usize {
    limits.group_threads.min(256)
}

/// How many quads (sets of four neighbouring columns) a work-group of `scan` handles. The work-items of each
/// quad share the window's samples among them.
pub(super) fn scan_quads(window: usize, fft_length: usize, limits: &Limits) -> usize {
    let threads_per_quad = (window / 8).next_power_of_two();
    (default_threads(limits) / threads_per_quad).max(2).min(fft_length / 4)
}

/// The work-items in a work-group of `gaussian`. Each may keep a curve in local memory, within 16 KiB for
/// all.
pub(super) fn gaussian_threads(points: usize, limits: &Limits) -> usize {
    (4096 / points.next_power_of_two()).min(64).min(limits.group_threads)
}

/// The room that `pulse` has for one fold: a power of two above the longest.
pub(super) fn fold_stride(length: &LengthPlan) -> usize {
    (length.windows.length / 3 + 1).next_power_of_two()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dct_of_every_length_fits_the_smallest_device() {
        for length in (3..=20).map(|bits| 1 << bits) {
            let dct = fft_with_dct(length, &Limits::PORTABLE).1.unwrap();
            assert!(dct.columns.fits(&Limits::PORTABLE), "{dct:?}");
        }
    }
}
