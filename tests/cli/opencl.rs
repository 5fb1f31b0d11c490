//! The OpenCL back end, and doing without it.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::support::{Folder, Ran, corpus, has_opencl, skip, with_field};

/// Checks a sample's result, and removes it so that a later run cannot pass by writing nothing.
fn take_expected_result(folder: &Folder, name: &str) {
    let result = format!("{name}.result");
    assert_eq!(folder.read(&result), folder.read(&format!("{name}.expected")));
    fs::remove_file(folder.path(&result)).unwrap();
}

#[test]
#[ignore = "slow"]
fn a_device_gives_the_same_bytes_as_the_cpu() {
    if !has_opencl() {
        return;
    }
    let names = ["demo", "overflow", "quiet", "stare"];
    let folder = Folder::with(&names);
    for options in ["", "--dense", "--portable", "--threads 1", "--device-memory 16 --max-launch-ms 0.05"] {
        folder.run(&format!("run . --force --backend opencl {options}")).exits(0).prints("on OpenCL");
        for name in names {
            take_expected_result(&folder, name);
        }
    }
}

#[test]
#[ignore = "slow"]
fn the_coarse_grid_serves_a_header_that_has_triplets_but_no_pulses() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&[]);
    folder.run("synth -o plain.wu --samples 65536 --beams 0 --chirp-limits 2.8,2.8").exits(0);
    let fields = [
        ("analysis_fft_lengths", "4096"),
        ("chirp_resolution", "0.04"),
        ("pulse_min", "64"),
        ("triplet_thresh", "4"),
    ];
    let change = |text: String, (field, value)| with_field(&text, field, value);
    folder.write("odd.wu", fields.into_iter().fold(folder.read("plain.wu"), change));
    folder.run("run odd.wu --backend cpu -o expected").exits(0);
    let run = "--verbose run odd.wu --backend opencl --kernel-cache cache -o found";
    folder.run(run).exits(0).complains("launching nearby");
    assert_eq!(folder.read("found"), folder.read("expected"));
}

#[test]
#[ignore = "slow"]
fn searches_that_overlap_are_printed_in_order_and_a_bad_workunit_stops_none() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&["demo", "overflow", "quiet", "stare"]);
    folder.write("empty.wu", "");
    let ran = folder.run("run . --backend opencl --json").exits(2).complains("searched 4, skipped 0");
    let name = |line: &str| serde_json::from_str::<Value>(line).unwrap()["workunit"].clone();
    let names: Vec<Value> = ran.stdout.lines().map(name).collect();
    assert_eq!(names, ["./demo.wu", "./overflow.wu", "./quiet.wu", "./stare.wu"]);
    for name in ["demo", "overflow", "quiet", "stare"] {
        take_expected_result(&folder, name);
    }
}

#[test]
#[ignore = "slow"]
fn a_tighter_limit_cuts_launches_into_more() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&["demo"]);
    let launches = |limit_ms: &str| {
        let ran = folder
            .run(&format!("run demo.wu --backend opencl --profile --json --max-launch-ms {limit_ms}"))
            .exits(0)
            .json();
        let times =
            ran["profile"]["stages"].as_array().unwrap().iter().filter(|time| time["stage"] == "columns");
        times.map(|time| time["calls"].as_u64().unwrap()).sum::<u64>()
    };
    // The limits are so far apart that no device's speed decides this.
    let tight = launches("0.000001");
    let loose = launches("1000000");
    assert!(
        loose > 0 && tight > 2 * loose,
        "{tight} launches under a tight limit, and {loose} under a loose one"
    );
}

#[test]
fn too_little_device_memory_is_a_clear_failure() {
    if has_opencl() {
        let ran = Folder::with(&["demo"]).run("run demo.wu --backend opencl --device-memory 2");
        ran.exits(3).complains("MiB on the device").complains("but may take 2");
    }
}

#[test]
#[ignore = "slow"]
fn every_named_device_takes_a_share() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&["demo", "stare"]);
    let with_two =
        |arguments: &str| Ran::of(folder.command(arguments).env("POCL_DEVICES", "pthread pthread"));
    let listing = with_two("devices --json").json();
    let numbers: Vec<String> =
        listing["devices"].as_array().unwrap().iter().map(|device| device["index"].to_string()).collect();
    if numbers.len() < 2 {
        assert!(corpus().is_none(), "a full run needs two OpenCL devices, or PoCL");
        return skip("there is only one OpenCL device");
    }
    let run = format!("run --backend opencl --device {}", numbers[..2].join(","));
    with_two(&format!("{run} demo.wu --profile=trace.json")).exits(0).prints(" and ");
    let trace: Value = serde_json::from_str(&folder.read("trace.json")).unwrap();
    let transforms =
        trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["name"] == "spectra");
    assert_eq!(transforms.map(|event| event["tid"].as_u64()).collect::<BTreeSet<_>>().len(), 2);
    take_expected_result(&folder, "demo");
    with_two("run demo.wu stare.wu --backend opencl --device all").exits(0);
    for name in ["demo", "stare"] {
        take_expected_result(&folder, name);
    }
}

#[test]
#[ignore = "slow"]
fn a_flood_of_candidates_drops_no_signal() {
    if !has_opencl() {
        return;
    }
    // Every fold of every window passes, which is more than a worker has room for, even in one pair.
    let folder = Folder::with(&[]);
    folder.run("synth -o flood.wu --samples 262144 --chirp-limits 0,0 --max-signals 100000").exits(0);
    let changes = [("analysis_fft_lengths", "1536"), ("pulse_thresh", "0.01")];
    let flood =
        changes.iter().fold(folder.read("flood.wu"), |text, (field, value)| with_field(&text, field, value));
    folder.write("flood.wu", flood);
    folder.run("run flood.wu --backend cpu -o cpu").exits(0);
    let ran = folder.run("run flood.wu --backend opencl -o device --profile --json").exits(0).json();
    assert!(ran["profile"]["confirmations"]["pulse"]["candidates"].as_u64() > Some(2 << 17));
    assert!(folder.read("cpu") == folder.read("device"));
}

#[test]
fn kernels_are_cached_and_a_damaged_cache_is_rebuilt() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&["quiet"]);
    folder.write("one.wu", with_field(&folder.read("quiet.wu"), "analysis_fft_lengths", "4096"));
    let compiles = || {
        let ran = folder
            .run("run one.wu --backend opencl --portable --dense --kernel-cache cache --verbose")
            .exits(0);
        let count = ran.stderr.matches("compiled").count();
        assert_eq!(
            ran.stderr.contains("the known-answer test passed"),
            count > 0,
            "each binary is tested once"
        );
        (count, folder.read("one.result"))
    };
    let (count, result) = compiles();
    assert_eq!(count, 1);
    assert_eq!(compiles(), (0, result.clone()));
    let mut files = fs::read_dir(folder.path("cache")).unwrap().map(|file| file.unwrap().path());
    let entry = files.find(|file| file.extension().unwrap() == "bin").unwrap();
    let mut bytes = fs::read(&entry).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(&entry, bytes).unwrap();
    assert_eq!(compiles(), (1, result.clone()));
    assert_eq!(compiles(), (0, result));
}

#[test]
fn a_build_error_names_the_original_file() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&["quiet"]);
    folder.run("run quiet.wu --max-icfft 0 --dump-kernels kernels").exits(0);
    folder.write("kernels/scan.cl", folder.read("kernels/scan.cl").replace("1u << column % 32", "mistake"));
    folder.run("run quiet.wu --load-kernels kernels").exits(3).complains("v8/triplet.cl:");
}

#[test]
fn a_device_profile_times_its_kernels() {
    if has_opencl() {
        let ran = Folder::with(&["quiet"]).run("run quiet.wu --backend opencl --profile");
        ran.exits(0).prints("spectra").prints("sieve").prints("cosine_columns");
    }
}

#[test]
fn a_device_that_is_not_there_exits_3() {
    if has_opencl() {
        Folder::with(&["quiet"]).run("run quiet.wu --device 99").exits(3).complains("no OpenCL device 99");
    }
}

#[test]
fn without_a_driver_auto_takes_the_cpu_and_opencl_fails() {
    let folder = Folder::with(&["quiet"]);
    folder.run_without_driver("devices").exits(0).prints("install").prints("the CPU, as there is no GPU");
    folder.run_without_driver("run quiet.wu --backend opencl").exits(3).complains("install");
    assert!(!folder.path("quiet.result").exists());
    folder.run_without_driver("run quiet.wu").exits(0).prints("on CPU");
}
