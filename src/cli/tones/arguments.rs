//! The flags of `multibeam tones`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::antenna_args::AntennaArgs;
use crate::cli::backend_args::BackendArgs;
use crate::cli::masks::{self, Masks};
use crate::cli::recording_args::{RecordingArgs, SelectionArgs};
use crate::cli::{synth, values};
use crate::error::Setting;
use crate::synth::{Injection, Shape};
use crate::tones::InjectionRequest;
use crate::{Error, ToneOptions};

const INJECT_HELP: &str = "\
Add a tone to the samples as they are read, and say whether it comes back; may be given many times

  offset  Hz above the recording's centre, at the first sample
  drift   Hz/s
  cn0     its power over that of the noise in 1 Hz [default: twice the faintest that would be found]

For example: --inject tone:offset=-12000,drift=0.3,cn0=0.5";

#[derive(Args)]
pub struct Arguments {
    /// Recordings, or folders of them: GUPPI raw, SigMF, IQ WAV or headerless IQ; or - for headerless IQ on standard input
    #[arg(required = true, value_name = "RECORDING")]
    pub recordings: Vec<PathBuf>,
    /// Add the hits to this catalogue; a rerun skips what is there
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The fastest drift to search for, up or down, in Hz/s
    #[arg(long, value_name = "RATE", value_parser = values::non_negative)]
    #[arg(default_value_t = ToneOptions::default().max_drift_hz_per_s)]
    max_drift: f64,
    /// The width of a bin; half of it finds a tone 1.3 times fainter, for four times the work [default: about 0.44]
    #[arg(long, value_name = "HZ", value_parser = values::hertz)]
    resolution: Option<f64>,
    /// How long a stretch is added up [default: the whole recording, up to 400]
    #[arg(long, value_name = "SECONDS", value_parser = values::non_negative)]
    integration: Option<f64>,
    /// The widest line to search for [default: 8 bins]
    #[arg(long, value_name = "HZ", value_parser = values::hertz)]
    max_width: Option<f64>,
    /// How many hits noise alone should give in a recording, or in each integration of a pipe
    #[arg(long, value_name = "N", value_parser = values::non_negative)]
    #[arg(default_value_t = ToneOptions::default().false_alarms)]
    false_alarms: f64,
    /// Replace these frequencies by noise, such as 1420.001M-1420.002M, or those that a file lists; may be given many times
    #[arg(long, value_name = "LOW-HIGH|FILE", value_parser = masks::parse)]
    mask: Vec<Masks>,
    /// Drop hits that surely drift more slowly than this, up or down, in Hz/s
    #[arg(long, value_name = "RATE", value_parser = values::non_negative)]
    min_drift: Option<f64>,
    /// Add a tone to the samples as they are read, and say whether it comes back; may be given many times
    #[arg(long, value_name = "tone[:NAME=VALUE,...]", value_parser = synth::injection, long_help = INJECT_HELP)]
    inject: Vec<Injection>,
    /// Search the Ith of N equal shares of the band; I may run from 0 to N-1 or from 1 to N
    #[arg(long, value_name = "I/N", value_parser = values::shard)]
    shard: Option<(usize, usize)>,
    /// Search nothing, but say how faint a tone would be found, in how much memory and about how long
    #[arg(long)]
    pub dry_run: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    pub antenna: AntennaArgs,
    #[command(flatten)]
    pub hints: RecordingArgs,
    #[command(flatten)]
    pub backend: BackendArgs,
}

impl Arguments {
    pub fn options(&self) -> ToneOptions {
        let SelectionArgs { frequencies, channels, polarisation, times } = self.selection.clone();
        ToneOptions {
            max_drift_hz_per_s: self.max_drift,
            resolution_hz: self.resolution,
            integration_s: self.integration,
            max_width_hz: self.max_width,
            false_alarms: self.false_alarms,
            masks_hz: self.mask.concat(),
            min_drift_hz_per_s: self.min_drift.unwrap_or(0.0),
            frequencies_hz: frequencies,
            channels,
            polarisation,
            times_s: times,
            shard: self.shard,
            ..ToneOptions::default()
        }
    }

    /// `recording` is for the message.
    pub fn injections(&self, recording: &Path) -> Result<Vec<InjectionRequest>, Error> {
        let refusal = || {
            Setting::Injection
                .error("must be a tone, with only an offset, a drift and a cn0")
                .in_file(recording)
        };
        self.inject.iter().map(|injection| as_tone(injection).ok_or_else(refusal)).collect()
    }
}

fn as_tone(injection: &Injection) -> Option<InjectionRequest> {
    let Injection { shape, offset_hz, drift_hz_per_s, cn0_hz, time_s, power, fft_len, period_s } = *injection;
    let has_more = time_s.is_some() || power.is_some() || period_s.is_some() || fft_len.is_some();
    (shape == Shape::Tone && !has_more).then_some(InjectionRequest { offset_hz, drift_hz_per_s, cn0_hz })
}
