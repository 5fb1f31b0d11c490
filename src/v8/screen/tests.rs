//! Both sieves against pulses that only just pass, each in one element of one fold.

use num_complex::Complex32;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

use super::opencl::Session;
use super::*;
use crate::compute::cpu::InstructionSet;
use crate::compute::opencl::{Device, OpenClOptions, unless_skipped};
use crate::compute::profile::Profiling;
use crate::formats::signal::Kind;
use crate::v8::fixtures::noise_workunit;
use crate::v8::plan::folds::Folds;
use crate::v8::screen::coarse::Margins;
use crate::v8::task::Task;

/// FFT lengths with the spectra in their one window: odd and even, and on both sides of each size at
/// which a device changes its way of working.
const SHAPES: [(usize, usize); 10] = [
    (256, 19),
    (256, 33),
    (256, 128),
    (256, 255),
    (256, 301),
    (256, 1024),
    (64, 2077),
    (64, 4096),
    (16, 9001),
    (8, 33333),
];

/// Bin 0 holds only rounding errors, which keep the first 64 bins out of bytes.
const DITHERED_SHAPES: [(usize, usize); 2] = [(256, 2077), (128, 16384)];

/// No sample of a window that the CPU takes in bytes is much over this many times its mean.
const HIGHEST_IN_BYTES: f32 = 15.0;

/// Flat power with a random pulse in it, and the index of that pulse's period. No sample is over `highest` times the mean.
fn planted(folds: &Folds, window: usize, highest: f32, random: &mut ChaCha8Rng) -> (Vec<f32>, usize) {
    let mut below = |count: usize| random.next_u32() as usize % count;
    loop {
        let period_index = below(folds.period_count());
        let halving = below(folds.halvings + 1);
        let period = folds.periods().nth(period_index).unwrap();
        let length = period.fold_length() >> halving;
        // An odd fold's middle element is in no later one.
        let element = [0, length / 2, length - 1, below(length)][below(4)];
        let mut members: Vec<usize> =
            (0..period.slices).map(|slice| period.offset(slice) + element).collect();
        for step in (0..halving).map(|earlier| (period.fold_length() >> earlier).div_ceil(2)) {
            members = members.iter().flat_map(|member| [*member, member + step]).collect();
        }
        // The pulse raises the mean that it is measured in.
        let sum = 1.001 * folds.level(period, halving);
        let count = members.len() as f32;
        let all = window as f32;
        if sum < 0.9 * all && sum / count <= highest {
            let mut power = vec![1.0; window];
            for member in members {
                power[member] = sum / count * (all - count) / (all - sum);
            }
            return (power, period_index);
        }
    }
}

/// A stare whose first pair has a planted pulse in every bin but 0, and the indices of their periods.
fn stare(fft_length: usize, window: usize, highest: f32) -> (Task, Vec<usize>) {
    let usual = Task::new(&noise_workunit(1, 1 << 12, 0.0)).unwrap();
    let mut header = usual.plan.header.clone();
    header.sample_count = fft_length * window;
    header.lengths = vec![fft_length];
    header.autocorr = None;
    if window < 100 {
        header.pulse.thresh = 3.0;
    }
    let folds = Folds::new(window, header.pulse.thresh);
    let mut random = ChaCha8Rng::seed_from_u64(window as u64);
    let (powers, period_indices): (Vec<_>, Vec<_>) =
        (1..fft_length).map(|_| planted(&folds, window, highest, &mut random)).unzip();
    let mut samples = Vec::new();
    let fft = rustfft::FftPlanner::new().plan_fft_forward(fft_length);
    for spectrum in 0..window {
        samples.push(Complex32::ZERO);
        samples.extend(powers.iter().map(|power| Complex32::from(power[spectrum].sqrt())));
    }
    fft.process(&mut samples);
    (usual.with(header, samples).unwrap(), period_indices)
}

/// The bins whose planted pulse is not listed.
fn left_out(screener: &mut dyn Screener, period_indices: &[usize]) -> Vec<usize> {
    let floors = Floors::only(Kind::Pulse, 1.0);
    let mut profile = Profile::new(Profiling::Off);
    let Screened::Candidates(listed) = screener.screen(0..1, &floors, &|| Ok(()), &mut profile).unwrap()
    else {
        panic!("a single pair never floods");
    };
    let is_listed = |bin: usize| {
        listed.iter().any(|candidate| {
            candidate.place.index == bin
                && matches!(candidate.evidence, Evidence::Folds { period, .. } if period == period_indices[bin - 1])
        })
    };
    (1..=period_indices.len()).filter(|&bin| !is_listed(bin)).collect()
}

fn assert_all_listed(screener: &mut dyn Screener, period_indices: &[usize], what: &str) {
    let bins = left_out(screener, period_indices);
    assert!(bins.is_empty(), "{what}: the pulses in bins {bins:?} are left out");
}

#[test]
fn the_cpu_lists_every_planted_pulse() {
    assert_the_cpu_lists_all(&SHAPES, f32::INFINITY);
}

#[test]
fn the_cpu_lists_every_planted_pulse_that_fits_in_bytes() {
    assert_the_cpu_lists_all(&SHAPES[..6], HIGHEST_IN_BYTES);
    assert_the_cpu_lists_all(&DITHERED_SHAPES, HIGHEST_IN_BYTES);
}

/// This also shows that a long window is dithered.
#[test]
fn dither_loses_pulses_without_its_margin() {
    let (fft_length, window) = DITHERED_SHAPES[0];
    let (task, period_indices) = stare(fft_length, window, HIGHEST_IN_BYTES);
    let margins = Margins { dither_margin: 0.0, ..Margins::USUAL };
    let mut screeners = cpu::screeners(&task, InstructionSet::widest().features().unwrap(), 1, Some(margins));
    assert!(!left_out(screeners[0].as_mut(), &period_indices).is_empty());
}

fn assert_the_cpu_lists_all(shapes: &[(usize, usize)], highest: f32) {
    for &(fft_length, window) in shapes {
        let (task, period_indices) = stare(fft_length, window, highest);
        for set in InstructionSet::available() {
            let mut screener =
                cpu::screeners(&task, set.features().unwrap(), 1, Some(Margins::USUAL)).remove(0);
            assert_all_listed(screener.as_mut(), &period_indices, &format!("{set}, window {window}"));
        }
    }
}

#[test]
fn opencl_lists_every_planted_pulse() {
    for portable in [false, true] {
        let options = OpenClOptions { portable, ..OpenClOptions::default() };
        let Some(devices) = unless_skipped(Device::open(&options, 2)) else { return };
        for (fft_length, window) in SHAPES {
            let (task, period_indices) = stare(fft_length, window, f32::INFINITY);
            let session = Session::new(&devices[0], &task, 1, None, &|| Ok(())).unwrap();
            let what = format!("portable {portable}, window {window}");
            assert_all_listed(session.screeners(1).unwrap()[0].as_mut(), &period_indices, &what);
        }
    }
}
