//! Samples to which signals are added, and their search.

use std::f64::consts::TAU;
use std::ops::{ControlFlow, Range};

use multibeam::{Backend, Complex32, FoundTones, Options, Recording, Searcher, Tone, ToneOptions};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use rustfft::FftPlannerScalar;

pub const CENTER_HZ: f64 = 1420e6;
/// A signal's frequency and strength are held for this many samples.
const HELD: usize = 8;

pub struct Random(ChaCha8Rng);

/// It starts as noise of power 1. Its frequencies are counted from the centre.
pub struct Sky {
    pub rate_hz: f64,
    pub seconds: f64,
    pub samples: Vec<Complex32>,
    pub random: Random,
}

/// A narrow tone that drifts steadily.
#[derive(Clone, Copy, Debug)]
pub struct Straight {
    pub start_hz: f64,
    pub drift: f64,
    pub cn0_hz: f64,
}

impl Random {
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (f64::from(self.0.next_u32()) + 0.5) / 2f64.powi(32)
    }

    /// Each decade is as likely as the next.
    pub fn scale(&mut self, low: f64, high: f64) -> f64 {
        self.uniform(low.ln(), high.ln()).exp()
    }

    pub fn sign(&mut self) -> f64 {
        self.uniform(-1.0, 1.0).signum()
    }

    pub fn gaussian(&mut self) -> Complex32 {
        Complex32::from_polar((-self.uniform(0.0, 1.0).ln()).sqrt() as f32, self.uniform(0.0, TAU) as f32)
    }

    /// A smooth function of time with a root mean square of 1, which changes in about `seconds`.
    pub fn meander(&mut self, seconds: f64) -> impl Fn(f64) -> f64 + Clone + use<> {
        let waves: [[f64; 2]; 4] =
            std::array::from_fn(|_| [self.uniform(0.3, 1.7) / seconds, self.uniform(0.0, TAU)]);
        move |time_s| {
            waves.iter().map(|[rate, phase]| (rate * time_s + phase).sin()).sum::<f64>() / 2f64.sqrt()
        }
    }
}

impl Straight {
    pub fn hz_at(&self, time_s: f64) -> f64 {
        self.start_hz + self.drift * time_s
    }

    pub fn is(&self, hit: &Tone) -> bool {
        follows(hit, |time_s| self.hz_at(time_s), 1.0)
    }
}

impl Sky {
    pub fn new(seed: u64, rate_hz: f64, seconds: f64) -> Self {
        let mut random = Random(ChaCha8Rng::seed_from_u64(seed));
        let samples = (0..(rate_hz * seconds) as usize).map(|_| random.gaussian()).collect();
        Self { rate_hz, seconds, samples, random }
    }

    /// Multiplies the power of all that is there so far.
    pub fn amplify(&mut self, power_at: impl Fn(f64) -> f64) {
        for (at, sample) in self.samples.iter_mut().enumerate() {
            *sample *= power_at(at as f64 / self.rate_hz).sqrt() as f32;
        }
    }

    /// Adds a carrier with this frequency and C/N0 at each time. A receiver's filter keeps it out while it is off the band.
    pub fn add(&mut self, hz_at: impl Fn(f64) -> f64, cn0_at: impl Fn(f64) -> f64) {
        let mut turns = self.random.uniform(0.0, 1.0);
        for (index, samples) in self.samples.chunks_mut(HELD).enumerate() {
            let time_s = ((index * HELD) as f64 + (HELD - 1) as f64 / 2.0) / self.rate_hz;
            let hz = hz_at(time_s);
            let passed = ((self.rate_hz / 2.0 - hz.abs()) / 100.0).clamp(0.0, 1.0);
            let amplitude = passed * (cn0_at(time_s) / self.rate_hz).sqrt();
            let step = Complex32::cis((TAU * hz / self.rate_hz) as f32);
            let mut value = Complex32::from_polar(amplitude as f32, (TAU * turns) as f32);
            for sample in samples {
                *sample += value;
                value *= step;
            }
            turns = (turns + HELD as f64 * hz / self.rate_hz).fract();
        }
    }

    pub fn add_straight(&mut self, tone: Straight) {
        self.add(|time_s| tone.hz_at(time_s), |_| tone.cn0_hz);
    }

    /// Adds noise of about this width, whose middle has this many times the power of the sky's own.
    pub fn add_hump(&mut self, hz_at: impl Fn(f64) -> f64, width_hz: f64, height: f64) {
        const POLES: usize = 4;
        let share = (TAU * 1.15 * width_hz / self.rate_hz) as f32;
        let mut stages = [Complex32::ZERO; POLES];
        let mut turns = 0.0;
        for (at, sample) in self.samples.iter_mut().enumerate() {
            let mut value = self.random.gaussian();
            for stage in &mut stages {
                *stage += (value - *stage) * share;
                value = *stage;
            }
            turns = (turns + hz_at(at as f64 / self.rate_hz) / self.rate_hz).fract();
            *sample += value * Complex32::from_polar(height.sqrt() as f32, (TAU * turns) as f32);
        }
    }

    /// Adds noise that has this power at each time, over that of the sky's own, and fills only a part of the band.
    pub fn add_bursts(&mut self, band_hz: &Range<f64>, power_at: impl Fn(f64) -> f64) {
        const EDGE_HZ: f64 = 30.0;
        let mut bursts = Self::new(self.random.0.next_u64(), self.rate_hz, self.seconds);
        bursts.amplify(power_at);
        let count = bursts.samples.len();
        let mut planner = FftPlannerScalar::new();
        planner.plan_fft_forward(count).process(&mut bursts.samples);
        for (bin, value) in bursts.samples.iter_mut().enumerate() {
            let hz = ((bin as f64 / count as f64 + 0.5).fract() - 0.5) * self.rate_hz;
            let passed = |inside_hz: f64| (1.0 + (inside_hz / EDGE_HZ).tanh()) / 2.0;
            *value *= (passed(hz - band_hz.start) * passed(band_hz.end - hz) / count as f64) as f32;
        }
        planner.plan_fft_inverse(count).process(&mut bursts.samples);
        self.samples.iter_mut().zip(bursts.samples).for_each(|(sample, burst)| *sample += burst);
    }

    /// Adds tones of one strength that are spread over the band, at any drift up to this one.
    pub fn scatter(&mut self, count: usize, fastest: f64, cn0_hz: f64) -> Vec<Straight> {
        let band_hz = 0.9 * self.rate_hz - fastest * self.seconds;
        let mut tones = Vec::new();
        for index in 0..count {
            let middle_hz = band_hz * ((index as f64 + self.random.uniform(0.1, 0.9)) / count as f64 - 0.5);
            let drift = self.random.uniform(-fastest, fastest);
            let tone = Straight { start_hz: middle_hz - drift * self.seconds / 2.0, drift, cn0_hz };
            self.add_straight(tone);
            tones.push(tone);
        }
        tones
    }

    pub fn search_with(&self, false_alarms: f64) -> FoundTones {
        let mut tone_options = ToneOptions::default();
        tone_options.false_alarms = false_alarms;
        let recording = Recording::from_samples(self.samples.clone(), self.rate_hz, CENTER_HZ).unwrap();
        let mut options = Options::default();
        options.backend = Backend::Cpu;
        let search = recording.tones(&tone_options).unwrap();
        Searcher::new(&options).unwrap().find_tones(&search, |_| ControlFlow::Continue(())).unwrap()
    }

    /// Noise is most unlikely to give this a hit.
    pub fn search(&self) -> FoundTones {
        self.search_with(1e-4)
    }
}

/// Whether a hit's track stays this near to a signal's, apart from its very ends.
pub fn follows(hit: &Tone, hz_at: impl Fn(f64) -> f64, within_hz: f64) -> bool {
    let span_s = hit.track.span();
    let mut times_s = (1..20).map(|step| span_s.start + (span_s.end - span_s.start) * f64::from(step) / 20.0);
    times_s.all(|time_s| (hit.track.at(time_s) - CENTER_HZ - hz_at(time_s)).abs() <= within_hz)
}

/// The limit that the map states for a frequency. It is infinite where nothing was searched.
pub fn limit_at(found: &FoundTones, hz: f64) -> f64 {
    let limit = found.limits.iter().find(|limit| limit.frequencies_hz.contains(&(CENTER_HZ + hz)));
    limit.and_then(|limit| limit.faintest_cn0_hz).unwrap_or(f64::INFINITY)
}

/// A line for each hit and each zone, for a test that fails.
pub fn listed(found: &FoundTones) -> String {
    let hits = found.hits.iter().map(|hit| {
        let span_s = hit.track.span();
        format!(
            "\nhit from {:.1} Hz at {:.3} Hz/s, {:.0} to {:.0} s, {:.1} Hz wide, C/N0 {:.1}, duty {:.2}, {} knots, {} sidebands",
            hit.track.at(span_s.start) - CENTER_HZ,
            hit.chirp_hz_per_s,
            span_s.start,
            span_s.end,
            hit.width_hz,
            hit.cn0_hz,
            hit.duty,
            hit.track.knots().len(),
            hit.sidebands.len()
        )
    });
    let zones = found.zones.iter().map(|zone| {
        let [low_hz, high_hz] =
            [zone.frequencies_hz.start(), zone.frequencies_hz.end()].map(|hz| hz - CENTER_HZ);
        format!(
            "\n{:?} zone from {low_hz:.0} to {high_hz:.0} Hz, {:.0?} s, C/N0 {:.0}",
            zone.kind, zone.times_s, zone.cn0_hz
        )
    });
    hits.chain(zones).collect()
}
