//! The flags of `multibeam tones`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::inject_flag;
use crate::cli::antenna_args::AntennaArgs;
use crate::cli::backend_args::BackendArgs;
use crate::cli::masks::{self, Masks};
use crate::cli::recording_args::{RecordingArgs, SelectionArgs};
use crate::cli::values;
use crate::error::Setting;
use crate::tones::InjectionRequest;
use crate::{Error, FluxScale, ToneOptions};

#[derive(Args)]
pub struct Arguments {
    /// Recordings, or folders of them: filterbanks (.fil or .h5), GUPPI raw, VDIF, DADA, SigMF, IQ WAV or headerless IQ; or - for headerless IQ on standard input
    #[arg(required = true, value_name = "RECORDING")]
    pub recordings: Vec<PathBuf>,
    /// Add the hits to this catalogue; a rerun skips what is there
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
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
    /// The system equivalent flux density in one polarisation, which turns each C/N0 into a flux
    #[arg(long, value_name = "JY", value_parser = values::non_negative)]
    sefd: Option<f64>,
    /// How far away the target is, in pc, kpc, ly, au or km, such as 7.7pc; it turns each flux into an EIRP
    #[arg(long, value_name = "DISTANCE", value_parser = values::distance_m, requires = "sefd")]
    distance: Option<f64>,
    /// Add a tone or a random population of tones to the samples, and say which come back; may be given many times
    #[arg(long, value_name = "tone[s][:NAME=VALUE,...]", value_parser = inject_flag::parse)]
    #[arg(long_help = inject_flag::HELP)]
    inject: Vec<InjectionRequest>,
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
    /// The catalogue to add to.
    pub fn catalogue_path(&self) -> Option<&Path> {
        self.output.as_deref().filter(|_| !self.dry_run)
    }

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
            flux_scale: self.sefd.map(|sefd_jy| FluxScale::new(sefd_jy, self.distance)),
            shard: self.shard,
            ..ToneOptions::default()
        }
    }

    /// `recording` is for the message.
    pub fn injections(&self, recording: &Path) -> Result<Vec<InjectionRequest>, Error> {
        let is_population = |request: &&InjectionRequest| matches!(request, InjectionRequest::Population(_));
        if self.inject.iter().filter(is_population).count() > 1 {
            let cause = "may have only one population, since the shares that come back would be mixed";
            return Err(Setting::Injection.error(cause).in_file(recording));
        }
        Ok(self.inject.clone())
    }
}
