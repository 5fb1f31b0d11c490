//! Screening for pulses: the [sieve](crate::v8::screen::sieve) on 16 bins at once, then the plain
//! detector on what survives.
//!
//! With s slices, s − 1 neighbouring periods share a fold length, and their slices start within three
//! samples of each other. They are sifted together, from one pass over the samples.

use fearless_simd::{Simd, f32x16, prelude::*, u16x16};
use fearless_simd_macros::simd;

use super::Found;
use super::strips::{LANES, Window, lanes};
use crate::compute::cpu::aligned::align_spills;
use crate::formats::signal::Kind;
use crate::v8::detect::pulse::fold;
use crate::v8::plan::folds::{Folds, Period};
use crate::v8::screen::sieve::{CAP, MAX_FOLDS, SUMMED_HALVINGS, Sieve};
use crate::v8::screen::{Estimate, Evidence};

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Row([u16; LANES]);

impl Row {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> u16x16<S> {
        u16x16::load_array_ref(simd, &self.0)
    }
}

/// A fold length at the top of its family may have periods that are not searched, and that reach this far
/// past the window.
const OVERRUN: usize = 4;

/// Scratch space.
#[derive(Default)]
pub(super) struct Folder {
    samples: Vec<Row>,
    sums: Vec<Row>,
    /// The window's bins in single precision, each filled when it first has a survivor.
    columns: [Vec<f32>; LANES],
    exact_sums: Vec<f32>,
}

/// What a pair's pulses must reach. It rises with every one that is found: under the first floors, a
/// long window would otherwise have thousands of survivors.
pub(super) struct Bar<'a> {
    folds: &'a Folds,
    score_floor: f32,
    ceiling: f32,
    sieve: Sieve,
}

impl<'a> Bar<'a> {
    pub fn new(folds: &'a Folds, score_floor: f32, ceiling: f32) -> Self {
        Self { folds, score_floor, ceiling, sieve: Sieve::new(folds, score_floor) }
    }
}

#[simd]
pub(super) fn screen<S: Simd>(
    simd: S,
    folder: &mut Folder,
    window: &Window<S>,
    bar: &mut Bar,
    found: &mut Found,
) {
    align_spills();
    quantise(simd, window, bar, &mut folder.samples);
    folder.sums.resize(folder.samples.len() / 2, Row::default());
    folder.columns.iter_mut().for_each(Vec::clear);
    sift_family::<S, 3, 2>(simd, folder, window, bar, found);
    sift_family::<S, 4, 3>(simd, folder, window, bar, found);
    sift_family::<S, 5, 4>(simd, folder, window, bar, found);
}

#[inline(always)]
fn quantise<S: Simd>(simd: S, window: &Window<S>, bar: &Bar, samples: &mut Vec<Row>) {
    /// Adding this leaves a float's nearest whole number in its low bits.
    const ROUNDER: f32 = (1 << 23) as f32;
    let is_folded = window.highest.simd_lt(window.mean * bar.ceiling);
    let scale =
        is_folded.select((window.tolerance + 1.0) * bar.sieve.unit / window.mean, f32x16::splat(simd, 0.0));
    samples.resize(window.strip.rows.len() + OVERRUN, Row::default());
    samples[window.strip.rows.len()..].fill(Row::default());
    for (sample, row) in samples.iter_mut().zip(window.strip.rows) {
        let rounded_up = row.load(simd).mul_add(scale, 0.5).min(f32::from(CAP)) + ROUNDER;
        for (sample, value) in sample.0.iter_mut().zip(rounded_up.to_array()) {
            *sample = value.to_bits() as u16;
        }
    }
}

/// Sifts all periods with `SLICES` slices. `PERIODS` is one less.
#[simd]
fn sift_family<S: Simd, const SLICES: usize, const PERIODS: usize>(
    simd: S,
    folder: &mut Folder,
    window: &Window<S>,
    bar: &mut Bar,
    found: &mut Found,
) {
    let folds = bar.folds;
    for length in folds.fold_lengths(SLICES, 0) {
        let (limits, halved) =
            (&bar.sieve.limits[SLICES - 3], if folds.halvings > 0 { length / 2 } else { 0 });
        let sums = &mut folder.sums[..halved * PERIODS];
        let top = first_halving::<S, SLICES, PERIODS>(simd, &folder.samples, length, sums.as_chunks_mut().0);
        let over = top.saturating_sub(limits[0] - 1)
            | later_halvings::<S, PERIODS>(simd, sums, folds.halvings, limits);
        for lane in lanes(over.simd_gt(0).to_bitmask() & window.searched) {
            for span in length * PERIODS..(length + 1) * PERIODS {
                measure(folder, window, lane, Period { slices: SLICES, span }, bar, found);
            }
        }
    }
}

/// Fills `sums[element][period]` straight from the samples, without storing the first folds. Gives the
/// highest of those sums, and of the first folds' elements that have no partner.
#[inline(always)]
fn first_halving<S: Simd, const SLICES: usize, const PERIODS: usize>(
    simd: S,
    samples: &[Row],
    length: usize,
    sums: &mut [[Row; PERIODS]],
) -> u16x16<S> {
    // How far a period's slice starts after that of the shortest period.
    let lag = |slice: usize, period: usize| Period { slices: SLICES, span: period }.offset(slice);
    let (zero, count) = (u16x16::splat(simd, 0), sums.len());
    let mut top = zero;
    // `recent[slice][lag]` slides along, so each sample is loaded once for all the periods.
    let mut recent = [[zero; PERIODS]; SLICES];
    let mut ahead = [[samples; 2]; SLICES];
    for slice in 0..SLICES {
        let (most, front, back) = (lag(slice, PERIODS - 1), slice * length, (slice + 1) * length - count);
        for at in 0..most {
            recent[slice][at + 1] = samples[front + at].load(simd) + samples[back + at].load(simd);
        }
        ahead[slice] = [&samples[front + most..][..count], &samples[back + most..][..count]];
    }
    for at in 0..count {
        for slice in 0..SLICES {
            let most = lag(slice, PERIODS - 1);
            for older in 0..most {
                recent[slice][older] = recent[slice][older + 1];
            }
            recent[slice][most] = ahead[slice][0][at].load(simd) + ahead[slice][1][at].load(simd);
        }
        for (period, out) in sums[at].iter_mut().enumerate() {
            let mut sum = zero;
            for (slice, recent) in recent.iter().enumerate() {
                sum += recent[lag(slice, period)];
            }
            top = top.max(sum);
            sum.store_array(&mut out.0);
        }
    }
    for at in count..length - count {
        for period in 0..PERIODS {
            let mut sum = zero;
            for slice in 0..SLICES {
                sum += samples[slice * length + lag(slice, period) + at].load(simd);
            }
            top = top.max(sum);
        }
    }
    top
}

/// Halves `sums[element][period]` in place. A lane of the answer is above 0 if a sum reached its limit.
#[inline(always)]
fn later_halvings<S: Simd, const PERIODS: usize>(
    simd: S,
    sums: &mut [Row],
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

/// Folds one bin in single precision, at a period that survived in it.
#[cold]
fn measure<S: Simd>(
    folder: &mut Folder,
    window: &Window<S>,
    lane: usize,
    period: Period,
    bar: &mut Bar,
    found: &mut Found,
) {
    const NOTHING: Estimate = Estimate { value: f32::MIN, error: 0.0 };
    let Some(place) = bar.folds.place_of(period) else { return };
    let column = &mut folder.columns[lane];
    if column.is_empty() {
        column.extend(window.strip.column(lane));
    }
    let (mut score, mut excess) = (NOTHING, NOTHING);
    fold(column, window.mean[lane], bar.folds, period, &mut folder.exact_sums, |fold| {
        let error = fold.top * window.tolerance[lane];
        score = score.higher(Estimate { value: fold.score(), error: error / (fold.level - fold.adds) });
        excess = excess.higher(Estimate { value: fold.excess(), error: error / fold.adds });
    });
    if score.upper() >= bar.score_floor {
        let evidence = Evidence::Folds { period: place, score, excess };
        found.push(Kind::Pulse, window.strip.first_bin + lane, window.index, evidence);
    }
    if score.lower().min(1.0) > bar.score_floor {
        *bar = Bar::new(bar.folds, score.lower().min(1.0), bar.ceiling);
    }
}
