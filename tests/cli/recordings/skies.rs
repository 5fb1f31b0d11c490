//! Made-up skies through `split`, `run --survey` and `report`: each source is one hit, and there is no other.

use std::f64::consts::TAU;

use num_complex::Complex64;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde_json::Value;

use crate::support::{Folder, Ran, number};

const CENTER_HZ: f64 = 1420e6;
/// `split` assumes this start.
const START_JD: f64 = 2_451_544.5;
/// Noise seldom gives a hit of this many thresholds.
const STRONG: f64 = 1.5;

#[derive(Clone, Copy, Debug)]
struct Tone {
    hz: f64,
    drift_hz_per_s: f64,
    /// In units of the noise in 10 kHz.
    power: f64,
}

struct Sky {
    rate_hz: f64,
    samples: Vec<Complex64>,
    tones: Vec<Tone>,
    random: ChaCha8Rng,
}

impl Sky {
    fn of_noise(seed: u64, rate_hz: f64, seconds: f64) -> Self {
        let mut sky =
            Self { rate_hz, samples: Vec::new(), tones: Vec::new(), random: ChaCha8Rng::seed_from_u64(seed) };
        let mut noise = |_| {
            Complex64::from_polar((-sky.between(0.0, 1.0).ln() * rate_hz / 1e4).sqrt(), sky.between(0.0, TAU))
        };
        let samples = (0..(rate_hz * seconds) as usize).map(&mut noise).collect();
        Self { samples, ..sky }
    }

    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (f64::from(self.random.next_u32()) + 0.5) / 2f64.powi(32)
    }

    fn add(&mut self, tone: Tone) {
        for (at, sample) in self.samples.iter_mut().enumerate() {
            let time_s = at as f64 / self.rate_hz;
            *sample += Complex64::from_polar(
                tone.power.sqrt(),
                TAU * (tone.hz + tone.drift_hz_per_s * time_s / 2.0) * time_s,
            );
        }
        self.tones.push(tone);
    }

    /// The samples from one time to another.
    fn during(&mut self, from_s: f64, to_s: f64) -> &mut [Complex64] {
        &mut self.samples[(from_s * self.rate_hz) as usize..(to_s * self.rate_hz) as usize]
    }

    /// Splits it into `out` with these options. With `--mirrored` the recording is inverted.
    fn split(&self, folder: &Folder, options: &str) -> Ran {
        let sign = if options.contains("--mirrored") { -1.0 } else { 1.0 };
        let parts = self.samples.iter().flat_map(|sample| [sample.re, sign * sample.im]);
        folder.write("x.cf32", parts.flat_map(|part| (part as f32).to_le_bytes()).collect::<Vec<_>>());
        folder
            .run(&format!("split x.cf32 -o out --rate {} --center {CENTER_HZ} {options}", self.rate_hz))
            .exits(0)
    }

    /// Splits it, and gives the hits of a survey with these options.
    fn hits(&self, options: &str) -> Vec<Value> {
        let folder = Folder::with(&[]);
        self.split(&folder, "");
        survey(&folder, options)
    }

    /// Fails unless each tone is one hit, and no other hit is strong. Gives what `split` printed.
    fn assert_each_tone_is_one_hit(&self, options: &str) -> Ran {
        let folder = Folder::with(&[]);
        let ran = self.split(&folder, options);
        let mut hits = survey(&folder, "--chirp-limits 3,3");
        for tone in &self.tones {
            let is_it = |hit: &mut Value| {
                let time_s = (number(&hit["time_jd"]) - START_JD) * 86400.0;
                let miss_hz =
                    number(&hit["detection_freq_hz"]) - CENTER_HZ - tone.hz - tone.drift_hz_per_s * time_s;
                hit["kind"] == "spike" && miss_hz.abs() < 1.0
            };
            let own: Vec<Value> = hits.extract_if(.., is_it).collect();
            assert_eq!(own.len(), 1, "{tone:?} at {} Hz gives {own:#?}", self.rate_hz);
            // `freq_hz` is where the track was when its workunit began, whatever edge it has crossed since.
            let drifted_hz = number(&own[0]["detection_freq_hz"]) - number(&own[0]["freq_hz"]);
            assert!(drifted_hz.abs() < 200.0, "{:#}", own[0]);
            // Two drifts that part by a bin in one spectrum can barely be told apart.
            let bins = (number(&own[0]["chirp_hz_per_s"]) - tone.drift_hz_per_s)
                / number(&own[0]["bin_width_hz"]).powi(2);
            assert!(bins.abs() < 3.0, "{tone:?}: {:#}", own[0]);
        }
        hits.retain(|hit| number(&hit["strength"]) > STRONG);
        assert!(hits.is_empty(), "{:#?} at {} Hz also give {hits:#?}", self.tones, self.rate_hz);
        ran
    }
}

fn survey(folder: &Folder, options: &str) -> Vec<Value> {
    folder.run(&format!("run out -o out --survey --backend cpu {options}")).exits(0);
    folder.run("report out --format json").exits(0).json().as_array().unwrap().clone()
}

fn steady(hz: f64, power: f64) -> Tone {
    Tone { hz, drift_hz_per_s: 0.0, power }
}

#[test]
#[ignore = "slow"]
fn random_tones_among_carriers_and_dropouts_are_one_hit_each() {
    let skies = std::env::var("MULTIBEAM_SKIES").map_or(8, |count| count.parse().unwrap());
    for seed in 0..skies {
        let rate_hz = [12_000.0, 20_000.0, 31_250.0, 48_000.0][seed as usize % 4];
        let subbands = [1.0, 2.0, 4.0, 4.0][seed as usize % 4];
        let seconds = 70_000.0 * subbands / rate_hz;
        let mut sky = Sky::of_noise(seed, rate_hz, seconds);
        while sky.tones.len() < 16 {
            let index = sky.tones.len();
            let drift_hz_per_s = sky.between(-2.8, 2.8);
            let anywhere_hz = sky.between(-0.5, 0.5) * (rate_hz - 60.0);
            // Every third crosses an edge between subbands, or comes close to the band's own.
            let edge_hz =
                ((anywhere_hz / rate_hz + 0.5) * subbands).round() / subbands * rate_hz - rate_hz / 2.0;
            let hz = if index.is_multiple_of(3) {
                edge_hz - drift_hz_per_s * sky.between(0.0, seconds) + sky.between(-30.0, 30.0)
            } else {
                anywhere_hz
            };
            let tone = match index % 4 {
                0 => steady(hz, 10f64.powf(sky.between(-1.7, -0.3))),
                1 => Tone { hz, drift_hz_per_s, power: 10f64.powf(sky.between(-2.3, -0.5)) },
                _ => Tone { hz, drift_hz_per_s, power: sky.between(0.003, 0.006) },
            };
            let is_inside =
                [hz, hz + tone.drift_hz_per_s * seconds].iter().all(|hz| hz.abs() < rate_hz / 2.0 - 2.0);
            // After a few edges have been taken, the next tone is put anywhere.
            let tone = if sky.tones.iter().any(|other| (other.hz - hz).abs() < 100.0) || !is_inside {
                Tone { hz: anywhere_hz, ..tone }
            } else {
                tone
            };
            if sky.tones.iter().all(|other| (other.hz - tone.hz).abs() >= 100.0) {
                sky.add(tone);
            }
        }
        for (length_s, value) in
            [(0.4, Complex64::ZERO), (0.03, Complex64::new(9.0, -4.0)), (0.001, f64::NAN.into())]
        {
            let from_s = sky.between(0.0, seconds - length_s);
            sky.during(from_s, from_s + length_s).fill(value);
        }
        sky.assert_each_tone_is_one_hit(if seed / 4 % 2 == 1 { "--mirrored" } else { "" })
            .complains("are filled with noise");
    }
}

#[test]
fn carriers_that_cross_or_drift_fast_are_told_apart_and_hide_no_tone() {
    let mut sky = Sky::of_noise(1, 10_000.0, 24.6);
    let tones = [
        (1000.0, 0.0, 0.3),
        (960.0, 2.5, 0.05),
        (1020.0, -1.5, 0.002),
        (-3000.0, 25.0, 0.3),
        (3000.0, -70.0, 0.2),
    ];
    for (hz, drift_hz_per_s, power) in tones {
        sky.add(Tone { hz, drift_hz_per_s, power });
    }
    let mut drifts: Vec<f64> = sky
        .hits("--chirp-limits 2,2")
        .iter()
        .filter(|hit| number(&hit["strength"]) > STRONG)
        .map(|hit| number(&hit["chirp_hz_per_s"]))
        .collect();
    drifts.sort_by(f64::total_cmp);
    assert_eq!(
        drifts.iter().map(|drift| (drift * 10.0).round() / 10.0).collect::<Vec<_>>(),
        [-70.0, -1.5, 0.0, 2.5, 25.0]
    );
}

#[test]
fn a_carrier_that_wanders_is_one_hit() {
    let mut sky = Sky::of_noise(2, 10_000.0, 24.6);
    for (at, sample) in sky.samples.iter_mut().enumerate() {
        *sample += Complex64::from_polar(0.3, TAU * 0.2 * at as f64 + 60.0 * (at as f64 * 4e-5).sin());
    }
    let mut hits = sky.hits("--chirp-limits 2,2");
    hits.retain(|hit| number(&hit["strength"]) > STRONG);
    assert!(
        hits.len() == 1 && (number(&hits[0]["detection_freq_hz"]) - CENTER_HZ - 2000.0).abs() < 5.0,
        "{hits:#?}"
    );
}

#[test]
fn a_spur_far_above_the_noise_has_no_harmonics_and_hides_no_tone() {
    let mut sky = Sky::of_noise(3, 20_000.0, 6.2);
    for tone in [steady(3210.0, 1000.0), steady(6000.0, 0.003), steady(-4321.0, 2.0), steady(-1000.0, 0.003)]
    {
        sky.add(tone);
    }
    sky.assert_each_tone_is_one_hit("").complains("are turned down").complains("14200032");
    sky.split(&Folder::with(&[]), "--bits 4").complains("false harmonics");
}

#[test]
fn bursts_are_at_most_one_pulse_and_cost_a_tone_only_their_own_time() {
    for (period_s, length_s, is_radar) in [(1.1, 0.37, false), (0.0731, 0.004, true)] {
        let mut sky = Sky::of_noise(7, 10_000.0, 12.4);
        for start_s in (0..(12.4 / period_s) as u32).map(|burst| f64::from(burst) * period_s) {
            sky.during(start_s, start_s + length_s).iter_mut().for_each(|sample| *sample *= 5.0);
        }
        // With the bursts' noise in its spectrum, it would have under half of the threshold.
        sky.add(steady(2500.0, 0.0014));
        let folder = Folder::with(&[]);
        sky.split(&folder, "--bits 8");
        let mut hits = survey(&folder, "--chirp-limits 0.2,0.2");
        let pulses = Vec::from_iter(hits.extract_if(.., |hit| hit["kind"] == "pulse"));
        hits.retain(|hit| number(&hit["strength"]) > STRONG);
        let is_tone = |hit: &Value| (number(&hit["detection_freq_hz"]) - CENTER_HZ - 2500.0).abs() < 1.0;
        assert!(hits.len() == 1 && is_tone(&hits[0]), "{hits:#?}");
        let has_period = |pulse: &Value| (number(&pulse["period_s"]) / period_s - 1.0).abs() < 0.02;
        assert!(pulses.len() <= 1 && pulses.iter().all(has_period), "{pulses:#?}");
        assert!(!is_radar || pulses.len() == 1);
    }
}

#[test]
fn turning_bursts_down_gives_a_tone_no_sidebands() {
    let mut sky = Sky::of_noise(8, 10_000.0, 12.4);
    for start_s in (0..124).map(|burst| f64::from(burst) * 0.1) {
        sky.during(start_s, start_s + 0.05).iter_mut().for_each(|sample| *sample *= 5.0);
    }
    // The first is just too faint to be taken out as a carrier. The second lies between two of its sidebands.
    sky.add(steady(-3000.0, 0.03));
    sky.add(steady(-2985.0, 0.003));
    let folder = Folder::with(&[]);
    sky.split(&folder, "--bits 8");
    let hits = survey(&folder, "--chirp-limits 0.2,0.2");
    let tones = hits.iter().filter(|hit| hit["kind"] == "spike" && number(&hit["strength"]) > STRONG);
    let found_hz = Vec::from_iter(tones.map(|hit| (number(&hit["detection_freq_hz"]) - CENTER_HZ).round()));
    assert_eq!(found_hz, [-3000.0, -2985.0]);
}

#[test]
fn a_clipped_burst_makes_no_signal() {
    let mut sky = Sky::of_noise(4, 20_000.0, 6.2);
    sky.add(steady(2500.0, 0.003));
    for (from_s, length_s) in [(1.0, 0.05), (3.0, 0.0002), (4.0, 0.002)] {
        for sample in sky.during(from_s, from_s + length_s) {
            *sample = Complex64::new(
                (100.0 * sample.re).clamp(-30.0, 30.0),
                (100.0 * sample.im).clamp(-30.0, 30.0),
            );
        }
    }
    sky.assert_each_tone_is_one_hit("").complains("are filled with noise");
}

#[test]
fn a_receivers_filter_makes_no_signal_and_what_it_empties_is_named() {
    for (decibels, is_emptied) in [(30.0, false), (150.0, true)] {
        let mut sky = Sky::of_noise(5, 40_000.0, 12.3);
        let mut planner = rustfft::FftPlannerScalar::new();
        let count = sky.samples.len();
        sky.add(steady(16_500.0, 0.002));
        planner.plan_fft_forward(count).process(&mut sky.samples);
        for (bin, value) in sky.samples.iter_mut().enumerate() {
            let outer = (bin.min(count - bin) as f64 / count as f64 - 0.4).max(0.0) / 0.1;
            *value *= 10f64.powf(-decibels * outer / 20.0);
        }
        planner.plan_fft_inverse(count).process(&mut sky.samples);
        let said = sky.assert_each_tone_is_one_hit("").stderr;
        assert_eq!(said.contains("holds next to no noise"), is_emptied, "{said}");
    }
}

#[test]
fn a_least_drift_keeps_pulses_whose_drift_is_not_resolved() {
    let mut sky = Sky::of_noise(6, 10_000.0, 12.3);
    sky.add(steady(-2000.0, 0.004));
    for (at, sample) in sky.samples.iter_mut().enumerate().filter(|(at, _)| at % 5000 < 131) {
        *sample += Complex64::from_polar(0.4, TAU * 0.2 * at as f64);
    }
    let mut hits = sky.hits("--chirp-limits 1,1 --min-drift 0.1");
    hits.retain(|hit| number(&hit["strength"]) > STRONG);
    assert!(hits.iter().any(|hit| hit["kind"] == "pulse"), "{hits:#?}");
    assert!(
        hits.iter().all(|hit| number(&hit["freq_hz"]) > CENTER_HZ),
        "the steady tone is dropped: {hits:#?}"
    );
}

#[test]
fn a_train_that_is_too_strong_to_fold_at_some_lengths_is_a_pulse_with_its_period() {
    let mut sky = Sky::of_noise(6, 10_000.0, 12.3);
    for (at, sample) in sky.samples.iter_mut().enumerate().filter(|(at, _)| at % 5000 < 131) {
        *sample += Complex64::from_polar(0.47, TAU * 0.2 * at as f64);
    }
    let mut hits = sky.hits("--chirp-limits 1,1");
    hits.retain(|hit| number(&hit["strength"]) > STRONG);
    assert!(hits.len() == 1 && hits[0]["kind"] == "pulse", "{hits:#?}");
    assert!((number(&hits[0]["period_s"]) - 0.5).abs() < 0.01, "{hits:#?}");
}

#[test]
fn a_tone_in_the_last_seconds_of_a_power_of_two_is_found() {
    let mut sky = Sky::of_noise(11, 10_000.0, 26.2144);
    for (at, sample) in sky.during(24.7, 26.2).iter_mut().enumerate() {
        *sample += Complex64::from_polar(0.15, TAU * 0.1234 * at as f64);
    }
    let folder = Folder::with(&[]);
    let ran = sky.split(&folder, "");
    assert!(!ran.stderr.contains("left out"), "{}", ran.stderr);
    let hits = survey(&folder, "--chirp-limits 1,1");
    assert!((number(&hits[0]["detection_freq_hz"]) - CENTER_HZ - 1234.0).abs() < 1.0, "{hits:#?}");
}

#[test]
fn another_stretch_replaces_no_workunit_and_the_same_one_adds_none() {
    let folder = Folder::with(&[]);
    Sky::of_noise(7, 20_000.0, 7.0).split(&folder, "--times 0-3.1");
    let split = |times: &str| {
        folder.run(&format!("split x.cf32 -o out --rate 20k --center 1420M --times {times}")).exits(0)
    };
    let first = folder.read("out/x.t000.c000.p0.s000.vlar.wu");
    for _ in 0..2 {
        split("3.5-6.6").complains("has a tag added");
        split("0-3.1").complains("s are left out");
        assert_eq!(folder.path("out").read_dir().unwrap().count(), 4);
        assert_eq!(folder.read("out/x.t000.c000.p0.s000.vlar.wu"), first);
    }
}
