//! The options that choose which hits a report lists.

use std::ops::RangeInclusive;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use super::values;
use crate::{Decision, Filter, HitKind};

#[derive(Args)]
#[command(next_help_heading = "Choosing hits")]
pub struct FilterArgs {
    /// Only these kinds, with commas between them
    #[arg(long, value_parser = one_of(HitKind::ALL, HitKind::name), value_delimiter = ',')]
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
    /// Only those that an observer has marked so, with commas between them
    #[arg(long, value_parser = one_of(MARKS, |mark| mark.map_or("none", Decision::name)), value_delimiter = ',')]
    mark: Vec<Option<Decision>>,
}

const MARKS: &[Option<Decision>] =
    &[Some(Decision::Kept), Some(Decision::Rejected), Some(Decision::Unsure), None];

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
    pub fn filter(&self) -> Filter {
        Filter {
            kinds: self.kind.clone(),
            frequencies_hz: self.frequencies.clone(),
            min_drift_hz_per_s: self.min_drift,
            max_drift_hz_per_s: self.max_drift,
            min_strength: self.min_strength,
            targets: self.target.clone(),
            scans: self.scan.clone(),
            off_target: self.off_target.iter().map(Answer::is_seen).collect(),
            marks: self.mark.clone(),
        }
    }
}

impl Answer {
    fn is_seen(&self) -> Option<bool> {
        match self {
            Self::Yes => Some(true),
            Self::No => Some(false),
            Self::Unknown => None,
        }
    }
}

/// Parses one of the library's values by its name.
pub fn one_of<T: Copy + Send + Sync>(
    values: &'static [T],
    name_of: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let value_of = move |name: String| {
        *values.iter().find(|&&value| name_of(value) == name).expect("clap has checked the name")
    };
    PossibleValuesParser::new(values.iter().copied().map(name_of)).map(value_of)
}
