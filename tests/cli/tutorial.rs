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
    let script: String = text.split("```").filter_map(|block| block.strip_prefix("sh\n")).collect();
    let binaries = Path::new(env!("CARGO_BIN_EXE_multibeam")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
    Ran::of(Command::new("sh").args(["-ec", &script]).env("PATH", path).current_dir(folder.path("")))
        .exits(0);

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
    let periods = number(&pulse["period_s"]) / 0.41;
    assert!(
        (number(&pulse["freq_hz"]) - 1_420_011_250.0).abs() < 40.0
            && (periods - periods.round()).abs() < 0.02,
        "{pulse}"
    );
    assert!(folder.read("candidates.csv").contains("A1; A2; A3,B; C; D"));
}
