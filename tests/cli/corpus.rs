//! Whole searches against the stock application's results.
//!
//! `MULTIBEAM_CORPUS` names a folder of sets, in which each `NAME.wu` has a `NAME.result`.
//! `MULTIBEAM_JUDGE` may name a further checker, which is called with the expected and the actual result.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::{env, fs};

use crate::support::{Folder, Ran, corpus, has_opencl, in_repository, is_quick_run, skip};

pub fn workunits(set: &str) -> Vec<PathBuf> {
    let Some(corpus) = corpus() else {
        skip("MULTIBEAM_CORPUS is not set");
        return Vec::new();
    };
    let entries =
        fs::read_dir(corpus.join(set)).unwrap_or_else(|error| panic!("{}/{set}: {error}", corpus.display()));
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|ending| ending == "wu"));
    assert!(!files.is_empty(), "the set {set} is empty");
    files.sort();
    files
}

/// Searches a workunit, and checks its result against the reference. Returns the result's text.
fn assert_agrees(workunit: &Path, options: &str) -> String {
    let folder = Folder::with(&[]);
    println!("{}", workunit.display());
    let ran = Ran::of(folder.command(&format!("run -o found {options}")).arg(workunit)).exits(0);
    assert_eq!(ran.stderr, "", "a correct back end causes no warning");
    assert_is_result_of(workunit, &folder, "found");
    folder.read("found")
}

/// The edge cases with their numbers. In a quick run there is only every third, from this one on.
fn edge_cases(share: Option<usize>) -> impl Iterator<Item = (usize, PathBuf)> {
    let is_wanted = move |index: usize| !is_quick_run() || share.is_none_or(|share| index % 3 == share % 3);
    workunits("edge").into_iter().enumerate().filter(move |&(index, _)| is_wanted(index))
}

fn assert_is_result_of(workunit: &Path, folder: &Folder, name: &str) {
    let expected = workunit.with_extension("result");
    let comparison =
        Ran::of(folder.command(&format!("compare --json {name}")).arg(&expected)).exits(0).json();
    assert_eq!(comparison["signals"][0], comparison["signals"][1]);
    assert!(comparison["quality_percent"].as_f64().unwrap() > 95.0, "{comparison}");
    if let Some(judge) = env::var_os("MULTIBEAM_JUDGE") {
        Ran::of(Command::new(judge).arg(&expected).arg(folder.path(name))).exits(0);
    }
}

fn assert_edge_cases_give_the_same_bytes(options: &str, share: Option<usize>) {
    static ON_ONE_THREAD: LazyLock<Vec<String>> = LazyLock::new(|| {
        workunits("edge")
            .iter()
            .map(|workunit| assert_agrees(workunit, "--backend cpu --threads 1"))
            .collect()
    });
    for (index, workunit) in edge_cases(share) {
        assert!(assert_agrees(&workunit, options) == ON_ONE_THREAD[index], "{options} changes a result");
    }
}

#[test]
#[ignore = "slow"]
fn edge_cases_on_one_thread_and_on_two() {
    assert_edge_cases_give_the_same_bytes("--backend cpu --threads 2", None);
}

#[test]
#[ignore = "slow"]
fn edge_cases_on_every_narrower_instruction_set() {
    let is_here = |set: &&str| {
        let ran = Folder::with(&[]).run(&format!("devices --simd {set}"));
        // The only reason to leave a set out is that the processor lacks it.
        assert!(ran.status == 0 || ran.stderr.contains("this processor has no"), "{set}: {}", ran.stderr);
        ran.status == 0
    };
    let sets: Vec<&str> =
        ["avx512", "avx2", "sse42", "neon", "baseline"].into_iter().filter(is_here).collect();
    assert_eq!(sets.last(), Some(&"baseline"), "every processor has the baseline");
    if sets.len() == 1 {
        assert!(corpus().is_none(), "a full run needs a processor with more than the baseline");
        return skip("this processor has only the baseline instruction set");
    }
    for (share, set) in sets[1..].iter().enumerate() {
        assert_edge_cases_give_the_same_bytes(&format!("--backend cpu --simd {set}"), Some(share));
    }
}

#[test]
#[ignore = "slow"]
fn edge_cases_through_opencl() {
    if has_opencl() {
        assert_edge_cases_give_the_same_bytes("--backend opencl", None);
    }
}

#[test]
#[ignore = "slow"]
fn edge_cases_within_the_smallest_device() {
    if has_opencl() {
        assert_edge_cases_give_the_same_bytes("--backend opencl --portable", Some(1));
    }
}

#[test]
#[ignore = "slow"]
fn surveys_of_the_edge_cases_are_the_same_bytes_on_both_back_ends() {
    for (_, workunit) in edge_cases(Some(0)).filter(|_| has_opencl()) {
        let folder = Folder::with(&[]);
        let [on_cpu, on_device] = ["cpu", "opencl"].map(|backend| {
            Ran::of(folder.command(&format!("run --survey -o {backend} --backend {backend}")).arg(&workunit))
                .exits(0);
            folder.read(backend)
        });
        assert!(on_cpu == on_device, "{}", workunit.display());
    }
}

/// The workunit must last for some seconds, so that the client can interrupt it.
fn assert_a_real_client_gets_it_done(set: &str, name: &str, flags: &str, backend: &str) {
    let Some(workunit) = workunits(set).into_iter().find(|path| path.ends_with(name)) else {
        return assert!(corpus().is_none(), "{set} has no {name}");
    };
    let folder = Folder::with(&[]);
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--net", "python3"])
        .arg(in_repository("tests/boinc/with_real_client.py"));
    command.arg(env!("CARGO_BIN_EXE_multibeam")).arg(&workunit).args(flags.split_whitespace());
    Ran::of(command.current_dir(folder.path(""))).exits(0);
    assert_is_result_of(&workunit, &folder, "uploaded");
    let report = folder.read("report.xml");
    for line in ["<exit_status>0<", backend, "resuming from pair", "Restarted at", "called boinc_finish(0)"] {
        assert!(report.contains(line), "no {line:?} in:\n{report}");
    }
}

#[test]
#[ignore = "slow"]
fn a_real_boinc_client_runs_a_cpu_task() {
    assert_a_real_client_gets_it_done("short", "PG0009.wu", "", "on CPU");
}

#[test]
#[ignore = "slow"]
fn a_real_boinc_client_runs_an_opencl_task() {
    if has_opencl() {
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("kernels");
        let flags = format!("--backend opencl --kernel-cache {}", cache.display());
        assert_a_real_client_gets_it_done("edge", "five-kinds.wu", &flags, "on OpenCL");
    }
}

#[test]
#[ignore = "slow"]
fn benchmark_workunits_on_the_cpu() {
    // The real client's task is the stare, and PG0444 is a drift scan like PG0395.
    let repeats_another = |path: &PathBuf| path.ends_with("PG0009.wu") || path.ends_with("PG0444.wu");
    for workunit in workunits("short").into_iter().filter(|path| !is_quick_run() || !repeats_another(path)) {
        assert_agrees(&workunit, "--backend cpu");
    }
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
