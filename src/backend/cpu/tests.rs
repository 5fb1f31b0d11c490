//! Every instruction set's transforms against the plain ones in double precision.

use super::*;
use crate::detect::{mean, power::Powers};
use crate::synth::Recipe;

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

#[test]
fn powers_and_lags_match_the_plain_ones_at_every_length() {
    for (seed, autocorr_length) in [(1, 8), (2, 8192), (3, 16384), (4, 131072)] {
        let recipe = Recipe { seed, samples: 1 << 18, beams: 0.0, ..Recipe::default() };
        let mut workunit = recipe.workunit().unwrap();
        workunit.header.lengths.extend([65536, 131072]);
        workunit.header.chirps[0].lengths = usize::MAX;
        workunit.header.autocorr.as_mut().unwrap().0 = autocorr_length;
        let task = Task::new(&workunit).unwrap();
        let (plan, mut plain) = (&task.plan, Powers::new(&task.samples));
        for set in InstructionSet::available() {
            let mut screener = screeners(&task, set.level().unwrap(), 1).remove(0);
            for (index, length) in plan.lengths.iter().enumerate() {
                let pair = plan.pairs.iter().rposition(|pair| pair.length_index == index).unwrap();
                let (probe, last) = (screener.probe(pair).unwrap(), length.spectra - 1);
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
