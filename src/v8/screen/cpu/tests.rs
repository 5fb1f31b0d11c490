//! Every instruction set's spectra and spikes against those of the plain detectors in double precision.

use super::screeners;
use crate::compute::complex::root_of_unity;
use crate::compute::cpu::{InstructionSet, highest};
use crate::compute::profile::{Profile, Profiling};
use crate::formats::signal::Kind;
use crate::v8::detect::{mean, power::Powers};
use crate::v8::fixtures::noise_workunit;
use crate::v8::screen::{Evidence, Floors, Screened};
use crate::v8::task::Task;

/// Single precision loses about 10⁻⁷ in each of some twenty steps, and the worst of 10⁵ values is taken.
const BOUND: f32 = 2e-5;

fn assert_close(expected: &[f32], found: &[f32], what: &str) {
    assert!(!expected.is_empty() && expected.len() == found.len(), "{what}: {} values", found.len());
    let scale = mean(expected);
    for (at, (expected, found)) in expected.iter().zip(found).enumerate() {
        assert!(
            (expected - found).abs() <= BOUND * expected.max(scale),
            "{what} at {at}: {found}, not {expected}"
        );
    }
}

/// Noise from a telescope that does not move, searched at every FFT length from 8 to 131,072.
fn noise_task(seed: u64, autocorr_length: usize) -> Task {
    let mut workunit = noise_workunit(seed, 1 << 18, 0.0);
    workunit.header.lengths.extend([65536, 131072]);
    workunit.header.chirps[0].lengths = usize::MAX;
    workunit.header.autocorr.as_mut().unwrap().0 = autocorr_length;
    let task = Task::new(&workunit).unwrap();
    let lengths = || task.plan.lengths.iter();
    assert!(lengths().map(|plan| plan.length).eq((3..=17).map(|bits| 1 << bits)));
    assert!(lengths().filter(|plan| plan.autocorr.is_some()).map(|plan| plan.length).eq([autocorr_length]));
    task
}

fn instruction_sets() -> Vec<InstructionSet> {
    let sets = InstructionSet::available();
    assert!(sets.contains(&InstructionSet::Baseline));
    sets
}

#[test]
fn powers_and_lags_match_the_plain_ones_at_every_length() {
    for (seed, autocorr_length) in [(1, 8), (2, 8192), (3, 16384), (4, 131072)] {
        let task = noise_task(seed, autocorr_length);
        let plan = &task.plan;
        let mut plain = Powers::new(&task.samples);
        for set in instruction_sets() {
            let mut screener = screeners(&task, set.features().unwrap(), 1, None).remove(0);
            for (index, length) in plan.lengths.iter().enumerate() {
                let pair = plan.pairs.iter().rposition(|pair| pair.length_index == index).unwrap();
                let outputs = screener.stage_outputs(pair).unwrap();
                let last = length.spectra - 1;
                let power = plain.spectrum(plan.chirp_phase(pair), length.length, last);
                let what = format!("{set}, length {}", length.length);
                assert_close(&power, &outputs.power[last * length.length..], &what);
                if length.autocorr.is_some() {
                    assert_close(
                        &plain.autocorrelation(&power),
                        &outputs.lags[last * length.length / 2..],
                        &what,
                    );
                }
            }
        }
    }
}

#[test]
fn a_spike_is_the_highest_bin_but_bin_0() {
    let usual = noise_task(5, 131072);
    // A constant makes bin 0 the highest in every spectrum. In the first half of the samples the second
    // highest is a tone close to bin 0, and in the second half it is noise.
    let mut samples = usual.samples.clone();
    let level = usual.typical_power(1).sqrt();
    for (at, sample) in samples.iter_mut().enumerate() {
        *sample += level + root_of_unity(at, 8192).conj() * if at < 1 << 17 { level / 2.0 } else { 0.0 };
    }
    let task = usual.with(usual.plan.header.clone(), samples).unwrap();
    let plan = &task.plan;
    let mut plain = Powers::new(&task.samples);
    let floors = Floors::only(Kind::Spike, 0.0);
    let mut profile = Profile::new(Profiling::Off);
    for set in instruction_sets() {
        let mut screener = screeners(&task, set.features().unwrap(), 1, None).remove(0);
        for (index, length) in plan.lengths.iter().enumerate().filter(|(_, length)| length.length >= 1024) {
            let pair = plan.pairs.iter().position(|pair| pair.length_index == index).unwrap();
            let Ok(Screened::Candidates(listed)) =
                screener.screen(pair..pair + 1, &floors, &|| Ok(()), &mut profile)
            else {
                panic!("a single pair never floods");
            };
            assert_eq!(listed.len(), length.spectra);
            for (spectrum, candidate) in listed.iter().enumerate() {
                let power = plain.spectrum(plan.chirp_phase(pair), length.length, spectrum);
                let top = highest(&power[1..]);
                assert!(power[0] > top);
                assert_eq!(
                    power[candidate.peak], top,
                    "{set}, length {}, spectrum {spectrum}",
                    length.length
                );
                let Evidence::Peak(estimate) = candidate.evidence else { panic!("a spike is a peak") };
                assert!(
                    (estimate.lower()..=estimate.upper())
                        .contains(&(top / task.spectrum_means[index][spectrum]))
                );
            }
        }
    }
}
