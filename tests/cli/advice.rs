//! The library says what is wrong, and the command line adds what to type.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::support::{Folder, in_repository};

/// The Rust files under a folder, apart from those of the command line.
fn library_files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() && !path.ends_with("src/cli") {
        path.read_dir().unwrap().flat_map(|entry| library_files(&entry.unwrap().path())).collect()
    } else {
        Vec::from_iter(path.extension().is_some_and(|ending| ending == "rs").then(|| path.to_owned()))
    }
}

#[test]
fn no_string_in_the_library_names_a_flag() {
    // Rust has no `--` operator, so outside comments a match is in a string.
    let flag = Regex::new(r"(^|[^-!\w])--[a-z]").unwrap();
    let lines_with_flags = |path: &PathBuf| -> Vec<String> {
        let text = fs::read_to_string(path).unwrap();
        let lines = text.lines().filter(|line| !line.trim_start().starts_with("//") && flag.is_match(line));
        lines.map(|line| format!("{}: {}", path.display(), line.trim())).collect()
    };
    assert!(!lines_with_flags(&in_repository("src/cli/advice.rs")).is_empty(), "the pattern finds flags");
    let files = library_files(&in_repository("src"));
    assert!(files.iter().any(|path| path.ends_with("split/schedule.rs")));
    assert_eq!(files.iter().flat_map(lines_with_flags).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_assumption_comes_with_its_flag_in_text_and_in_json() {
    let folder = Folder::with(&[]);
    folder.run("synth -o x.cs8 --seconds 1").exits(0);
    let split = "split x.cs8 --dry-run --rate 40k --center 1G";
    let assumptions = folder.run(&format!("{split} --json")).exits(0).json()["assumptions"].take();
    for (index, flag) in ["--fixed-antenna", "--pointing", "--beam-width", "--start"].iter().enumerate() {
        let text = assumptions[index].as_str().unwrap();
        assert!(text.ends_with(&format!(" ({flag})")), "{text}");
        folder.run(split).prints(&format!("Assumed {text}.\n"));
    }
}

#[test]
fn a_recording_that_cannot_be_made_names_the_flag() {
    let folder = Folder::with(&[]);
    for (flag, value) in [("--rate", "0.5"), ("--center", "5G"), ("--seconds", "0"), ("--inject", "autocorr")]
    {
        folder.run(&format!("synth -o x.wav {flag} {value}")).exits(2).complains(&format!("({flag})"));
    }
}

#[test]
fn a_missing_device_comes_with_advice_but_a_missing_instruction_set_does_not() {
    let folder = Folder::with(&["quiet"]);
    let ran = folder.run_without_driver("run quiet.wu --backend opencl").exits(3);
    ran.complains("`multibeam devices`").complains("--backend cpu");
    let foreign = if cfg!(target_arch = "aarch64") { "avx2" } else { "neon" };
    let ran = folder.run(&format!("run quiet.wu --simd {foreign}")).exits(3);
    assert!(!ran.stderr.contains("--backend"), "{}", ran.stderr);
}
