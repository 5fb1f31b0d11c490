//! The polyphase filter bank: one channel in, and M subbands out, each at 1/M of its rate.
//!
//! With the input as rows of M, an output row is a weighted sum of the [`TAPS`] rows around it, and
//! then an FFT.

use std::f64::consts::{PI, TAU};
use std::sync::Arc;

use fearless_simd::{Level, Simd, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rustfft::{Fft, FftPlanner};

use crate::error::Error;
use crate::formats::recording::reader::Reader;

const TAPS: usize = 16;
/// The passband, in subbands.
const WIDTH: f64 = 1.05;
const LANES: usize = 16;

pub(crate) struct Bank {
    subbands: usize,
    /// `[vector of a row][tap]`. Each weight is there twice, for both parts, and short rows repeat.
    weights: Vec<[[f32; LANES]; TAPS]>,
    fft: Arc<dyn Fft<f32>>,
    input: Vec<Complex32>,
    scratch: Vec<Complex32>,
}

impl Bank {
    pub fn new(subbands: usize) -> Self {
        let weight = |place: usize| {
            let angle = PI * WIDTH * (place as f64 / subbands as f64 - TAPS as f64 / 2.0);
            let window = 0.5 - 0.5 * libm::cos(TAU * place as f64 / (TAPS * subbands - 1) as f64);
            (window * if angle == 0.0 { 1.0 } else { libm::sin(angle) / angle }) as f32
        };
        let vector = |first: usize| {
            std::array::from_fn(|tap| {
                std::array::from_fn(|lane| weight(tap * subbands + (first + lane) / 2 % subbands))
            })
        };
        let fft = FftPlanner::new().plan_fft_forward(subbands);
        Self {
            subbands,
            weights: (0..2 * subbands).step_by(LANES).map(vector).collect(),
            scratch: vec![Complex32::ZERO; fft.get_inplace_scratch_len()],
            input: Vec::new(),
            fft,
        }
    }

    /// Fills `out[row][subband]` from row `first` on, for a multiple of 8 rows. Row r is centred on input
    /// r × M, and subband k is k widths above the channel's middle.
    pub fn filter(&mut self, reader: &mut Reader, first: u64, out: &mut [Complex32]) -> Result<(), Error> {
        self.input.resize(out.len() + (TAPS - 1) * self.subbands, Complex32::ZERO);
        reader.read((first as i64 - TAPS as i64 / 2) * self.subbands as i64, &mut self.input)?;
        let (input, sums) = (bytemuck::cast_slice(&self.input), bytemuck::cast_slice_mut(out));
        dispatch!(Level::new(), simd => weigh(simd, &self.weights, 2 * self.subbands, input, sums));
        self.fft.process_with_scratch(out, &mut self.scratch);
        Ok(())
    }
}

/// `row` is the length of one, in floats.
#[simd]
fn weigh<S: Simd>(
    simd: S,
    weights: &[[[f32; LANES]; TAPS]],
    row: usize,
    input: &[f32],
    sums: &mut [[f32; LANES]],
) {
    // Going down a few rows before going across keeps their weights and inputs in the first cache.
    const ROWS: usize = 32;
    let (across, step) = (weights.len(), row.min(LANES));
    let mut gathered = [[0.0; LANES]; ROWS + TAPS - 1];
    for (tile, sums) in sums.chunks_mut(ROWS * across).enumerate() {
        for (column, weights) in weights.iter().enumerate() {
            let mut input = &input[(tile * ROWS * across + column) * LANES..];
            if row > LANES {
                // Rows are a power of two apart, so in place all the taps would fall in one cache set.
                for (vector, row) in gathered.iter_mut().zip(input.chunks(row)) {
                    vector.copy_from_slice(&row[..LANES]);
                }
                input = gathered.as_flattened();
            }
            for (place, sum) in sums[column..].iter_mut().step_by(across).enumerate() {
                let input = &input[place * LANES..][..(TAPS - 1) * step + LANES];
                let mut halves = [f32x16::splat(simd, 0.0); 2];
                for (tap, weight) in weights.iter().enumerate() {
                    let value = f32x16::from_slice(simd, &input[tap * step..][..LANES]);
                    halves[tap % 2] = value.mul_add(f32x16::load_array_ref(simd, weight), halves[tap % 2]);
                }
                (halves[0] + halves[1]).store_array(sum);
            }
        }
    }
}
