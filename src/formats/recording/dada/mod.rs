//! DADA, as PSRDADA's recorders write it: a header of text, and then samples.

mod blocks;
mod header;
mod samples;

use std::fs::File;
use std::path::Path;

use super::keywords::Keywords;
use super::{Hints, OpenError, Recording, name, side_by_side};
use crate::error::{InputError, Setting};
use crate::formats::origin::{Origin, Site};
use crate::formats::time::{self, MJD_ZERO_JD, SECONDS_PER_DAY};
use header::Header;
pub(super) use header::{USUAL_BYTES as HEADER_BYTES, has_signature};
use samples::Samples;

/// `TSAMP` and `BW` are rounded, so they may disagree by this share.
const ROUNDING: f64 = 1e-3;

/// How fast the channels are sampled, and how they are spaced.
struct Band {
    rate_hz: f64,
    /// The step in frequency from one channel to the next. It is negative if the channels descend.
    step_hz: f64,
    doubt: Option<String>,
}

pub(super) fn has_extension(path: &Path) -> bool {
    name::has_ending(path, "dada")
}

pub(super) fn open(path: &Path, hints: &Hints) -> Result<Recording, OpenError> {
    let mut file = File::open(path)?;
    let header = Header::read(&mut file, 0)?;
    let keys = &header.keys;
    let samples = Samples::of(keys)?;
    let encoding = samples.layout.encoding;
    let band = Band::new(keys, &samples, hints.sample_rate_hz)?;
    let first_index = blocks::first_index(&header, samples.time_bytes())?;
    let origin_jd = observation_start_jd(keys)?;
    let telescope = keys.name("TELESCOPE");
    let mut recording = Recording {
        layout: samples.layout,
        sample_rate_hz: Some(band.rate_hz),
        channel_offsets_hz: side_by_side(samples.channels, band.step_hz, encoding),
        polarisations: samples.polarisations as usize,
        inverted: band.step_hz < 0.0,
        start_jd: origin_jd.map(|jd| jd + first_index as f64 / band.rate_hz / SECONDS_PER_DAY),
        first_index,
        index_origin_jd: origin_jd,
        pointing: keys.sexagesimal("RA").zip(keys.sexagesimal("DEC")).map(Into::into),
        origin: Origin {
            target: keys.name("SOURCE"),
            site: telescope.as_deref().and_then(Site::of_telescope),
            telescope,
            feed: None,
        },
        warnings: Vec::from_iter(band.doubt),
        ..Recording::single_channel(path, "DADA", encoding)
    };
    let center_hz = keys.number("FREQ")?.filter(|&mhz| mhz != 0.0).map(|mhz| 1e6 * mhz);
    blocks::place(&mut recording, &mut file, &header, center_hz)?;
    Ok(recording)
}

impl Band {
    fn new(keys: &Keywords, samples: &Samples, given_rate_hz: Option<f64>) -> Result<Self, InputError> {
        let samples_per_hz = samples.layout.encoding.samples_per_hz();
        let by_time_hz = match keys.number("TSAMP")? {
            Some(microseconds) if microseconds <= 0.0 && given_rate_hz.is_none() => {
                return Err(InputError::new("TSAMP", format!("is {microseconds} µs, but must be over 0")));
            }
            microseconds => microseconds.map(|microseconds| 1e6 / microseconds),
        };
        let bandwidth_mhz = keys.number("BW")?.filter(|&mhz| mhz != 0.0);
        let step_hz = bandwidth_mhz.map(|mhz| 1e6 * mhz / samples.channels as f64);
        let by_band_hz = step_hz.map(|hz| samples_per_hz * hz.abs());
        let rate_hz = given_rate_hz.or(by_time_hz).or(by_band_hz);
        let rate_hz = rate_hz.ok_or_else(|| InputError::new("TSAMP", "missing, as is BW"))?;

        let Some((step_hz, by_band_hz)) = step_hz.zip(by_band_hz) else {
            let doubt = "there is no BW, so the channels are taken to ascend, and not to be inverted";
            return Ok(Self { rate_hz, step_hz: rate_hz / samples_per_hz, doubt: Some(doubt.to_owned()) });
        };
        if (rate_hz / by_band_hz - 1.0).abs() < ROUNDING {
            return Ok(Self { rate_hz, step_hz: (rate_hz / samples_per_hz).copysign(step_hz), doubt: None });
        }
        if given_rate_hz.is_none() {
            return Err(Setting::SampleRate.error(format!(
                "TSAMP makes it {rate_hz} Hz, but BW and NCHAN make it {by_band_hz} Hz, so it must be given"
            )));
        }
        // A filter bank may sample its channels faster than their spacing.
        let doubt = format!("the given rate is used, with channels {} Hz apart as BW says", step_hz.abs());
        Ok(Self { rate_hz, step_hz, doubt: Some(doubt) })
    }
}

/// The time from which `OBS_OFFSET` counts.
fn observation_start_jd(keys: &Keywords) -> Result<Option<f64>, InputError> {
    if let Some(mjd) = keys.number("MJD_START")? {
        return Ok(Some(MJD_ZERO_JD + mjd));
    }
    let Some(text) = keys.text("UTC_START") else { return Ok(None) };
    // A dash parts the date from the time, where ISO 8601 has a T.
    let iso = text.rsplit_once('-').map(|(date, time)| format!("{date}T{time}"));
    let jd = iso.and_then(|iso| time::parse_jd(&iso)).or_else(|| time::parse_jd(text));
    let cause = || format!("is {text:?}, but must be a time such as 2024-05-01-12:00:00");
    let jd = jd.ok_or_else(|| InputError::new("UTC_START", cause()))?;
    let fraction_s = 1e-12 * keys.number("PICOSECONDS")?.unwrap_or(0.0);
    Ok(Some(jd + fraction_s / SECONDS_PER_DAY))
}
