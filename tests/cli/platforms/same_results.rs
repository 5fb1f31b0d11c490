//! Every platform writes the same bytes, and goes on from another's checkpoint.

use std::fs;
use std::path::PathBuf;
use std::process::Stdio;

use super::Platform::{self, Arm, Native, Windows};
use crate::corpus::workunits;
use crate::slot::Running;
use crate::support::{Folder, Ran, eventually, in_repository, is_quick_run, number, pairs_saved};

/// A quick run gives qemu no workunit whose search has more operations than this.
const QUICK_OPERATIONS: f64 = 2e9;

fn assert_gives_our_bytes(
    platform: Platform,
    options: &str,
    backend: &str,
    is_wanted: impl Fn(&Folder) -> bool,
) {
    let samples =
        ["demo", "overflow", "quiet", "stare"].map(|name| in_repository(&format!("workunits/{name}.wu")));
    let mut searched = Vec::<PathBuf>::new();
    for workunit in workunits("edge").into_iter().chain(samples) {
        let folder = Folder::with(&[]);
        fs::copy(&workunit, folder.path("in.wu")).unwrap();
        if is_wanted(&folder) {
            Native.succeeds(&folder, &format!("run in.wu -o ours {options} --backend cpu"));
            let ran = platform.succeeds(&folder, &format!("run in.wu -o theirs {options}")).prints(backend);
            assert!(folder.read("ours") == folder.read("theirs"), "{}: {}", workunit.display(), ran.stderr);
            searched.push(workunit);
        }
    }
    assert!(!searched.is_empty());
    println!("{platform:?} {options}: {} workunits", searched.len());
}

fn is_small(folder: &Folder) -> bool {
    number(&folder.run("inspect in.wu --json").json()["operations"]) < QUICK_OPERATIONS
}

#[test]
#[ignore = "tools/platforms runs it"]
fn windows_gives_the_same_bytes() {
    for options in ["", "--survey"] {
        let is_wanted = |folder: &Folder| options.is_empty() || !is_quick_run() || is_small(folder);
        assert_gives_our_bytes(Windows, options, "on CPU", is_wanted);
    }
}

#[test]
#[ignore = "tools/platforms runs it"]
fn neon_gives_the_same_bytes() {
    let is_quick = is_quick_run();
    for options in if is_quick { &[""][..] } else { &["", "--survey"] } {
        assert_gives_our_bytes(Arm, options, "NEON", |folder| !is_quick || is_small(folder));
    }
}

#[test]
#[ignore = "tools/platforms runs it"]
fn windows_searches_through_opencl_and_expands_wildcards() {
    let folder = Folder::with(&["overflow", "quiet"]);
    Windows.succeeds(&folder, "run *.wu --backend opencl").prints("on OpenCL");
    for name in ["overflow", "quiet"] {
        assert_eq!(folder.read(&format!("{name}.result")), folder.read(&format!("{name}.expected")));
    }
    Windows.succeeds(&folder, "run quiet.wu -o NUL");
    Ran::of(&mut Windows.command(&folder, "run quiet.wu -o QUIET.WU"))
        .exits(2)
        .complains("one of the inputs");
}

#[test]
#[ignore = "tools/platforms runs it"]
fn a_checkpoint_from_each_resumes_on_the_others() {
    let folder = Folder::with(&["stare"]);
    for options in if is_quick_run() { &[""][..] } else { &["", "--survey"] } {
        let run = format!("run stare.wu -o found --threads 1 --backend cpu {options}");
        let pairs = number(&folder.run("inspect stare.wu --json").json()["pairs"]) as u64;
        Native.succeeds(&folder, &run);
        let expected = folder.read("found");
        for writer in [Native, Windows, Arm] {
            // The search may end before a checkpoint from its middle is seen, and is then made again.
            let saved = eventually(|| {
                let mut command =
                    writer.command(&folder, &format!("{run} --checkpoint live --checkpoint-period 0"));
                let mut search = Running(command.stdout(Stdio::null()).spawn().unwrap());
                eventually(|| {
                    fs::copy(folder.path("live"), folder.path("caught")).ok();
                    let saved = Some(pairs_saved(&folder.path("caught")))
                        .filter(|saved| (pairs / 4..pairs).contains(saved));
                    (saved.is_some() || search.0.try_wait().unwrap().is_some()).then_some(saved)
                })
            });
            for reader in [Native, Windows, Arm].into_iter().filter(|&reader| reader != writer) {
                fs::copy(folder.path("caught"), folder.path("live")).unwrap();
                fs::remove_file(folder.path("found")).unwrap();
                let ran = reader.succeeds(&folder, &format!("{run} --checkpoint live"));
                ran.complains(&format!("resuming from pair {saved} of"));
                assert!(folder.read("found") == expected, "from {writer:?} to {reader:?} {options}");
            }
            fs::remove_file(folder.path("caught")).unwrap();
        }
    }
}

#[test]
#[ignore = "tools/platforms runs it"]
fn each_takes_a_recording_to_the_same_candidates() {
    let candidates = |platform: Platform| {
        let folder = Folder::with(&[]);
        let lines = [
            "synth -o scan.sigmf-meta --rate 10k --seconds 12 --inject tone:offset=700,drift=-0.2,cn0=40",
            "tones scan.sigmf-meta -o sky.db --max-drift 1 --backend cpu",
            "split scan.sigmf-meta -o cut --survey --chirp-limits 0.3,0.3 --times 0-4",
            "run cut -o results --backend cpu",
            "collect results -o sky.db",
            "report sky.db --workunits cut -o report.html",
        ];
        for line in lines {
            platform.succeeds(&folder, line);
        }
        assert!(folder.read("report.html").contains("data:image/png"));
        // We read the other platform's catalogue.
        let rows = Native.succeeds(&folder, "report sky.db --json").json();
        let fields = |row: &serde_json::Value| {
            (
                row["kind"].to_string(),
                ["freq_hz", "chirp_hz_per_s"].map(|key| (100.0 * number(&row[key])).round()),
            )
        };
        Vec::from_iter(rows.as_array().unwrap().iter().map(fields))
    };
    let expected = candidates(Native);
    assert!(
        ["\"tone\"", "\"spike\""].iter().all(|kind| expected.iter().any(|(own, _)| own == kind)),
        "{expected:?}"
    );
    assert_eq!([candidates(Windows), candidates(Arm)], [expected.clone(), expected]);
}
