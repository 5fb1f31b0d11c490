//! The coarse grid against the dense search, where it is hardest. Neighbouring rates see a peak at every height below
//! its own, so each scene has places just over each floor, at all distances from a coarse rate and from a point.

use std::f64::consts::TAU;

use num_complex::Complex32;

use super::*;
use crate::compute::cpu::InstructionSet;
use crate::compute::opencl::{Device, OpenClOptions, unless_skipped};
use crate::compute::profile::Profiling;
use crate::v8::fixtures::noise_workunit;
use crate::v8::screen::bounds::Tolerances;
use crate::v8::screen::opencl::Session;
use crate::v8::screen::{Place, Screener, cpu};
use crate::v8::task::Task;

const SAMPLES: usize = 1 << 18;
/// One length that is searched over time, and the one that is searched for autocorrelations.
const SHORT: usize = 4096;
const LONG: usize = 32768;
const CHIRP_LIMIT_HZ_PER_S: f64 = 1.2;
const DRIFT_SCAN: f64 = 8.8;
const STARE: f64 = 0.0;

/// Floors at which noise gives many candidates, and the usual thresholds.
const LOWERED: [(Kind, f32); 5] = [
    (Kind::Spike, 12.5),
    (Kind::Autocorr, 8.2),
    (Kind::Gaussian, 0.08),
    (Kind::Triplet, 4.6),
    (Kind::Pulse, 1.0),
];
const USUAL: [(Kind, f32); 5] = [
    (Kind::Spike, 24.0),
    (Kind::Autocorr, 17.8),
    (Kind::Gaussian, 0.3),
    (Kind::Triplet, 9.1),
    (Kind::Pulse, 1.0),
];

/// Noise, to which signals are added.
struct Scene {
    noise: Task,
    samples: Vec<Complex32>,
    pulse_thresh: f64,
}

impl Scene {
    fn new(seed: u64, beams: f64) -> Self {
        let noise = Task::new(&noise_workunit(seed, SAMPLES, beams)).unwrap();
        Self { samples: noise.samples.clone(), pulse_thresh: noise.plan.header.pulse.thresh, noise }
    }

    /// Adds a tone to these samples. It has this power in a spectrum of their length, and starts at this share of the
    /// band.
    fn add(&mut self, span: Range<usize>, share_of_band: f64, drift_hz_per_s: f64, power: f64) {
        let amplitude = (power * f64::from(self.noise.typical_power(1)) / span.len() as f64).sqrt() as f32;
        let drift = drift_hz_per_s / self.noise.plan.header.band.sample_rate_hz.powi(2);
        for index in span {
            let turns = (share_of_band + drift * index as f64 / 2.0) * index as f64;
            self.samples[index] += Complex32::from_polar(amplitude, (TAU * turns.fract()) as f32);
        }
    }

    fn task(self) -> Task {
        let mut header = self.noise.plan.header.clone();
        header.lengths = vec![SHORT, LONG];
        header.pulse.thresh = self.pulse_thresh;
        // Under the usual rules for Gaussians, noise gets hardly any fits.
        let rules = &mut header.gaussian;
        rules.power_thresh = 0.0;
        rules.peak_thresh = 0.01;
        rules.chisqr_thresh = 1e6;
        for range in &mut header.chirps {
            range.limit_hz_per_s = CHIRP_LIMIT_HZ_PER_S;
        }
        self.noise.with(header, self.samples).unwrap()
    }
}

/// Peaks in the first and last spectra, at both ends of the chirp range and of the band, and between those.
fn peaks_at_the_ends() -> Scene {
    let mut scene = Scene::new(3, DRIFT_SCAN);
    let places =
        [(0.0, -1.0), (0.5, 1.0), (-0.5 / LONG as f64, 0.37), (0.2, -0.61), (0.31, 0.0), (0.499, 0.11)];
    for (index, (share_of_band, share_of_limit)) in places.into_iter().enumerate() {
        for length in [SHORT, LONG] {
            for start in [0, SAMPLES - length] {
                let share_of_band = share_of_band + 0.25 * index as f64 / length as f64;
                scene.add(start..start + length, share_of_band, share_of_limit * CHIRP_LIMIT_HZ_PER_S, 27.0);
            }
        }
    }
    // Tones at even steps make an echo, which drifts with them.
    for (start, share_of_limit) in [(0, -1.0), (3 * LONG, 0.43), (SAMPLES - LONG, 1.0)] {
        for tone in 0..600 {
            scene.add(
                start..start + LONG,
                f64::from(tone) / 601.3,
                share_of_limit * CHIRP_LIMIT_HZ_PER_S,
                2.5,
            );
        }
    }
    scene
}

fn beside_a_carrier() -> Scene {
    let mut scene = Scene::new(4, DRIFT_SCAN);
    scene.add(0..SAMPLES, 0.1, 0.05, 1e6 * (SAMPLES / LONG) as f64);
    scene.add(LONG..2 * LONG, 0.1005, -0.4, 30.0);
    scene
}

/// A radar fills the band in bursts, which lie anywhere in a spectrum, its very ends included.
fn under_radar() -> Scene {
    let mut scene = Scene::new(5, STARE);
    for start in (0..SAMPLES - 64).step_by(7 * SHORT - 16) {
        for sample in &mut scene.samples[start..][..64] {
            *sample *= 30.0;
        }
    }
    scene
}

/// The places that are listed, with the period of each pulse.
fn listed(screener: &mut dyn Screener, task: &Task, (kind, floor): (Kind, f32)) -> BTreeSet<(Place, usize)> {
    let floors = Floors::only(kind, floor);
    let mut profile = Profile::new(Profiling::Off);
    let all_pairs = 0..task.plan.pairs.len();
    let mut ranges = vec![all_pairs];
    let mut places = BTreeSet::new();
    while let Some(pairs) = ranges.pop() {
        match screener.screen(pairs.clone(), &floors, &|| Ok(()), &mut profile).unwrap() {
            Screened::Candidates(found) => {
                places.extend(found.iter().filter_map(|found| {
                    match found.evidence {
                        Evidence::Peak(peak) => (peak.lower() >= floor).then_some((found.place, 0)),
                        Evidence::Folds { period, score, .. } => {
                            (score.lower() >= floor).then_some((found.place, period))
                        }
                        Evidence::Fit { chisqr, null_chisqr, .. } => {
                            (null_chisqr.lower().sqrt() - chisqr.upper().sqrt() >= floor)
                                .then_some((found.place, 0))
                        }
                        Evidence::FirstFit => None,
                    }
                }))
            }
            Screened::Flooded => {
                let middle = pairs.start.midpoint(pairs.end);
                ranges.extend([pairs.start..middle, middle..pairs.end]);
            }
        }
    }
    places
}

/// Lends out a screener for a task, with or without the grid.
type BackEnd<'a> = dyn Fn(&Task, Option<Margins>, &mut dyn FnMut(&mut dyn Screener)) + 'a;

fn on_cpu(task: &Task, margins: Option<Margins>, work: &mut dyn FnMut(&mut dyn Screener)) {
    work(cpu::screeners(task, InstructionSet::widest().features().unwrap(), 1, margins)[0].as_mut());
}

/// For each floor, how many places the dense search lists, and how many of them the grid loses.
fn found_and_lost(
    back_end: &BackEnd,
    task: &Task,
    margins: Margins,
    floors: &[(Kind, f32)],
) -> Vec<[usize; 2]> {
    let [dense, coarse] = [None, Some(margins)].map(|margins| {
        let mut places = Vec::new();
        back_end(task, margins, &mut |screener| {
            places.extend(floors.iter().map(|&floor| listed(screener, task, floor)));
        });
        places
    });
    dense.iter().zip(&coarse).map(|(dense, coarse)| [dense.len(), dense.difference(coarse).count()]).collect()
}

/// How many triplets of the dense search are not suspects. One suspect has a device search its whole pair densely,
/// which would hide such a miss from [`found_and_lost`].
fn unsuspected_triplets(back_end: &BackEnd, task: &Task, margins: Margins) -> usize {
    const FLOOR: f32 = 4.0;
    let mut missed = BTreeSet::new();
    back_end(task, None, &mut |screener| missed = listed(screener, task, (Kind::Triplet, FLOOR)));
    back_end(task, Some(margins), &mut |screener| {
        let screener = screener.coarse().unwrap();
        let floors = Floors::only(Kind::Triplet, FLOOR);
        let (runs, dense_pairs) = runs(screener, &task.plan, 0..task.plan.pairs.len(), &floors);
        let pass = screener.screen_coarsely(&runs, &floors, &|| Ok(()), &mut Profile::new(Profiling::Off));
        let suspects: BTreeSet<Place> = pass.unwrap().suspects.iter().map(|suspect| suspect.place).collect();
        missed.retain(|(place, _)| !suspects.contains(place) && !dense_pairs.contains(&place.pair));
    });
    missed.len()
}

fn assert_nothing_is_lost(back_end: &BackEnd) {
    // Each scene has the kinds of which it must give many places.
    let scenes: [(&str, Scene, _, &[Kind]); 5] = [
        ("drift scan", Scene::new(1, DRIFT_SCAN), LOWERED, &[Kind::Spike, Kind::Autocorr, Kind::Gaussian]),
        // A back end lists only the best of the pulses under the threshold, so it is the threshold that is lowered.
        (
            "stare",
            Scene { pulse_thresh: 6.0, ..Scene::new(2, STARE) },
            LOWERED,
            &[Kind::Triplet, Kind::Pulse],
        ),
        ("ends", peaks_at_the_ends(), USUAL, &[Kind::Spike, Kind::Autocorr]),
        ("carrier", beside_a_carrier(), USUAL, &[Kind::Spike]),
        ("radar", under_radar(), USUAL, &[Kind::Pulse]),
    ];
    let mut faults = Vec::new();
    for (name, scene, floors, plentiful) in scenes {
        let counts = found_and_lost(back_end, &scene.task(), Margins::USUAL, &floors);
        for ((kind, _), [found, lost]) in floors.into_iter().zip(counts) {
            println!("{name}: {found} places of a {kind}, of which {lost} are lost");
            if lost > 0 || (found < 20 && plentiful.contains(&kind)) {
                faults.push((name, kind));
            }
        }
    }
    assert!(faults.is_empty(), "places are lost, or too few to tell: {faults:?}");
}

/// This also shows that the scenes are searched on the grid, and not densely.
fn assert_narrow_margins_lose(back_end: &BackEnd) {
    let usual = Margins::USUAL;
    let none = Tolerances { base: 1e-6, spread: 0.0, most: 0.9 };
    let drift_scan = Scene::new(1, DRIFT_SCAN).task();
    let stare = Scene::new(2, STARE).task();
    let cases = [
        (Margins { point_share: 0.9, ..usual }, LOWERED[0]),
        (Margins { bin_share: 1.05, ..usual }, LOWERED[0]),
        (Margins { lag_share: 1.8, ..usual }, LOWERED[1]),
    ];
    for (margins, floor) in cases {
        let [found, lost] = found_and_lost(back_end, &drift_scan, margins, &[floor])[0];
        assert!(lost > 0, "none of {found} places is lost under {margins:?}");
    }
    assert_eq!(unsuspected_triplets(back_end, &stare, usual), 0);
    assert!(unsuspected_triplets(back_end, &stare, Margins { in_windows: none, ..usual }) > 0);
}

#[test]
fn the_cpu_loses_nothing() {
    assert_nothing_is_lost(&on_cpu);
}

/// They differ in how they keep and filter the points.
#[test]
fn the_narrower_instruction_sets_lose_nothing_either() {
    let task = Scene::new(1, DRIFT_SCAN).task();
    for set in InstructionSet::available().into_iter().skip(1) {
        let back_end = |task: &Task, margins, work: &mut dyn FnMut(&mut dyn Screener)| {
            work(cpu::screeners(task, set.features().unwrap(), 1, margins)[0].as_mut());
        };
        let counts = found_and_lost(&back_end, &task, Margins::USUAL, &LOWERED[..3]);
        assert!(counts.iter().all(|&[found, lost]| found >= 20 && lost == 0), "{set}: {counts:?}");
    }
}

#[test]
fn narrow_margins_lose_places_on_the_cpu() {
    assert_narrow_margins_lose(&on_cpu);
}

#[test]
#[ignore = "slow"]
fn opencl_loses_nothing_unless_the_margins_are_narrow() {
    let Some(devices) = unless_skipped(Device::open(&OpenClOptions::default(), 2)) else { return };
    let on_device = |task: &Task, margins, work: &mut dyn FnMut(&mut dyn Screener)| {
        let session = Session::new(&devices[0], task, 1, margins, &|| Ok(())).unwrap();
        work(session.screeners(1).unwrap()[0].as_mut());
    };
    assert_nothing_is_lost(&on_device);
    assert_narrow_margins_lose(&on_device);
}
