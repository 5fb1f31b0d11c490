//! The OpenCL back end, and doing without it.

use std::fs;

use crate::support::{Folder, has_opencl, with_field};

#[test]
fn a_device_gives_the_same_bytes_as_the_cpu() {
    if !has_opencl() {
        return;
    }
    let names = ["demo", "overflow", "quiet", "stare"];
    let folder = Folder::with(&names);
    for options in ["", "--portable"] {
        folder.run(&format!("run . --backend opencl {options}")).exits(0).prints("on OpenCL");
        for name in names {
            assert_eq!(folder.read(&format!("{name}.result")), folder.read(&format!("{name}.expected")));
        }
    }
}

#[test]
fn a_flood_of_candidates_drops_no_signal() {
    if !has_opencl() {
        return;
    }
    // Every fold of every window passes, which is more than a lane has room for, even in one pair.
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
        let ran =
            folder.run("run one.wu --backend opencl --portable --kernel-cache cache --verbose").exits(0);
        (ran.stderr.matches("compiling").count(), folder.read("one.result"))
    };
    let (count, result) = compiles();
    assert_eq!(count, 1);
    assert_eq!(compiles(), (0, result.clone()));
    let entry = fs::read_dir(folder.path("cache")).unwrap().next().unwrap().unwrap().path();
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
    folder.write("kernels/scan.cl", folder.read("kernels/scan.cl").replace("marked[column] = 1", "mistake"));
    folder.run("run quiet.wu --load-kernels kernels").exits(3).complains("triplet.cl:");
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
