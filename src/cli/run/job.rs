//! One workunit of a `run`: whether it needs searching, and what is printed about it afterwards.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::Arguments;
use crate::cli::{output, profile, result_display};
use crate::{Finished, Outcome, SearchResult, Task, Workunit};

pub struct Job {
    pub input: PathBuf,
    pub output: PathBuf,
}

pub enum Prepared {
    ToSearch(Box<Task>),
    Done(SearchResult),
}

impl Job {
    pub fn prepare(&self, arguments: &Arguments) -> Result<Prepared> {
        let (workunit, survey) = (arguments.search.workunit(&self.input)?, arguments.survey());
        let earlier =
            (arguments.is_batch() && !arguments.force).then(|| self.earlier_result(&workunit)).flatten();
        let has_our_options = |result: &SearchResult| {
            let cap = if let Outcome::Partial { pairs } = result.outcome() { Some(pairs) } else { None };
            result.survey() == survey.as_ref() && cap == arguments.search.max_icfft
        };
        Ok(match earlier.filter(has_our_options) {
            Some(result) => Prepared::Done(result),
            None => Prepared::ToSearch(Task::prepare(&workunit, survey.as_ref())?.into()),
        })
    }

    /// The result file that is already there, if it belongs to this workunit. A result repeats the header,
    /// with its chirp limits, but not the samples. So it must also be no older than the workunit.
    fn earlier_result(&self, workunit: &Workunit) -> Option<SearchResult> {
        let modified = |path: &Path| path.metadata().ok().filter(|found| found.is_file())?.modified().ok();
        let result =
            (modified(&self.output)? >= modified(&self.input)?).then(|| SearchResult::read(&self.output))?;
        result.ok().filter(|result| result.header.to_string() == workunit.element.to_string())
    }

    /// Prints the result. `search` is the finished search with its time in seconds, or `None` if the result
    /// was there already.
    pub fn print_summary(
        &self,
        result: &SearchResult,
        search: Option<(&Finished, f64)>,
        arguments: &Arguments,
        json: bool,
    ) -> Result<()> {
        let profiled = search.filter(|_| arguments.search.profile.is_some());
        let profile = profiled.map(|(finished, _)| profile::Summary::of(&finished.profile));
        let value = || {
            let mut value = result_display::result_json(result);
            value["workunit"] = json!(self.input.to_string_lossy());
            value["result"] = json!(self.output.to_string_lossy());
            value["skipped"] = json!(search.is_none());
            value["backend"] = json!(search.map(|(finished, _)| &finished.backend));
            value["seconds"] = json!(search.map(|(_, seconds)| seconds));
            value["profile"] = json!(profile);
            value
        };
        let text = || {
            let Some((finished, seconds)) = search else { return String::new() };
            format!(
                "{}{}{}: {}, in {seconds:.2} s on {}. Wrote {}",
                profile.as_ref().map_or(String::new(), profile::Summary::text),
                if arguments.is_batch() {
                    String::new()
                } else {
                    result_display::result_table(result) + "\n"
                },
                self.input.display(),
                result_display::outcome_text(result),
                finished.backend,
                self.output.display()
            )
        };
        if json || search.is_some() { output::report(json, value, text) } else { Ok(()) }
    }
}
