//! The autocorrelation's DCT in two sweeps, like those of [`super::fused`].
//!
//! Even bins in order and odd bins reversed make a real sequence whose FFT, rotated, is the DCT. Seen as
//! [`WIDTH`] rows:
//!
//! 1. Two vectors of its columns go through one complex transform, and are separated again. A real
//!    column's transform is symmetric, so only outputs 0 to `WIDTH / 2` are kept.
//! 2. Those are transformed along the columns. The upper half of each gives the lags that the dropped
//!    outputs would have.

use std::ops::RangeInclusive;

use num_complex::Complex32;

use super::dechirp::WIDTH;
use super::fused::{self, Fused, Sweeps, Twiddles, turn_square};
use super::lanewise::{Lanes, root, transform};
use super::width::{MAX_LANES, Width};

pub(super) const LENGTHS: RangeInclusive<usize> = 2 * MAX_LANES * WIDTH..=*fused::LENGTHS.end();
/// Outputs 0 to `WIDTH / 2`, rounded up to whole vectors.
const KEPT: usize = WIDTH / 2 + MAX_LANES;

pub(super) struct Cosine<W: Width> {
    /// These hold the part of the rotation that depends on the first sweep's output.
    twiddles: Twiddles<W>,
    /// The rest of it, for each output of the second sweep, halved to make up for the separation.
    rotations: Vec<Complex32>,
    /// For each vector of the first sweep's outputs, 1 in the lanes whose lags count: in the lower half,
    /// and in the upper.
    counted: Vec<[W::Floats; 2]>,
}

impl<W: Width> Cosine<W> {
    pub fn new(width: W, length: usize) -> Self {
        let columns = length / WIDTH;
        let rotation = |output: usize| {
            0.5 * root(output + if output < columns / 2 { 0 } else { 3 * columns }, 4 * columns)
        };
        let counted = |first: usize| {
            [0..WIDTH / 2 + 1, 1..WIDTH / 2]
                .map(|outputs| width.make(|lane| outputs.contains(&(first + lane)).into()))
        };
        Self {
            twiddles: Twiddles::new(width, length, [KEPT, columns], 1),
            rotations: (0..columns).map(rotation).collect(),
            counted: (0..=WIDTH / 2).step_by(W::LANES).map(counted).collect(),
        }
    }
}

/// The highest `peak_power` of one spectrum. If `lags` is not empty, the squared DCT is left there.
#[inline(always)]
pub(super) fn peak_power<W: Width>(
    width: W,
    cosine: &Cosine<W>,
    fused: &Fused<W>,
    power: &[f32],
    sweeps: &mut Sweeps<W>,
    lags: &mut [f32],
) -> f32 {
    first_sweep(width, cosine, fused, power, sweeps);
    let (lanes, columns) = (W::LANES, cosine.rotations.len());
    let zero = width.splat(0.0);
    let (mut total, mut highest, mut lag_0) = (zero, zero, 0.0);
    for (vector, (values, counted)) in
        sweeps.halfway.chunks_exact_mut(columns + 1).zip(&cosine.counted).enumerate()
    {
        transform(width, &fused.down, &mut values[..columns]);
        if vector == 0 {
            // Lag 0 is never searched, and would swamp the small terms of the sum.
            let mut lanes = W::to_array(values[0].re);
            lag_0 = (0.5 * std::mem::take(&mut lanes[0])).powi(2);
            values[0].re = width.load(&lanes);
        }
        for (half, &counted) in counted.iter().enumerate() {
            let outputs = half * columns / 2..(half + 1) * columns / 2;
            let (mut sum, mut top) = (zero, zero);
            for (output, (&place, rotation)) in
                outputs.clone().zip(fused.down.places[outputs.clone()].iter().zip(&cosine.rotations[outputs]))
            {
                let value = values[usize::from(place)];
                let dct = W::mul_sub(value.re, width.splat(rotation.re), value.im * width.splat(rotation.im));
                let squared = dct * dct;
                (sum, top) = (sum + squared, W::max(top, squared));
                if !lags.is_empty() {
                    keep(lags, output * WIDTH + vector * lanes, &W::to_array(squared), &W::to_array(counted));
                }
            }
            (total, highest) = (W::mul_add(sum, counted, total), W::max(highest, top * counted));
        }
    }
    lags.iter_mut().take(1).for_each(|lag| *lag = lag_0);
    crate::detect::highest(&W::to_array(highest)) * power.len() as f32
        / (W::to_array(total).iter().sum::<f32>() + lag_0)
}

#[cold]
fn keep(lags: &mut [f32], first: usize, squared: &[f32], counted: &[f32]) {
    for (output, (&squared, _)) in
        (first..).zip(squared.iter().zip(counted)).filter(|(_, (_, counted))| **counted > 0.0)
    {
        lags[output.min(2 * lags.len() - output)] = squared;
    }
}

/// Leaves `halfway[vector of outputs][column]`, with a spare column after each.
#[inline(always)]
fn first_sweep<W: Width>(
    width: W,
    cosine: &Cosine<W>,
    fused: &Fused<W>,
    power: &[f32],
    sweeps: &mut Sweeps<W>,
) {
    let (lanes, columns) = (W::LANES, cosine.rotations.len());
    let (values, places) = (&mut sweeps.column[..WIDTH], &fused.along.places[..WIDTH]);
    for first in (0..columns).step_by(2 * lanes) {
        let (evens, odds) = values.split_at_mut(WIDTH / 2);
        for ((even, odd), bins) in
            evens.iter_mut().zip(odds.iter_mut().rev()).zip(power.chunks_exact(2 * columns))
        {
            let (forwards, backwards) =
                (&bins[2 * first..][..4 * lanes], &bins[2 * (columns - first) - 4 * lanes..][..4 * lanes]);
            *even = Lanes { re: split(width, forwards, 0).0, im: split(width, forwards, 1).0 };
            *odd = Lanes {
                re: W::reverse(split(width, backwards, 1).1),
                im: W::reverse(split(width, backwards, 0).1),
            };
        }
        transform(width, &fused.along, values);
        let (starts, vector) = (&cosine.twiddles.starts, first / lanes);
        for (square, out) in
            sweeps.halfway.chunks_exact_mut(columns + 1).take(cosine.counted.len()).enumerate()
        {
            for part in 0..2 {
                let twiddle = starts[(vector + part) * (KEPT / lanes) + square];
                let steps = &cosine.twiddles.steps[(vector + part) * lanes..];
                let out = &mut out[first + part * lanes..];
                turn_square(
                    twiddle,
                    steps,
                    #[inline(always)]
                    |row| separate(values, places, square * lanes + row, part),
                    out,
                );
            }
        }
    }
}

/// One output of the real columns that went in as the real part (0) or the imaginary part (1), doubled.
#[inline(always)]
fn separate<W: Width>(values: &[Lanes<W>], places: &[u16], output: usize, part: usize) -> Lanes<W> {
    let at = |output: usize| usize::from(places[output % WIDTH]) % WIDTH;
    let (own, mirror) = (values[at(output)], values[at(WIDTH - output)]);
    if part == 0 {
        Lanes { re: own.re + mirror.re, im: own.im - mirror.im }
    } else {
        Lanes { re: own.im + mirror.im, im: mirror.re - own.re }
    }
}

/// The even and the odd bins of one of two stretches, each two vectors long.
#[inline(always)]
fn split<W: Width>(width: W, bins: &[f32], stretch: usize) -> (W::Floats, W::Floats) {
    let lanes = W::LANES;
    let (low, high) = bins[2 * lanes * stretch..][..2 * lanes].split_at(lanes);
    W::deinterleave(width.load(low), width.load(high))
}
