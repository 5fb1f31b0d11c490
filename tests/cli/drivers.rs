//! Drivers that work, but have limits and quirks. `faulty_opencl.c` imitates them; `tools/drivers` tries real ones.

use serde_json::json;

use crate::support::{Folder, Ran, has_opencl, with_field};
use crate::tones::assert_same_within_errors;

fn on_gpu(folder: &Folder, arguments: &str, quirk: &str) -> Ran {
    Ran::of(&mut folder.command_on_gpu(arguments, quirk))
}

#[test]
#[ignore = "slow"]
fn a_refused_work_group_is_made_smaller() {
    if !has_opencl() {
        return;
    }
    // These lengths use the sieve, the coarse grid over time, and the grid's lags.
    let folder = Folder::with(&["stare"]);
    folder.write("few.wu", with_field(&folder.read("stare.wu"), "analysis_fft_lengths", "12352"));
    folder.run("run few.wu --backend cpu -o expected").exits(0);
    for quirk in ["FAULT=narrow FAULT_THREADS=64", "FAULT=starved FAULT_THREADS=100"] {
        let ran =
            on_gpu(&folder, "run few.wu --backend opencl -o found", quirk).exits(0).complains("trying 64");
        assert!(!ran.stderr.contains("trying again"), "a refusal is no fault: {}", ran.stderr);
        assert_eq!(folder.read("found"), folder.read("expected"));
    }
    let ran = on_gpu(&folder, "run few.wu --backend opencl", "FAULT=narrow FAULT_THREADS=16");
    ran.exits(3).complains("CL_INVALID_WORK_GROUP_SIZE");

    folder.run("synth -o scan.sigmf-meta --seconds 30 --inject tone:offset=700,drift=-0.2,cn0=20").exits(0);
    let expected = folder.run("tones scan.sigmf-meta --json --backend cpu").exits(0).json()["hits"].take();
    let ran =
        on_gpu(&folder, "tones scan.sigmf-meta --json --backend opencl", "FAULT=narrow FAULT_THREADS=64");
    assert!(expected[0].is_object());
    assert_same_within_errors(&ran.exits(0).complains("trying 64").json()["hits"], &expected);
}

#[test]
fn a_device_that_offers_no_partition_is_not_asked_for_one() {
    if has_opencl() {
        let folder = Folder::with(&["quiet"]);
        on_gpu(&folder, "run quiet.wu --backend opencl --threads 1", "FAULT=whole").exits(0);
        assert_eq!(folder.read("quiet.result"), folder.read("quiet.expected"));
    }
}

#[test]
#[ignore = "slow"]
fn a_loop_that_the_driver_cuts_short_gives_no_result() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&["quiet"]);
    folder.run("run quiet.wu --backend opencl -o whole --dump-kernels kernels").exits(0);
    let watched = folder.read("kernels/pulse.cl").replace("#if CUTS_LOOPS", "#if 1");
    let run = "run quiet.wu --backend opencl --load-kernels kernels -o";
    folder.write("kernels/pulse.cl", &watched);
    folder.run(&format!("{run} watched")).exits(0);
    folder.write("kernels/pulse.cl", watched.replace("turns++;", "{ turns++; break; }"));
    folder.run(&format!("{run} cut")).exits(3).complains("ended a long loop early");
    assert!(!folder.path("cut").exists());
}

#[test]
fn an_opencl_1_1_device_is_refused_by_name_and_passed_over() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&["quiet"]);
    let run = |arguments| on_gpu(&folder, arguments, "FAULT=old");
    let listing = run("devices --json").exits(0).json();
    assert_eq!(listing["auto_device"], 1);
    let refusal =
        format!("{}, has OpenCL 1.1, but 1.2 is needed", listing["devices"][0]["name"].as_str().unwrap());
    run("devices").prints("Device 0 has OpenCL 1.1");
    run("run quiet.wu --device 0").exits(3).complains(&refusal);
    run("run quiet.wu --device all").exits(0).complains(&refusal).prints("on OpenCL");
}

#[test]
fn a_card_that_two_platforms_list_is_used_once() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&["quiet"]);
    let run = |arguments| on_gpu(&folder, arguments, "FAULT=twice").exits(0).json();
    let devices = run("devices --json")["devices"].take();
    assert_eq!([&devices[0]["same_as"], &devices[1]["same_as"]], [&json!(null), &json!(0)]);
    let backend = format!("OpenCL, {}", devices[0]["name"].as_str().unwrap());
    assert_eq!(run("run quiet.wu --device all --json")["backend"], backend);
}
