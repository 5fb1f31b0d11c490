//! Takes a signal out of samples, and puts noise in its place.
//!
//! A carrier's sidelobes reach hundreds of bins in a plain spectrum, so it has to go from the samples themselves. They
//! are cut into windowed *frames*, in which it takes up few bins. Each of those bins is replaced by noise, and the
//! difference is turned back into samples and added to them. So what lies elsewhere in the band is not touched.
//!
//! The caller chooses the window, the bins and the noise.

use std::ops::Range;
use std::sync::Arc;

use num_complex::Complex;
use rustfft::num_traits::Zero;
use rustfft::{Fft, FftNum};

/// One of the frames that overlap by half. Frame f has its middle at sample f × half a frame.
pub(crate) struct Frame {
    /// The samples that it holds. The first and the last frame are partly empty.
    pub samples: Range<usize>,
    /// How much of the frame lies before the first sample.
    pub lead: usize,
}

impl Frame {
    /// How many frames of this length it takes to cover every sample twice.
    pub fn count(length: usize, sample_count: usize) -> usize {
        sample_count.div_ceil(length / 2) + 1
    }

    pub fn new(index: usize, length: usize, sample_count: usize) -> Self {
        let half = length / 2;
        let start = index.saturating_sub(1) * half;
        let end = ((index + 1) * half).min(sample_count);
        Self { samples: start..end, lead: if index == 0 { half } else { 0 } }
    }

    /// The frame's values under a window, as far as its last sample.
    pub fn windowed(
        &self,
        samples: impl Iterator<Item = Complex<f32>>,
        window: &[f32],
    ) -> impl Iterator<Item = Complex<f32>> {
        let weighted = samples.zip(&window[self.lead..]).map(|(sample, weight)| sample * weight);
        std::iter::repeat_n(Complex::ZERO, self.lead).chain(weighted)
    }
}

/// Replaces some bins of one frame at a time.
#[derive(Clone)]
pub(crate) struct Replacer<T> {
    to_bins: Arc<dyn Fft<T>>,
    to_samples: Arc<dyn Fft<T>>,
    values: Vec<Complex<T>>,
    scratch: Vec<Complex<T>>,
    /// The bins that are replaced, each with what that adds to it.
    changes: Vec<(usize, Complex<T>)>,
}

impl<T: FftNum> Replacer<T> {
    /// The two transforms have a frame's length, and opposite directions.
    pub fn new(to_bins: Arc<dyn Fft<T>>, to_samples: Arc<dyn Fft<T>>) -> Self {
        let values = vec![Complex::zero(); to_bins.len()];
        let scratch_length = to_bins.get_inplace_scratch_len().max(to_samples.get_inplace_scratch_len());
        let scratch = vec![Complex::zero(); scratch_length];
        Self { to_bins, to_samples, values, scratch, changes: Vec::new() }
    }

    /// Starts on a windowed frame, and gives its bins. Any values that it lacks at the end are zeros.
    pub fn load(&mut self, frame: impl Iterator<Item = Complex<T>>) -> &[Complex<T>] {
        self.load_with(|values| {
            values.clear();
            values.extend(frame);
        })
    }

    /// The same for a frame that `fill` puts in the place of the last one's values.
    pub fn load_with(&mut self, fill: impl FnOnce(&mut Vec<Complex<T>>)) -> &[Complex<T>] {
        fill(&mut self.values);
        self.values.resize(self.to_bins.len(), Complex::zero());
        self.to_bins.process_with_scratch(&mut self.values, &mut self.scratch);
        self.changes.clear();
        &self.values
    }

    pub fn bin(&self, bin: usize) -> Complex<T> {
        self.values[bin]
    }

    /// Puts this noise in the place of one bin.
    pub fn replace(&mut self, bin: usize, noise: Complex<T>) {
        self.changes.push((bin, noise - self.values[bin]));
    }

    /// Ends the frame, and gives what the replacements add to each of its values.
    pub fn finish(&mut self) -> impl Iterator<Item = Complex<T>> {
        self.values.fill(Complex::zero());
        for &(bin, change) in &self.changes {
            self.values[bin] = change;
        }
        self.to_samples.process_with_scratch(&mut self.values, &mut self.scratch);
        let scale = T::one() / T::from_usize(self.values.len()).expect("a length is a number");
        self.values.iter().map(move |value| value.scale(scale))
    }
}

#[cfg(test)]
mod tests {
    use num_complex::Complex64;
    use rustfft::FftPlanner;

    use super::*;
    use crate::compute::complex::turned;

    #[test]
    fn a_replaced_bin_holds_the_new_value_and_the_others_stay() {
        const LENGTH: usize = 48;
        let tone = |bin: f64, at: usize| turned(bin * at as f64 / LENGTH as f64);
        let frame = (0..LENGTH).map(|at| tone(5.0, at) * 100.0 + tone(9.0, at));
        let mut planner = FftPlanner::new();
        let mut replacer = Replacer::new(planner.plan_fft_forward(LENGTH), planner.plan_fft_inverse(LENGTH));
        replacer.load(frame.clone());
        replacer.replace(5, Complex64::from(LENGTH as f64));
        for (at, (value, change)) in frame.zip(replacer.finish()).enumerate() {
            assert!((value + change - tone(5.0, at) - tone(9.0, at)).norm() < 1e-9);
        }
    }

    #[test]
    fn every_sample_is_in_two_frames() {
        for sample_count in [64, 70] {
            let frames: Vec<Frame> = (0..Frame::count(16, sample_count))
                .map(|index| Frame::new(index, 16, sample_count))
                .collect();
            for sample in 0..sample_count {
                assert_eq!(frames.iter().filter(|frame| frame.samples.contains(&sample)).count(), 2);
            }
        }
    }
}
