//! `docs/tutorial.md`, word for word.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::support::{Folder, Ran, in_repository, number};

#[test]
fn its_commands_give_the_hits_that_it_describes() {
    let (folder, text) = (Folder::with(&[]), fs::read_to_string(in_repository("docs/tutorial.md")).unwrap());
    let script: String = text.split("```").filter_map(|block| block.strip_prefix("sh\n")).collect();
    let binaries = Path::new(env!("CARGO_BIN_EXE_multibeam")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
    Ran::of(Command::new("sh").args(["-ec", &script]).env("PATH", path).current_dir(folder.path("")))
        .exits(0);

    let hits = folder.run("report on --off off --json").exits(0).json();
    let described =
        [("spike", 3100.0, 0.0, true), ("spike", -8200.0, -1.3, false), ("pulse", 11250.0, 0.0, false)];
    for (hit, (kind, offset_hz, drift, is_off)) in hits.as_array().unwrap()[..3].iter().zip(described) {
        assert!(hit["kind"] == kind && hit["off_target"] == is_off, "{hit}");
        assert!(
            (number(&hit["freq_hz"]) - 1420e6 - offset_hz).abs() <= number(&hit["bin_width_hz"]),
            "{hit}"
        );
        assert!((number(&hit["chirp_hz_per_s"]) - drift).abs() < 0.1, "{hit}");
    }
    assert!((number(&hits[2]["period_s"]) - 0.41).abs() < 0.005);
    assert!(!folder.read("hits.csv").contains("142000310") && folder.read("hits.csv").contains("pulse"));
}
