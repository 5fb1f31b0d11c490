//! `multibeam bench`. These check what is reported, never how fast anything is.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::support::{Folder, Ran};

/// Benchmarks the quiet sample beside a shell script.
fn beside(script: &str, options: &str) -> Ran {
    let folder = Folder::with(&["quiet", "stare"]);
    folder.write("peer", format!("#!/bin/sh\nhere={}\n{script}\n", folder.path("").display()));
    fs::set_permissions(folder.path("peer"), Permissions::from_mode(0o755)).unwrap();
    folder.run(&format!("bench quiet.wu --backend cpu --peer peer {options}"))
}

#[test]
fn a_peer_gets_the_same_shortened_workunit_and_a_ratio() {
    let script = format!("{} run work_unit.sah -o result.sah", env!("CARGO_BIN_EXE_multibeam"));
    let report = beside(&script, "--chirp-limits 1,2 --runs 2 --json").exits(0).json();
    let timing = &report["timings"][0];
    let number = |key: &str| timing[key].as_f64().unwrap();
    assert_eq!(timing["verdict"], "strongly_similar");
    assert!((number("ratio") * number("seconds") / number("peer_seconds") - 1.0).abs() < 1e-9);
}

#[test]
fn a_peer_that_disagrees_exits_1() {
    beside("cp $here/stare.expected result.sah", "").exits(1).prints("different");
}

#[test]
fn a_peer_that_fails_or_writes_nothing_exits_3() {
    beside("echo broken >&2; exit 7", "").exits(3).complains("broken");
    beside("true", "").exits(3).complains("no usable result.sah");
}

#[test]
fn with_no_workunit_it_makes_its_own() {
    let ran = Folder::with(&[]).run("bench --backend cpu --max-icfft 2 --profile");
    ran.exits(0).prints("CPU, ").prints("dechirp").prints("synthetic-drift").prints("synthetic-stare");
}
