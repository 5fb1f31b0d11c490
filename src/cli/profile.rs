//! What `--profile` prints.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::output::table;
use crate::Kind;
use crate::compute::profile::{self, Profile, StageTime};

/// A profile as `--json` gives it. `bench` reads it back from the processes that it times.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    stages: Vec<Stage>,
    confirmations: BTreeMap<String, Confirmations>,
}

#[derive(Serialize, Deserialize)]
struct Stage {
    stage: String,
    fft_len: usize,
    calls: u64,
    seconds: f64,
    longest_seconds: f64,
}

#[derive(Serialize, Deserialize)]
struct Confirmations {
    candidates: u64,
    confirmed: u64,
    seconds: f64,
}

impl Summary {
    /// For a search that confirms no kinds of signal.
    pub fn of_stages(profile: &Profile) -> Self {
        let stage = |StageTime { stage, fft_len, calls, seconds, longest_seconds, .. }| Stage {
            stage: stage.to_owned(),
            fft_len,
            calls,
            seconds,
            longest_seconds,
        };
        Self { stages: profile.stages().into_iter().map(stage).collect(), confirmations: BTreeMap::new() }
    }

    pub fn of(profile: &Profile) -> Self {
        let confirmations = |kind: Kind| {
            let profile::Confirmations { candidates, confirmed, seconds, .. } =
                profile.confirmations(kind.name());
            (kind.to_string(), Confirmations { candidates, confirmed, seconds })
        };
        Self { confirmations: Kind::ALL.map(confirmations).into(), ..Self::of_stages(profile) }
    }

    /// A table of stages and any table of confirmations, each followed by a blank line.
    pub fn text(&self) -> String {
        let mut text = self.stage_table() + "\n";
        if !self.confirmations.is_empty() {
            text += &self.confirmation_table();
            text += "\n";
        }
        text
    }

    /// The slowest stage comes first. Each has a row for its total, and one for each FFT length.
    fn stage_table(&self) -> String {
        let mut stages: Vec<&[Stage]> = self.stages.chunk_by(|a, b| a.stage == b.stage).collect();
        stages.sort_by(|a, b| total_seconds(b).total_cmp(&total_seconds(a)));
        let mut rows = Vec::new();
        for times in stages {
            rows.push(self.stage_row(&times[0].stage, "all".to_owned(), times));
            for time in times.iter().filter(|time| time.fft_len > 0) {
                rows.push(self.stage_row("", time.fft_len.to_string(), std::slice::from_ref(time)));
            }
        }
        table(["stage", ">FFT", ">calls", ">longest ms", ">ms", ">share"], rows)
    }

    /// A row that adds these times up.
    fn stage_row(&self, stage: &str, length: String, times: &[Stage]) -> [String; 6] {
        let calls: u64 = times.iter().map(|time| time.calls).sum();
        let longest = times.iter().map(|time| time.longest_seconds).fold(0.0, f64::max);
        let seconds = total_seconds(times);
        let share = format!("{:.1}%", 100.0 * seconds / total_seconds(&self.stages));
        [stage.to_owned(), length, calls.to_string(), milliseconds(longest), milliseconds(seconds), share]
    }

    fn confirmation_table(&self) -> String {
        let rows = self.confirmations.iter().map(|(kind, work)| {
            [
                kind.clone(),
                work.candidates.to_string(),
                work.confirmed.to_string(),
                milliseconds(work.seconds),
            ]
        });
        table(["kind", ">candidates", ">confirmations", ">ms"], rows)
    }
}

fn total_seconds(times: &[Stage]) -> f64 {
    times.iter().map(|time| time.seconds).sum()
}

fn milliseconds(seconds: f64) -> String {
    format!("{:.2}", 1e3 * seconds)
}
