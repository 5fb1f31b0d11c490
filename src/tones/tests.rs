//! Whole searches of samples in memory.

use std::ops::ControlFlow;
use std::time::Duration;

use num_complex::{Complex32, Complex64};

use super::{FoundTones, Tone, ToneOptions, ToneSearch, forecast, key_of_settings, run};
use crate::compute::backend::{Backend, Checkpoints, Options, Processors};
use crate::compute::complex::{single, turned};
use crate::compute::noise::noise;
use crate::compute::profile::Profiling;
use crate::formats::recording::{Hints, Recording};

const CENTER_HZ: f64 = 1e9;

/// Noise of power 1, to which signals are added.
struct Sky {
    rate_hz: f64,
    samples: Vec<Complex64>,
}

/// A tone's offset, drift and C/N0.
type Steady = [f64; 3];

impl Sky {
    fn new(seed: u64, rate_hz: f64, seconds: f64) -> Self {
        Self { rate_hz, samples: noise(seed).take((rate_hz * seconds) as usize).collect() }
    }

    /// `wave` gives the C/N0 and the phase in turns at each time.
    fn with(mut self, wave: impl Fn(f64) -> (f64, f64)) -> Self {
        for (at, sample) in self.samples.iter_mut().enumerate() {
            let (cn0_hz, turns) = wave(at as f64 / self.rate_hz);
            *sample += turned(turns) * (cn0_hz / self.rate_hz).sqrt();
        }
        self
    }

    fn with_tones(self, tones: &[Steady]) -> Self {
        tones.iter().fold(self, |sky, &[hz, drift, cn0_hz]| {
            sky.with(|time| (cn0_hz, (hz + 0.5 * drift * time) * time))
        })
    }

    fn single(&self) -> Vec<Complex32> {
        self.samples.iter().copied().map(single).collect()
    }

    fn recording(&self) -> Recording {
        Recording::from_samples(self.single(), self.rate_hz, CENTER_HZ).unwrap()
    }

    fn search(&self, options: ToneOptions) -> FoundTones {
        finish(&cpu(2), &self.recording().tones(&options).unwrap())
    }
}

fn cpu_options(threads: usize) -> Options {
    Options { backend: Backend::Cpu, threads: threads.try_into().ok(), ..Options::default() }
}

fn cpu(threads: usize) -> Processors {
    Processors::open(&cpu_options(threads)).unwrap()
}

fn finish(processors: &Processors, search: &ToneSearch) -> FoundTones {
    run(processors, search, &|_| ControlFlow::Continue(())).unwrap()
}

fn cancel_past_halfway(processors: &Processors, search: &ToneSearch) -> FoundTones {
    let report = |done: f64| if done < 0.6 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
    run(processors, search, &report).unwrap()
}

/// Noise is then most unlikely to give a hit.
fn strict() -> ToneOptions {
    ToneOptions { false_alarms: 1e-4, ..ToneOptions::default() }
}

fn is_at(hit: &Tone, [hz, drift, _]: Steady) -> bool {
    (hit.freq_hz - CENTER_HZ - hz).abs() < 1.0 && (hit.chirp_hz_per_s - drift).abs() < 0.03
}

/// Fails unless each tone is one hit, and there is no other.
#[track_caller]
fn assert_hits(found: &FoundTones, tones: &[Steady]) {
    for &tone in tones {
        assert_eq!(
            found.hits.iter().filter(|hit| is_at(hit, tone)).count(),
            1,
            "{tone:?} in {:?}",
            found.hits
        );
    }
    assert_eq!(found.hits.len(), tones.len(), "{:?}", found.hits);
}

#[test]
fn each_tone_is_one_hit_with_its_values_wherever_it_lies() {
    let sky = Sky::new(1, 96e3, 60.0);
    let options = strict();
    let width_hz = sky.recording().tones(&options).unwrap().plan.main_geometry().subbands.width_hz();
    let edge_hz = width_hz - 48e3;
    assert!(edge_hz < 0.0, "there are several subbands");
    let tones = [
        [edge_hz, 0.0, 4.0],
        [edge_hz - 119.0, 3.97, 4.0],
        [edge_hz + 200.0, -3.9, 4.0],
        [edge_hz + width_hz + 30.0, -1.0, 300.0],
        [-47_990.0, 0.5, 4.0],
        [47_995.0, -0.01, 50.0],
        [12_345.6, 2.5, 4.0],
    ];
    let found = sky.with_tones(&tones).search(options);
    assert_hits(&found, &tones);
    for tone in tones {
        let hit = found.hits.iter().find(|hit| is_at(hit, tone)).unwrap();
        assert!((hit.cn0_hz / tone[2] - 1.0).abs() < 0.3 && hit.width_hz < 0.7 && hit.duty > 0.8, "{hit:?}");
    }
    assert!(found.is_complete && found.warnings.is_empty(), "{:?}", found.warnings);
}

#[test]
fn a_carrier_of_any_strength_is_one_hit_and_faint_tones_that_cross_it_survive() {
    for (seed, decibels) in [(2, 10.0), (3, 30.0), (4, 50.0), (5, 75.0)] {
        let cn0_hz = 10f64.powf(decibels / 10.0);
        let tones = [[1000.0, 0.0, cn0_hz], [-900.0, -2.9, cn0_hz], [930.0, 1.5, 2.5], [-1060.0, 0.0, 2.5]];
        assert_hits(&Sky::new(seed, 12e3, 100.0).with_tones(&tones).search(strict()), &tones);
    }
}

#[test]
fn a_crowd_of_carriers_that_the_bank_takes_for_noise_keeps_its_strength() {
    let crowd: Vec<Steady> = (0..12).map(|index| [1000.0 + 21.0 * f64::from(index), 0.0, 1e4]).collect();
    let found = Sky::new(13, 12e3, 20.0).with_tones(&crowd).search(strict());
    let [comb] = &found.hits[..] else { panic!("{:?}", found.hits) };
    assert!(
        comb.sidebands.len() == 11 && (comb.cn0_hz / 12e4 - 1.0).abs() < 0.3 && found.zones.is_empty(),
        "{found:?}"
    );
}

#[test]
fn a_carrier_that_wanders_or_comes_and_goes_is_one_hit() {
    let sky = Sky::new(6, 12e3, 100.0)
        .with(|time| (1e4, 2000.0 * time + 150.0 * (time / 15.0).sin()))
        .with(|time| (1e4 * f64::from((20.0..45.0).contains(&time)), -3000.0 * time));
    let hits = sky.search(strict()).hits;
    let near =
        |hz: f64| Vec::from_iter(hits.iter().filter(|hit| (hit.freq_hz - CENTER_HZ - hz).abs() < 100.0));
    assert_eq!([near(2000.0).len(), near(-3000.0).len(), hits.len()], [1, 1, 2], "{hits:?}");
    assert!((near(-3000.0)[0].duty - 0.25).abs() < 0.05, "{hits:?}");
}

#[test]
fn a_radar_and_gaps_neither_hide_a_tone_nor_give_a_carrier_sidebands() {
    let tones = [[-2000.0, 0.7, 3.0], [3000.0, 0.0, 2e4]];
    let mut sky = Sky::new(7, 24e3, 60.0).with_tones(&tones);
    sky.samples.iter_mut().step_by(701).zip(noise(70)).for_each(|(sample, burst)| *sample += 100.0 * burst);
    sky.samples[400_000..430_000].fill(Complex64::ZERO);
    let found = sky.search(strict());
    assert_hits(&found, &tones);
    assert!(found.hits.iter().all(|hit| hit.sidebands.is_empty()), "{:?}", found.hits);
    assert!(found.warnings.concat().contains("were lost"), "{:?}", found.warnings);
}

#[test]
fn a_tone_that_runs_through_several_integrations_is_one_hit() {
    let tones = [[500.0, 1.0, 20.0], [540.0, 1.0, 20.0], [-800.0, -0.2, 1e4]];
    let sky = Sky::new(8, 8e3, 200.0)
        .with_tones(&tones)
        .with(|time| (50.0 * f64::from(time > 170.0), 2000.0 * time));
    let found = sky.search(ToneOptions { integration_s: Some(50.0), ..strict() });
    assert_hits(&found, &[&tones[..], &[[2000.0, 0.0, 0.0]]].concat());
    let times_s = |tone: Steady| found.hits.iter().find(|hit| is_at(hit, tone)).unwrap().times_s.clone();
    assert!(found.searched.len() > 4 && times_s(tones[0]).start == 0.0 && times_s(tones[0]).end > 199.9);
    assert!(times_s([2000.0, 0.0, 0.0]).start > 100.0);
}

#[test]
fn masks_and_the_slowest_drift_leave_out_only_what_they_name() {
    let tones = [[1050.0, 0.0, 1e5], [900.0, 3.0, 6.0], [-500.0, 0.0, 50.0], [-900.0, 0.11, 50.0]];
    let masks_hz = vec![CENTER_HZ + 1020.0..=CENTER_HZ + 1080.0, 0.0..=CENTER_HZ - 3000.0];
    let found = Sky::new(9, 12e3, 80.0).with_tones(&tones).search(ToneOptions {
        masks_hz,
        min_drift_hz_per_s: 0.1,
        ..strict()
    });
    assert_hits(&found, &[tones[1], tones[3]]);
}

#[test]
fn noise_gives_about_as_many_hits_as_were_asked_for() {
    let found =
        Sky::new(10, 100e3, 100.0).search(ToneOptions { false_alarms: 50.0, ..ToneOptions::default() });
    assert!((25..100).contains(&found.hits.len()), "{}", found.hits.len());
    assert!(found.hits.iter().all(|hit| hit.false_alarms <= 50.0));
}

#[test]
fn spectra_too_short_for_the_fast_back_ends_are_searched_too() {
    let tones = [[100.0, 0.3, 5.0], [-200.0, 0.0, 1e3]];
    let sky = Sky::new(11, 600.0, 100.0);
    assert!(sky.recording().tones(&strict()).unwrap().grid().length < 4096);
    assert_hits(&sky.with_tones(&tones).search(strict()), &tones);
}

/// Tones that are spread over the subbands of [`wide_sky`].
fn spread_tones() -> Vec<Steady> {
    (0..12).map(|index| [f64::from(index) * 16e3 - 89_877.0, 0.3 * f64::from(index - 6), 10.0]).collect()
}

fn wide_sky() -> Sky {
    Sky::new(12, 200e3, 18.5).with_tones(&spread_tones())
}

#[test]
fn threads_memory_and_shards_change_no_hit() {
    let sky = wide_sky();
    let recording = sky.recording();
    let mut search = recording.tones(&strict()).unwrap();
    let whole = finish(&cpu(3), &search);
    assert_hits(&whole, &spread_tones());
    search.memory_bytes = 0;
    assert_eq!(finish(&cpu(1), &search).hits, whole.hits);

    // With so little memory, a recording that is not in memory itself has its subbands kept in a file, if it may.
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sky.cf32");
    std::fs::write(&path, bytemuck::cast_slice(&sky.single())).unwrap();
    let hints = Hints { sample_rate_hz: Some(sky.rate_hz), center_hz: Some(CENTER_HZ), ..Hints::default() };
    let on_disk = Recording::open(&path, &hints).unwrap();
    let spooled = ToneSearch { memory_bytes: 0, ..on_disk.tones(&strict()).unwrap() };
    assert_eq!(forecast(&cpu(2), &spooled).unwrap().temporary_file_bytes, 0);
    let options = Options { temporary_folder: Some(folder.path().to_owned()), ..cpu_options(2) };
    let with_folder = Processors::open(&options).unwrap();
    assert!(forecast(&with_folder, &spooled).unwrap().temporary_file_bytes > 0);
    let values = |hits: &[Tone]| Vec::from_iter(hits.iter().map(|hit| (hit.freq_hz, hit.cn0_hz)));
    assert_eq!(values(&finish(&with_folder, &spooled).hits), values(&whole.hits));

    let shard = |index| {
        let options = ToneOptions { shard: Some((index, 3)), ..strict() };
        finish(&cpu(2), &recording.tones(&options).unwrap()).hits
    };
    let mut shared: Vec<Tone> = (0..3).flat_map(shard).collect();
    shared.sort_by(|a, b| b.cn0_hz.total_cmp(&a.cn0_hz));
    assert_eq!(shared, whole.hits);
}

#[test]
fn a_tone_on_the_edge_between_two_shards_is_in_one() {
    for (seed, above_hz) in (20..).zip([0.0, 0.02, -0.02]) {
        let sky = Sky::new(seed, 48e3, 20.0);
        let options = |index| ToneOptions { shard: Some((index, 2)), ..strict() };
        let edge_hz =
            sky.recording().tones(&options(0)).unwrap().coverage()[0].frequencies_hz.end() - CENTER_HZ;
        // It must drift, as the edge may be at the centre.
        let sky = sky.with_tones(&[[edge_hz + above_hz - 10.0, 1.0, 12.0]]);
        assert_eq!(sky.search(options(0)).hits.len() + sky.search(options(1)).hits.len(), 1);
    }
}

/// How many spectra a search has screened, which tells how much of it was really run.
fn spectra_screened(found: &FoundTones) -> u64 {
    found.profile.stages().iter().filter(|time| time.stage == "levels").map(|time| time.calls).sum()
}

#[test]
fn a_cancelled_search_keeps_the_finished_bands_and_goes_on_from_its_checkpoint() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("tones.checkpoint");
    let checkpoints = Some(Checkpoints { path: path.clone(), period: Duration::from_secs(1000) });
    let options = Options { checkpoints, profiling: Profiling::Totals, ..cpu_options(2) };
    let processors = Processors::open(&options).unwrap();
    let recording = wide_sky().recording();
    let search = recording.tones(&strict()).unwrap();
    let whole = finish(&processors, &search);
    std::fs::remove_file(&path).unwrap();

    let begun = cancel_past_halfway(&processors, &search);
    let finished = whole.hits.iter().filter(|hit| begun.searched[0].frequencies_hz.contains(&hit.freq_hz));
    assert_eq!(begun.hits, Vec::from_iter(finished.cloned()));
    assert!(!begun.is_complete && (1..12).contains(&begun.hits.len()), "{begun:?}");

    let resumed = finish(&processors, &search);
    assert!(resumed.is_complete && !resumed.was_skipped);
    assert_eq!(resumed.hits, whole.hits);
    assert_eq!(resumed.searched, whole.searched);
    assert_eq!(spectra_screened(&begun) + spectra_screened(&resumed), spectra_screened(&whole));

    let again = finish(&processors, &search);
    assert!(again.was_skipped && spectra_screened(&again) == 0);
    assert_eq!(again.hits, whole.hits);

    let other =
        finish(&processors, &recording.tones(&ToneOptions { false_alarms: 1e-5, ..strict() }).unwrap());
    assert!(!other.was_skipped && spectra_screened(&other) >= spectra_screened(&whole));
}

#[test]
fn a_search_has_the_same_key_in_every_release() {
    let recording = Recording::from_samples(vec![Complex32::ONE; 1 << 15], 8e3, CENTER_HZ).unwrap();
    let settings = recording.tones(&ToneOptions::default()).unwrap().settings().unwrap();
    assert_eq!(settings.key(), "55d74584b9f11a813f4c17d92a4c97ac");

    let with_new_option = |value: &str| {
        let json = settings.to_json().replace(r#""options":{"#, &format!(r#""options":{{"new":{value},"#));
        key_of_settings(&json).unwrap()
    };
    for unset in ["null", "false", "[]"] {
        assert_eq!(with_new_option(unset), settings.key());
    }
    assert_ne!(with_new_option("1.5"), settings.key());
}
