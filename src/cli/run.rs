//! `multibeam run`

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use multibeam::{Error, Searcher};
use serde_json::json;

use super::monitor::Monitor;
use super::search_args::SearchArgs;
use super::{Status, Usage, complain, output, profile, signals};

#[derive(Args)]
pub struct Arguments {
    /// Workunit files, or folders of *.wu and *.wu.gz
    #[arg(required = true, value_name = "WORKUNIT")]
    workunits: Vec<PathBuf>,
    /// The result file, or with several workunits a folder [default: NAME.result, in the current folder]
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    search: SearchArgs,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let jobs = jobs(arguments)?;
    ensure!(
        jobs.len() == 1 || arguments.search.trace_path().is_none(),
        Usage("--profile=FILE traces one workunit only".into())
    );
    let monitor = Monitor::install()?;
    let searcher = Searcher::new(&arguments.search.options()?)?;
    let mut status = Status::Success;
    for (workunit, result) in &jobs {
        // A bad workunit does not hold up the others. Any other failure would only repeat.
        if let Err(error) = run_one(workunit, result, &arguments.search, &searcher, &monitor, json) {
            status = complain(&error);
            if status != Status::BadInput {
                break;
            }
        }
    }
    Ok(status)
}

fn run_one(
    input: &Path,
    output: &Path,
    search: &SearchArgs,
    searcher: &Searcher,
    monitor: &Monitor,
    json: bool,
) -> Result<()> {
    let start = Instant::now();
    let finished = monitor.search(searcher, &search.workunit(input)?)?;
    finished.result.write(output)?;
    let seconds = start.elapsed().as_secs_f64();
    search.trace_path().map(|path| finished.profile.write_trace(path)).transpose()?;
    let profile = search.profile.is_some().then_some(&finished.profile);
    let value = || {
        let mut value = signals::result_json(&finished.result);
        value["workunit"] = json!(input.to_string_lossy());
        value["result"] = json!(output.to_string_lossy());
        value["backend"] = json!(searcher.description());
        value["seconds"] = json!(seconds);
        value["profile"] = json!(profile.map(profile::json));
        value
    };
    output::report(json, value, || {
        format!(
            "{}{}\n{}: {}, in {seconds:.2} s on {}. Wrote {}",
            profile.map_or(String::new(), |profile| profile::text(profile) + "\n"),
            signals::result_table(&finished.result),
            input.display(),
            signals::outcome_text(&finished.result),
            searcher.description(),
            output.display()
        )
    })
}

/// Each workunit with the path of its result. Mistakes in those show now, not after a long search.
fn jobs(arguments: &Arguments) -> Result<Vec<(PathBuf, PathBuf)>> {
    let inputs = workunit_files(&arguments.workunits)?;
    let is_folder =
        |path: &Path| path.is_dir() || path.as_os_str().to_string_lossy().ends_with(std::path::is_separator);
    let outputs: Vec<PathBuf> = match &arguments.output {
        Some(file) if arguments.workunits == inputs && inputs.len() == 1 && !is_folder(file) => {
            let folder = std::path::absolute(file)?.with_file_name("");
            ensure!(
                folder.is_dir(),
                Usage(format!("cannot write {}: its folder does not exist", file.display()))
            );
            vec![file.clone()]
        }
        Some(folder) => {
            fs::create_dir_all(folder)
                .with_context(|| format!("cannot make the folder {}", folder.display()))?;
            inputs.iter().map(|input| folder.join(result_name(input))).collect()
        }
        None => inputs.iter().map(|input| result_name(input)).collect(),
    };
    let resolved = |path: &PathBuf| path.canonicalize().unwrap_or_else(|_| path.clone());
    let mut taken: HashMap<PathBuf, &PathBuf> = inputs.iter().map(|input| (resolved(input), input)).collect();
    for (input, output) in inputs.iter().zip(&outputs) {
        if let Some(other) = taken.insert(resolved(output), input) {
            let (input, output, other) = (input.display(), output.display(), other.display());
            bail!(Usage(format!("the result of {input} cannot go to {output}: that is taken by {other}")));
        }
    }
    Ok(inputs.into_iter().zip(outputs).collect())
}

/// The files that are named, with each folder replaced by its workunits in order of name.
pub fn workunit_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let entries = fs::read_dir(path).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut found: Vec<PathBuf> = entries.map_err(|source| Error::Read { path: path.clone(), source })?;
        found.retain(|file| [".wu", ".wu.gz"].iter().any(|ending| file.to_string_lossy().ends_with(ending)));
        ensure!(!found.is_empty(), Usage(format!("{} holds no *.wu or *.wu.gz file", path.display())));
        found.sort();
        files.extend(found);
    }
    Ok(files)
}

/// Real workunits' names are full of dots, so only the endings that we know are dropped.
fn result_name(workunit: &Path) -> PathBuf {
    let mut name = PathBuf::from(workunit.file_name().unwrap_or_default());
    for endings in [&["gz"][..], &["wu", "sah"]] {
        if name.extension().is_some_and(|ending| endings.iter().any(|known| ending == *known)) {
            name.set_extension("");
        }
    }
    name.as_mut_os_string().push(".result");
    name
}
