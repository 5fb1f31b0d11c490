//! Synthetic recordings of one channel, made a block at a time.

use std::io;
use std::path::{Path, PathBuf};

use num_complex::Complex64;
use serde_json::json;

use super::header::RECORDED_JD;
use super::injection::{Backdrop, Injection, Shape, Waveform};
use crate::band::Subbands;
use crate::compute::noise::noise;
use crate::error::{Error, InputError, Setting};
use crate::formats::file::{self, DataKind};
use crate::formats::recording::{Encoding, IqFormat, RATES_HZ, name};
use crate::formats::time;
use crate::split::{self, SAMPLE_COUNTS};
use crate::v8::settings;

const BLOCK_SAMPLES: usize = 1 << 16;
const MAX_SAMPLES: f64 = 1e11;
const MAX_WAV_SAMPLES: usize = (1 << 30) - 16;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum RecordingFormat {
    Filterbank,
    Guppi,
    Sigmf,
    Wav,
    Headerless(IqFormat),
}

/// The files of one recording.
pub(crate) struct RecordingFiles {
    pub samples: PathBuf,
    /// The file that describes the samples, if the format has a separate one.
    pub description: Option<PathBuf>,
}

/// What a synthetic recording is to hold.
pub(crate) struct RecordingRecipe {
    pub seed: u64,
    pub rate_hz: f64,
    pub center_hz: f64,
    /// The duration. By default it is that of one full workunit.
    pub seconds: Option<f64>,
    /// How many beam widths the sky moves in that time.
    pub beams: f64,
    pub injections: Vec<Injection>,
}

impl RecordingFormat {
    /// The format that a file's name calls for. `None` if the name is not a recording's.
    pub fn of(path: &Path) -> Option<Self> {
        name::iq_format(path).map(Self::Headerless).or_else(|| {
            match path.extension()?.to_str()?.to_lowercase().as_str() {
                "fil" => Some(Self::Filterbank),
                "raw" => Some(Self::Guppi),
                "sigmf-meta" | "sigmf-data" => Some(Self::Sigmf),
                "wav" => Some(Self::Wav),
                _ => None,
            }
        })
    }

    /// The files that make a recording of this name.
    pub fn files(self, path: &Path) -> RecordingFiles {
        match self {
            Self::Sigmf => RecordingFiles {
                samples: path.with_extension("sigmf-data"),
                description: Some(path.with_extension("sigmf-meta")),
            },
            _ => RecordingFiles { samples: path.to_owned(), description: None },
        }
    }

    fn sample_type(self) -> IqFormat {
        match self {
            Self::Filterbank => IqFormat::Cf32,
            Self::Guppi => IqFormat::Cs8,
            Self::Sigmf | Self::Wav => IqFormat::Cs16,
            Self::Headerless(format) => format,
        }
    }
}

impl RecordingRecipe {
    /// Writes the recording. `check_cancel` is called between blocks.
    pub fn write(
        &self,
        path: &Path,
        format: RecordingFormat,
        check_cancel: impl Fn() -> Result<(), Error>,
    ) -> Result<(), Error> {
        if format == RecordingFormat::Filterbank {
            return self.write_filterbank(path, check_cancel);
        }
        let backdrop = self.backdrop(format).map_err(|error| error.in_file(path))?;
        let waves = self.waveforms(&backdrop).map_err(|error| error.in_file(path))?;
        let count = backdrop.count;
        let files = format.files(path);
        let mut noise = noise(self.seed);
        let mut bytes = Vec::new();
        let written = file::replace_with(&files.samples, Some(DataKind::Recording), |out| {
            if format == RecordingFormat::Wav {
                out.write_all(&self.wav_header(count))?;
            }
            for first in (0..count).step_by(BLOCK_SAMPLES) {
                check_cancel().map_err(io::Error::other)?;
                let mut samples: Vec<_> = noise.by_ref().take(BLOCK_SAMPLES.min(count - first)).collect();
                for wave in &waves {
                    wave.add_to(first, &mut samples);
                }
                bytes.clear();
                for sample in &samples {
                    encode(sample.conj(), format.sample_type(), &mut bytes);
                }
                if format == RecordingFormat::Guppi {
                    out.write_all(self.guppi_header(first).as_bytes())?;
                }
                out.write_all(&bytes)?;
            }
            Ok(())
        });
        // A cancel also makes the write fail, and is the better error to give.
        check_cancel()?;
        written?;
        if let Some(path) = &files.description {
            file::replace(path, self.sigmf_meta().as_bytes())?;
        }
        Ok(())
    }

    /// Checks the rate, the centre and the duration, and gives the dimensions of the noise.
    fn backdrop(&self, format: RecordingFormat) -> Result<Backdrop, InputError> {
        let is_wav = format == RecordingFormat::Wav;
        if !RATES_HZ.contains(&self.rate_hz) || (is_wav && self.rate_hz.fract() != 0.0) {
            return Err(Setting::SampleRate.error("must be from 1 to 1e9, and for WAV a whole number"));
        }
        let highest_hz = if is_wav { u32::MAX.into() } else { 1e14 };
        if !(0.0..=highest_hz).contains(&self.center_hz) {
            return Err(Setting::CenterFrequency.error("must be from 0 to 1e14, or for WAV to 4.29e9"));
        }
        let subbands = split::subbands_for(self.rate_hz);
        let decimation =
            Subbands { count: subbands, channel_rate_hz: self.rate_hz, is_complex: true }.decimation();
        let fewest = *SAMPLE_COUNTS.start() as f64 * decimation;
        let usual = *SAMPLE_COUNTS.end() as f64 * decimation;
        let count = self.seconds.map_or(usual, |seconds| (seconds * self.rate_hz).round());
        let most = if is_wav { MAX_WAV_SAMPLES as f64 } else { MAX_SAMPLES };
        if !(fewest..=most).contains(&count) {
            let shortest_s = fewest / self.rate_hz;
            let longest_s = most / self.rate_hz;
            return Err(Setting::Duration.error(format!("must be from {shortest_s} to {longest_s} s")));
        }
        let granularity = if format == RecordingFormat::Guppi { BLOCK_SAMPLES } else { 1 };
        let count = (count as usize).next_multiple_of(granularity);
        let subband_samples = (count as f64 / decimation) as usize;
        let workunit_samples = (1 << subband_samples.ilog2()).min(*SAMPLE_COUNTS.end());
        Ok(Backdrop {
            count,
            rate_hz: self.rate_hz,
            subbands,
            decimation,
            workunit_samples,
            longest_fft: settings::longest_fft(workunit_samples),
            beam_fraction: self.beams.max(1.0).recip(),
        })
    }

    /// Checks the injections, and gives the signals to add.
    fn waveforms(&self, backdrop: &Backdrop) -> Result<Vec<Waveform>, InputError> {
        if self.injections.iter().any(|injection| injection.shape == Shape::Autocorr) {
            return Err(Setting::Injection.error("an autocorr can be put in a workunit only"));
        }
        self.injections.iter().map(|injection| injection.waveform(backdrop)).collect()
    }

    fn sigmf_meta(&self) -> String {
        let meta = json!({
            "global": { "core:datatype": "ci16_le", "core:sample_rate": self.rate_hz, "core:version": "1.2.0" },
            "captures": [
                { "core:sample_start": 0, "core:frequency": self.center_hz, "core:datetime": time::utc(RECORDED_JD) },
            ],
            "annotations": [],
        });
        format!("{meta:#}\n")
    }

    fn guppi_header(&self, first: usize) -> String {
        let cards = [
            ("BLOCSIZE", (BLOCK_SAMPLES as u64 * Encoding::from(IqFormat::Cs8).bits() / 8) as f64),
            ("OBSNCHAN", 1.0),
            ("NPOL", 1.0),
            ("NBITS", 8.0),
            ("OBSFREQ", self.center_hz / 1e6),
            ("OBSBW", self.rate_hz / 1e6),
            ("CHAN_BW", self.rate_hz / 1e6),
            ("TBIN", self.rate_hz.recip()),
            ("STT_IMJD", RECORDED_JD - time::MJD_ZERO_JD),
            ("STT_SMJD", 0.0),
            ("PKTIDX", (first / BLOCK_SAMPLES) as f64),
        ];
        let cards = cards.map(|(key, value)| format!("{key:8}= {value:>20}"));
        cards.iter().map(String::as_str).chain(["END"]).map(|card| format!("{card:80}")).collect()
    }

    fn wav_header(&self, count: usize) -> Vec<u8> {
        // The year, month, weekday and day of `RECORDED_JD`, and no time of day.
        const START: [u32; 4] = [2023 | 2 << 16, 6 | 25 << 16, 0, 0];
        let name = |name: &[u8; 4]| u32::from_le_bytes(*name);
        let bytes = 4 * count as u32;
        let rate = self.rate_hz as u32;
        // The fields of the fmt chunk: integer samples and two channels, the rate, the bytes in a second, and then
        // 4 bytes in a frame and 16 bits in a part. The auxi chunk has the start, the end and the centre.
        let words: [&[u32]; 7] = [
            &[name(b"RIFF"), 80u32.saturating_add(bytes), name(b"WAVE")],
            &[name(b"fmt "), 16, 1 | 2 << 16, rate, 4 * rate, 4 | 16 << 16],
            &[name(b"auxi"), 36],
            &START,
            &START,
            &[self.center_hz.round() as u32],
            &[name(b"data"), bytes],
        ];
        words.concat().into_iter().flat_map(u32::to_le_bytes).collect()
    }
}

/// Appends one sample. The noise fills a small part of each type's range, which leaves room for strong
/// signals.
fn encode(sample: Complex64, format: IqFormat, bytes: &mut Vec<u8>) {
    for part in [sample.re, sample.im] {
        match format {
            IqFormat::Cu8 => bytes.push((16.0 * part + 128.0) as u8),
            IqFormat::Cs8 => bytes.extend(((16.0 * part).round() as i8).to_le_bytes()),
            IqFormat::Cs16 => bytes.extend(((1000.0 * part).round() as i16).to_le_bytes()),
            IqFormat::Cf32 => bytes.extend((part as f32).to_le_bytes()),
        }
    }
}
