//! One workunit of a `run`: whether it needs searching, and how its result is printed.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::Arguments;
use super::mark::Samples;
use super::result_file::{EarlierResult, ResultFile};
use crate::cli::{UsageError, output, profile, result_display};
use crate::formats::file;
use crate::{Finished, Outcome, SearchResult, Task, Workunit};

#[derive(Clone)]
pub struct Job {
    /// The workunit's file, or the name that it would have.
    pub input: PathBuf,
    in_memory: Option<Arc<Workunit>>,
    pub output: Option<ResultFile>,
}

pub enum Prepared {
    ToSearch(Box<Task>, Samples),
    Done(SearchResult),
}

/// How a job has ended, if it has not failed.
pub enum Done {
    /// The job was searched, and its result has been stored.
    Searched(Box<TimedSearch>),
    /// The result was there already.
    Skipped(SearchResult),
}

/// A search that has ended, with the time that it took.
pub struct TimedSearch {
    pub finished: Finished,
    pub seconds: f64,
}

impl Done {
    pub fn result(&self) -> &SearchResult {
        match self {
            Self::Searched(search) => &search.finished.result,
            Self::Skipped(result) => result,
        }
    }

    fn search(&self) -> Option<&TimedSearch> {
        match self {
            Self::Searched(search) => Some(search),
            Self::Skipped(_) => None,
        }
    }

    fn profile(&self, arguments: &Arguments) -> Option<profile::Summary> {
        let profiled = self.search().filter(|_| arguments.search.backend.profile.is_some());
        profiled.map(|search| profile::Summary::of(&search.finished.profile))
    }
}

impl Job {
    pub fn of_file(input: PathBuf) -> Self {
        Self { input, in_memory: None, output: None }
    }

    pub fn in_memory(workunit: Workunit) -> Self {
        let name = workunit.name().replace(['/', '\\', ':'], "_");
        Self { input: format!("{name}.wu").into(), in_memory: Some(workunit.into()), output: None }
    }

    /// The files that it reads and writes.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.input].into_iter().chain(self.output.as_ref().map(|output| &output.path))
    }

    pub fn prepare(&self, arguments: &Arguments) -> Result<Prepared> {
        let workunit = match &self.in_memory {
            Some(workunit) => arguments.search.with_chirp_limits(Workunit::clone(workunit))?,
            None => arguments.search.workunit(&self.input)?,
        };
        let samples = Samples::of(&workunit);
        if let Some(output) = &self.output {
            if let Some(result) = self.finished_in(output, &workunit, &samples, arguments)? {
                return Ok(Prepared::Done(result));
            }
            file::check_writable(&output.path)?;
        }
        let task = Task::prepare(&workunit, arguments.survey.options().as_ref())?;
        Ok(Prepared::ToSearch(task.into(), samples))
    }

    /// The result that this file has of the same search, if that may be skipped. Fails if it has one of other samples.
    fn finished_in(
        &self,
        output: &ResultFile,
        workunit: &Workunit,
        samples: &Samples,
        arguments: &Arguments,
    ) -> Result<Option<SearchResult>> {
        let earlier = if output.is_marked && !arguments.force { output.earlier_result() } else { None };
        let Some(EarlierResult { result, samples: Some(marked), .. }) = earlier else { return Ok(None) };
        if marked != *samples {
            bail!(UsageError(format!(
                "{} is the result of other samples than those of {}: choose another folder with -o, or \
                 replace it with --force",
                output.path.display(),
                self.input.display()
            )));
        }
        let cap = if let Outcome::Partial { pairs } = result.outcome() { Some(pairs) } else { None };
        let is_same_search = result.header.to_string() == workunit.element.to_string()
            && result.survey() == workunit.survey_with(arguments.survey.options().as_ref()).as_ref()
            && cap == arguments.search.max_icfft;
        Ok((arguments.is_batch() && is_same_search).then_some(result))
    }

    pub fn summary_json(&self, done: &Done, arguments: &Arguments) -> Value {
        let search = done.search();
        let mut value = result_display::result_json(done.result());
        value["workunit"] = json!(self.input.to_string_lossy());
        value["result"] = json!(self.output.as_ref().map(|output| output.path.to_string_lossy()));
        value["skipped"] = json!(search.is_none());
        value["backend"] = json!(search.map(|search| &search.finished.backend));
        value["seconds"] = json!(search.map(|search| search.seconds));
        value["profile"] = json!(done.profile(arguments));
        value
    }

    pub fn print_summary(&self, done: &Done, arguments: &Arguments, json: bool) -> Result<()> {
        let text = || {
            let Some(TimedSearch { finished, seconds }) = done.search() else { return String::new() };
            let profile = done.profile(arguments).as_ref().map_or(String::new(), profile::Summary::text);
            let signals = if arguments.is_batch() {
                String::new()
            } else {
                result_display::result_table(&finished.result) + "\n"
            };
            let written = self.output.as_ref().map(|output| format!(" Wrote {}", output.path.display()));
            format!(
                "{profile}{signals}{}: {}, in {seconds:.2} s on {}.{}",
                self.input.display(),
                result_display::outcome_text(&finished.result),
                finished.backend,
                written.unwrap_or_default()
            )
        };
        let has_news = json || done.search().is_some();
        if has_news { output::report(json, || self.summary_json(done, arguments), text) } else { Ok(()) }
    }
}
