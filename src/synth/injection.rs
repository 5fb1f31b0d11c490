//! The signals that can be added to noise.

use num_complex::Complex64;

use super::turned;
use crate::error::Fault;
use crate::signal::Kind;
use crate::workunit::header::Header;

/// A signal to add. Whatever is left out gets a value at which the search usually reports it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Injection {
    /// The search that it is meant for.
    pub kind: Kind,
    /// Its frequency above the band's base, at the first sample.
    pub offset_hz: Option<f64>,
    /// How fast its frequency rises.
    pub drift_hz_per_s: Option<f64>,
    /// Its middle, counted from the first sample.
    pub time_s: Option<f64>,
    /// Its highest power in one bin, in means of the noise, before quantising.
    pub power: Option<f64>,
    /// The FFT length that `power` refers to. A burst lasts for one spectrum of it.
    pub fft_len: Option<usize>,
    /// The spacing of a pulse's or a triplet's bursts, or the delay of an autocorrelation's echo.
    pub period_s: Option<f64>,
}

/// An injection with every value chosen, and its times in samples.
struct Wave {
    turns_per_sample: f64,
    turns_per_sample_squared: f64,
    middle: f64,
    power: f64,
    length: f64,
    period: f64,
}

impl Injection {
    /// A signal of this kind, with every value left to its default.
    pub fn new(kind: Kind) -> Self {
        Self {
            kind,
            offset_hz: None,
            drift_hz_per_s: None,
            time_s: None,
            power: None,
            fft_len: None,
            period_s: None,
        }
    }

    pub(super) fn add_to(&self, samples: &mut [Complex64], header: &Header) -> Result<(), Fault> {
        let wave = self.wave(header)?;
        let beam = samples.len() as f64 * (header.beam_width_degrees / header.angle_range_degrees).min(1.0);
        // Bursts a period apart, out to `reach` from the middle. Each fills one whole spectrum.
        let bursts = |reach: f64, sample: f64| {
            let spectrum_middle = ((sample / wave.length).floor() + 0.5) * wave.length;
            let nearest = ((spectrum_middle - wave.middle) / wave.period).round() * wave.period;
            let is_on = nearest.abs() <= reach
                && (wave.middle + nearest).div_euclid(wave.length) == sample.div_euclid(wave.length);
            f64::from(is_on)
        };
        match self.kind {
            Kind::Spike => wave.add_tone(samples, |sample| bursts(0.0, sample)),
            Kind::Triplet => wave.add_tone(samples, |sample| bursts(wave.period, sample)),
            Kind::Pulse => wave.add_tone(samples, |sample| bursts(beam / 2.0, sample)),
            Kind::Gaussian => wave.add_tone(samples, |sample| {
                // Version 8's model of the beam, whose half-power points are 0.85 of its width apart.
                let sigmas = (sample - wave.middle) / beam * 2.35482;
                libm::exp2(-sigmas * sigmas)
            }),
            Kind::Autocorr => wave.add_echo(samples),
        }
        Ok(())
    }

    fn wave(&self, header: &Header) -> Result<Wave, Fault> {
        let (count, rate_hz) = (header.sample_count, header.band.sample_rate_hz);
        let longest = header.lengths.last().copied().unwrap_or(count);
        // The offset in eighths of the band, the time as a share of the whole, and the period in spectra.
        let (eighths, share, power, length, spectra) = match self.kind {
            Kind::Spike => (1.0, 0.2, 42.0, longest, 1.0),
            Kind::Autocorr => (0.0, 0.8, 42.0, longest, 0.125),
            Kind::Gaussian => (2.0, 0.5, 12.0, count / 64, 1.0),
            Kind::Pulse => (3.0, 0.35, 4.5, count / 2048, 12.0),
            Kind::Triplet => (5.0, 0.65, 25.0, count / 2048, 20.0),
        };
        let length = self.fft_len.unwrap_or(length.max(8)) as f64;
        let wave = Wave {
            turns_per_sample: self.offset_hz.map_or(eighths / 8.0, |hz| hz / rate_hz),
            turns_per_sample_squared: 0.5 * self.drift_hz_per_s.unwrap_or(0.0) / (rate_hz * rate_hz),
            middle: self.time_s.map_or(share * count as f64, |seconds| seconds * rate_hz),
            power: self.power.unwrap_or(power),
            length,
            period: self.period_s.map_or(spectra * length, |seconds| seconds * rate_hz),
        };
        let periods =
            if self.kind == Kind::Autocorr { 1.0..=length / 4.0 - 1.0 } else { length..=count as f64 };
        let checks = [
            ("offset", wave.turns_per_sample.abs() < 1.0, format!("be within {rate_hz} Hz of the base")),
            ("drift", wave.turns_per_sample_squared.is_finite(), "be finite".to_owned()),
            (
                "time",
                (0.0..count as f64).contains(&wave.middle),
                format!("be from 0 to {} s", header.duration_s()),
            ),
            ("power", (0.0..=1e12).contains(&wave.power), "be from 0 to 1e12".to_owned()),
            (
                "fft",
                header.lengths.contains(&(length as usize)),
                format!("be a power of two from 8 to {longest}"),
            ),
            (
                "period",
                periods.contains(&wave.period),
                format!("be from {} to {} s", periods.start() / rate_hz, periods.end() / rate_hz),
            ),
        ];
        match checks.into_iter().find(|(_, holds, _)| !holds) {
            Some((name, _, need)) => {
                Err(Fault::new(format!("the {}'s {name}", self.kind), format!("must {need}")))
            }
            None => Ok(wave),
        }
    }
}

impl Wave {
    /// Samples are stored conjugated, so a rising phase here is a falling one there.
    fn phasor(&self, sample: f64) -> Complex64 {
        turned(-(self.turns_per_sample + self.turns_per_sample_squared * sample) * sample)
    }

    /// `envelope` gives the share of the full power at each sample. The phase jumps from one spectrum
    /// to the next, or longer FFTs would see a row of spikes.
    fn add_tone(&self, samples: &mut [Complex64], envelope: impl Fn(f64) -> f64) {
        for (index, sample) in samples.iter_mut().enumerate() {
            let power = self.power / self.length * envelope(index as f64);
            if power > 0.0 {
                let spectrum = (index as f64 / self.length).floor();
                let jump = turned(spectrum * spectrum.sqrt() * std::f64::consts::E);
                *sample += self.phasor(index as f64) * jump * power.sqrt();
            }
        }
    }

    /// Within one spectrum, adds a faint copy of the samples to themselves.
    fn add_echo(&self, samples: &mut [Complex64]) {
        let (length, delay) = (self.length as usize, self.period.round() as usize);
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
