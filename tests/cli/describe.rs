//! `multibeam inspect` and `multibeam devices`

use serde_json::json;

use crate::support::{Folder, has_opencl, with_field};

#[test]
fn the_plan_of_a_full_stare_has_the_pairs_of_version_8() {
    let folder = Folder::with(&[]);
    folder.run("synth -o stare.wu --beams 0.18 --bits 2").exits(0);
    let plan = folder.run("inspect stare.wu --json").exits(0).json();
    // The three longest lengths depend on neither the beam nor the slew.
    let longest: Vec<_> =
        plan["lengths"].as_array().unwrap()[12..].iter().map(|length| &length["pairs"]).collect();
    assert_eq!(longest, [13525, 16229, 64917]);
    assert_eq!(plan["lengths"][0]["searches"], json!(["triplet"]));
    assert_eq!(plan["lengths"][2]["window_length"], 32768);
    assert_eq!(plan["lengths"][14]["searches"], json!(["spike", "autocorr"]));
}

#[test]
fn a_file_is_recognised_by_its_content() {
    let folder = Folder::with(&["demo"]);
    folder.run("inspect demo.wu").exits(0).prints("a drift scan");
    folder.run("inspect demo.expected").exits(0).prints("result of demo").prints("best triplet");
    folder.write("notes", "neither");
    folder.run("inspect notes").exits(2).complains("notes");
}

#[test]
fn a_name_cannot_send_escapes_to_the_terminal() {
    let folder = Folder::with(&["quiet"]);
    folder.write("named.wu", with_field(&folder.read("quiet.wu"), "name", "a\x1b[2Jb"));
    folder.run("inspect named.wu").exits(0).prints("a\u{fffd}[2Jb");
}

#[test]
fn auto_takes_a_device_only_if_it_is_a_gpu() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&["quiet"]);
    let listing = folder.run("devices --json").exits(0).json();
    let devices = listing["devices"].as_array().unwrap();
    assert!(!devices.is_empty());
    assert!(
        devices
            .iter()
            .all(|device| device["memory_bytes"].as_u64() > Some(0) && device["driver"].is_string())
    );
    let has_gpu = devices.iter().any(|device| device["kind"] == "gpu");
    assert_eq!(listing["auto_device"].is_u64(), has_gpu);
    folder.run("run quiet.wu").exits(0).prints(if has_gpu { "on OpenCL" } else { "on CPU" });
}
