//! Screening for pulses: the [sieve](crate::backend::sieve) on 16 bins at once, then the plain
//! detector on what survives.

use fearless_simd::{Simd, f32x16, prelude::*, u16x16};
use fearless_simd_macros::simd;

use super::Found;
use super::strips::{LANES, Window, lanes};
use crate::backend::sieve::{CAP, MAX_FOLDS, SUMMED_HALVINGS, Sieve};
use crate::backend::{Evidence, Figure};
use crate::detect::pulse::fold;
use crate::plan::folds::{Folds, Period};
use crate::signal::Kind;

#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Row([u16; LANES]);

impl Row {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S) -> u16x16<S> {
        u16x16::load_array_ref(simd, &self.0)
    }
}

/// Scratch space.
#[derive(Default)]
pub(super) struct Folder {
    samples: Vec<Row>,
    sums: Vec<Row>,
    /// Each period that survived, with its place in the order of the search and its mask of lanes.
    survivors: Vec<(usize, Period, u64)>,
    column: Vec<f32>,
    exact_sums: Vec<f32>,
}

#[simd]
pub(super) fn screen<S: Simd>(
    simd: S,
    folder: &mut Folder,
    window: &Window<S>,
    folds: &Folds,
    sieve: &Sieve,
    score_floor: f32,
    found: &mut Found,
) {
    quantise(simd, window, sieve.unit, &mut folder.samples);
    folder.sums.resize(folder.samples.len() / 4, Row::default());
    folder.survivors.clear();
    for (index, period) in folds.periods().enumerate() {
        let (samples, sums, limits) = (&folder.samples, &mut folder.sums, &sieve.limits[period.slices - 3]);
        let surviving = window.searched
            & match period.slices {
                3 => sift::<S, 3>(simd, samples, sums, period.span, folds.halvings, limits),
                4 => sift::<S, 4>(simd, samples, sums, period.span, folds.halvings, limits),
                _ => sift::<S, 5>(simd, samples, sums, period.span, folds.halvings, limits),
            };
        if surviving != 0 {
            folder.survivors.push((index, period, surviving));
        }
    }
    for lane in lanes(folder.survivors.iter().fold(0, |all, (_, _, mask)| all | mask)) {
        measure(folder, window, lane, folds, score_floor, found);
    }
}

#[inline(always)]
fn quantise<S: Simd>(simd: S, window: &Window<S>, unit: f32, samples: &mut Vec<Row>) {
    /// Adding this leaves a float's nearest whole number in its low bits.
    const ROUNDER: f32 = (1 << 23) as f32;
    let scale =
        window.mean.simd_gt(0.0).select((window.slack + 1.0) * unit / window.mean, f32x16::splat(simd, 0.0));
    samples.resize(window.strip.rows.len(), Row::default());
    for (sample, row) in samples.iter_mut().zip(window.strip.rows) {
        let rounded_up = row.load(simd).mul_add(scale, 0.5).min(f32::from(CAP)) + ROUNDER;
        for (sample, value) in sample.0.iter_mut().zip(rounded_up.to_array()) {
            *sample = value.to_bits() as u16;
        }
    }
}

/// The lanes in which some fold at this period reaches its limit.
#[inline(always)]
fn sift<S: Simd, const SLICES: usize>(
    simd: S,
    samples: &[Row],
    sums: &mut [Row],
    span: usize,
    halvings: usize,
    limits: &[u16; MAX_FOLDS],
) -> u64 {
    let period = Period { slices: SLICES, span };
    let zero = u16x16::splat(simd, 0);
    let first_length = period.fold_length();
    let mut length = if halvings > 0 { first_length / 2 } else { 0 };
    let slices = |from: usize, count: usize| -> [&[Row]; SLICES] {
        std::array::from_fn(|slice| &samples[period.offset(slice) + from..][..count])
    };

    // The first fold is never stored: its halving comes straight from the samples.
    let mut top = zero;
    let (fronts, backs) = (slices(0, length), slices(first_length - length, length));
    for (at, out) in sums[..length].iter_mut().enumerate() {
        let sum = add_up(simd, &fronts, at) + add_up(simd, &backs, at);
        top = top.max(sum);
        sum.store_array(&mut out.0);
    }
    let unpaired = slices(length, first_length - 2 * length);
    for at in 0..first_length - 2 * length {
        top = top.max(add_up(simd, &unpaired, at));
    }
    let mut over = top.saturating_sub(limits[0] - 1);

    for (halving, limit) in limits.iter().enumerate().take(halvings + 1).skip(2) {
        let (front, back) = sums[..length].split_at_mut(length.div_ceil(2));
        top = zero;
        for (front, back) in front.iter_mut().zip(back.iter()) {
            let sum = front.load(simd) + back.load(simd);
            let sum = if halving > SUMMED_HALVINGS { (sum + 1) >> 1 } else { sum };
            top = top.max(sum);
            sum.store_array(&mut front.0);
        }
        over |= top.saturating_sub(limit - 1);
        length /= 2;
    }
    over.simd_gt(0).to_bitmask()
}

#[inline(always)]
fn add_up<S: Simd, const SLICES: usize>(simd: S, slices: &[&[Row]; SLICES], at: usize) -> u16x16<S> {
    let mut sum = slices[0][at].load(simd);
    for slice in &slices[1..] {
        sum += slice[at].load(simd);
    }
    sum
}

/// Folds one bin in single precision at the periods that survived in it.
fn measure<S: Simd>(
    folder: &mut Folder,
    window: &Window<S>,
    lane: usize,
    folds: &Folds,
    score_floor: f32,
    found: &mut Found,
) {
    const NOTHING: Figure = Figure { value: f32::MIN, error: 0.0 };
    folder.column.clear();
    folder.column.extend(window.strip.column(lane));
    for &(index, period, _) in folder.survivors.iter().filter(|(_, _, mask)| mask >> lane & 1 != 0) {
        let (mut score, mut excess) = (NOTHING, NOTHING);
        fold(&folder.column, window.mean[lane], folds, period, &mut folder.exact_sums, |fold| {
            let error = fold.top * window.slack[lane];
            score = score.higher(Figure { value: fold.score(), error: error / (fold.level - fold.adds) });
            excess = excess.higher(Figure { value: fold.excess(), error: error / fold.adds });
        });
        if score.upper() >= score_floor {
            let evidence = Evidence::Folds { period: index, score, excess };
            found.push(Kind::Pulse, window.strip.first_bin + lane, window.index, evidence);
        }
    }
}
