//! Takes signals out of a subband's samples, and puts noise in their place.
//!
//! A carrier's sidelobes in a plain spectrum reach hundreds of bins, so it has to go from the samples themselves. They
//! are cut into *frames* as long as a spectrum, which overlap by half. Under a Hann window a carrier takes few of a
//! frame's bins, and the windows add up to 1.

use std::f64::consts::PI;
use std::ops::Range;

use num_complex::Complex32;
use rayon::prelude::*;

use super::notch::{Notch, grown};
use crate::compute::noise::QuickNoise;
use crate::error::Error;
use crate::tones::grid::Grid;
use crate::tones::levels::typical;
use crate::tones::samples::Sample;
use crate::tones::spectra::{Transformer, each_spectrum};
use crate::tones::watch::Watch;

/// The mean square of a Hann window.
const HANN_POWER: f32 = 0.375;

/// `seed` chooses the noise.
pub(super) fn peel(
    grid: &Grid,
    samples: &[Sample],
    notches: &[Notch],
    seed: u64,
    watch: &Watch,
) -> Result<Vec<Sample>, Error> {
    let (length, half) = (grid.length, grid.length / 2);
    let hann: Vec<f32> =
        (0..length).map(|at| libm::sin(PI * at as f64 / length as f64).powi(2) as f32).collect();
    let mut peeled = samples.to_vec();
    // Frame f has its middle at sample f × half. Every other frame touches different samples.
    for parity in 0..2usize {
        let mut frames = Vec::new();
        for (polarisation, (old, new)) in
            samples.chunks(grid.samples()).zip(peeled.chunks_mut(grid.samples())).enumerate()
        {
            let (head, rest) = new.split_at_mut(if parity == 0 { half } else { 0 });
            let pieces =
                Some(head).filter(|head| !head.is_empty()).into_iter().chain(rest.chunks_mut(length));
            frames.extend(
                pieces.zip((parity..).step_by(2)).map(|(new, frame)| (polarisation, frame, old, new)),
            );
        }
        each_spectrum(
            grid,
            frames.into_par_iter(),
            "peel",
            watch,
            |transformer, (polarisation, frame, old, new)| {
                let (skipped, old) =
                    (if frame == 0 { half } else { 0 }, &old[frame.saturating_sub(1) * half..][..new.len()]);
                transformer.bins.fill(Complex32::ZERO);
                for ((bin, sample), weight) in
                    transformer.bins[skipped..].iter_mut().zip(old).zip(&hann[skipped..])
                {
                    *bin = sample.value() * weight;
                }
                let mut noise = QuickNoise::new(seed, (2 * frame + polarisation) as u64);
                make_change(
                    transformer,
                    frame_bins(notches, frame),
                    new.len() as f32 / length as f32,
                    &mut noise,
                );
                for (sample, change) in new.iter_mut().zip(&transformer.bins[skipped..]) {
                    *sample = Sample::nearest(sample.value() + change.conj());
                }
            },
        )?;
    }
    Ok(peeled)
}

/// The bins of the notches in a frame. One that straddles two spectra has those of both, moved by half a spectrum.
fn frame_bins(notches: &[Notch], frame: usize) -> impl Iterator<Item = Range<i64>> {
    notches.iter().flat_map(move |notch| {
        let spectra = frame.saturating_sub(1) / 2..(frame / 2 + 1).min(notch.bins.len());
        spectra.flat_map(move |spectrum| {
            let shift = (notch.slope * (frame as f64 / 2.0 - spectrum as f64 - 0.5)).round() as i64;
            notch.bins[spectrum].iter().map(move |bins| bins.start + shift..bins.end + shift)
        })
    })
}

/// Turns a windowed frame into the conjugate of what must be added to its samples. `share` of the frame has samples.
fn make_change(
    transformer: &mut Transformer,
    notches: impl Iterator<Item = Range<i64>>,
    share: f32,
    noise: &mut QuickNoise,
) {
    transformer.transform();
    let (level, length) = (typical(&transformer.levels()), transformer.bins.len());
    let (wrapped, mut is_notched) = (|bin: i64| bin as usize & (length - 1), vec![false; length]);
    for bins in notches {
        grown(bins, length, |bin| transformer.powers[wrapped(bin)] / level)
            .for_each(|bin| is_notched[wrapped(bin)] = true);
    }
    // The differences of white bins are noise under a sine window. Its square, too, adds up to 1 over the frames.
    let (amplitude, mut previous) = (0.5 * (level / (HANN_POWER * share)).sqrt(), noise.sample());
    for (bin, is_notched) in transformer.bins.iter_mut().zip(is_notched) {
        *bin = if is_notched {
            let next = noise.sample();
            ((next - std::mem::replace(&mut previous, next)) * amplitude - *bin).conj() / length as f32
        } else {
            Complex32::ZERO
        };
    }
    transformer.transform();
}
