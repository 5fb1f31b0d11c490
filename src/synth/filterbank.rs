//! Synthetic filterbank files, like Breakthrough Listen's finest.

use std::io;
use std::path::Path;

use super::header::RECORDED_JD;
use super::injection::{Injection, Shape};
use super::recording::RecordingRecipe;
use crate::compute::noise::noise;
use crate::error::{Error, InputError, Setting};
use crate::formats::file::{self, DataKind};
use crate::formats::spectra::sigproc;
use crate::formats::time::MJD_ZERO_JD;
use crate::tones::SmearedTone;

/// A value is the mean of this many transforms, in two polarisations.
const TRANSFORMS: f64 = 51.0;
const AVERAGED: f64 = 2.0 * TRANSFORMS;
const BIN_HZ: f64 = 3e9 / (1u64 << 30) as f64;
const ROW_S: f64 = TRANSFORMS / BIN_HZ;
const USUAL_ROWS: f64 = 16.0;
const BINS: std::ops::RangeInclusive<f64> = 64.0..=(1u64 << 28) as f64;
const ROWS: std::ops::RangeInclusive<f64> = 2.0..=1e5;
/// A tone's defaults. Its offset is a share of the band.
const USUAL_OFFSET: f64 = 0.125;
const USUAL_CN0_HZ: f64 = 10.0;

impl RecordingRecipe {
    /// Writes a SIGPROC file whose band is as wide as the sample rate. `check_cancel` is called between rows.
    pub(super) fn write_filterbank(
        &self,
        path: &Path,
        check_cancel: impl Fn() -> Result<(), Error>,
    ) -> Result<(), Error> {
        let [rows, bins] = self.rows_and_bins().map_err(|error| error.in_file(path))?;
        self.injections.iter().try_for_each(check).map_err(|error| error.in_file(path))?;
        let header = sigproc::header(&[
            ("nchans", bins as f64),
            ("fch1", (self.center_hz - (bins / 2) as f64 * BIN_HZ) / 1e6),
            ("foff", BIN_HZ / 1e6),
            ("tsamp", ROW_S),
            ("tstart", RECORDED_JD - MJD_ZERO_JD),
        ]);
        let mut noise = noise(self.seed).map(|noise| noise * std::f64::consts::SQRT_2);
        let written = file::replace_with(path, Some(DataKind::Recording), |out| {
            out.write_all(&header)?;
            for row in 0..rows {
                check_cancel().map_err(io::Error::other)?;
                let mut signal = vec![0.0; bins];
                self.injections.iter().for_each(|tone| self.smeared(tone, row, bins).add_to(&mut signal));
                let values = signal
                    .iter()
                    .zip(&mut noise)
                    .map(|(&signal, noise)| power(signal.into(), noise.re, noise.im));
                out.write_all(&Vec::from_iter(values.flat_map(f32::to_le_bytes)))?;
            }
            Ok(())
        });
        // A cancel also makes the write fail, and is the better error to give.
        check_cancel()?;
        written
    }

    fn rows_and_bins(&self) -> Result<[usize; 2], InputError> {
        let rows = self.seconds.map_or(USUAL_ROWS, |seconds| (seconds / ROW_S).round());
        let bins = (self.rate_hz / BIN_HZ).round();
        for (setting, count, counts, unit) in
            [(Setting::Duration, rows, ROWS, ROW_S), (Setting::SampleRate, bins, BINS, BIN_HZ)]
        {
            if !counts.contains(&count) {
                return Err(setting.error(format!(
                    "must be from {:.0} to {:.0}",
                    counts.start() * unit,
                    counts.end() * unit
                )));
            }
        }
        if !(self.rate_hz / 2.0..=1e14).contains(&self.center_hz) {
            return Err(Setting::CenterFrequency.error("must be from half the band to 1e14"));
        }
        Ok([rows as usize, bins as usize])
    }

    fn smeared(&self, tone: &Injection, row: usize, bins: usize) -> SmearedTone {
        let offset_hz = tone.offset_hz.unwrap_or(USUAL_OFFSET * self.rate_hz);
        let bin_at = |row: usize| {
            (bins / 2) as f64 + (offset_hz + tone.drift_hz_per_s.unwrap_or(0.0) * row as f64 * ROW_S) / BIN_HZ
        };
        let power = tone.power.unwrap_or(tone.cn0_hz.unwrap_or(USUAL_CN0_HZ) / BIN_HZ);
        SmearedTone { swept: [row, row + 1].map(bin_at), width_bins: 0.0, power }
    }
}

fn check(injection: &Injection) -> Result<(), InputError> {
    let Injection { shape, offset_hz, drift_hz_per_s, power, cn0_hz, .. } = *injection;
    if shape != Shape::Tone {
        return Err(Setting::Injection.error("only a tone can be put in a filterbank"));
    }
    let are_finite = [offset_hz, drift_hz_per_s].into_iter().flatten().all(f64::is_finite);
    if !are_finite || !power.or(cn0_hz).is_none_or(|strength| (0.0..=1e12).contains(&strength)) {
        return Err(Setting::Injection.error("its values must be finite, and its strength from 0 to 1e12"));
    }
    Ok(())
}

/// A bin's value, from its signal and two standard Gaussians. The cube of one is very nearly the mean of so many powers of
/// noise, and the other is how the signal beats with those.
fn power(signal: f64, for_noise: f64, for_beat: f64) -> f32 {
    let variance = (9.0 * AVERAGED).recip();
    let noise = (1.0 - variance + variance.sqrt() * for_noise).powi(3);
    (noise + signal + (2.0 * signal / AVERAGED).sqrt() * for_beat) as f32
}
