//! `multibeam split`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use indicatif::HumanBytes;
use serde_json::json;

use super::antenna_args::AntennaArgs;
use super::interrupt::Interrupt;
use super::progress::Bar;
use super::recording_args::{RecordingArgs, SelectionArgs};
use super::survey_args::SurveyArgs;
use super::{Status, advice, output, values};
use crate::{Recording, SplitOptions};

const SEARCH_HEADING: &str = "The search that the workunits ask for";

#[derive(Args)]
pub struct Arguments {
    /// The recording: GUPPI raw, SigMF, IQ WAV or headerless IQ
    recording: PathBuf,
    /// The folder for the workunits
    #[arg(short, long, value_name = "DIR", required_unless_present = "dry_run")]
    output: Option<PathBuf>,
    /// Write nothing, but say how many workunits there would be, and how large
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    selection: SelectionArgs,
    /// Cut each channel into this many subbands, a power of two [default: each is near 10 kHz wide]
    #[arg(long, value_name = "N")]
    subbands: Option<usize>,
    /// Bits in a workunit's sample: 2, 4 or 8 [default: 4, or 8 where there are strong carriers]
    #[arg(long, value_name = "N")]
    bits: Option<usize>,
    #[command(flatten)]
    antenna: AntennaArgs,
    /// The chirp limits, in Hz/s: one for all FFT lengths, and one for all but the longest two [default: 30,100]
    #[arg(long, value_name = "A,B", value_parser = values::two_numbers, help_heading = SEARCH_HEADING)]
    chirp_limits: Option<[f64; 2]>,
    #[command(flatten, next_help_heading = SEARCH_HEADING)]
    survey: SurveyArgs,
    #[command(flatten)]
    hints: RecordingArgs,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let SelectionArgs { frequencies, channels, polarisation, times } = arguments.selection.clone();
    let mut recording =
        Recording::open(&arguments.recording, &arguments.hints.hints()).map_err(advice::error_with_flag)?;
    recording.set_antenna(&arguments.antenna.antenna()).map_err(advice::error_with_flag)?;
    let options = SplitOptions {
        frequencies_hz: frequencies,
        channels,
        polarisation,
        times_s: times,
        subbands: arguments.subbands,
        bits_per_sample: arguments.bits.unwrap_or(SplitOptions::default().bits_per_sample),
        more_bits_for_carriers: arguments.bits.is_none(),
        survey: arguments.survey.options(),
        chirp_limits_hz_per_s: arguments.chirp_limits,
        ..SplitOptions::default()
    };
    let split = recording.split(&options).map_err(advice::error_with_flag)?;
    let mut warnings = [recording.warnings(), split.warnings()].concat();
    warnings.iter().for_each(|warning| log::warn!("{warning}"));
    let folder = arguments.output.as_ref().filter(|_| !arguments.dry_run);
    if let Some(folder) = folder {
        let interrupt = Interrupt::install()?;
        let bar = Bar::new(1);
        let remarks = split.write_and_remark(folder, |fraction| {
            bar.show(fraction, "splitting");
            interrupt.control_flow()
        })?;
        drop(bar);
        remarks.iter().for_each(|warning| log::warn!("{warning}"));
        warnings.extend(remarks);
    }
    let (samples, rate_hz) = split.shape();
    let assumed = split.assumptions().iter().zip(split.assumed_settings());
    let assumptions: Vec<String> =
        assumed.map(|(text, &setting)| advice::text_with_flag(text, setting)).collect();
    let value = || {
        json!({
            "workunits": split.workunits(), "bytes": split.bytes(), "samples": samples, "sample_rate_hz": rate_hz,
            "folder": folder.map(|folder| folder.to_string_lossy()),
            "assumptions": assumptions, "warnings": warnings,
        })
    };
    output::report(json, value, || {
        let assumed: String = assumptions.iter().map(|text| format!("Assumed {text}.\n")).collect();
        let what = format!(
            "{}, {} in all, each {rate_hz:.1} Hz wide and up to {:.2} s long",
            output::counted(split.workunits(), "workunit"),
            HumanBytes(split.bytes()),
            samples as f64 / rate_hz
        );
        match folder {
            Some(folder) => format!("{assumed}Wrote {what}, to {}", folder.display()),
            None => format!("{assumed}That would be {what}."),
        }
    })?;
    Ok(Status::Success)
}
