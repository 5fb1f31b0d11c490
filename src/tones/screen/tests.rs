//! The fast back ends against the plain one, block by block.

use std::ops::ControlFlow;

use super::{Screen, Source, cpu, opencl};
use crate::compute::complex::{single, turned};
use crate::compute::cpu::InstructionSet;
use crate::compute::noise::noise;
use crate::compute::opencl::{Device, OpenClOptions, unless_skipped};
use crate::compute::profile::{Profile, Profiling};
use crate::compute::threads::thread_pool;
use crate::tones::confirm::track::PlainScreen;
use crate::tones::grid::{Grid, Material};
use crate::tones::options::ToneOptions;
use crate::tones::samples::{NOISE_AMPLITUDE, Sample};
use crate::tones::scores::Scores;
use crate::tones::watch::Watch;

/// A subband with a faint tone, and in its first spectra a carrier that is too strong for the fixed-point FFT.
struct Case {
    grid: Grid,
    scores: Scores,
    samples: Vec<Sample>,
    rates: Vec<i32>,
}

/// They have one and two polarisations, trees of one to four layers, and tracks that wrap round the spectrum.
fn cases() -> Vec<Case> {
    let case = |(length, spectra, polarisations, max_width_hz): (usize, usize, usize, f64)| {
        let (channel_rate_hz, duration_s) = (length as f64 * 15.0 / 16.0, spectra as f64 + 0.01);
        let material =
            Material { channel_rate_hz, is_complex: true, polarisations, duration_s, highest_hz: 1e6 };
        let (resolution_hz, max_width_hz) = (Some(1.0), Some(max_width_hz));
        let options =
            ToneOptions { resolution_hz, max_width_hz, max_drift_hz_per_s: 7.0, ..ToneOptions::default() };
        let grid = Grid::choose(material, &options).unwrap();
        assert_eq!((grid.length, grid.spectra), (length, spectra));
        let sample = |(at, noise): (usize, _)| {
            let time = (at % grid.samples()) as f64 / length as f64;
            let tone = turned((100.3 - 2.7 * time) * time) * (8.0 / length as f64).sqrt();
            let carrier = turned(2000.25 * time) * f64::from(time < 2.0) * (600.0 / length as f64).sqrt();
            Sample::nearest(single(tone + carrier + noise) * NOISE_AMPLITUDE)
        };
        let samples =
            noise(length as u64).take(polarisations * grid.samples()).enumerate().map(sample).collect();
        Case { grid, scores: Scores::new(grid, 1e9, 0.1), samples, rates: vec![-2, 0, 1, 2] }
    };
    [(4096, 220, 1, 2.0), (8192, 5, 2, 32.0), (32768, 37, 2, 8.0)].map(case).into()
}

impl Case {
    fn scores(&self, screen: &mut dyn Screen) -> Vec<f32> {
        let watch = Watch::new(&|_| ControlFlow::Continue(()), Profile::new(Profiling::Off));
        screen.scores(Source::Host(&self.samples), &self.rates, &watch).unwrap()
    }

    /// Each screen is run twice, so that the second run starts with dirty buffers.
    fn check<'a>(&self, screens: impl Iterator<Item = (String, Box<dyn Screen + 'a>)>) {
        let mut plain = PlainScreen::new(self.grid, &self.scores);
        let expected = self.scores(&mut plain);
        assert!(expected.iter().any(|&score| score > 15.0), "the tone stands out");
        for (name, mut screen) in screens {
            let (first, found) = (self.scores(&mut *screen), self.scores(&mut *screen));
            assert!(first == found && found.len() == expected.len(), "{name}");
            let blocks = self.rates.iter().flat_map(|&rate| self.grid.blocks(rate));
            let errors = blocks.zip(found.iter().zip(&expected)).map(|(block, (found, expected))| {
                (found - expected).abs() / (plain.tolerance(block.width) + 0.01 * expected.abs())
            });
            let worst = errors.fold(0.0, f32::max);
            println!("{name}, length {}: the worst error is {worst:.2} of the tolerance", self.grid.length);
            assert!(worst < 1.0, "{name}, {:?}: {worst}", self.grid);
        }
    }
}

#[test]
fn every_instruction_set_gives_the_plain_scores() {
    for case in cases() {
        let screen = |set: InstructionSet| {
            (set.to_string(), cpu::screen(set.features().unwrap(), case.grid, &case.scores))
        };
        case.check(InstructionSet::available().into_iter().map(screen));
    }
}

#[test]
fn a_device_gives_the_plain_scores_with_much_memory_and_with_little() {
    let open =
        |portable| unless_skipped(Device::open(&OpenClOptions { portable, ..OpenClOptions::default() }, 2));
    let (Some(large), Some(small), pool) = (open(false), open(true), thread_pool(2).unwrap()) else { return };
    for case in cases() {
        let least = opencl::Sizes::new(&case.grid, &small[0], 0).total_bytes;
        case.check([(&large[0], 1 << 30), (&small[0], least)].into_iter().map(|(device, bytes)| {
            (format!("{bytes} bytes"), opencl::screen(device, case.grid, &case.scores, bytes, &pool).unwrap())
        }));
    }
}
