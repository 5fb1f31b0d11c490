//! Whole searches against the stock application's results.
//!
//! `MULTIBEAM_CORPUS` names a folder of sets, in which each `NAME.wu` has a `NAME.result`.
//! `MULTIBEAM_JUDGE` may name a further checker, which is called with the expected and the actual result.

use std::path::PathBuf;
use std::process::Command;
use std::{env, fs};

use crate::support::{Folder, Ran, corpus, has_opencl, skip};

fn workunits(set: &str) -> Vec<PathBuf> {
    let Some(corpus) = corpus() else {
        skip("MULTIBEAM_CORPUS is not set");
        return Vec::new();
    };
    let entries =
        fs::read_dir(corpus.join(set)).unwrap_or_else(|error| panic!("{}/{set}: {error}", corpus.display()));
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "wu"));
    assert!(!files.is_empty(), "the set {set} is empty");
    files
}

fn assert_agrees(set: &str, options: &str) {
    for workunit in workunits(set) {
        let (folder, expected) = (Folder::with(&[]), workunit.with_extension("result"));
        println!("{}", workunit.display());
        Ran::of(folder.command(&format!("run -o found {options}")).arg(&workunit)).exits(0);
        let comparison = Ran::of(folder.command("compare --json found").arg(&expected)).exits(0).json();
        assert_eq!(comparison["signals"][0], comparison["signals"][1]);
        assert!(comparison["quality_percent"].as_f64().unwrap() > 95.0, "{comparison}");
        if let Some(judge) = env::var_os("MULTIBEAM_JUDGE") {
            Ran::of(Command::new(judge).arg(&expected).arg(folder.path("found"))).exits(0);
        }
    }
}

#[test]
fn edge_cases_on_one_thread() {
    assert_agrees("edge", "--backend cpu --threads 1");
}

#[test]
fn edge_cases_on_two_threads() {
    assert_agrees("edge", "--backend cpu --threads 2");
}

#[test]
fn edge_cases_on_every_narrower_instruction_set() {
    for set in &multibeam::InstructionSet::available()[1..] {
        assert_agrees("edge", &format!("--backend cpu --simd {}", format!("{set:?}").to_lowercase()));
    }
}

#[test]
fn edge_cases_through_opencl() {
    if has_opencl() {
        assert_agrees("edge", "--backend opencl");
    }
}

#[test]
fn edge_cases_within_the_smallest_device() {
    if has_opencl() {
        assert_agrees("edge", "--backend opencl --portable");
    }
}

#[test]
fn benchmark_workunits_on_the_cpu() {
    assert_agrees("short", "--backend cpu");
}

#[test]
fn older_headers_and_their_results_open() {
    for workunit in workunits("old") {
        let folder = Folder::with(&[]);
        Ran::of(folder.command("inspect").arg(&workunit)).exits(0).prints("131072");
        Ran::of(folder.command("inspect").arg(workunit.with_extension("result")))
            .exits(0)
            .prints("best spike");
    }
}
