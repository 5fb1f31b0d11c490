//! `multibeam run` as a call. Samples in memory are first cut into workunits, as `multibeam split` would cut them.

use std::num::NonZeroUsize;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::controls::searchers_for;
use super::source::stand_in;
use super::{Call, Controls, Failure, Keyword, Source};
use crate::catalogue::Search;
use crate::cli::run::{Arguments, Batch, Done, Job, UnusedMasks, plan};
use crate::cli::{advice, output_check, paths, split};
use crate::{Error, SearchResult, Workunit};

/// What was found in one workunit.
pub struct SearchedWorkunit {
    /// What `--json` prints.
    pub json: Value,
    /// The result.
    pub result: SearchResult,
}

impl SearchedWorkunit {
    /// The workunit's file, or the name that it would have.
    fn input(&self) -> &Path {
        Path::new(self.json["workunit"].as_str().unwrap_or_default())
    }

    pub(super) fn as_search(&self) -> Result<Search, Error> {
        Search::of_result_in_memory(&self.result)
    }
}

/// Searches each workunit. Results are written only if the keyword `output` says where.
pub fn run(
    sources: Vec<Source>,
    keywords: &[Keyword],
    controls: &Controls,
) -> Result<Vec<SearchedWorkunit>, Failure> {
    Ok(search_all(sources, keywords, controls)?)
}

/// Writes the only result to a file, or each result into a folder.
pub fn write_results(searched: &[&SearchedWorkunit], path: &Path) -> Result<(), Failure> {
    if let [only] = searched
        && !plan::names_folder(path)
    {
        return Ok(only.result.write(path)?);
    }
    output_check::make_folder(path)?;
    let files = Vec::from_iter(searched.iter().map(|own| path.join(paths::result_name(own.input()))));
    let mut check = output_check::OutputCheck::default();
    for (own, file) in searched.iter().zip(&files) {
        check.reserve(file, &format!("the result of {}", own.input().display()))?;
    }
    Ok(searched.iter().zip(files).try_for_each(|(own, file)| own.result.write(file))?)
}

fn search_all(
    sources: Vec<Source>,
    keywords: &[Keyword],
    controls: &Controls,
) -> Result<Vec<SearchedWorkunit>> {
    let has_samples = sources.iter().any(|source| matches!(source, Source::Samples { .. }));
    let (for_cutting, for_searching): (Vec<Keyword>, Vec<Keyword>) =
        keywords.iter().cloned().partition(|(name, _)| has_samples && Call::Cut.takes(name));
    let mut arguments: Arguments = Call::Run.parse(&stand_in(), &for_searching)?;
    let options = arguments.options()?;

    let mut inputs = Vec::new();
    arguments.workunits.clear();
    for source in sources {
        if let Source::Paths(named) = &source {
            arguments.workunits.extend_from_slice(named);
            inputs.extend(paths::workunit_files(named)?.into_iter().map(Job::of_file));
            continue;
        }
        for workunit in workunits_in(source, &for_cutting, options.threads, controls)? {
            let job = Job::in_memory(workunit);
            arguments.workunits.push(job.input.clone());
            inputs.push(job);
        }
    }
    let writes_results = arguments.output.is_some();
    let jobs = plan::jobs(inputs, &arguments, writes_results)?;

    let arguments = Arc::new(arguments);
    let prepare = plan::preparer(&jobs, &arguments, &options);
    let searchers = searchers_for(options);
    let Controls { interrupt, bar } = controls;
    bar.restart(jobs.len());
    let batch = Batch { jobs: &jobs, arguments: &arguments, searcher: searchers.chosen()?, interrupt, bar };
    let mut ended = Vec::new();
    batch.run(prepare, |index, done| {
        let go_on = if done.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        ended.push(done.map(|done| (index, done)));
        go_on
    });
    // The first error is the cause of any others.
    let mut ended: Vec<(usize, Done)> = ended.into_iter().collect::<Result<_>>()?;
    ended.sort_by_key(|&(index, _)| index);

    let mut unused_masks = UnusedMasks::of(&arguments);
    let mut searched = Vec::new();
    for (job, (_, done)) in jobs.iter().zip(ended) {
        unused_masks.cross_off(done.result());
        let json = job.summary_json(&done, &arguments);
        searched.push(SearchedWorkunit { json, result: done.result().clone() });
    }
    unused_masks.warn();
    Ok(searched)
}

fn workunits_in(
    source: Source,
    keywords: &[Keyword],
    threads: Option<NonZeroUsize>,
    controls: &Controls,
) -> Result<Vec<Workunit>> {
    if let Source::Bytes(bytes) = &source {
        return Ok(vec![Workunit::from_bytes(bytes)?]);
    }
    let mut arguments: split::Arguments = Call::Cut.parse(&stand_in(), keywords)?;
    arguments.threads = threads;
    let mut recording = source.into_recording(&arguments.hints.hints())?;
    let split = arguments.plan(&mut recording)?;
    for assumption in split::assumptions(&split) {
        log::info!("assumed {assumption}");
    }
    Ok(split.to_workunits(controls.watch("splitting")).map_err(advice::error_with_flag)?)
}
