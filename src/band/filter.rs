//! Designs the filter that cuts one subband out and flattens its noise.

use std::f32::consts::PI;
use std::ops::Range;

use num_complex::Complex32;
use rustfft::Fft;

use super::noise_shape::NoiseShape;
use super::subbands::{BLOCK, CELL_BINS, REACH, Subbands};

/// Keeping the filter within [`REACH`] blurs its response by this many bins each way, down to −74 dB.
const BLUR_BINS: usize = 3 * BLOCK / (2 * REACH);
const BLUR_CELLS: usize = BLUR_BINS / CELL_BINS;
const CELLS: usize = BLOCK / CELL_BINS;
/// Noise that is further below the subband's loudest is not raised in full, because the blur would raise the loud
/// part with it.
const DEEPEST_IN_SUBBAND: f32 = 1e-5;
/// Noise that is further below the whole channel's power is lost in the FFT's rounding.
const DEEPEST_IN_CHANNEL: f32 = 1e-10;
/// The gain may be this many times the lowest within the blur.
const STEEPEST: f32 = 1.08;
/// A bin gets made-up noise if its own falls short of flat by more than this.
const LEAST_FILLED: f32 = 0.03;

/// A filter is steep if the noise falls by this factor within this many cells, over which a fade spreads it.
const STEEP_FALL: f32 = 100.0;
const STEEP_CELLS: usize = 24;

/// The noise's *floor* is the higher of the lowest noises on each side, within this many cells. Noise that is above its
/// floor is a *hump*, and not the receiver's shape.
const HUMP_CELLS: usize = 48;
/// Noise that falls by more than this on both sides is within a narrow filter of the receiver's.
const HIGHEST_HUMP: f32 = 1e4;
/// The noise's shape is known to within this factor.
const SHAPE_ERROR: f32 = 1.08;

/// One subband's filter. With it, noise comes out at a power of 1 in each sample.
pub(crate) struct Filter {
    /// What each bin is multiplied by.
    pub gains: Vec<f32>,
    /// The bins that come out short of flat, each with the amplitude of the made-up noise that it needs.
    pub fill: Vec<(usize, f32)>,
    /// The share of the output's noise that comes from the recording.
    pub recorded_share: f32,
    /// The channel's mean power in a bin, over the lowest noise that is raised in full.
    pub(super) contrast: f32,
    /// Whether it raises quiet bins right beside loud ones. A fade spreads the loud into those, so it rings at a gap.
    pub(super) is_steep: bool,
    /// The power of the carriers in the output, in units of its noise.
    pub carrier_power: f32,
    /// How much of the subband's own range holds too little noise to be flattened.
    pub empty_hz: f64,
    /// The strongest carrier that is turned down, counted from the channel's centre.
    pub turned_down_hz: Option<f64>,
    /// For each bin, the share of the output's noise that comes from the recording.
    pub recorded_shares: Vec<f32>,
    /// For each bin, how many times its floor the noise was before it was flattened.
    pub humps: Vec<f32>,
}

impl Filter {
    /// `fft` is the inverse transform of one subband's block.
    pub(super) fn design(
        subbands: &Subbands,
        subband: usize,
        shape: &NoiseShape,
        loudest_carrier: f32,
        fft: &dyn Fft<f32>,
    ) -> Self {
        let first_bin = subbands.first_bin(subband);
        let own_cells = |all: &[f32]| -> Vec<f32> {
            let cells = (first_bin / CELL_BINS as i64..).take(CELLS);
            cells.map(|cell| all[cell.rem_euclid(all.len() as i64) as usize]).collect()
        };
        let noise = own_cells(&shape.noise);
        let carriers = own_cells(&shape.carriers);
        let passed = passed_cells(subbands, first_bin);
        let channel_power = subbands.block_length() as f32;
        let loudest = noise[passed.clone()].iter().copied().fold(0.0, f32::max);
        let deepest = (loudest * DEEPEST_IN_SUBBAND).max(channel_power * DEEPEST_IN_CHANNEL);
        let quietest = noise[passed.clone()].iter().copied().fold(f32::MAX, f32::min);
        let level = |cell: usize| noise[cell].max(deepest);
        let carrier = |cell: usize| carriers[cell] / level(cell) / CELLS as f32;

        let wanted: Vec<f32> = (0..CELLS)
            .map(|cell| (level(cell) * (carrier(cell) / loudest_carrier).max(1.0)).sqrt().recip())
            .collect();
        let gentle = |cell: usize| {
            let near = &wanted[cell - BLUR_CELLS..=cell + BLUR_CELLS];
            near.iter().fold(wanted[cell], |gain, other| gain.min(STEEPEST * other))
        };
        let ideal = (0..BLOCK)
            .map(|bin| bin / CELL_BINS)
            .map(|cell| if passed.contains(&cell) { gentle(cell) } else { 0.0 });
        let gains = within_reach(ideal, fft);

        let passes = |power: &[f32], bin: usize| gains[bin].powi(2) * between_cells(power, bin);
        let mean = |power: &[f32]| (0..BLOCK).map(|bin| passes(power, bin)).sum::<f32>() / BLOCK as f32;
        let per_sample = (BLOCK as f32).sqrt().recip();
        let shortfalls = (0..BLOCK).map(|bin| (bin, 1.0 - passes(&noise, bin)));
        let hz =
            |cell: usize| subbands.base_hz(subband) + ((cell * CELL_BINS) as f64 + 1.5) * subbands.bin_hz();
        let own = || passed.clone().filter(|&cell| subbands.own_hz(subband).contains(&hz(cell)));
        let around: Vec<f32> = (first_bin / CELL_BINS as i64 - HUMP_CELLS as i64..)
            .take(CELLS + 2 * HUMP_CELLS)
            .map(|cell| shape.noise[cell.rem_euclid(shape.noise.len() as i64) as usize])
            .collect();
        let lowest = |cell: usize, step: i64| {
            let first = if step < 0 { cell } else { cell + HUMP_CELLS + 1 };
            around[first..][..HUMP_CELLS].iter().copied().fold(f32::MAX, f32::min)
        };
        let hump = |cell: usize| {
            let floor = lowest(cell, -1).max(lowest(cell, 1));
            let loudest_near = around[cell..=cell + 2 * HUMP_CELLS].iter().copied().fold(0.0, f32::max);
            if loudest_near < HIGHEST_HUMP * floor { level(cell) / floor.max(deepest) } else { 1.0 }
        };
        let humps: Vec<f32> =
            (0..CELLS).map(hump).map(|hump| if hump > SHAPE_ERROR { hump } else { 1.0 }).collect();
        let recorded_share = |bin: usize| {
            let share = passes(&noise, bin);
            if share > 1.0 - LEAST_FILLED { 1.0 } else { share }
        };
        let fill = shortfalls
            .filter(|(_, short)| *short > LEAST_FILLED)
            .map(|(bin, short)| (bin, short.sqrt() * per_sample))
            .collect();
        let is_steep_from = |cell: usize| {
            let own = level(cell);
            let other = level(cell + STEEP_CELLS);
            own.max(other) > STEEP_FALL * own.min(other)
        };
        let passed_carriers = (0..BLOCK).map(|bin| gains[bin].powi(2) * carriers[bin / CELL_BINS]);
        let empty_cells = own().filter(|&cell| noise[cell] < 0.5 * deepest).count();
        let turned_down = own().filter(|&cell| carrier(cell) > 2.0 * loudest_carrier);
        Self {
            gains: gains.iter().map(|gain| gain * per_sample).collect(),
            fill,
            recorded_share: mean(&noise),
            contrast: channel_power / quietest.max(deepest),
            is_steep: (passed.start..passed.end.saturating_sub(STEEP_CELLS)).any(is_steep_from),
            carrier_power: passed_carriers.sum::<f32>() / BLOCK as f32,
            empty_hz: (empty_cells * CELL_BINS) as f64 * subbands.bin_hz(),
            turned_down_hz: turned_down.max_by(|&a, &b| carrier(a).total_cmp(&carrier(b))).map(hz),
            recorded_shares: (0..BLOCK).map(recorded_share).collect(),
            humps: (0..BLOCK).map(|bin| between_cells(&humps, bin)).collect(),
        }
    }
}

/// The cells that the filter passes before it is blurred. It is flat right up to the edge of the recording's band.
fn passed_cells(subbands: &Subbands, first_bin: i64) -> Range<usize> {
    let recorded = subbands.recorded_bins();
    let blur = BLUR_BINS as i64;
    let cell = |bin: i64| (bin - first_bin).clamp(blur, BLOCK as i64 - blur) as usize / CELL_BINS;
    cell(recorded.start - blur)..cell(recorded.end + blur)
}

/// The noise in one bin, interpolated between the middles of two cells.
fn between_cells(cells: &[f32], bin: usize) -> f32 {
    let at = ((bin as f32 + 0.5) / CELL_BINS as f32 - 0.5).clamp(0.0, CELLS as f32 - 1.001);
    cells[at as usize] * (1.0 - at.fract()) + cells[at as usize + 1] * at.fract()
}

/// Cuts a response's impulse response down to [`REACH`] with a Blackman window, so that blocks join exactly.
fn within_reach(response: impl Iterator<Item = f32>, fft: &dyn Fft<f32>) -> Vec<f32> {
    let mut values: Vec<Complex32> = response.map(Complex32::from).collect();
    fft.process(&mut values);
    for (at, value) in values.iter_mut().enumerate() {
        let angle = PI * at.min(BLOCK - at) as f32 / REACH as f32;
        let window =
            if angle < PI { 0.42 + 0.5 * libm::cosf(angle) + 0.08 * libm::cosf(2.0 * angle) } else { 0.0 };
        // The same transform undoes itself on the conjugate, and the response is real.
        *value = value.conj() * (window / BLOCK as f32);
    }
    fft.process(&mut values);
    values.iter().map(|value| value.re).collect()
}
