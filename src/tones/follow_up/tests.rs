//! Follow-ups of made-up series.

use fearless_simd::Level;

use super::shift::Shift;
use super::{Refinement, SAMPLES_IN_SPECTRUM, Series, Steps, best_shift};
use crate::compute::complex::{single, turned};
use crate::compute::cpu::InstructionSet;
use crate::compute::noise::noise;
use crate::sky::Curve;

const SHIFT: Shift = Shift { mean: 0.31, slope: -0.42, bulge: 0.25 };

/// Two polarisations of noise, with a tone that has this power in a spectrum and a phase that strays by this many turns in one.
fn series(spectra: usize, seed: u64, power: f64, straying: f64) -> Series {
    let length = spectra * SAMPLES_IN_SPECTRUM;
    let mut steps = noise(!seed);
    let mut strayed = 0.0;
    let value = |(at, noise): (usize, _)| {
        let position = (2 * (at % length) + 1) as f64 / length as f64 - 1.0;
        strayed += straying * steps.next().unwrap().re / 2f64.sqrt();
        let tone = turned(spectra as f64 / 2.0 * SHIFT.integral(position) + strayed);
        single(tone * (power / SAMPLES_IN_SPECTRUM as f64).sqrt() + noise)
    };
    let curve = Curve::sampled(0.0..spectra as f64, 2, |_| 0.0);
    Series {
        curve,
        values: noise(seed).take(2 * length).enumerate().map(value).collect(),
        simd: Level::new(),
    }
}

#[test]
fn every_instruction_set_finds_the_track_with_the_most_power_in_plain_sums() {
    for spectra in [9, 50, 128] {
        let series = series(spectra, 1, 3.0, 0.0);
        let step = &Steps::new(spectra, 0.3).0[0];
        let shifts =
            (0..step.shapes.len()).flat_map(|shape| (0..16).map(move |start| step.shift(shape, start)));
        let most = shifts.map(|shift| series.power(shift, step.joined)).fold(0.0, f64::max);
        for set in InstructionSet::available() {
            let own = Series { simd: set.features().unwrap().simd, ..series.clone() };
            let (shift, power) = best_shift(&own, Shift::default(), step);
            // A step's own tracks keep to whole points.
            assert!((0.85..1.1).contains(&(power / most)), "{spectra}, {set}: {power} against {most}");
            assert!(series.power(shift, step.joined) > 0.85 * most, "{spectra}, {set}");
        }
    }
}

#[test]
fn a_stable_tone_gains_at_each_step_and_gets_its_own_track() {
    for seed in 0..10 {
        let found = Refinement::of(&series(128, seed, 1.0, 0.0), &Steps::new(128, 0.3).0);
        assert_eq!(found.joined, 16);
        assert!(found.ln_chances[1] < found.ln_chances[0] && found.ln_chances[1] < -100.0, "{found:?}");
        assert!((found.power - 1.0).abs() < 0.35, "{found:?}");
        for (time, position) in [(0.0, -1.0), (64.0, 0.0), (128.0, 1.0)] {
            assert!((found.curve.at(time) - SHIFT.at(position)).abs() < 0.03, "{found:?}");
        }
    }
}

#[test]
fn noise_and_an_unsteady_tone_gain_nothing() {
    for seed in 0..20 {
        for power in [0.0, 1.0, 100.0] {
            let found = Refinement::of(&series(128, seed, power, 0.3), &Steps::new(128, 0.3).0);
            assert_eq!(found.joined, 1, "{seed}, {power}: {found:?}");
        }
    }
}
