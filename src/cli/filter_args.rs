//! The options that choose which hits a report lists.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use anyhow::{Result, bail};
use clap::{Args, ValueEnum};

use super::{UsageError, values};
use crate::catalogue::HitKind;
use crate::report::{Filter, Observations};

#[derive(Args)]
#[command(next_help_heading = "Choosing hits")]
pub struct FilterArgs {
    /// Only these kinds, with commas between them
    #[arg(long, value_enum, value_delimiter = ',')]
    kind: Vec<HitKind>,
    /// Only these frequencies, such as 1420M-1421M
    #[arg(long, value_name = "LOW-HIGH", value_parser = values::hertz_range)]
    frequencies: Option<RangeInclusive<f64>>,
    /// Only those that may drift at least this fast, up or down, in Hz/s
    #[arg(long, value_name = "RATE", value_parser = values::non_negative)]
    min_drift: Option<f64>,
    /// Only those that drift at most this fast, up or down, in Hz/s
    #[arg(long, value_name = "RATE", value_parser = values::non_negative)]
    max_drift: Option<f64>,
    /// Only those of at least this many times their threshold
    #[arg(long, value_name = "N", value_parser = values::non_negative)]
    min_strength: Option<f64>,
    /// Only those in scans of this target; may be given many times
    #[arg(long, value_name = "NAME")]
    target: Vec<String>,
    /// Only those in this scan; may be given many times
    #[arg(long, value_name = "NAME")]
    scan: Vec<String>,
    /// Only those that were seen off target, were not, or could not be compared; with commas between them
    #[arg(long, value_enum, value_name = "ANSWER", value_delimiter = ',')]
    off_target: Vec<Answer>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Answer {
    #[value(alias = "true")]
    Yes,
    #[value(alias = "false")]
    No,
    #[value(alias = "null")]
    Unknown,
}

impl FilterArgs {
    /// Fails for a name that no scan has, since a slip would look like an empty sky.
    pub fn filter(&self, observations: &Observations) -> Result<Filter> {
        check_names(
            "target",
            &self.target,
            observations.listed().filter_map(|search| search.scan.target.as_deref()).collect(),
        )?;
        check_names(
            "scan",
            &self.scan,
            observations.listed().map(|search| search.scan.name.as_str()).collect(),
        )?;
        Ok(Filter {
            kinds: self.kind.clone(),
            frequencies_hz: self.frequencies.clone(),
            min_drift_hz_per_s: self.min_drift,
            max_drift_hz_per_s: self.max_drift,
            min_strength: self.min_strength,
            targets: self.target.clone(),
            scans: self.scan.clone(),
            off_target: self
                .off_target
                .iter()
                .map(|&answer| (answer != Answer::Unknown).then_some(answer == Answer::Yes))
                .collect(),
        })
    }
}

fn check_names(what: &str, wanted: &[String], known: BTreeSet<&str>) -> Result<()> {
    const MAX_NAMED: usize = 10;
    if let Some(name) = wanted.iter().find(|name| !known.iter().any(|own| own.eq_ignore_ascii_case(name))) {
        let some = Vec::from_iter(known.iter().copied().take(MAX_NAMED)).join(", ");
        let others =
            if known.is_empty() { "none is named".to_owned() } else { format!("some names are {some}") };
        bail!(UsageError(format!("no {what} is called {name}; {others}")));
    }
    Ok(())
}
