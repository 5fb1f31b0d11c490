//! `multibeam compare`

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use serde_json::json;

use super::result_display::signal_table;
use super::{Status, output};
use crate::{Comparison, SearchResult, Unmatched, Verdict, compare};

#[derive(Args)]
pub struct Arguments {
    /// A result
    #[arg(value_name = "A")]
    first: PathBuf,
    /// Another result
    #[arg(value_name = "B")]
    second: PathBuf,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let first = SearchResult::read(&arguments.first)?;
    let second = SearchResult::read(&arguments.second)?;
    let comparison = compare(&first, &second);
    let value = || json!(comparison);
    output::report(json, value, || {
        let verdict = explained_verdict(comparison.verdict, &first, &second);
        text(&comparison, &verdict, [&arguments.first.to_string_lossy(), &arguments.second.to_string_lossy()])
    })?;
    Ok(Status::of_agreement(comparison.verdict == Verdict::StronglySimilar))
}

/// The verdict, with its cause in brackets if that is plain to see.
fn explained_verdict(verdict: Verdict, first: &SearchResult, second: &SearchResult) -> String {
    let limits = |result: &SearchResult| output::list(&result.chirp_limits_hz_per_s());
    match verdict {
        Verdict::DifferentChirpLimits => format!("{verdict} ({} and {} Hz/s)", limits(first), limits(second)),
        Verdict::Different if first.name() != second.name() => {
            format!("{verdict} (they are of different workunits)")
        }
        _ => verdict.to_string(),
    }
}

/// The unmatched signals, then the verdict.
pub fn text(comparison: &Comparison, verdict: &str, names: [&str; 2]) -> String {
    let mut text = String::new();
    for (name, unmatched) in names.iter().zip(&comparison.unmatched) {
        if unmatched.is_empty() {
            continue;
        }
        let remark = |one: &Unmatched| {
            one.at_threshold.map_or(String::new(), |name| format!("(at the threshold {name})"))
        };
        let table = signal_table(unmatched.iter().map(|one| (&one.signal, one.best, remark(one))));
        text += &format!("Only in {name}:\n{table}\n");
    }
    let matched = |side: usize| {
        let signals = comparison.signals[side];
        format!("{} of {signals}", signals - comparison.unmatched[side].len())
    };
    let quality = comparison.quality_percent.map_or(String::new(), |percent| format!(", Q = {percent:.2}%"));
    text + &format!("{verdict}{quality}; {} and {} signals match", matched(0), matched(1))
}
