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
    assert_eq!(names, ["power", "dct", "spike", "autocorr", "gaussian", "triplet", "pulse", "coarse"]);
    assert_eq!(stages[0]["lengths"], 11);
    assert_eq!(report["comparison"]["verdict"], "strongly_similar");
}

#[test]
fn without_a_device_it_exits_3() {
    Folder::with(&["quiet"]).run_without_driver("validate quiet.wu").exits(3).complains("install");
}

/// The start of a dumped kernel's name, an edit that spoils it slightly, and the stage that it belongs to.
type Fault = (&'static str, &'static str, &'static str, &'static str);

const DENSE_FAULTS: [Fault; 13] = [
    ("spectra_64", "step += step_change;", "step += step_change + 4096;", "power"),
    ("spectra_512", "estimate(own / mean", "estimate(1.001f * own / mean", "spike"),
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

const COARSE_FAULTS: [Fault; 7] = [
    ("padded_spectra", "values[j] * scale", "values[j] * scale * 0.9f", "coarse"),
    ("padded_columns", "twiddle) * scale", "twiddle) * scale * 0.9f", "coarse"),
    ("padded_rows", "power_of(values[j]) - 1", "0.9f * (power_of(values[j]) - 1)", "coarse"),
    ("refine", "return power_of(sum);", "return 0.8f * power_of(sum);", "coarse"),
    ("lag_columns", "LAG_DIVISOR / 16.0f", "LAG_DIVISOR / 18.0f", "coarse"),
    ("compare_lags", "between * between / unit", "0.9f * between * between / unit", "coarse"),
    ("nearby", "points[2 * bin + tap]", "points[2 * bin + TAPS - 1 - tap]", "coarse"),
];

/// Tries each fault on a sample with one field changed. Gives the names of all the kernels that it uses.
fn trace_faults(sample: &str, (field, value): (&str, &str), options: &str, faults: &[Fault]) -> Vec<String> {
    let folder = Folder::with(&[sample]);
    folder.write("changed.wu", with_field(&folder.read(&format!("{sample}.wu")), field, value));
    let validate = format!("validate changed.wu --portable --max-icfft 1 {options}");
    folder.run(&format!("{validate} --dump-kernels sound")).exits(0).prints("Passed");
    let dumped = fs::read_dir(folder.path("sound")).unwrap();
    let dumped: Vec<_> = dumped.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
    for (index, (start, sound, faulty, stage)) in faults.iter().enumerate() {
        let name = dumped.iter().find(|name| name.starts_with(start)).expect(start);
        let source = folder.read(&format!("sound/{name}"));
        assert!(source.contains(sound), "{name} has no {sound:?}");
        fs::create_dir(folder.path(&index.to_string())).unwrap();
        folder.write(&format!("{index}/{name}"), source.replace(sound, faulty));
        let ran = folder.run(&format!("{validate} --load-kernels {index}"));
        ran.exits(1).prints(&format!("the first stage past its bound is {stage}."));
        let ran = folder.run(&format!("run changed.wu --portable {options} --load-kernels {index}"));
        ran.exits(3).complains(&format!("in the known-answer test, the stage {stage} at"));
    }
    dumped
}

#[test]
#[ignore = "slow"]
fn a_fault_in_any_kernel_is_traced_to_its_stage() {
    if !has_opencl() {
        return;
    }
    // With the DCT at a shorter length, the longest goes through the plain two-step FFT.
    let dense = trace_faults("quiet", ("autocorr_fftlen", "2048"), "--dense", &DENSE_FAULTS);
    let coarse = trace_faults("demo", ("analysis_fft_lengths", "36864"), "", &COARSE_FAULTS);
    let family = |name: &str| {
        let name = name.trim_end_matches(".cl").replace("_rough", "");
        name.trim_end_matches(|character: char| "0123456789x_".contains(character)).to_owned()
    };
    let dumped: BTreeSet<_> = dense.iter().chain(&coarse).map(|name| family(name)).collect();
    let spoilt: BTreeSet<_> =
        DENSE_FAULTS.iter().chain(&COARSE_FAULTS).map(|(start, ..)| family(start)).collect();
    assert_eq!(dumped, spoilt, "a fault must be tried in every kernel");
}
