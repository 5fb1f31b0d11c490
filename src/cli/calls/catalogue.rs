//! `multibeam collect` and `multibeam report` as calls on one catalogue.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Result;

use super::source::stand_in;
use super::{Call, Controls, Failure, Keyword, Listing, SearchedRecording, SearchedWorkunit};
use crate::cli::antenna_args::SiteArg;
use crate::cli::output_check::open_catalogue;
use crate::cli::{UsageError, report};
use crate::compute::threads::lock;
use crate::report::Advice;
use crate::{Catalogue, CollectOptions, Observations, ReportOptions};

const ADVICE: Advice = Advice {
    survey: "survey=True",
    workunits: "workunits",
    recordings: "recordings",
    beam_width: "beam_width",
};

/// A catalogue that any thread may use. A file is open only during a call, so a forked process inherits no connection.
pub enum CatalogueHandle {
    /// The path is absolute.
    File(PathBuf),
    /// It has no file.
    InMemory(Box<Mutex<Catalogue>>),
}

impl CatalogueHandle {
    /// Makes the file if it is missing. With no path, the catalogue is in memory.
    pub fn open(path: Option<&Path>) -> Result<Self, Failure> {
        let Some(path) = path else { return Ok(Self::InMemory(Mutex::new(Catalogue::in_memory()?).into())) };
        // Until something is added, a file of an earlier version stays as it is.
        if crate::formats::file::is_database(path) {
            Catalogue::open_read_only(path)?;
        } else {
            open_catalogue(path)?;
        }
        Ok(Self::File(std::path::absolute(path).map_err(Failure::File)?))
    }

    fn change<T>(&self, change: impl FnOnce(&mut Catalogue) -> Result<T>) -> Result<T, Failure> {
        Ok(match self {
            Self::File(path) => change(&mut open_catalogue(path)?)?,
            Self::InMemory(catalogue) => change(&mut lock(catalogue))?,
        })
    }

    /// Adds what searches have found, each in the place of any earlier run of it.
    pub fn add(
        &self,
        recordings: &[&SearchedRecording],
        workunits: &[&SearchedWorkunit],
        keywords: &[Keyword],
        controls: &Controls,
    ) -> Result<(), Failure> {
        let options = collect_options(keywords)?;
        let check_cancel = || controls.interrupt.check();
        self.change(|catalogue| {
            let mut searches = Vec::new();
            for recording in recordings {
                let forecast = || UsageError("a dry run has found nothing to add".to_owned());
                searches.push(recording.search.clone().ok_or_else(forecast)?);
            }
            for workunit in workunits {
                searches.push(workunit.as_search()?);
            }
            Ok(catalogue.add_all(searches, &options, check_cancel)?)
        })
    }

    /// Adds files and folders. If one cannot be used, the others are still added before the call fails.
    pub fn collect(
        &self,
        inputs: &[PathBuf],
        keywords: &[Keyword],
        controls: &Controls,
    ) -> Result<(), Failure> {
        let options = collect_options(keywords)?;
        let collected =
            self.change(|catalogue| Ok(catalogue.collect(inputs, &options, controls.watch("reading"))?))?;
        collected.errors.into_iter().next().map_or(Ok(()), |error| Err(error.into()))
    }

    /// Ranks what it holds.
    pub fn list(&self, keywords: &[Keyword], controls: &Controls) -> Result<Listing, Failure> {
        Ok(self.rank(&Call::List.parse(&stand_in(), keywords)?, controls)?)
    }

    /// Ranks what it holds, and writes a page or a table.
    pub fn report(&self, path: &Path, keywords: &[Keyword], controls: &Controls) -> Result<(), Failure> {
        let mut arguments: report::Arguments = Call::Report.parse(&stand_in(), keywords)?;
        arguments.output = Some(path.to_owned());
        let own_file = match self {
            Self::File(path) => std::slice::from_ref(path),
            Self::InMemory(_) => &[],
        };
        arguments.check_output(path, own_file)?;
        let Listing { report, options } = self.rank(&arguments, controls)?;
        Ok(report.save(path, arguments.format(false), &options, controls.watch("writing"))?)
    }

    fn rank(&self, arguments: &report::Arguments, controls: &Controls) -> Result<Listing> {
        let read_options = arguments.read_options()?;
        let watch = controls.watch("reading");
        let mut observations = match self {
            Self::File(path) => Observations::read(&[path], &read_options, watch)?,
            Self::InMemory(catalogue) => Observations::of_catalogue(&lock(catalogue), &read_options, watch)?,
        };
        if let Some(error) = observations.errors.drain(..).next() {
            return Err(error.into());
        }
        let report = arguments.compare(observations, controls.watch("comparing"))?;
        report::warn_of_gaps(report.ranking());
        Ok(Listing { report, options: ReportOptions { advice: ADVICE, ..arguments.report_options()? } })
    }
}

fn collect_options(keywords: &[Keyword]) -> Result<CollectOptions> {
    let SiteArg { site } = Call::Collect.parse(&[], keywords)?;
    Ok(CollectOptions { site })
}
