//! Takes a signal out of a frame together with the sidebands that a changing gain has given it.
//!
//! The signal is whatever lies in some bins, times the gain. Those bins' values are fitted by least squares, with
//! conjugate gradients. What is left is noise that lacks just that part, and so nowhere has more power than noise.

use std::sync::Arc;

use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

const MAX_STEPS: usize = 40;
/// The fit ends once a step takes out less than this share of the noise in the bins.
const LEAST_GAIN: f64 = 0.05;
/// What is left of a wide notch's signal lies just beside its edges, so no more bins than this count for that.
const EDGE_BINS: usize = 64;

/// One thread's buffers.
#[derive(Clone)]
pub(super) struct Projector {
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    values: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl Projector {
    pub fn new(planner: &mut FftPlanner<f32>, length: usize) -> Self {
        let forward = planner.plan_fft_forward(length);
        let inverse = planner.plan_fft_inverse(length);
        let scratch =
            vec![Complex32::ZERO; forward.get_inplace_scratch_len().max(inverse.get_inplace_scratch_len())];
        Self { forward, inverse, values: vec![Complex32::ZERO; length], scratch }
    }

    /// `gains` has an amplitude for each value of the frame, and `noise` is the power of the noise in one.
    pub fn take_out(&mut self, frame: &mut [Complex32], gains: &[f32], bins: &[usize], noise: f32) {
        let mut direction = vec![Complex32::ZERO; bins.len()];
        let mut last_slope = f64::INFINITY;
        for _ in 0..MAX_STEPS {
            let gradient = self.gradient(frame, gains, bins);
            let slope = energy(&gradient);
            let kept = (slope / last_slope) as f32;
            direction
                .iter_mut()
                .zip(gradient)
                .for_each(|(direction, gradient)| *direction = gradient + *direction * kept);
            last_slope = slope;

            self.make_signal(&direction, gains, bins);
            let step = slope / energy(&self.values);
            if !step.is_finite() {
                return;
            }
            frame.iter_mut().zip(&self.values).for_each(|(value, signal)| *value -= signal * step as f32);
            if step * slope < LEAST_GAIN * f64::from(noise) * bins.len().min(EDGE_BINS) as f64 {
                return;
            }
        }
    }

    fn gradient(&mut self, frame: &[Complex32], gains: &[f32], bins: &[usize]) -> Vec<Complex32> {
        for ((value, sample), gain) in self.values.iter_mut().zip(frame).zip(gains) {
            *value = sample * gain;
        }
        self.forward.process_with_scratch(&mut self.values, &mut self.scratch);
        bins.iter().map(|&bin| self.values[bin]).collect()
    }

    /// Leaves in `values` the signal that has these amplitudes in its bins.
    fn make_signal(&mut self, amplitudes: &[Complex32], gains: &[f32], bins: &[usize]) {
        self.values.fill(Complex32::ZERO);
        for (&bin, &amplitude) in bins.iter().zip(amplitudes) {
            self.values[bin] = amplitude;
        }
        self.inverse.process_with_scratch(&mut self.values, &mut self.scratch);
        self.values.iter_mut().zip(gains).for_each(|(value, gain)| *value *= gain);
    }
}

fn energy(values: &[Complex32]) -> f64 {
    const LANES: usize = 16;
    let (runs, rest) = bytemuck::cast_slice::<_, f32>(values).as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for run in runs {
        sums.iter_mut().zip(run).for_each(|(sum, &part)| *sum += f64::from(part) * f64::from(part));
    }
    sums.iter().sum::<f64>() + rest.iter().map(|&part| f64::from(part).powi(2)).sum::<f64>()
}
