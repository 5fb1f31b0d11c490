//! What earlier releases wrote still opens. Never change a file in `tests/stored`: add a folder.

use std::fs;

use crate::support::{Folder, in_repository, pairs_saved};

const RUNS: [(&str, &str); 2] = [("search", ""), ("survey", "--survey --mask 1420.004M-1420.0041M")];

#[test]
fn a_stored_checkpoint_leads_to_the_stored_result() {
    let releases: Vec<_> = in_repository("tests/stored").read_dir().unwrap().collect();
    assert!(!releases.is_empty(), "tests/stored holds no release");
    for release in releases {
        let folder = Folder::with(&[]);
        for file in release.unwrap().path().read_dir().unwrap().map(Result::unwrap) {
            fs::copy(file.path(), folder.path("").join(file.file_name())).unwrap();
        }
        for (name, options) in RUNS {
            let saved = pairs_saved(&folder.path(&format!("{name}.checkpoint")));
            let found = folder
                .run(&format!("run sample.wu --backend cpu --json --checkpoint {name}.checkpoint {options}"))
                .exits(0)
                .complains(&format!("resuming from pair {saved} of"));
            let stored = folder.run(&format!("inspect {name}.result --json")).exits(0).json();
            assert!(saved > 0 && stored["signals"].as_array().unwrap().len() >= 5);
            assert_eq!(stored["survey"], found.json()["survey"]);
            folder.run(&format!("compare {name}.result sample.result")).exits(0).prints("Q = 100.00%");
        }
    }
}
