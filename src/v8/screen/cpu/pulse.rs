//! Screening for pulses. The [sieve](crate::v8::screen::sieve) folds 16 bins at once in 16-bit integers. The
//! few periods that survive it are folded again by the plain detector.
//!
//! Among the periods with s slices, s − 1 neighbours share each fold length, and their slices start within
//! three samples of each other. They are sieved together, in one pass over the samples.

use fearless_simd::{Simd, f32x16, prelude::*, u16x16};
use fearless_simd_macros::simd;

use super::candidate_buffer::CandidateBuffer;
use super::strips::lanes_in;
use super::window::Window;
use crate::compute::cpu::simd::{LANES, align_spills};
use crate::formats::signal::Kind;
use crate::v8::detect::pulse::fold;
use crate::v8::plan::folds::{Folds, Period};
use crate::v8::screen::sieve::{CAP, MAX_FOLDS, SUMMED_HALVINGS, Sieve};
use crate::v8::screen::{Estimate, Evidence};

/// One sample or sum for each bin of a strip, in the sieve's integer units.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct QuantisedRow([u16; LANES]);

impl QuantisedRow {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> u16x16<S> {
        u16x16::load_array_ref(simd, &self.0)
    }
}

/// How many rows of zeros follow the samples. The longest fold length may include periods that are not
/// searched but are sieved with the rest, and those read this far past the window.
const OVERRUN: usize = 4;

/// One thread's scratch space for folding.
#[derive(Default)]
pub(super) struct FoldBuffers {
    /// The quantised window: `samples[spectrum]`.
    samples: Vec<QuantisedRow>,
    /// The halved folds of the periods that are being sieved: `sums[element][period]`.
    sums: Vec<QuantisedRow>,
    /// `bin_powers[lane][spectrum]`: the window in single precision. A bin is copied here when a period first
    /// survives in it.
    bin_powers: [Vec<f32>; LANES],
    /// The sums of the plain detector's fold.
    float_sums: Vec<f32>,
}

/// The score that a pair's pulses must reach, and the sieve's limits for that score. It rises as pulses are
/// found. Otherwise a long window would have thousands of survivors under the low floors with which a search
/// starts.
pub(super) struct PulseFloor<'a> {
    folds: &'a Folds,
    score_floor: f32,
    /// A bin is not folded if its highest sample is this many times its mean.
    ceiling: f32,
    sieve: Sieve,
}

impl<'a> PulseFloor<'a> {
    pub fn new(folds: &'a Folds, score_floor: f32, ceiling: f32) -> Self {
        Self { folds, score_floor, ceiling, sieve: Sieve::new(folds, score_floor) }
    }
}

/// Lists each period, in each bin of a window, whose folds may reach the floor.
#[simd]
pub(super) fn screen<S: Simd>(
    simd: S,
    fold_buffers: &mut FoldBuffers,
    window: &Window<S>,
    pulse_floor: &mut PulseFloor,
    candidates: &mut CandidateBuffer,
) {
    align_spills();
    quantise(simd, window, pulse_floor, &mut fold_buffers.samples);
    fold_buffers.sums.resize(fold_buffers.samples.len() / 2, QuantisedRow::default());
    fold_buffers.bin_powers.iter_mut().for_each(Vec::clear);
    sieve_periods::<S, 3, 2>(simd, fold_buffers, window, pulse_floor, candidates);
    sieve_periods::<S, 4, 3>(simd, fold_buffers, window, pulse_floor, candidates);
    sieve_periods::<S, 5, 4>(simd, fold_buffers, window, pulse_floor, candidates);
}

/// Scales the window to the sieve's units, rounding up and allowing for the tolerance. A bin that reaches the
/// ceiling becomes all zeros.
#[inline(always)]
fn quantise<S: Simd>(simd: S, window: &Window<S>, pulse_floor: &PulseFloor, samples: &mut Vec<QuantisedRow>) {
    /// Adding this leaves a float's nearest whole number in its low bits.
    const ROUNDER: f32 = (1 << 23) as f32;
    let is_folded = window.highest.simd_lt(window.mean * (window.tolerance + 1.0) * pulse_floor.ceiling);
    let scale = is_folded
        .select((window.tolerance + 1.0) * pulse_floor.sieve.unit / window.mean, f32x16::splat(simd, 0.0));
    samples.resize(window.strip.rows.len() + OVERRUN, QuantisedRow::default());
    samples[window.strip.rows.len()..].fill(QuantisedRow::default());
    for (sample, row) in samples.iter_mut().zip(window.strip.rows) {
        let rounded_up = row.load(simd).mul_add(scale, 0.5).min(f32::from(CAP)) + ROUNDER;
        for (sample, value) in sample.0.iter_mut().zip(rounded_up.to_array()) {
            *sample = value.to_bits() as u16;
        }
    }
}

/// Sieves all periods whose first fold adds `SLICES` slices. `PERIODS` must be `SLICES - 1`.
#[simd]
fn sieve_periods<S: Simd, const SLICES: usize, const PERIODS: usize>(
    simd: S,
    fold_buffers: &mut FoldBuffers,
    window: &Window<S>,
    pulse_floor: &mut PulseFloor,
    candidates: &mut CandidateBuffer,
) {
    let folds = pulse_floor.folds;
    for length in folds.fold_lengths(SLICES, 0) {
        let (limits, halved) =
            (&pulse_floor.sieve.limits[SLICES - 3], if folds.halvings > 0 { length / 2 } else { 0 });
        let sums = &mut fold_buffers.sums[..halved * PERIODS];
        let top =
            first_halving::<S, SLICES, PERIODS>(simd, &fold_buffers.samples, length, sums.as_chunks_mut().0);
        let over = top.saturating_sub(limits[0] - 1)
            | later_halvings::<S, PERIODS>(simd, sums, folds.halvings, limits);
        for lane in lanes_in(over.simd_gt(0).to_bitmask() & window.searched_lanes) {
            for span in length * PERIODS..(length + 1) * PERIODS {
                refold(fold_buffers, window, lane, Period { slices: SLICES, span }, pulse_floor, candidates);
            }
        }
    }
}

/// Fills `sums[element][period]` with the once-halved folds, straight from the samples and without storing
/// the first folds. Returns the highest of those sums, and of the elements of the first folds that halving
/// leaves out.
#[inline(always)]
fn first_halving<S: Simd, const SLICES: usize, const PERIODS: usize>(
    simd: S,
    samples: &[QuantisedRow],
    length: usize,
    sums: &mut [[QuantisedRow; PERIODS]],
) -> u16x16<S> {
    // A slice of each period starts this many samples after the same slice of the shortest period.
    let delay = |slice: usize, period: usize| Period { slices: SLICES, span: period }.offset(slice);
    let (zero, count) = (u16x16::splat(simd, 0), sums.len());
    let mut top = zero;
    // `recent[slice][delay]` slides along, so each sample is loaded once for all the periods.
    let mut recent = [[zero; PERIODS]; SLICES];
    let mut ahead = [[samples; 2]; SLICES];
    for slice in 0..SLICES {
        let (max_delay, front, back) =
            (delay(slice, PERIODS - 1), slice * length, (slice + 1) * length - count);
        for at in 0..max_delay {
            recent[slice][at + 1] = samples[front + at].load(simd) + samples[back + at].load(simd);
        }
        ahead[slice] = [&samples[front + max_delay..][..count], &samples[back + max_delay..][..count]];
    }
    for at in 0..count {
        for slice in 0..SLICES {
            let max_delay = delay(slice, PERIODS - 1);
            for older in 0..max_delay {
                recent[slice][older] = recent[slice][older + 1];
            }
            recent[slice][max_delay] = ahead[slice][0][at].load(simd) + ahead[slice][1][at].load(simd);
        }
        for (period, out) in sums[at].iter_mut().enumerate() {
            let mut sum = zero;
            for (slice, recent) in recent.iter().enumerate() {
                sum += recent[delay(slice, period)];
            }
            top = top.max(sum);
            sum.store_array(&mut out.0);
        }
    }
    for at in count..length - count {
        for period in 0..PERIODS {
            let mut sum = zero;
            for slice in 0..SLICES {
                sum += samples[slice * length + delay(slice, period) + at].load(simd);
            }
            top = top.max(sum);
        }
    }
    top
}

/// Halves `sums[element][period]` in place, again and again. A lane of the result is above 0 if a sum in that
/// bin reached its limit.
#[inline(always)]
fn later_halvings<S: Simd, const PERIODS: usize>(
    simd: S,
    sums: &mut [QuantisedRow],
    halvings: usize,
    limits: &[u16; MAX_FOLDS],
) -> u16x16<S> {
    let zero = u16x16::splat(simd, 0);
    let (mut sums, mut over) = (sums.as_chunks_mut::<PERIODS>().0, zero);
    for (halving, limit) in limits.iter().enumerate().take(halvings + 1).skip(2) {
        let (front, back) = sums.split_at_mut(sums.len().div_ceil(2));
        let mut top = zero;
        for (front, back) in front.iter_mut().zip(back.iter()) {
            for (front, back) in front.iter_mut().zip(back) {
                let sum = front.load(simd) + back.load(simd);
                let sum = if halving > SUMMED_HALVINGS { (sum + 1) >> 1 } else { sum };
                top = top.max(sum);
                sum.store_array(&mut front.0);
            }
        }
        over |= top.saturating_sub(limit - 1);
        sums = &mut front[..back.len()];
    }
    over
}

/// Folds one bin in single precision, at a period that survived the sieve. Lists it if it may reach the
/// floor, and raises the floor if it is certainly above.
#[cold]
fn refold<S: Simd>(
    fold_buffers: &mut FoldBuffers,
    window: &Window<S>,
    lane: usize,
    period: Period,
    pulse_floor: &mut PulseFloor,
    candidates: &mut CandidateBuffer,
) {
    const LOWEST: Estimate = Estimate { value: f32::MIN, error: 0.0 };
    let Some(period_index) = pulse_floor.folds.index_of(period) else { return };
    let bin_powers = &mut fold_buffers.bin_powers[lane];
    if bin_powers.is_empty() {
        bin_powers.extend(window.strip.bin_powers(lane));
    }
    let (mut score, mut excess) = (LOWEST, LOWEST);
    fold(bin_powers, window.mean[lane], pulse_floor.folds, period, &mut fold_buffers.float_sums, |fold| {
        let error = fold.top * window.tolerance[lane];
        score = score.higher(Estimate { value: fold.score(), error: error / (fold.level - fold.adds) });
        excess = excess.higher(Estimate { value: fold.excess(), error: error / fold.adds });
    });
    if score.upper() >= pulse_floor.score_floor {
        let evidence = Evidence::Folds { period: period_index, score, excess };
        candidates.push(Kind::Pulse, window.strip.bin(lane), window.index, evidence);
    }
    if score.lower().min(1.0) > pulse_floor.score_floor {
        *pulse_floor = PulseFloor::new(pulse_floor.folds, score.lower().min(1.0), pulse_floor.ceiling);
    }
}
