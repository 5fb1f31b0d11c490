//! `multibeam synth`

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use serde_json::json;

use super::interrupt::Interrupt;
use super::output_check::OutputCheck;
use super::{Status, UsageError, advice, output, values};
use crate::formats::file::DataKind;
use crate::synth::{Injection, Recipe, RecordingFormat, RecordingRecipe, Shape};

const DEFAULT_RATE_HZ: f64 = 4e4;
const DEFAULT_CENTER_HZ: f64 = 1420e6;
/// One injected source is reported at many neighbouring chirp rates, and would soon overflow the usual limit.
const MAX_SIGNALS_WITH_INJECTIONS: usize = 1000;

const INJECT_HELP: &str = "\
Add a signal; may be given many times

KIND is spike, autocorr, gaussian, pulse or triplet; tone, which is on throughout; or radar, which fills the band. \
Each value has a default at which the search usually reports it:
  offset  Hz above a workunit's base or a recording's centre, at the first sample
  drift   Hz/s
  time    seconds from the first sample to the signal's middle
  power   in one bin, as a multiple of the mean noise power
  cn0     instead of power: the signal's power over that of the noise in 1 Hz
  fft     the FFT length that power refers to; a burst lasts one spectrum
  period  seconds between bursts, or the delay of an echo

For example: --inject spike --inject pulse:offset=1200,period=0.8";

#[derive(Args)]
pub struct Arguments {
    /// The file to write: a recording if it ends in .sigmf-meta, .wav, .raw (GUPPI), .fil (spectra), .cu8, .cs8, .cs16 or .cf32; otherwise a workunit
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Add a signal; may be given many times
    #[arg(long, value_name = "KIND[:NAME=VALUE,...]", value_parser = injection, long_help = INJECT_HELP)]
    inject: Vec<Injection>,
    /// The seed of the random noise
    #[arg(long, value_name = "N", default_value_t = Recipe::default().seed)]
    seed: u64,
    /// Beam widths that the telescope moves: 0 is a stare, 4.6 to 22.5 a drift scan [default: 8.8, or 0 in a recording]
    #[arg(long, value_name = "N", value_parser = values::non_negative)]
    beams: Option<f64>,
    #[command(flatten)]
    workunit: WorkunitArgs,
    #[command(flatten)]
    recording: RecordingArgs,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For a workunit")]
struct WorkunitArgs {
    /// The number of samples, a power of two from 4096 up [default: 1048576]
    #[arg(long, value_name = "N")]
    samples: Option<usize>,
    /// Bits in a sample: 2, 4, 8 or 16 [default: 4]
    #[arg(long, value_name = "N")]
    bits: Option<usize>,
    /// The header's chirp limits, in Hz/s [default: 30,100]
    #[arg(long, value_name = "A,B", value_parser = values::two_numbers)]
    chirp_limits: Option<[f64; 2]>,
    /// The number of signals at which a search overflows [default: 30, or 1000 with --inject]
    #[arg(long, value_name = "N")]
    max_signals: Option<usize>,
    /// The name in the header [default: the file's]
    #[arg(long)]
    name: Option<String>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "For a recording")]
struct RecordingArgs {
    /// The sample rate, or the band of a filterbank [default: 40k]
    #[arg(long, value_name = "HZ", value_parser = values::hertz)]
    rate: Option<f64>,
    /// The centre frequency [default: 1420M]
    #[arg(long, value_name = "HZ", value_parser = values::hertz)]
    center: Option<f64>,
    /// The duration [default: one full workunit, about 100; or 292 in a filterbank]
    #[arg(long, value_name = "SECONDS", value_parser = values::non_negative)]
    seconds: Option<f64>,
}

pub fn main(arguments: Arguments, json: bool) -> Result<Status> {
    let path = arguments.output.clone();
    let json_key = if let Some(format) = RecordingFormat::of(&path) {
        write_recording(arguments, format)?;
        "recording"
    } else {
        write_workunit(arguments)?;
        "workunit"
    };
    let value = || json!({ json_key: path.to_string_lossy() });
    output::report(json, value, || format!("Wrote {}", path.display()))?;
    Ok(Status::Success)
}

fn write_recording(arguments: Arguments, format: RecordingFormat) -> Result<()> {
    let Arguments { output: path, inject: injections, seed, beams, workunit, recording } = arguments;
    let flags = "--samples, --bits, --chirp-limits, --max-signals and --name";
    ensure!(workunit == WorkunitArgs::default(), misplaced(flags, &path, "a recording"));
    let files = format.files(&path);
    let outputs: Vec<PathBuf> = [files.samples].into_iter().chain(files.description).collect();
    let mut check = OutputCheck::default();
    for output in &outputs {
        check.add_output(output, "the recording", Some(DataKind::Recording))?;
    }
    let recipe = RecordingRecipe {
        seed,
        rate_hz: recording.rate.unwrap_or(DEFAULT_RATE_HZ),
        center_hz: recording.center.unwrap_or(DEFAULT_CENTER_HZ),
        seconds: recording.seconds,
        beams: beams.unwrap_or(0.0),
        injections,
    };
    let interrupt = Interrupt::install()?;
    let write = || recipe.write(&path, format, || interrupt.check());
    Ok(interrupt.wait_on(&outputs, write).map_err(advice::error_with_flag)?)
}

fn write_workunit(arguments: Arguments) -> Result<()> {
    let Arguments { output: path, inject: injections, seed, beams, workunit, recording } = arguments;
    let flags = "--rate, --center and --seconds";
    ensure!(recording == RecordingArgs::default(), misplaced(flags, &path, "a workunit"));
    OutputCheck::default().add_output(&path, "the workunit", Some(DataKind::Workunit))?;
    let usual = Recipe::default();
    let max_signals = if injections.is_empty() { usual.max_signals } else { MAX_SIGNALS_WITH_INJECTIONS };
    let recipe = Recipe {
        name: workunit.name.unwrap_or_else(|| path.file_stem().unwrap_or_default().display().to_string()),
        seed,
        samples: workunit.samples.unwrap_or(usual.samples),
        bits_per_sample: workunit.bits.unwrap_or(usual.bits_per_sample),
        beams: beams.unwrap_or(usual.beams),
        chirp_limits_hz_per_s: workunit.chirp_limits.unwrap_or(usual.chirp_limits_hz_per_s),
        max_signals: workunit.max_signals.unwrap_or(max_signals),
        injections,
    };
    Ok(recipe.workunit()?.write(&path)?)
}

/// The error for flags that belong to the other kind of output.
fn misplaced(flags: &str, path: &Path, what: &str) -> UsageError {
    UsageError(format!("{flags} are not for {}, which is {what}", path.display()))
}

fn injection(text: &str) -> Result<Injection, String> {
    let (kind, values) = text.split_once(':').unwrap_or((text, ""));
    let shape = Shape::ALL.into_iter().find(|known| known.to_string() == kind);
    let shape = shape.ok_or("the kinds are spike, autocorr, gaussian, pulse, triplet, tone and radar")?;
    let mut injection = Injection::new(shape);
    for setting in values.split_terminator(',') {
        let (name, value) = setting.split_once('=').ok_or(format!("{setting:?} is not NAME=VALUE"))?;
        let number = || value.parse().map(Some).map_err(|_| format!("{value:?} is not a number"));
        match name {
            "offset" => injection.offset_hz = number()?,
            "drift" => injection.drift_hz_per_s = number()?,
            "time" => injection.time_s = number()?,
            "power" => injection.power = number()?,
            "cn0" => injection.cn0_hz = number()?,
            "period" => injection.period_s = number()?,
            "fft" => {
                injection.fft_len =
                    Some(value.parse().map_err(|_| format!("{value:?} is not a whole number"))?)
            }
            _ => return Err(format!("{name:?} is none of offset, drift, time, power, cn0, fft and period")),
        }
    }
    Ok(injection)
}
