//! The bank on samples in memory: its response, its aliases, and the noise that comes out.

use std::f64::consts::TAU;

use num_complex::{Complex32, Complex64};
use rustfft::FftPlanner;

use super::bank::Bank;
use super::design::Purpose;
use super::pass::Pass;
use super::subbands::Subbands;
use crate::compute::complex::{double, single};
use crate::compute::noise::noise;
use crate::compute::threads::Crew;
use crate::formats::recording::Recording;
use crate::formats::recording::reader::Reader;

const RATE_HZ: f64 = 40_000.0;
const SUBBANDS: Subbands = Subbands { count: 4, channel_rate_hz: RATE_HZ, is_complex: true };
/// The samples of each subband.
const LENGTH: usize = 1 << 17;

/// Noise of power 1, and steady tones, each as its frequency and power.
fn sky(tones: &[(f64, f64)]) -> Vec<Complex32> {
    let tones_at = |at: usize| -> Complex64 {
        tones
            .iter()
            .map(|(hz, power)| Complex64::from_polar(power.sqrt(), TAU * hz * at as f64 / RATE_HZ))
            .sum()
    };
    noise(1).take(LENGTH * 15 / 4).enumerate().map(|(at, noise)| single(noise + tones_at(at))).collect()
}

/// All the subbands, and the number of samples that were lost.
fn cut(samples: Vec<Complex32>) -> (Vec<Vec<Complex32>>, u64) {
    let recording = Recording::from_samples(samples, RATE_HZ, 1e9).unwrap();
    let mut bank = Bank::new(SUBBANDS, fearless_simd::Level::new(), Crew::default());
    let reader = || Reader::new(&recording, &recording.segments[0], 0, 0);
    let span = 0..LENGTH as u64;
    let design = bank.design(reader(), &span, 0..4, Purpose::WORKUNITS, &|| Ok(())).unwrap();
    let mut pass = Pass::new(&mut bank, reader(), &design, span, 0..4, 1);
    let mut outputs = vec![Vec::new(); 4];
    while pass.advance(&mut outputs, |output, block| output.extend(&block.samples[block.new])).unwrap() > 0 {}
    (outputs, pass.lost_samples)
}

/// The power in each bin, for which noise of power 1 gives 1.
fn spectrum(samples: &[Complex32]) -> Vec<f64> {
    let mut bins: Vec<Complex64> = samples.iter().copied().map(double).collect();
    FftPlanner::new().plan_fft_forward(bins.len()).process(&mut bins);
    bins.iter().map(|bin| bin.norm_sqr() / bins.len() as f64).collect()
}

/// Fails unless the means of runs of these powers are all within five standard deviations and 5% of 1.
fn assert_flat(powers: &[f64], run: usize, what: &str) {
    for (index, powers) in powers.chunks(run).enumerate() {
        let mean = powers.iter().sum::<f64>() / run as f64;
        assert!((mean - 1.0).abs() < 0.05 + 5.0 / (run as f64).sqrt(), "{what}: run {index} has {mean}");
    }
}

#[test]
fn a_tone_keeps_its_power_200_hz_past_an_edge_and_has_no_alias() {
    let bin_hz = SUBBANDS.rate_hz() / LENGTH as f64;
    for near_hz in [-19_999.0, -10_200.0, -10_000.0, -9_800.0, -3_000.0, 333.0, 400.0, 19_800.0] {
        // The tone is in the middle of a bin, so that it leaks into no other.
        let hz = (near_hz / bin_hz).round() * bin_hz;
        let power = 0.05;
        for (subband, output) in cut(sky(&[(hz, power)])).0.iter().enumerate() {
            let own = SUBBANDS.own_hz(subband);
            let powers = spectrum(output);
            let at_hz = |bin: usize| SUBBANDS.base_hz(subband) + bin as f64 * bin_hz;
            if (own.start - 201.0..own.end + 201.0).contains(&hz) {
                let found = powers[((hz - at_hz(0)) / bin_hz).round() as usize];
                let expected = power * LENGTH as f64 * SUBBANDS.decimation();
                assert!(
                    (found / expected - 1.0).abs() < 0.08,
                    "{hz} Hz in {subband}: {found} for {expected}"
                );
            }
            let is_elsewhere = |bin: &usize| own.contains(&at_hz(*bin)) && (at_hz(*bin) - hz).abs() > 1.0;
            assert!((0..LENGTH).filter(is_elsewhere).all(|bin| powers[bin] < 20.0), "{hz} Hz in {subband}");
        }
    }
}

#[test]
fn noise_comes_out_flat_whatever_shape_it_had() {
    let roll_off: fn(f64) -> f64 = |share| -30.0 * ((share - 0.4) / 0.1).max(0.0);
    let cliff: fn(f64) -> f64 = |share| -200.0 * f64::from(share > 0.35);
    let ripple: fn(f64) -> f64 = |share| 3.0 * (100.0 * share).sin();
    for (what, decibels) in [("roll-off", roll_off), ("cliff", cliff), ("ripple", ripple)] {
        let mut samples = sky(&[]);
        let mut planner = FftPlanner::new();
        let count = samples.len();
        planner.plan_fft_forward(count).process(&mut samples);
        for (bin, value) in samples.iter_mut().enumerate() {
            *value *= 10f64.powf(decibels(bin.min(count - bin) as f64 / count as f64) / 20.0) as f32;
        }
        planner.plan_fft_inverse(count).process(&mut samples);
        for (subband, output) in cut(samples).0.iter().enumerate() {
            assert_flat(&spectrum(output), 2048, &format!("{what}, subband {subband}"));
        }
    }
}

#[test]
fn losses_are_counted_and_filled_with_noise_like_the_rest() {
    let mut samples = sky(&[]);
    samples.iter_mut().for_each(|sample| *sample += 3.0);
    samples[10_000..50_000].fill(Complex32::ZERO);
    samples[100_000..100_500].fill(Complex32::new(7.0, -2.0));
    (0..1000).for_each(|at| samples[200_000 + 37 * at].im = f32::NAN);
    for sample in &mut samples[320_000..320_640] {
        *sample = Complex32::new((sample.re * 1e3).clamp(-50.0, 50.0), (sample.im * 1e3).clamp(-50.0, 50.0));
    }
    let (outputs, lost) = cut(samples);
    assert!(lost.abs_diff(40_000 + 500 + 1000 + 640) < 32, "{lost}");
    for output in outputs {
        let powers: Vec<f64> = output.iter().map(|sample| sample.norm_sqr().into()).collect();
        assert_flat(&powers, 512, "over time");
        assert_flat(&spectrum(&output), 2048, "over frequency");
        assert!(powers.iter().chain(&spectrum(&output)).all(|&power| power < 20.0));
    }
}
