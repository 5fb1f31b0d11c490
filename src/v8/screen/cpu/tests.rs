//! Every instruction set's transforms against the plain ones in double precision.

use super::*;
use crate::compute::cpu::{InstructionSet, lanes};
use crate::synth::Recipe;
use crate::v8::detect::{highest, mean, power::Powers};

/// Single precision loses about 10⁻⁷ in each of some twenty steps, and the worst of 10⁵ values is taken.
const BOUND: f32 = 2e-5;

fn assert_close(expected: &[f32], found: &[f32], what: &str) {
    let scale = mean(expected);
    for (at, (expected, found)) in expected.iter().zip(found).enumerate() {
        assert!(
            (expected - found).abs() <= BOUND * expected.max(scale),
            "{what} at {at}: {found}, not {expected}"
        );
    }
}

/// A stare with every FFT length.
fn noise(seed: u64, autocorr_length: usize) -> Task {
    let recipe = Recipe { seed, samples: 1 << 18, beams: 0.0, ..Recipe::default() };
    let mut workunit = recipe.workunit().unwrap();
    workunit.header.lengths.extend([65536, 131072]);
    workunit.header.chirps[0].lengths = usize::MAX;
    workunit.header.autocorr.as_mut().unwrap().0 = autocorr_length;
    Task::new(&workunit).unwrap()
}

#[test]
fn powers_and_lags_match_the_plain_ones_at_every_length() {
    for (seed, autocorr_length) in [(1, 8), (2, 8192), (3, 16384), (4, 131072)] {
        let task = noise(seed, autocorr_length);
        let (plan, mut plain) = (&task.plan, Powers::new(&task.samples));
        for set in InstructionSet::available() {
            let mut screener = screeners(&task, set.features().unwrap(), 1).remove(0);
            for (index, length) in plan.lengths.iter().enumerate() {
                let pair = plan.pairs.iter().rposition(|pair| pair.length_index == index).unwrap();
                let (probe, last) = (screener.stage_outputs(pair).unwrap(), length.spectra - 1);
                let power = plain.spectrum(plan.chirp_phase(pair), length.length, last);
                let what = format!("{set}, length {}", length.length);
                assert_close(&power, &probe.power[last * length.length..], &what);
                if length.autocorr.is_some() {
                    assert_close(
                        &plain.autocorrelation(&power),
                        &probe.lags[last * length.length / 2..],
                        &what,
                    );
                }
            }
        }
    }
}

#[test]
fn a_spike_is_the_highest_bin_but_bin_0() {
    let usual = noise(5, 131072);
    // Bin 0 is the highest throughout. In the first half the next is a close neighbour, then it is noise.
    let (mut samples, level) = (usual.samples.clone(), usual.typical_power(1).sqrt());
    for (at, sample) in samples.iter_mut().enumerate() {
        *sample += level + lanes::root(at, 8192).conj() * if at < 1 << 17 { level / 2.0 } else { 0.0 };
    }
    let task = usual.with(usual.plan.header.clone(), samples).unwrap();
    let (plan, mut plain) = (&task.plan, Powers::new(&task.samples));
    let (floors, mut profile) = (Floors::only(Kind::Spike, 0.0), Profile::new(Profiling::Off));
    for set in InstructionSet::available() {
        let mut screener = screeners(&task, set.features().unwrap(), 1).remove(0);
        for (index, length) in plan.lengths.iter().enumerate().filter(|(_, length)| length.length >= 1024) {
            let pair = plan.pairs.iter().position(|pair| pair.length_index == index).unwrap();
            let Ok(Screened::Candidates(named)) =
                screener.screen(pair..pair + 1, &floors, &|| Ok(()), &mut profile)
            else {
                panic!("a single pair never floods");
            };
            assert_eq!(named.len(), length.spectra);
            for (spectrum, candidate) in named.iter().enumerate() {
                let power = plain.spectrum(plan.chirp_phase(pair), length.length, spectrum);
                let top = highest(&power[1..]);
                assert!(power[0] > top);
                assert_eq!(
                    power[candidate.peak], top,
                    "{set}, length {}, spectrum {spectrum}",
                    length.length
                );
                let Evidence::Peak(figure) = candidate.evidence else { panic!("a spike is a peak") };
                assert!(
                    (figure.lower()..=figure.upper()).contains(&(top / task.spectrum_means[index][spectrum]))
                );
            }
        }
    }
}
