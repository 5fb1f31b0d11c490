//! Holds the source to its layers: a folder may use only those that come before it.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

const LAYERS: [&str; 12] = [
    "error",
    "formats",
    "compute",
    "band",
    "v8",
    "split",
    "tones",
    "catalogue",
    "report",
    "synth",
    "cli",
    "fuzzing",
];

/// Every Rust file at or under this path.
fn sources(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => {
            path.extension().filter(|ending| *ending == "rs").map(|_| path.into()).into_iter().collect()
        }
    }
}

/// What is wrong with the paths in the text of `file`, which is given relative to `src/`.
fn faults(file: &Path, text: &str) -> Vec<String> {
    let rank = |name: &str| LAYERS.iter().position(|layer| *layer == name);
    let layer = Path::new(file.iter().next().unwrap()).file_stem().unwrap().to_str().unwrap();
    let Some(own) = rank(layer) else { return vec![format!("{layer} is not in the list of layers")] };
    let depth = file.iter().count() - usize::from(file.ends_with("mod.rs"));
    let from_root = Regex::new(&format!(r"\b(?:crate::|(?:super::){{{depth}}})(\w+|\{{)")).unwrap();
    // The public names in lib.rs would hide which layer is used. The command line may use all of them.
    let is_allowed = |name: &str| rank(name).map_or(own >= rank("cli").unwrap(), |other| other <= own);
    let names = from_root.captures_iter(text).map(|found| found[1].to_owned());
    names.filter(|name| !is_allowed(name)).map(|name| format!("{} uses {name}", file.display())).collect()
}

#[test]
fn no_folder_uses_a_later_one() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut files = sources(&root);
    files.retain(|file| !["lib.rs", "main.rs"].iter().any(|name| *file == root.join(name)));
    assert!(files.len() > LAYERS.len());
    let check =
        |file: &PathBuf| faults(file.strip_prefix(&root).unwrap(), &fs::read_to_string(file).unwrap());
    assert_eq!(files.iter().flat_map(check).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_way_of_reaching_a_later_folder_is_noticed() {
    let file = Path::new("compute/cpu/mod.rs");
    for text in ["use crate::v8::Plan;", "super::super::v8::Plan", "use crate::{v8};", "use crate::Task;"] {
        assert_eq!(faults(file, text).len(), 1, "{text}");
    }
    assert!(faults(file, "use crate::formats::file; use super::threads;").is_empty());
}
