//! `docs/tutorial.md`, word for word.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::json;

use crate::support::{Folder, Ran, in_repository, number};

#[test]
#[ignore = "slow"]
fn its_commands_give_the_candidates_that_it_describes() {
    let folder = Folder::with(&[]);
    let text = fs::read_to_string(in_repository("docs/tutorial.md")).unwrap();
    let (searching, vetting) = text.split_once("## 5.").unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_multibeam")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
    let follow = |steps: &str| {
        let script: String = steps.split("```").filter_map(|block| block.strip_prefix("sh\n")).collect();
        Ran::of(Command::new("sh").args(["-ec", &script]).env("PATH", &path).current_dir(folder.path("")))
            .exits(0);
    };
    follow(searching);

    let first = |catalogue: &str| {
        folder.run(&format!("report {catalogue} --candidates --json")).exits(0).json()[0].take()
    };
    let tone = first("sky.db");
    let pulse = first("pulses.db");
    assert!((number(&tone["freq_hz"]) - 1_419_991_800.0).abs() < 0.5, "{tone}");
    assert!(
        tone["seen_in"] == json!(["A1", "A2", "A3"]) && tone["not_seen_in"] == json!(["B", "C", "D"]),
        "{tone}"
    );
    assert_eq!(
        folder.run("report sky.db --json --off-target yes").exits(0).json().as_array().unwrap().len(),
        12
    );
    assert!(
        (number(&pulse["freq_hz"]) - 1_420_011_250.0).abs() < 40.0
            && (number(&pulse["period_s"]) - 0.41).abs() < 0.002,
        "{pulse}"
    );

    // This is the file that the page saves, which the page's own tests hold it to.
    let scan = folder.query("sky.db", "SELECT samples FROM scans WHERE name = 'A1'")[0][0].take();
    let hit = json!({ "scan": scan, "kind": "tone", "freq_hz": tone["freq_hz"], "time_s": 0 });
    let mark =
        json!({ "hit": hit, "decision": "kept", "note": "Clean", "marked_utc": "2024-05-02T09:00:00Z" });
    folder.write(
        "marks.json",
        json!({ "format": "multibeam marks", "version": 1, "marks": [mark] }).to_string(),
    );
    follow(vetting);
    let kept = folder.read("kept.csv");
    assert!(
        kept.lines().count() == 2 && kept.contains("A1; A2; A3,B; C; D") && kept.ends_with(",kept,Clean\n"),
        "{kept}"
    );
}
