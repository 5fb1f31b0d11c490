//! `multibeam validate`

use std::collections::BTreeSet;
use std::fs;

use crate::support::{Folder, has_opencl, with_field};

#[test]
fn a_sound_device_passes_every_stage() {
    if !has_opencl() {
        return;
    }
    let report = Folder::with(&["quiet"]).run("validate quiet.wu --json").exits(0).json();
    let stages = report["stages"].as_array().unwrap();
    let names: Vec<_> = stages.iter().map(|check| check["stage"].as_str().unwrap()).collect();
    assert_eq!(names, ["power", "dct", "spike", "autocorr", "gaussian", "triplet", "pulse"]);
    assert_eq!(stages[0]["lengths"], 11);
    assert_eq!(report["comparison"]["verdict"], "strongly_similar");
}

#[test]
fn without_a_device_it_exits_3() {
    Folder::with(&["quiet"]).run_without_driver("validate quiet.wu").exits(3).complains("install");
}

/// A dumped kernel, an edit that spoils it slightly, and the stage that it belongs to.
const FAULTS: [(&str, &str, &str, &str); 13] = [
    ("spectra_64", "step += step_change;", "step += step_change + 4096;", "power"),
    ("spectra_512", "estimate(highest / mean", "estimate(1.001f * highest / mean", "spike"),
    ("columns_8192", "values[j], twiddle)", "values[j], twiddle * 1.001f)", "power"),
    ("rows_8192", "= halfway[j * ITEMS];", "= halfway[j * ITEMS] * (j == 3 ? 1.01f : 1);", "power"),
    ("cosine_rows_2048", "is_second ? -1 : 1", "is_second ? -1.001f : 1", "dct"),
    ("cosine_columns_2048", "0.5f * multiply", "0.5005f * multiply", "dct"),
    ("autocorr", "a.x + b.x", "a.x + b.x * 1.001f", "autocorr"),
    ("sum_down", "spectrum < run;", "spectrum < run - 1;", "gaussian"),
    ("gaussian_3", "twice_root + 1", "twice_root + 1.01f", "gaussian"),
    ("scan", "1u << column % 32", "0u", "triplet"),
    ("scan", "scaled + 0.5f", "scaled * 0.5f", "pulse"),
    ("sieve_256x8128", "& 0x80008000u", "& 0u", "pulse"),
    ("pulse", "top / mean", "1.002f * top / mean", "pulse"),
];

#[test]
fn a_fault_in_any_kernel_is_traced_to_its_stage() {
    if !has_opencl() {
        return;
    }
    let folder = Folder::with(&["quiet"]);
    // With the DCT at a shorter length, the longest goes through the plain two-step FFT.
    folder.write("moved.wu", with_field(&folder.read("quiet.wu"), "autocorr_fftlen", "2048"));
    let validate = "validate moved.wu --portable --max-icfft 1";
    folder.run(&format!("{validate} --dump-kernels sound")).exits(0).prints("Passed");
    let family =
        |label: &str| label.trim_end_matches(|character: char| "0123456789x_".contains(character)).to_owned();
    let dumped = fs::read_dir(folder.path("sound")).unwrap().map(|file| file.unwrap().path());
    let dumped: BTreeSet<_> =
        dumped.map(|path| family(path.file_stem().unwrap().to_str().unwrap())).collect();
    let spoilt: BTreeSet<_> = FAULTS.iter().map(|(label, ..)| family(label)).collect();
    assert_eq!(dumped, spoilt, "a fault must be tried in every kernel");
    for (index, (label, sound, faulty, stage)) in FAULTS.into_iter().enumerate() {
        let source = folder.read(&format!("sound/{label}.cl"));
        assert!(source.contains(sound), "{label} has no {sound:?}");
        fs::create_dir(folder.path(&index.to_string())).unwrap();
        folder.write(&format!("{index}/{label}.cl"), source.replace(sound, faulty));
        let ran = folder.run(&format!("{validate} --load-kernels {index}"));
        ran.exits(1).prints(&format!("the first stage past its bound is {stage}."));
        let ran = folder.run(&format!("run moved.wu --portable --load-kernels {index}"));
        ran.exits(3).complains(&format!("in the known-answer test, the stage {stage} at"));
    }
}
