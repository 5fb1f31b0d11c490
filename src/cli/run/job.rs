//! One workunit of a `run`: whether it needs searching, and how its result is stored and printed.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::json;

use super::Arguments;
use super::mark::{self, Samples};
use crate::cli::{UsageError, output, profile, result_display};
use crate::formats::file::{self, Destination};
use crate::{Finished, Outcome, SearchResult, Task};

#[derive(Clone)]
pub struct Job {
    pub input: PathBuf,
    pub output: PathBuf,
    /// The result goes into a folder of results, under a name that the user did not choose. So it gets a
    /// [`mark`], and takes the place of no other workunit's result.
    pub is_marked: bool,
}

pub enum Prepared {
    ToSearch(Box<Task>, Samples),
    Done(SearchResult),
}

/// A search that has ended, with the time that it took.
pub struct TimedSearch {
    pub finished: Finished,
    pub seconds: f64,
}

/// A whole result that is already in a job's place.
struct EarlierResult {
    bytes: Vec<u8>,
    result: SearchResult,
    /// The samples that it came from, if it has a mark.
    samples: Option<Samples>,
}

impl Job {
    pub fn prepare(&self, arguments: &Arguments) -> Result<Prepared> {
        let workunit = arguments.search.workunit(&self.input)?;
        let survey = arguments.survey.options();
        let samples = Samples::of(&workunit);
        let is_same_search = |result: &SearchResult| {
            let cap = if let Outcome::Partial { pairs } = result.outcome() { Some(pairs) } else { None };
            result.header.to_string() == workunit.element.to_string()
                && result.survey() == workunit.survey_with(survey.as_ref()).as_ref()
                && cap == arguments.search.max_icfft
        };
        let earlier = if self.is_marked && !arguments.force { self.earlier_result() } else { None };
        if let Some(EarlierResult { result, samples: Some(marked), .. }) = earlier {
            if marked != samples {
                bail!(UsageError(format!(
                    "{} is the result of other samples than those of {}: choose another folder with -o, or \
                     replace it with --force",
                    self.output.display(),
                    self.input.display()
                )));
            }
            if arguments.is_batch() && is_same_search(&result) {
                return Ok(Prepared::Done(result));
            }
        }
        file::check_writable(&self.output)?;
        Ok(Prepared::ToSearch(Task::prepare(&workunit, survey.as_ref())?.into(), samples))
    }

    /// Writes the result of these samples. Returns a warning if it displaced one that may be another workunit's.
    pub fn store(&self, result: &SearchResult, samples: &Samples, force: bool) -> Result<Option<String>> {
        let bytes = result.to_bytes();
        let path = self.output.display();
        let may_be_anothers =
            |earlier: &EarlierResult| earlier.bytes != bytes && earlier.samples.as_ref() != Some(samples);
        let warning = match self.earlier_result().filter(may_be_anothers) {
            Some(earlier) if self.is_marked && !force => Some(format!(
                "{path} held a different result, which may be another workunit's. It is kept as {}",
                self.keep_aside(&earlier.bytes)?.display()
            )),
            Some(earlier) => {
                Some(format!("{path} held a different result, of {}. It is replaced", earlier.result.name()))
            }
            None => None,
        };
        file::replace(&self.output, &bytes)?;
        if self.is_marked
            && self.has_result_file()
            && let Err(error) = mark::write(&self.output, &bytes, samples)
        {
            log::warn!("{:#}; the next run will search this workunit again", anyhow::Error::from(error));
        }
        Ok(warning)
    }

    fn has_result_file(&self) -> bool {
        matches!(Destination::of(&self.output), Ok(Destination::File(target)) if target.exists())
    }

    fn earlier_result(&self) -> Option<EarlierResult> {
        if !self.has_result_file() {
            return None;
        }
        let bytes = file::read(&self.output).ok()?;
        let result = SearchResult::from_bytes(&bytes).ok()?;
        Some(EarlierResult { samples: mark::read(&self.output, &bytes), result, bytes })
    }

    /// Saves an earlier result as `NAME.result.1`, or under the next number that is free.
    fn keep_aside(&self, bytes: &[u8]) -> Result<PathBuf> {
        let numbered = |number: u32| {
            let mut path = self.output.clone();
            path.as_mut_os_string().push(format!(".{number}"));
            path
        };
        let path = (1..)
            .map(numbered)
            .find(|path| fs::symlink_metadata(path).is_err())
            .context("no name is free")?;
        file::replace(&path, bytes)?;
        Ok(path)
    }

    /// Prints the result. `search` is `None` if the result was there already.
    pub fn print_summary(
        &self,
        result: &SearchResult,
        search: Option<&TimedSearch>,
        arguments: &Arguments,
        json: bool,
    ) -> Result<()> {
        let profiled = search.filter(|_| arguments.search.backend.profile.is_some());
        let profile = profiled.map(|search| profile::Summary::of(&search.finished.profile));
        let value = || {
            let mut value = result_display::result_json(result);
            value["workunit"] = json!(self.input.to_string_lossy());
            value["result"] = json!(self.output.to_string_lossy());
            value["skipped"] = json!(search.is_none());
            value["backend"] = json!(search.map(|search| &search.finished.backend));
            value["seconds"] = json!(search.map(|search| search.seconds));
            value["profile"] = json!(profile);
            value
        };
        let text = || {
            let Some(TimedSearch { finished, seconds }) = search else { return String::new() };
            let profile = profile.as_ref().map_or(String::new(), profile::Summary::text);
            let signals = if arguments.is_batch() {
                String::new()
            } else {
                result_display::result_table(result) + "\n"
            };
            format!(
                "{profile}{signals}{}: {}, in {seconds:.2} s on {}. Wrote {}",
                self.input.display(),
                result_display::outcome_text(result),
                finished.backend,
                self.output.display()
            )
        };
        if json || search.is_some() { output::report(json, value, text) } else { Ok(()) }
    }
}
