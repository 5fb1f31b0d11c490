//! The signals that can be added to noise.

use std::fmt;

use num_complex::Complex64;

use crate::compute::complex::turned;
use crate::compute::noise::noise;
use crate::error::InputError;

/// The width of a Gaussian at half its height, in standard deviations.
const HALF_POWER_SIGMAS: f64 = 2.35482;

/// The form of an injected signal. Each of the first five is meant for the search of the same name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shape {
    Spike,
    Autocorr,
    Gaussian,
    Pulse,
    Triplet,
    /// A carrier that is on throughout.
    Tone,
    /// Bursts of noise across the whole band.
    Radar,
}

/// A signal to add to noise. Each value that is left out gets a default at which the search usually reports
/// the signal.
#[derive(Clone, Debug)]
pub(crate) struct Injection {
    pub shape: Shape,
    /// The frequency at the first sample, relative to a workunit's base or a recording's centre.
    pub offset_hz: Option<f64>,
    pub drift_hz_per_s: Option<f64>,
    /// The time of the signal's middle, counted from the first sample.
    pub time_s: Option<f64>,
    /// The signal's highest power in one bin before quantising, as a multiple of the mean noise power.
    pub power: Option<f64>,
    /// That power over the noise's in 1 Hz, which may be given in its place.
    pub cn0_hz: Option<f64>,
    /// The FFT length that `power` refers to. A burst lasts for one spectrum of it.
    pub fft_len: Option<usize>,
    /// The spacing of bursts, or the delay of an autocorrelation's echo.
    pub period_s: Option<f64>,
}

/// The dimensions of the noise that signals are added to.
pub(super) struct Backdrop {
    pub count: usize,
    pub rate_hz: f64,
    /// How many of these samples make one sample of a workunit.
    pub subbands: usize,
    /// How many samples there are to each of a workunit's.
    pub decimation: f64,
    /// The number of samples in that workunit.
    pub workunit_samples: usize,
    /// That workunit's longest FFT.
    pub longest_fft: usize,
    /// How long a source stays in the beam, as a fraction of the whole duration.
    pub beam_fraction: f64,
}

/// An injection with every value chosen, and its times in samples.
pub(super) struct Waveform {
    shape: Shape,
    turns_per_sample: f64,
    turns_per_sample_squared: f64,
    middle: f64,
    power: f64,
    length: f64,
    period: f64,
    beam: f64,
}

/// What an injection gets for the values that it leaves out.
struct Defaults {
    /// The offset, in eighths of a workunit's band.
    eighths: f64,
    /// The time, as a fraction of the whole duration.
    share: f64,
    power: f64,
    fft_len: usize,
    /// The period, in spectra.
    spectra: f64,
}

impl Defaults {
    fn of(shape: Shape, backdrop: &Backdrop) -> Self {
        let longest = backdrop.longest_fft;
        let samples = backdrop.workunit_samples;
        match shape {
            Shape::Spike => Self { eighths: 1.0, share: 0.2, power: 42.0, fft_len: longest, spectra: 1.0 },
            Shape::Autocorr => {
                Self { eighths: 0.0, share: 0.8, power: 42.0, fft_len: longest, spectra: 0.125 }
            }
            Shape::Gaussian => {
                Self { eighths: 2.0, share: 0.5, power: 12.0, fft_len: samples / 64, spectra: 1.0 }
            }
            Shape::Pulse => {
                Self { eighths: 3.0, share: 0.35, power: 6.0, fft_len: samples / 2048, spectra: 12.0 }
            }
            Shape::Triplet => {
                Self { eighths: 5.0, share: 0.65, power: 25.0, fft_len: samples / 2048, spectra: 20.0 }
            }
            Shape::Tone => Self { eighths: 1.5, share: 0.5, power: 100.0, fft_len: longest, spectra: 1.0 },
            Shape::Radar => Self { eighths: 0.0, share: 0.5, power: 30.0, fft_len: 8, spectra: 123.4 },
        }
    }
}

impl Shape {
    pub const ALL: [Self; 7] =
        [Self::Spike, Self::Autocorr, Self::Gaussian, Self::Pulse, Self::Triplet, Self::Tone, Self::Radar];
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Injection {
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            offset_hz: None,
            drift_hz_per_s: None,
            time_s: None,
            power: None,
            cn0_hz: None,
            fft_len: None,
            period_s: None,
        }
    }

    pub(super) fn waveform(&self, backdrop: &Backdrop) -> Result<Waveform, InputError> {
        let count = backdrop.count as f64;
        let rate_hz = backdrop.rate_hz;
        let defaults = Defaults::of(self.shape, backdrop);
        let fft_len = self.fft_len.unwrap_or(defaults.fft_len.max(8));
        let length = fft_len as f64 * backdrop.decimation;
        let default_turns = defaults.eighths / 8.0 / backdrop.subbands as f64;
        let wave = Waveform {
            shape: self.shape,
            turns_per_sample: self.offset_hz.map_or(default_turns, |hz| hz / rate_hz),
            turns_per_sample_squared: 0.5 * self.drift_hz_per_s.unwrap_or(0.0) / (rate_hz * rate_hz),
            middle: self.time_s.map_or(defaults.share * count, |seconds| seconds * rate_hz),
            power: self.cn0_hz.map(|hz| hz * length / rate_hz).or(self.power).unwrap_or(defaults.power),
            length,
            period: self.period_s.map_or(defaults.spectra * length, |seconds| seconds * rate_hz),
            beam: count * backdrop.beam_fraction,
        };
        self.check(&wave, fft_len, backdrop)?;
        Ok(wave)
    }

    /// Fails with the first of the waveform's values that is out of range.
    fn check(&self, wave: &Waveform, fft_len: usize, backdrop: &Backdrop) -> Result<(), InputError> {
        let count = backdrop.count as f64;
        let rate_hz = backdrop.rate_hz;
        let periods =
            if self.shape == Shape::Autocorr { 1.0..=wave.length / 4.0 - 1.0 } else { wave.length..=count };
        let checks = [
            ("offset", wave.turns_per_sample.abs() < 1.0, format!("be under {rate_hz} Hz, up or down")),
            ("drift", wave.turns_per_sample_squared.abs() < 1.0, "be finite, and far less".to_owned()),
            ("time", (0.0..count).contains(&wave.middle), format!("be from 0 to {} s", count / rate_hz)),
            ("cn0", self.cn0_hz.is_none() || self.power.is_none(), "not be given with a power".to_owned()),
            ("power", (0.0..=1e12).contains(&wave.power), "be from 0 to 1e12".to_owned()),
            (
                "fft",
                fft_len.is_power_of_two() && (8..=backdrop.longest_fft).contains(&fft_len),
                format!("be a power of two from 8 to {}", backdrop.longest_fft),
            ),
            (
                "period",
                periods.contains(&wave.period),
                format!("be from {} to {} s", periods.start() / rate_hz, periods.end() / rate_hz),
            ),
        ];
        match checks.into_iter().find(|(_, holds, _)| !holds) {
            Some((name, _, need)) => {
                Err(InputError::new(format!("the {}'s {name}", self.shape), format!("must {need}")))
            }
            None => Ok(()),
        }
    }
}

impl Waveform {
    /// Adds the signal to `samples`, the first of which has the index `first`. The samples are conjugated, as
    /// a workunit's are. An echo needs all the samples in one call.
    pub fn add_to(&self, first: usize, samples: &mut [Complex64]) {
        match self.shape {
            Shape::Spike => self.add_tone(first, samples, |sample| self.bursts(0.0, sample)),
            Shape::Triplet => self.add_tone(first, samples, |sample| self.bursts(self.period, sample)),
            Shape::Pulse => self.add_tone(first, samples, |sample| self.bursts(self.beam / 2.0, sample)),
            Shape::Gaussian => self.add_tone(first, samples, |sample| {
                // Version 8's model of the beam, whose half-power points are 0.85 of its width apart.
                let sigmas = (sample - self.middle) / self.beam * HALF_POWER_SIGMAS;
                libm::exp2(-sigmas * sigmas)
            }),
            Shape::Tone => self.add_tone(first, samples, |_| 1.0),
            Shape::Autocorr => self.add_echo(samples),
            Shape::Radar => self.add_radar(first, samples),
        }
    }

    /// The envelope of a train of bursts: 1 within a burst, and otherwise 0. The bursts are a period apart,
    /// out to `reach` samples from the middle, and each fills one whole spectrum.
    fn bursts(&self, reach: f64, sample: f64) -> f64 {
        let spectrum_middle = ((sample / self.length).floor() + 0.5) * self.length;
        let nearest = ((spectrum_middle - self.middle) / self.period).round() * self.period;
        let spectrum = |sample: f64| sample.div_euclid(self.length);
        f64::from(nearest.abs() <= reach && spectrum(self.middle + nearest) == spectrum(sample))
    }

    /// The carrier at a sample. Its phase is negated, because the samples are conjugated.
    fn phasor(&self, sample: f64) -> Complex64 {
        turned(-(self.turns_per_sample + self.turns_per_sample_squared * sample) * sample)
    }

    /// `envelope` gives the fraction of full power at each sample. Except in a carrier, the phase jumps
    /// from one spectrum to the next, or longer FFTs would see a row of spikes.
    fn add_tone(&self, first: usize, samples: &mut [Complex64], envelope: impl Fn(f64) -> f64) {
        for (index, sample) in (first..).zip(samples) {
            let power = self.power / self.length * envelope(index as f64);
            if power > 0.0 {
                let spectrum =
                    if self.shape == Shape::Tone { 0.0 } else { (index as f64 / self.length).floor() };
                let jump = turned(spectrum * spectrum.sqrt() * std::f64::consts::E);
                *sample += self.phasor(index as f64) * jump * power.sqrt();
            }
        }
    }

    /// Adds noise to the samples that lie in a burst.
    fn add_radar(&self, first: usize, samples: &mut [Complex64]) {
        let in_bursts = (first..).zip(samples).filter(|(at, _)| self.bursts(f64::INFINITY, *at as f64) > 0.0);
        for ((_, sample), noise) in in_bursts.zip(noise(!first as u64)) {
            *sample += noise * self.power.sqrt();
        }
    }

    /// Within one spectrum, adds a faint copy of the samples to themselves.
    fn add_echo(&self, samples: &mut [Complex64]) {
        let length = self.length as usize;
        let delay = self.period.round() as usize;
        let start = self.middle as usize / length * length;
        // The search's mean is 1.25 × length in these units, only the overlap correlates, and the
        // DCT's half-bin shift turns part of the peak away.
        let kept = (self.length - self.period) * turned(0.5 * self.period / self.length).re;
        let gain = (1.25 * self.power * self.length).sqrt() / kept;
        for index in (start + delay..start + length).rev() {
            let drift = self.phasor(index as f64) * self.phasor((index - delay) as f64).conj();
            samples[index] += samples[index - delay] * drift * gain;
        }
    }
}
