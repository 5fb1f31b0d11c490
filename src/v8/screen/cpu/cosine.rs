//! The autocorrelation's DCT in two sweeps, like those of [`super::fused`]. The first takes the powers
//! as the FFT makes them, so a whole spectrum is never stored.
//!
//! The powers and then their mirror image make a real sequence whose FFT, rotated, is the DCT. Seen as
//! [`WIDTH`] rows, its last column is its first upside down, and so on inwards. So half of the columns
//! are enough, and one of the FFT's rows with its opposite holds two of those.
//!
//! 1. Two vectors of columns go through one complex transform, and are separated again. A real
//!    column's transform is symmetric, so only outputs 0 to `WIDTH / 2` are kept. Conjugating an odd
//!    column's gives its mirror's, which is even.
//! 2. The outputs are transformed along the even columns. The upper half of each gives the lags that the
//!    dropped outputs would have.

use std::ops::RangeInclusive;

use num_complex::Complex32;

use crate::compute::cpu::dechirp::WIDTH;
use crate::compute::cpu::fused::{self, Fused, Powers, Twiddles, turn_square};
use crate::compute::cpu::lanes::{Lanes, root};
use crate::compute::cpu::lanewise::transform;
use crate::compute::cpu::width::{MAX_LANES, Width};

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
        let twiddle = |output: usize, column: usize| root(output * (2 * column + 1), 4 * length);
        Self {
            twiddles: Twiddles::new(width, [KEPT, 2 * columns], twiddle),
            rotations: (0..columns).map(rotation).collect(),
            counted: (0..=WIDTH / 2).step_by(W::LANES).map(counted).collect(),
        }
    }
}

/// `[vector of the first sweep's outputs][even column]`, with a spare column after each.
pub(super) struct Halfway<W: Width>(Vec<Lanes<W>>);

impl<W: Width> Halfway<W> {
    pub fn new(width: W, cosine: Option<&Cosine<W>>) -> Self {
        let size = cosine.map_or(0, |cosine| cosine.counted.len() * (cosine.rotations.len() + 1));
        Self(vec![Lanes::splat(width, Complex32::ZERO); size])
    }
}

/// Takes in, and spoils, the powers of a vector of rows in the first half, and of the opposite one.
#[inline(always)]
pub(super) fn first_sweep<W: Width>(
    width: W,
    cosine: &Cosine<W>,
    fused: &Fused<W>,
    vector: usize,
    powers: &mut [Powers<W>; 2],
    halfway: &mut Halfway<W>,
) {
    let (lanes, columns) = (W::LANES, cosine.rotations.len());
    let (low, high) = powers[1].split_at_mut(WIDTH / 4);
    for (low, high) in low.iter_mut().zip(high.iter_mut().rev()) {
        (*low, *high) = (mirrored(*high), mirrored(*low));
    }
    let (values, places) = (powers.as_flattened_mut(), &fused.along.places[..WIDTH]);
    transform(width, &fused.along, values);
    let twiddles = [cosine.twiddles.of(vector), cosine.twiddles.of(columns / lanes + vector)];
    for (square, out) in halfway.0.chunks_exact_mut(columns + 1).enumerate() {
        for (part, [starts, steps]) in twiddles.into_iter().enumerate() {
            let first = (part * columns + vector * lanes) / 2;
            turn_square(
                starts[square],
                steps,
                #[inline(always)]
                |row| separate(values, places, square * lanes + row, part),
                #[inline(always)]
                |column, value| match column % 2 {
                    0 => out[first + column / 2] = value,
                    _ => out[columns - 1 - first - column / 2] = value.conjugate(width),
                },
            );
        }
    }
}

/// Two columns of [`Powers`], with their bins in reverse.
#[inline(always)]
fn mirrored<W: Width>(Lanes { re, im }: Lanes<W>) -> Lanes<W> {
    let opposite = |lane| W::LANES - 1 - lane;
    Lanes { re: W::pick(im, im, opposite), im: W::pick(re, re, opposite) }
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

/// The spectrum's highest `peak_power`. If `lags` is not empty, the squared DCT is left there.
#[inline(always)]
pub(super) fn second_sweep<W: Width>(
    width: W,
    cosine: &Cosine<W>,
    fused: &Fused<W>,
    halfway: &mut Halfway<W>,
    lags: &mut [f32],
) -> f32 {
    let (lanes, columns) = (W::LANES, cosine.rotations.len());
    let zero = width.splat(0.0);
    let (mut total, mut highest, mut lag_0) = (zero, zero, 0.0);
    for (vector, (values, counted)) in
        halfway.0.chunks_exact_mut(columns + 1).zip(&cosine.counted).enumerate()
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
    crate::v8::detect::highest(&W::to_array(highest)) * (WIDTH * columns) as f32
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
