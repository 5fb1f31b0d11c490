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
    let results = [SearchResult::read(&arguments.first)?, SearchResult::read(&arguments.second)?];
    let comparison = compare(&results[0], &results[1]);
    output::report(
        json,
        || json!(comparison),
        || {
            let names = [&arguments.first, &arguments.second].map(|path| path.to_string_lossy());
            let mut verdict = comparison.verdict.to_string();
            if comparison.verdict == Verdict::DifferentChirpLimits {
                let [first, second] =
                    results.each_ref().map(|result| output::list(&result.chirp_limits_hz_per_s()));
                verdict += &format!(" ({first} and {second} Hz/s)");
            }
            if comparison.verdict == Verdict::Different && results[0].name() != results[1].name() {
                verdict += " (they are of different workunits)";
            }
            text(&comparison, &verdict, [&names[0], &names[1]])
        },
    )?;
    Ok(Status::of_agreement(comparison.verdict == Verdict::StronglySimilar))
}

/// The unmatched signals, then the verdict.
pub fn text(comparison: &Comparison, verdict: &str, names: [&str; 2]) -> String {
    let mut text = String::new();
    for (name, unmatched) in
        names.iter().zip(&comparison.unmatched).filter(|(_, unmatched)| !unmatched.is_empty())
    {
        let remark = |one: &Unmatched| {
            one.at_threshold.map_or(String::new(), |name| format!("(at the threshold {name})"))
        };
        text += &format!(
            "Only in {name}:\n{}\n",
            signal_table(unmatched.iter().map(|one| (&one.signal, one.best, remark(one))))
        );
    }
    let matched = |side: usize| {
        format!(
            "{} of {}",
            comparison.signals[side] - comparison.unmatched[side].len(),
            comparison.signals[side]
        )
    };
    let quality = comparison.quality_percent.map_or(String::new(), |percent| format!(", Q = {percent:.2}%"));
    text + &format!("{verdict}{quality}; {} and {} signals match", matched(0), matched(1))
}
