//! `multibeam synth`

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use multibeam::{Injection, Kind, Recipe};
use serde_json::json;

use super::search_args::chirp_limit;
use super::{Status, Usage, output};

const INJECT_HELP: &str = "\
Add a signal; may be given many times

KIND is spike, autocorr, gaussian, pulse or triplet. Each value has a default at which the search usually reports it:
  offset  Hz above the band's base, at the first sample
  drift   Hz/s
  time    seconds from the first sample to the signal's middle
  power   in one bin, in means of the noise
  fft     the FFT length that power refers to; a burst lasts one spectrum
  period  seconds between bursts, or the delay of an echo

For example: --inject spike --inject pulse:offset=1200,period=0.8";

#[derive(Args)]
pub struct Arguments {
    /// The workunit to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Add a signal; may be given many times
    #[arg(long, value_name = "KIND[:NAME=VALUE,...]", value_parser = injection, long_help = INJECT_HELP)]
    inject: Vec<Injection>,
    /// Chooses the noise
    #[arg(long, value_name = "N", default_value_t = Recipe::default().seed)]
    seed: u64,
    /// A power of two from 4096 up
    #[arg(long, value_name = "N", default_value_t = Recipe::default().samples)]
    samples: usize,
    /// Bits in a sample: 2, 4, 8 or 16
    #[arg(long, value_name = "N", default_value_t = Recipe::default().bits_per_sample)]
    bits: usize,
    /// Beam widths that the telescope moves: 0 is a stare, 4.6 to 22.5 a drift scan
    #[arg(long, value_name = "N", default_value_t = Recipe::default().beams)]
    beams: f64,
    /// The header's chirp limits, in Hz/s
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = chirp_limit, action = clap::ArgAction::Set, default_value = "30,100")]
    chirp_limits: Vec<f64>,
    /// The number of signals at which a search overflows [default: 30, or 1000 with --inject]
    #[arg(long, value_name = "N")]
    max_signals: Option<usize>,
    /// The name in the header [default: the file's]
    #[arg(long)]
    name: Option<String>,
}

pub fn main(arguments: Arguments, json: bool) -> Result<Status> {
    let (mut recipe, path) = (Recipe::default(), &arguments.output);
    let Ok(limits) = arguments.chirp_limits.try_into() else {
        bail!(Usage("--chirp-limits needs two limits".into()))
    };
    recipe.chirp_limits_hz_per_s = limits;
    recipe.name =
        arguments.name.unwrap_or_else(|| path.file_stem().unwrap_or_default().to_string_lossy().into_owned());
    recipe.seed = arguments.seed;
    recipe.samples = arguments.samples;
    recipe.bits_per_sample = arguments.bits;
    recipe.beams = arguments.beams;
    // One source is reported at many neighbouring chirp rates.
    let usual = if arguments.inject.is_empty() { recipe.max_signals } else { 1000 };
    recipe.max_signals = arguments.max_signals.unwrap_or(usual);
    recipe.injections = arguments.inject;
    recipe.workunit()?.write(path)?;
    output::report(
        json,
        || json!({ "workunit": path.to_string_lossy() }),
        || format!("Wrote {}", path.display()),
    )?;
    Ok(Status::Success)
}

fn injection(text: &str) -> Result<Injection, String> {
    let (kind, values) = text.split_once(':').unwrap_or((text, ""));
    let kind = Kind::ALL.into_iter().find(|known| known.name() == kind);
    let mut injection =
        Injection::new(kind.ok_or("the kinds are spike, autocorr, gaussian, pulse and triplet")?);
    for setting in values.split_terminator(',') {
        let (name, value) = setting.split_once('=').ok_or(format!("{setting:?} is not NAME=VALUE"))?;
        let number = || value.parse().map(Some).map_err(|_| format!("{value:?} is not a number"));
        match name {
            "offset" => injection.offset_hz = number()?,
            "drift" => injection.drift_hz_per_s = number()?,
            "time" => injection.time_s = number()?,
            "power" => injection.power = number()?,
            "period" => injection.period_s = number()?,
            "fft" => {
                injection.fft_len =
                    Some(value.parse().map_err(|_| format!("{value:?} is not a whole number"))?)
            }
            _ => return Err(format!("{name:?} is none of offset, drift, time, power, fft and period")),
        }
    }
    Ok(injection)
}
