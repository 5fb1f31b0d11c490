//! Screening for pulses. Windows are [sifted](super::sift) in small integers, and the few periods that survive that
//! are folded again by the plain detector.

use fearless_simd::{Simd, f32x16, prelude::*};

use super::candidate_buffer::CandidateBuffer;
use super::sift::{MOST_STRIPS, ScaledStrip, Sifter, Survivors};
use super::strips::set_bits;
use super::window::Window;
use crate::compute::cpu::simd::{CacheLine, LANES};
use crate::formats::signal::Kind;
use crate::v8::detect::pulse::fold;
use crate::v8::plan::folds::{Folds, Period};
use crate::v8::screen::sieve::{BYTE_CAP, MAX_FOLDS, Sieve};
use crate::v8::screen::{Estimate, Evidence};

/// One thread's scratch space for folding.
pub(super) struct FoldBuffers {
    sifter: Box<dyn Sifter>,
    /// `bin_powers[bin][spectrum]`: the windows in single precision. A bin is copied here when a period
    /// first survives in it.
    bin_powers: Vec<Vec<f32>>,
    /// The sums of the plain detector's fold.
    float_sums: Vec<f32>,
}

impl FoldBuffers {
    pub fn new(sifter: Box<dyn Sifter>) -> Self {
        Self { sifter, bin_powers: vec![Vec::new(); MOST_STRIPS * LANES], float_sums: Vec::new() }
    }
}

/// The score that a pair's pulses must reach, and the sieve's limits for that score. It rises as pulses are
/// found. Otherwise a long window would have thousands of survivors under the low floors with which a search
/// starts.
pub(super) struct PulseFloor<'a> {
    folds: &'a Folds,
    score_floor: f32,
    /// A bin is not folded if its highest sample is this many times its mean.
    ceiling: f32,
    dither_margin: Option<f32>,
    sieve: Sieve,
    byte_sieve: Option<Sieve>,
}

impl<'a> PulseFloor<'a> {
    pub fn new(folds: &'a Folds, score_floor: f32, ceiling: f32, dither_margin: Option<f32>) -> Self {
        let sieve = Sieve::new(folds, score_floor);
        let byte_sieve = Sieve::in_bytes(folds, score_floor, dither_margin);
        Self { folds, score_floor, ceiling, dither_margin, sieve, byte_sieve }
    }

    /// The sieve that takes this many strips at once: four in bytes, or two in 16 bits.
    fn sieve_for(&self, strips: usize) -> &Sieve {
        self.byte_sieve.as_ref().filter(|_| strips == MOST_STRIPS).unwrap_or(&self.sieve)
    }
}

/// Lists each period whose folds may reach the floor, in each bin of up to four windows.
#[inline(always)]
pub(super) fn screen<S: Simd>(
    simd: S,
    FoldBuffers { sifter, bin_powers, float_sums }: &mut FoldBuffers,
    windows: &[Window<S>],
    floor: &mut PulseFloor,
    candidates: &mut CandidateBuffer,
) {
    let at_once = if windows.len() > 2 && fit_in_bytes(simd, windows, floor) { MOST_STRIPS } else { 2 };
    for windows in windows.chunks(at_once) {
        let unit = floor.sieve_for(at_once).unit;
        let blank = ScaledStrip { rows: windows[0].strip.rows, scale: CacheLine::default() };
        let mut strips = [blank; MOST_STRIPS];
        for (strip, window) in strips.iter_mut().zip(windows) {
            let scale = scale_of(simd, window, unit, floor.ceiling);
            *strip = ScaledStrip { rows: window.strip.rows, scale: CacheLine(scale.to_array()) };
        }
        let folds = floor.folds;
        let mut refolder =
            Refolder { windows, at_once, floor, candidates, bin_powers, copied: 0, float_sums };
        sifter.sift(&strips[..at_once], folds, &mut refolder);
    }
}

/// The factor that brings each bin's powers to a sieve's units. It allows for the tolerance, and is 0 for a bin that reaches
/// the ceiling.
#[inline(always)]
fn scale_of<S: Simd>(simd: S, window: &Window<S>, unit: f32, ceiling: f32) -> f32x16<S> {
    let is_folded = window.highest.simd_lt(window.mean * (window.tolerance + 1.0) * ceiling);
    let scale = (window.tolerance + 1.0) * unit / window.mean;
    is_folded.select(scale, f32x16::splat(simd, 0.0))
}

/// Whether these windows are short enough for the sieve in bytes, and have no sample over its cap.
#[inline(always)]
fn fit_in_bytes<S: Simd>(simd: S, windows: &[Window<S>], floor: &PulseFloor) -> bool {
    let Some(sieve) = &floor.byte_sieve else { return false };
    let mut all_fit = true;
    for window in windows {
        let highest = window.highest * scale_of(simd, window, sieve.unit, floor.ceiling);
        // Rounding may add a whole step.
        all_fit &= highest.simd_le(f32::from(BYTE_CAP - 1)).all_true();
    }
    all_fit
}

/// Folds the sieve's survivors in single precision.
struct Refolder<'a, 'b, 'c, S: Simd> {
    windows: &'a [Window<'a, S>],
    /// How many strips are sifted at once. Bin number `at_once` × lane + strip is that lane of that strip.
    at_once: usize,
    floor: &'a mut PulseFloor<'b>,
    candidates: &'a mut CandidateBuffer<'c>,
    bin_powers: &'a mut [Vec<f32>],
    /// A mask of the bins that are in `bin_powers`.
    copied: u64,
    float_sums: &'a mut Vec<f32>,
}

impl<S: Simd> Survivors for Refolder<'_, '_, '_, S> {
    fn limits(&self, slices: usize) -> &[u16; MAX_FOLDS] {
        &self.floor.sieve_for(self.at_once).limits[slices - 3]
    }

    fn is_dithered(&self) -> bool {
        self.floor.sieve_for(self.at_once).is_dithered
    }

    fn take(&mut self, slices: usize, fold_length: usize, bins: u64) {
        for bin in set_bits(bins) {
            let lane = bin / self.at_once;
            let Some(window) = self.windows.get(bin % self.at_once) else { continue };
            if window.searched_lanes >> lane & 1 == 0 {
                continue;
            }
            if self.copied >> bin & 1 == 0 {
                self.bin_powers[bin].clear();
                self.bin_powers[bin].extend(window.strip.bin_powers(lane));
                self.copied |= 1 << bin;
            }
            for span in fold_length * (slices - 1)..(fold_length + 1) * (slices - 1) {
                self.refold(bin, Period { slices, span });
            }
        }
    }
}

impl<S: Simd> Refolder<'_, '_, '_, S> {
    /// Lists a period if it may reach the floor, and raises the floor if it is certainly above.
    fn refold(&mut self, bin: usize, period: Period) {
        const LOWEST: Estimate = Estimate { value: f32::MIN, error: 0.0 };
        let window = &self.windows[bin % self.at_once];
        let lane = bin / self.at_once;
        let floor = &mut *self.floor;
        let Some(period_index) = floor.folds.index_of(period) else { return };
        let mut score = LOWEST;
        let mut excess = LOWEST;
        fold(&self.bin_powers[bin], window.mean[lane], floor.folds, period, self.float_sums, |fold| {
            let error = fold.top * window.tolerance[lane];
            score = score.higher(Estimate { value: fold.score(), error: error / (fold.level - fold.adds) });
            excess = excess.higher(Estimate { value: fold.excess(), error: error / fold.adds });
        });
        if score.upper() >= floor.score_floor {
            let evidence = Evidence::Folds { period: period_index, score, excess };
            self.candidates.push(Kind::Pulse, window.strip.bin(lane), window.index, evidence);
        }
        // Every pulse that scores 1 may be reported, so the floor rises no higher.
        let assured_score = score.lower().min(1.0);
        if assured_score > floor.score_floor {
            *floor = PulseFloor::new(floor.folds, assured_score, floor.ceiling, floor.dither_margin);
        }
    }
}
