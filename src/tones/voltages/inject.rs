//! Adds a tone to a subband, as it would have come through the bank.

use num_complex::{Complex32, Complex64};

use super::gains::Gains;
use super::samples::{NOISE_AMPLITUDE, Sample};
use crate::band::steadiness::GROUP;
use crate::compute::complex::{single, turned};
use crate::compute::noise::{QuickNoise, noise};
use crate::tones::confirm::Axes;
use crate::tones::injection::InjectedTone;

/// A tone's drift and strength are held for this many samples at a time.
const PIECE: usize = 4 * GROUP;
/// A faint tone is smaller than the samples' steps, and would be rounded away without noise of this amplitude.
const DITHER: f32 = 0.7;
/// A wide tone's amplitude passes through this many random values in a second, for each hertz of its width.
const VALUES_PER_HZ: f64 = 1.4;

/// `samples` are those of one polarisation, before they are flattened. `noise` is the usual power of their noise.
pub(super) fn add_all(
    tones: &[InjectedTone],
    axes: &Axes,
    gains: &Gains,
    noise: f64,
    samples: &mut [Sample],
) {
    if tones.is_empty() {
        return;
    }
    let mut dither = QuickNoise::new(axes.hz(0.0).to_bits(), gains.noise.to_bits());
    let mut values: Vec<Complex32> =
        samples.iter().map(|sample| sample.value() + dither.sample() * DITHER).collect();
    for tone in tones {
        add(tone, axes, gains, noise, &mut values);
    }
    for (sample, value) in samples.iter_mut().zip(values) {
        *sample = Sample::nearest(value);
    }
}

fn add(tone: &InjectedTone, axes: &Axes, gains: &Gains, noise: f64, samples: &mut [Complex32]) {
    let rate_hz = axes.grid.length as f64 / axes.grid.spectrum_s;
    let turns_per_sample =
        |sample: usize| (tone.hz_at(axes.times_s.start + sample as f64 / rate_hz) - axes.hz(0.0)) / rate_hz;
    let envelope = Envelope::new(tone, axes.grid.integration_s());
    let mut turns = 0.0;
    for (index, piece) in samples.chunks_mut(PIECE).enumerate() {
        let first = index * PIECE;
        let start = turns_per_sample(first);
        let end = turns_per_sample(first + PIECE);
        let power = tone.cn0_hz / rate_hz * noise * gains.band.response(start);
        if power > 0.0 {
            let change = (end - start) / PIECE as f64;
            let step_change = turned(change);
            let mut step = turned(start + 0.5 * change);
            let mut value = turned(turns) * envelope.at(first as f64 / rate_hz) * power.sqrt();
            for (at, sample) in (first..).zip(piece) {
                let amplitude = NOISE_AMPLITUDE * gains.over_time.amplitudes[at / GROUP];
                *sample += single(value) * amplitude;
                value *= step;
                step *= step_change;
            }
        }
        turns = (turns + start.midpoint(end) * PIECE as f64).fract();
    }
}

/// What widens a tone. Its mean power is 1.
struct Envelope {
    values: Vec<Complex64>,
    values_per_s: f64,
}

impl Envelope {
    fn new(tone: &InjectedTone, duration_s: f64) -> Self {
        let values_per_s = VALUES_PER_HZ * tone.width_hz;
        let count = (values_per_s * duration_s) as usize + 2;
        let mut envelope =
            Self { values: noise(tone.track.at(0.0).to_bits()).take(count).collect(), values_per_s };
        let steps = 4 * count;
        let power_at = |step: usize| envelope.at(duration_s * (step as f64 + 0.5) / steps as f64).norm_sqr();
        let amplitude = ((0..steps).map(power_at).sum::<f64>() / steps as f64).sqrt();
        envelope.values.iter_mut().for_each(|value| *value /= amplitude);
        envelope
    }

    fn at(&self, time_s: f64) -> Complex64 {
        let position = time_s * self.values_per_s;
        let before = position as usize;
        self.values[before] + (self.values[before + 1] - self.values[before]) * position.fract()
    }
}
