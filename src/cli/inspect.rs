//! `multibeam inspect`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use multibeam::{Contents, LengthSummary, PlanSummary, SearchResult};
use serde_json::{Value, json};

use super::output::{self, list, table};
use super::search_args::chirp_limit;
use super::{Status, signals};

#[derive(Args)]
pub struct Arguments {
    /// A workunit or a result
    file: PathBuf,
    /// Show a workunit's plan under these chirp limits, in Hz/s
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = chirp_limit, action = clap::ArgAction::Set)]
    chirp_limits: Vec<f64>,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let typed = |name: &str, mut value: Value| {
        value["type"] = json!(name);
        value
    };
    match Contents::read(&arguments.file)? {
        Contents::Workunit(mut workunit) => {
            if !arguments.chirp_limits.is_empty() {
                workunit.set_chirp_limits(&arguments.chirp_limits)?;
            }
            let plan = workunit.plan()?;
            output::report(json, || typed("workunit", json!(plan)), || workunit_text(&plan))?;
        }
        Contents::Result(result) => {
            output::report(json, || typed("result", signals::result_json(&result)), || result_text(&result))?;
        }
        _ => unreachable!("the library and the command are built together"),
    }
    Ok(Status::Success)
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
    let facts = [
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
    let headings = [">FFT", ">bin Hz", ">pairs", ">windows", ">of spectra", ">periods", "searches"];
    format!("{}\n\n{}", facts.join("\n"), table(headings, plan.lengths.iter().map(row)))
}

fn result_text(result: &SearchResult) -> String {
    format!(
        "result of {}: {}, with chirp limits {} Hz/s\n\n{}",
        result.name(),
        signals::outcome_text(result),
        list(&result.chirp_limits_hz_per_s()),
        signals::result_table(result)
    )
}
