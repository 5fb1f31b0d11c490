//! What `--profile` prints.

use multibeam::{Kind, Profile, StageTime};
use serde_json::{Map, Value, json};

use super::output::table;

pub fn json(profile: &Profile) -> Value {
    let confirmations = Kind::ALL.map(|kind| (kind.to_string(), json!(profile.confirmations(kind))));
    json!({ "stages": profile.stages(), "confirmations": Map::from_iter(confirmations) })
}

pub fn text(profile: &Profile) -> String {
    let times = profile.stages();
    let seconds = |times: &[StageTime]| times.iter().map(|time| time.seconds).sum::<f64>();
    let row = |stage: &str, length: String, own: &[StageTime]| {
        let calls: u64 = own.iter().map(|time| time.calls).sum();
        let share = format!("{:.1}%", 100.0 * seconds(own) / seconds(&times));
        [stage.to_owned(), length, calls.to_string(), format!("{:.2}", 1e3 * seconds(own)), share]
    };
    let mut stages: Vec<&[StageTime]> = times.chunk_by(|a, b| a.stage == b.stage).collect();
    stages.sort_by(|a, b| seconds(b).total_cmp(&seconds(a)));
    let rows = stages.into_iter().flat_map(|stage| {
        let lengths = stage
            .iter()
            .filter(|time| time.fft_len > 0)
            .map(|time| row("", time.fft_len.to_string(), &[*time]));
        [row(stage[0].stage, "all".to_owned(), stage)].into_iter().chain(lengths)
    });
    let confirmations = Kind::ALL.map(|kind| {
        let work = profile.confirmations(kind);
        [
            kind.to_string(),
            work.candidates.to_string(),
            work.confirmed.to_string(),
            format!("{:.2}", 1e3 * work.seconds),
        ]
    });
    format!(
        "{}\n{}",
        table(["stage", ">FFT", ">calls", ">ms", ">share"], rows),
        table(["kind", ">candidates", ">confirmations", ">ms"], confirmations)
    )
}
