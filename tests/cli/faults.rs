//! A faulty device ends in the right result or in a clear failure, never in a wrong result.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::{Folder, Ran, has_opencl, pairs_saved};

/// The kinds of record that carry an estimate: their numbers in the kernels, and their names in messages.
const KINDS: [(u32, &str); 5] =
    [(0, "spike"), (1, "autocorr"), (3, "gaussian"), (4, "triplet"), (5, "pulse")];

/// A folder whose device has passed the known-answer test, so that only the later checks are left.
fn with_trusted_device(sample: &str) -> Option<Folder> {
    let folder = has_opencl().then(|| Folder::with(&[sample]))?;
    assert_eq!(search(&folder, sample, "", "").prints("on OpenCL").stderr, "");
    Some(folder)
}

/// Searches a sample on a device with this fault, and checks that it leaves the right result or none.
fn search(folder: &Folder, sample: &str, options: &str, fault: &str) -> Ran {
    let arguments = format!("run {sample}.wu -o found --kernel-cache cache {options}");
    let ran = Ran::of(&mut folder.command_on_gpu(&arguments, fault));
    let found = std::fs::read_to_string(folder.path("found")).ok();
    assert!(
        found == (ran.status == 0).then(|| folder.read(&format!("{sample}.expected"))),
        "{fault}: {}",
        ran.stderr
    );
    std::fs::remove_file(folder.path("found")).ok();
    ran
}

/// Runs a case for each kind of record. A wrong answer makes the program forget that the device's kernels
/// have passed the known-answer test, so the cache is restored before each case.
fn for_each_kind(sample: &str, case: impl Fn(&Folder, u32, &str)) {
    let Some(folder) = with_trusted_device(sample) else { return };
    let files = std::fs::read_dir(folder.path("cache")).unwrap().map(|file| file.unwrap().path());
    let cache: Vec<_> = files.map(|path| (std::fs::read(&path).unwrap(), path)).collect();
    let is_pass_marker = |path: &Path| path.extension().is_some_and(|extension| extension == "passed");
    assert!(cache.iter().any(|(_, path)| is_pass_marker(path)), "no kernel is marked as having passed");
    for (number, name) in KINDS {
        for (content, path) in &cache {
            std::fs::write(path, content).unwrap();
        }
        case(&folder, number, name);
    }
}

#[test]
#[ignore = "slow"]
fn a_kind_that_is_always_dropped_is_caught_even_where_nothing_is_reported() {
    for_each_kind("quiet", |folder, number, name| {
        let ran = search(folder, "quiet", "--backend opencl", &format!("FAULT=drop FAULT_KIND={number}"));
        let ran = ran.exits(3).complains(&format!("a spot check's {name} in")).complains("was left out");
        ran.complains("trying again from pair 0")
            .complains(&format!("known-answer test, the stage {name} at"));
    });
}

#[test]
#[ignore = "slow"]
fn distorted_estimates_send_auto_to_the_cpu() {
    for_each_kind("quiet", |folder, number, name| {
        let ran = search(folder, "quiet", "", &format!("FAULT=distort FAULT_KIND={number}"));
        ran.exits(0).complains(&format!("{name} in")).complains("is off by").prints("on CPU");
    });
}

#[test]
fn a_transient_fault_costs_only_a_second_try() {
    let Some(folder) = with_trusted_device("quiet") else { return };
    let faults = [
        ("FAULT=launch FAULT_FROM=60", "CL_OUT_OF_RESOURCES"),
        ("FAULT=allocation FAULT_FROM=5", "CL_MEM_OBJECT_ALLOCATION_FAILURE"),
        ("FAULT=misplace FAULT_KIND=0 FAULT_FROM=100", "makes no sense"),
    ];
    for (fault, cause) in faults {
        let ran = search(&folder, "quiet", "--backend opencl", &format!("{fault} FAULT_TIMES=1"));
        ran.exits(0).complains(cause).complains("trying again").prints("on OpenCL");
    }
}

#[test]
#[ignore = "slow"]
fn failed_launches_and_allocations_exit_3_or_fall_back() {
    let Some(folder) = with_trusted_device("quiet") else { return };
    for (fault, cause) in [("FAULT=launch FAULT_FROM=60", "launching"), ("FAULT=allocation", "allocating")] {
        search(&folder, "quiet", "--backend opencl", fault).exits(3).complains(cause);
        search(&folder, "quiet", "", fault).exits(0).complains("going on with the CPU").prints("on CPU");
    }
}

#[test]
#[ignore = "slow"]
fn a_retry_starts_from_the_last_checked_state() {
    let Some(folder) = with_trusted_device("quiet") else { return };
    let options = "--backend opencl --threads 1 --checkpoint saved --checkpoint-period 0";
    let ran = search(&folder, "quiet", options, "FAULT=launch FAULT_FROM=600").exits(3);
    let saved = pairs_saved(&folder.path("saved"));
    assert!(saved > 0);
    ran.complains(&format!("trying again from pair {saved}\n"));
    search(&folder, "quiet", options, "").exits(0).complains(&format!("resuming from pair {saved} "));
}

#[test]
#[ignore = "slow"]
fn what_a_dropping_device_has_searched_is_never_saved() {
    let Some(folder) = with_trusted_device("quiet") else { return };
    let options = "--backend opencl --checkpoint saved --checkpoint-period 0";
    search(&folder, "quiet", options, "FAULT=drop FAULT_KIND=4").exits(3).complains("was left out");
    assert!(!folder.path("saved").exists());
}

#[test]
#[ignore = "slow"]
fn the_test_on_demand_tries_every_shape_and_names_the_stage_that_differs() {
    if has_opencl() {
        let folder = Folder::with(&[]);
        let arguments = "devices --test --json --verbose --kernel-cache cache";
        let ran = Ran::of(&mut folder.command_on_gpu(arguments, "FAULT=distort FAULT_KIND=4")).exits(1);
        let report: serde_json::Value = serde_json::from_str(ran.stdout.lines().next().unwrap()).unwrap();
        let stages = report["stages"].as_array().unwrap();
        let failed = stages.iter().filter(|check| check["error"].as_f64() > check["bound"].as_f64());
        assert_eq!((stages.len(), failed.count()), (9, 1));
        assert_eq!((&report["faulty_stage"], &stages[0]["lengths"]), (&"triplet".into(), &18.into()));
        // Each of the 8 lengths of the coarse grid and of the tone search has been compared.
        assert_eq!([1, 7, 8].map(|stage| stages[stage]["lengths"].clone()), [18, 8, 8]);
        let labels = |verb: &str| -> BTreeSet<&str> {
            ran.stderr.split(verb).skip(1).filter_map(|rest| rest.split_whitespace().next()).collect()
        };
        let compiled = labels("] compiled ");
        let launched = labels("] launching ");
        assert!(compiled.len() > 150 && launched.contains("cosine_rows_32768"), "{compiled:?}");
        assert_eq!(compiled, launched);
    }
}
