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
        let milliseconds = |seconds: f64| format!("{:.2}", 1e3 * seconds);
        let seconds = |times: &[Stage]| times.iter().map(|time| time.seconds).sum::<f64>();
        let row = |stage: &str, length: String, own: &[Stage]| {
            let calls: u64 = own.iter().map(|time| time.calls).sum();
            let longest = own.iter().map(|time| time.longest_seconds).fold(0.0, f64::max);
            let share = format!("{:.1}%", 100.0 * seconds(own) / seconds(&self.stages));
            [
                stage.to_owned(),
                length,
                calls.to_string(),
                milliseconds(longest),
                milliseconds(seconds(own)),
                share,
            ]
        };
        let mut stages: Vec<&[Stage]> = self.stages.chunk_by(|a, b| a.stage == b.stage).collect();
        stages.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
        let rows = stages.into_iter().flat_map(|stage| {
            let lengths = stage.chunks(1).filter(|time| time[0].fft_len > 0);
            let lengths = lengths.map(|time| row("", time[0].fft_len.to_string(), time));
            [row(&stage[0].stage, "all".to_owned(), stage)].into_iter().chain(lengths)
        });
        let confirmations = self.confirmations.iter().map(|(kind, work)| {
            [
                kind.clone(),
                work.candidates.to_string(),
                work.confirmed.to_string(),
                milliseconds(work.seconds),
            ]
        });
        let mut text = table(["stage", ">FFT", ">calls", ">longest ms", ">ms", ">share"], rows) + "\n";
        if !self.confirmations.is_empty() {
            text += &(table(["kind", ">candidates", ">confirmations", ">ms"], confirmations) + "\n");
        }
        text
    }
}
