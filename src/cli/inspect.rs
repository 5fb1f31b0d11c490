//! `multibeam inspect`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::{Value, json};

use super::output::{self, list, table};
use super::recording_args::RecordingArgs;
use super::{Status, advice, result_display, values};
use crate::error::Setting;
use crate::formats::file;
use crate::formats::recording::{Recording, Summary};
use crate::formats::{result, spectra};
use crate::v8::plan::{LengthSummary, PlanSummary};
use crate::{SearchResult, Workunit};

#[derive(Args)]
pub struct Arguments {
    /// A workunit, a result or a recording
    file: PathBuf,
    /// Show a workunit's plan under these chirp limits, in Hz/s
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = values::non_negative, action = clap::ArgAction::Set)]
    chirp_limits: Vec<f64>,
    #[command(flatten)]
    recording: RecordingArgs,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let typed = |name: &str, mut value: Value| {
        value["type"] = json!(name);
        value
    };
    let path = &arguments.file;
    let hints = arguments.recording.hints();
    if let Some(recording) = Recording::open_if_known(path, &hints).map_err(advice::error_with_flag)? {
        let summary = recording.summary();
        match recording.filterbank() {
            Some(filterbank) => {
                let spectra = filterbank.summary()?;
                let value = || typed("spectra", spectra_json(&summary, &spectra));
                output::report(json, value, || spectra_text(&summary, &spectra))?;
            }
            None => output::report(json, || typed("recording", json!(summary)), || recording_text(&summary))?,
        }
        return Ok(Status::Success);
    }
    let Some(bytes) = file::read_workunit_or_result(path)? else {
        let unknown = Recording::unrecognised(path, "a workunit or result in UTF-8, ");
        return Err(advice::error_with_flag(unknown).into());
    };
    if result::is_result(&bytes) {
        let result = result::parse(&bytes).map_err(|error| error.in_file(path))?;
        output::report(
            json,
            || typed("result", result_display::result_json(&result)),
            || result_text(&result),
        )?;
    } else {
        let mut workunit = Workunit::parse(&bytes, path).map_err(|error| error.in_file(path))?;
        if !arguments.chirp_limits.is_empty() {
            workunit.set_chirp_limits(&arguments.chirp_limits)?;
        }
        let plan = workunit.plan()?;
        output::report(json, || typed("workunit", json!(plan)), || workunit_text(&plan))?;
    }
    Ok(Status::Success)
}

fn or_flag(known: Option<String>, setting: Setting) -> String {
    known.unwrap_or_else(|| advice::text_with_flag("not stated", setting))
}

fn recording_text(summary: &Summary) -> String {
    let files = output::counted(summary.files, "file");
    let duration = summary.seconds.map_or(String::new(), |seconds| format!(", {seconds:.6} s"));
    let polarisations = output::counted(summary.polarisations, "polarisation");
    let order = if summary.inverted { ", inverted" } else { "" };
    let facts = vec![
        ("recording", format!("{}, in {files}", summary.format)),
        ("samples", format!("{} in each channel, {}{duration}", summary.samples, summary.sample_type)),
        ("channels", format!("{}, with {polarisations}{order}", summary.channels)),
        ("rate", or_flag(summary.sample_rate_hz.map(|hz| format!("{hz} Hz")), Setting::SampleRate)),
        ("centre", or_flag(summary.center_hz.map(|hz| format!("{hz} Hz")), Setting::CenterFrequency)),
    ];
    with_observation(facts, summary)
}

fn spectra_text(summary: &Summary, spectra: &spectra::Summary) -> String {
    let spectra::Summary { spectra: rows, spectrum_s, bins, bin_hz, value_type, .. } = spectra;
    let [lowest_hz, highest_hz] = spectra.frequencies_hz;
    let order = if spectra.falling { "highest" } else { "lowest" };
    let coarse = spectra.coarse_bins.map_or(String::new(), |bins| format!(", {bins} in a coarse channel"));
    let facts = vec![
        ("recording", summary.format.to_owned()),
        ("spectra", format!("{rows} of {spectrum_s:.6} s, {:.6} s in all", *rows as f64 * spectrum_s)),
        ("values", format!("{value_type}, in {}", output::counted(spectra.products, "product"))),
        ("bins", format!("{bins} of {bin_hz:.6} Hz, the {order} first{coarse}")),
        ("band", format!("{lowest_hz:.3} to {highest_hz:.3} Hz")),
    ];
    with_observation(facts, summary)
}

/// The keys of the spectra, with those of a recording that do not describe samples.
fn spectra_json(summary: &Summary, spectra: &spectra::Summary) -> Value {
    const OF_SAMPLES: [&str; 8] = [
        "sample_type",
        "samples",
        "channels",
        "antennas",
        "polarisations",
        "inverted",
        "sample_rate_hz",
        "breaks",
    ];
    let mut value = json!(spectra);
    for (key, fact) in json!(summary).as_object().into_iter().flatten() {
        if !OF_SAMPLES.contains(&key.as_str()) {
            value[key] = fact.clone();
        }
    }
    value["seconds"] = json!(spectra.spectra as f64 * spectra.spectrum_s);
    value
}

/// These facts, and then when and what was observed.
fn with_observation(mut facts: Vec<(&str, String)>, summary: &Summary) -> String {
    let pointing =
        summary.ra_hours.zip(summary.decl_degrees).map(|(ra, decl)| format!("{ra:.5} h, {decl:.4}°"));
    let beam = summary.beam_width_degrees.map(|degrees| format!("{degrees}°"));
    facts.extend([
        ("start", or_flag(summary.start_utc.clone(), Setting::StartTime)),
        ("pointing", or_flag(pointing, Setting::Pointing)),
        ("beam", or_flag(beam, Setting::BeamWidth)),
    ]);
    if summary.fixed_antenna {
        facts.push(("antenna", "it stood still".to_owned()));
    }
    for antenna in &summary.antennas {
        let [first, last] = antenna.channels;
        facts.push(("antenna", format!("{}, in channels {first}-{last}", antenna.name)));
    }
    if let Some(target) = &summary.target {
        facts.push(("target", target.clone()));
    }
    if let Some(telescope) = &summary.telescope {
        facts.push(("telescope", telescope.clone()));
    }
    if let Some((north, east)) = summary.latitude_degrees.zip(summary.longitude_degrees) {
        facts.push(("site", format!("{north}° north, {east}° east")));
    }
    if summary.breaks > 0 {
        facts.push(("breaks", format!("{} retunes or gaps", summary.breaks)));
    }
    facts.extend(summary.warnings.iter().map(|warning| ("warning", warning.clone())));
    facts.into_iter().map(|(name, text)| format!("{name:10}{text}\n")).collect()
}

fn workunit_text(plan: &PlanSummary) -> String {
    let duration_s = plan.samples as f64 / plan.sample_rate_hz;
    let beams = plan.angle_range_degrees / plan.beam_width_degrees;
    let motion = match plan.drift_scan {
        true => "a drift scan",
        false if beams < 1.0 => "a stare",
        false => "a slew outside the drift-scan rates",
    };
    let row = |length: &LengthSummary| {
        let count = |count: usize| if count == 0 { "-".to_owned() } else { count.to_string() };
        [
            length.fft_len.to_string(),
            format!("{:.4}", plan.sample_rate_hz / length.fft_len as f64),
            length.pairs.to_string(),
            count(length.windows),
            count(length.window_length),
            count(length.periods),
            length.searches.iter().map(|kind| kind.name()).collect::<Vec<_>>().join(", "),
        ]
    };
    let mut facts = vec![
        format!("workunit  {}", plan.name),
        format!(
            "samples   {} of {} bits, {duration_s:.2} s from JD {:.6}",
            plan.samples, plan.bits_per_sample, plan.recorded_jd
        ),
        format!("band      {} Hz wide, with bin 0 at {} Hz", plan.sample_rate_hz, plan.base_hz),
        format!("pointing  {motion}: {:.4}°, which is {beams:.2} beam widths", plan.angle_range_degrees),
        format!(
            "plan      {} pairs, with chirp limits {} Hz/s",
            plan.pairs,
            list(&plan.chirp_limits_hz_per_s)
        ),
    ];
    if let Some(survey) = &plan.survey {
        let masks = output::counted(survey.masks_hz.len(), "mask");
        facts.push(format!(
            "survey    with {masks}, and a minimum drift of {} Hz/s",
            survey.min_drift_hz_per_s
        ));
    }
    let headings = [">FFT", ">bin Hz", ">pairs", ">windows", ">of spectra", ">periods", "searches"];
    format!("{}\n\n{}", facts.join("\n"), table(headings, plan.lengths.iter().map(row)))
}

fn result_text(result: &SearchResult) -> String {
    format!(
        "result of {}: {}, with chirp limits {} Hz/s\n\n{}",
        result.name(),
        result_display::outcome_text(result),
        list(&result.chirp_limits_hz_per_s()),
        result_display::result_table(result)
    )
}
