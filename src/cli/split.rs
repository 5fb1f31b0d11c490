//! `multibeam split`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use indicatif::HumanBytes;
use serde_json::json;

use super::antenna_args::AntennaArgs;
use super::interrupt::Interrupt;
use super::progress::Bar;
use super::recording_args::{Opened, RecordingArgs, SelectionArgs};
use super::survey_args::SurveyArgs;
use super::{Status, advice, output, print_error, values};
use crate::{Error, Recording, Split, SplitOptions};

const SEARCH_HEADING: &str = "The search that the workunits ask for";

#[derive(Args)]
pub struct Arguments {
    /// Recordings, or folders of them: GUPPI raw, SigMF, IQ WAV, VDIF, DADA or headerless IQ
    #[arg(required = true, value_name = "RECORDING")]
    recordings: Vec<PathBuf>,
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
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    #[command(flatten)]
    antenna: AntennaArgs,
    /// The chirp limits, in Hz/s: one for all FFT lengths, and one for all but the longest two [default: 30,100]
    #[arg(long, value_name = "A,B", value_parser = values::two_numbers, help_heading = SEARCH_HEADING)]
    chirp_limits: Option<[f64; 2]>,
    #[command(flatten, next_help_heading = SEARCH_HEADING)]
    survey: SurveyArgs,
    #[command(flatten)]
    pub hints: RecordingArgs,
}

impl Arguments {
    /// Plans the workunits, and logs what is amiss with the recording.
    pub fn plan(&self, recording: &mut Recording) -> Result<Split, Error> {
        recording.set_antenna(&self.antenna.antenna()).map_err(advice::error_with_flag)?;
        let split = recording.split(&self.options()).map_err(advice::error_with_flag)?;
        log_all(recording.warnings());
        log_all(split.warnings());
        Ok(split)
    }

    fn options(&self) -> SplitOptions {
        let SelectionArgs { frequencies, channels, polarisation, times } = self.selection.clone();
        SplitOptions {
            frequencies_hz: frequencies,
            channels,
            polarisation,
            times_s: times,
            subbands: self.subbands,
            bits_per_sample: self.bits.unwrap_or(SplitOptions::default().bits_per_sample),
            more_bits_for_carriers: self.bits.is_none(),
            survey: self.survey.options(),
            chirp_limits_hz_per_s: self.chirp_limits,
            threads: self.threads,
            ..SplitOptions::default()
        }
    }
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let recordings = arguments.hints.open_each(&arguments.recordings)?;
    let interrupt = Interrupt::install()?;
    let mut worst = Status::Success;
    for Opened { recording, .. } in recordings {
        if let Err(error) = split_one(arguments, recording, &interrupt, json) {
            worst = worst.max(print_error(&error));
        }
        if worst >= Status::Failure {
            break;
        }
    }
    Ok(worst)
}

fn split_one(
    arguments: &Arguments,
    recording: Result<Recording, Error>,
    interrupt: &Interrupt,
    json: bool,
) -> Result<()> {
    interrupt.check()?;
    let mut recording = recording?;
    let split = arguments.plan(&mut recording)?;
    let mut warnings = [recording.warnings(), split.warnings()].concat();
    let folder = arguments.output.as_deref().filter(|_| !arguments.dry_run);
    if let Some(folder) = folder {
        let remarks = write(&split, folder, interrupt)?;
        log_all(&remarks);
        warnings.extend(remarks);
    }
    print_summary(&recording, &split, folder, &warnings, json)
}

/// Writes the workunits under a progress bar. Returns the warnings.
fn write(split: &Split, folder: &Path, interrupt: &Interrupt) -> Result<Vec<String>> {
    let bar = Bar::new(1);
    let watch = |fraction| {
        bar.show(fraction, "splitting");
        interrupt.control_flow()
    };
    Ok(split.write_and_remark(folder, watch)?)
}

/// What has been assumed, each with the flag that would replace it.
pub fn assumptions(split: &Split) -> Vec<String> {
    let assumed = split.assumptions().iter().zip(split.assumed_settings());
    assumed.map(|(text, &setting)| advice::text_with_flag(text, setting)).collect()
}

fn log_all(warnings: &[String]) {
    for warning in warnings {
        log::warn!("{warning}");
    }
}

/// Says what was written to the folder, or with no folder, what would be.
fn print_summary(
    recording: &Recording,
    split: &Split,
    folder: Option<&Path>,
    warnings: &[String],
    json: bool,
) -> Result<()> {
    let (samples, rate_hz) = split.shape();
    let assumptions = assumptions(split);
    let value = || {
        json!({
            "recording": recording.path.to_string_lossy(), "files": recording.files.len(),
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
        let source =
            format!("{}, in {}", recording.path.display(), output::counted(recording.files.len(), "file"));
        match folder {
            Some(folder) => format!("{source}\n{assumed}Wrote {what}, to {}", folder.display()),
            None => format!("{source}\n{assumed}That would be {what}."),
        }
    })
}
