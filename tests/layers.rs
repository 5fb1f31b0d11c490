//! Holds the source to its layout. A folder may use only those that come before it, the two searches do not use each
//! other, and the modules of the tone search and of the catalogue import each other in no cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

/// The folders of one layer do not use each other, but for [`SIDEWAYS`].
const LAYERS: [&[&str]; 13] = [
    &["error"],
    &["formats"],
    &["compute"],
    &["sky"],
    &["band"],
    &["v8", "split", "tones"],
    &["searcher"],
    &["catalogue"],
    &["candidates"],
    &["report"],
    &["synth"],
    &["cli"],
    &["fuzzing"],
];
/// Splitting makes workunits for version 8's search.
const SIDEWAYS: [&str; 2] = ["split", "v8"];
const WITHOUT_CYCLES: [&str; 2] = ["tones", "catalogue"];

/// A file of `src/`, whose path is relative to that.
struct Source {
    path: PathBuf,
    text: String,
}

/// The names of a module and its parents, from the crate's root down.
type Module = Vec<String>;

impl Source {
    fn new(path: &str, text: &str) -> Self {
        Self { path: path.into(), text: text.to_owned() }
    }

    fn module(&self) -> Module {
        let names = self.path.with_extension("");
        names.iter().map(|name| name.to_str().unwrap().to_owned()).filter(|name| name != "mod").collect()
    }

    /// The paths in its `use` statements, from the crate's root and as far as their first braces go.
    fn imports(&self) -> Vec<Module> {
        let statement = Regex::new(r"(?m)^use ((?:crate|super)[\w:]*)(?:\{([^;]*)\})?(?: as \w+)?;").unwrap();
        let mut imports = Vec::new();
        for found in statement.captures_iter(&self.text) {
            let items = found.get(2).map_or("", |items| items.as_str());
            for item in items.split(',').map(str::trim).filter(|item| items.is_empty() || !item.is_empty()) {
                let mut path = self.module();
                for name in format!("{}{item}", &found[1]).split("::") {
                    match name {
                        "crate" => path.clear(),
                        "super" => drop(path.pop()),
                        _ => path.push(name.to_owned()),
                    }
                }
                imports.push(path);
            }
        }
        imports
    }
}

fn sources_under(root: &Path, folder: &Path) -> Vec<Source> {
    let mut sources = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            sources.extend(sources_under(root, &path));
        } else if path.extension().is_some_and(|ending| ending == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            sources.push(Source { path: path.strip_prefix(root).unwrap().to_owned(), text });
        }
    }
    sources
}

fn all_sources() -> Vec<Source> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut sources = sources_under(&root, &root);
    sources.retain(|source| source.path != Path::new("lib.rs") && source.path != Path::new("main.rs"));
    assert!(sources.len() > LAYERS.len());
    sources
}

fn layer_of(folder: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&folder))
}

fn may_use(own: &str, other: &str) -> bool {
    match layer_of(other) {
        Some(_) => other == own || layer_of(other) < layer_of(own) || [own, other] == SIDEWAYS,
        // The public names in lib.rs would hide which layer is used. The command line may use all of them.
        None => layer_of(own) >= layer_of("cli"),
    }
}

/// The folders that a file names, in its code or its comments, and may not use.
fn layer_faults(source: &Source) -> Vec<String> {
    let module = source.module();
    let own = &module[0];
    assert!(layer_of(own).is_some(), "{own} is not in the list of layers");
    let from_root = Regex::new(&format!(r"\b(?:crate::|(?:super::){{{}}})(\w+|\{{)", module.len())).unwrap();
    // A public item's documentation may link to any other by its public name.
    let public_link = Regex::new(r"\]\(crate::[A-Z]").unwrap();
    let text = public_link.replace_all(&source.text, "");
    let names = from_root.captures_iter(&text).map(|found| found[1].to_owned());
    names
        .filter(|name| !may_use(own, name))
        .map(|name| format!("{} uses {name}", source.path.display()))
        .collect()
}

/// The modules that are in a cycle of imports, or lead to one. An import counts between the two children of the
/// innermost folder that holds both its ends.
fn in_cycles(sources: &[Source]) -> Vec<String> {
    let modules: BTreeSet<Module> = sources.iter().map(Source::module).collect();
    let mut uses: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for source in sources {
        let own = source.module();
        for import in source.imports().iter().filter(|import| import[0] == own[0]) {
            let common = own.iter().zip(import).take_while(|(a, b)| a == b).count();
            if common == own.len() || common == import.len() {
                continue;
            }
            let user = own[..=common].join("::");
            // A folder's `mod.rs` uses all that is in it, so an item from there closes a cycle.
            let used = if modules.contains(&import[..=common]) {
                import[..=common].join("::")
            } else {
                user.clone()
            };
            uses.entry(user).or_default().insert(used);
        }
    }
    while let Some(leaf) = uses.keys().find(|name| uses[*name].iter().all(|used| !uses.contains_key(used))) {
        uses.remove(&leaf.clone());
    }
    uses.into_keys().collect()
}

#[test]
fn no_folder_uses_a_later_one_and_the_searches_are_apart() {
    assert_eq!(all_sources().iter().flat_map(layer_faults).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn each_way_of_reaching_a_forbidden_folder_is_noticed() {
    let faults = |path, text| layer_faults(&Source::new(path, text)).len();
    for text in ["use crate::v8::Plan;", "super::super::v8::Plan", "use crate::{v8};", "use crate::Task;"] {
        assert_eq!(faults("compute/cpu/mod.rs", text), 1, "{text}");
    }
    assert_eq!(faults("compute/cpu/mod.rs", "use crate::formats::file; use super::threads;"), 0);
    assert_eq!(faults("tones/run.rs", "use crate::v8::task::Task;"), 1);
    assert_eq!(faults("tones/run.rs", "use crate::split::Split;"), 1);
    assert_eq!(faults("v8/task.rs", "use crate::tones::Tone;"), 1);
}

#[test]
fn the_tone_search_and_the_catalogue_have_no_cycle_of_imports() {
    let mut sources = all_sources();
    sources.retain(|source| {
        WITHOUT_CYCLES.contains(&&*source.module()[0]) && !source.path.ends_with("tests.rs")
    });
    assert_eq!(in_cycles(&sources), [""; 0]);
}

#[test]
fn each_kind_of_cycle_is_noticed() {
    let cycles_with = |text: &str| {
        in_cycles(&[
            Source::new("tones/plan.rs", "use super::{cut::Cut, grid};"),
            Source::new("tones/grid.rs", ""),
            Source::new("tones/cut/mod.rs", ""),
            Source::new("tones/cut/store.rs", text),
        ])
    };
    assert_eq!(cycles_with("use crate::tones::grid::Grid;"), [""; 0]);
    assert_eq!(cycles_with("use crate::tones::plan::Plan;"), ["tones::cut", "tones::plan"]);
    assert_eq!(cycles_with("use super::super::plan::{Group, Plan};"), ["tones::cut", "tones::plan"]);
    assert_eq!(cycles_with("use super::Cut;"), ["tones::cut::store"]);
}
