//! `multibeam tones` as a call.

use std::ops::ControlFlow;

use anyhow::{Result, ensure};

use super::controls::searchers_for;
use super::source::stand_in;
use super::{Call, Controls, Failure, Keyword, Source, WaterfallArray};
use crate::catalogue::Search;
use crate::cli::output_check::open_catalogue;
use crate::cli::searchers::Searchers;
use crate::cli::tones::{Arguments, Outline, prepare};
use crate::cli::{UsageError, advice};
use crate::{Catalogue, Error, Recording, ToneSearch};

/// What was found in one recording. It keeps no samples, and stays true if the file or the array changes.
pub struct SearchedRecording {
    /// What `--json` prints.
    pub json: String,
    /// The search as a catalogue keeps it. A forecast has none.
    pub(super) search: Option<Search>,
}

impl SearchedRecording {
    /// With its JSON, these bytes give it again in another process. A forecast has none.
    pub fn to_bytes(&self) -> Result<Option<Vec<u8>>, Failure> {
        Ok(self.search.as_ref().map(Search::to_bytes).transpose()?)
    }

    /// The inverse of [`Self::to_bytes`].
    pub fn from_bytes(json: String, bytes: Option<&[u8]>) -> Result<Self, Failure> {
        Ok(Self { json, search: bytes.map(Search::from_bytes).transpose()? })
    }

    /// The waterfall of the hit that has this index.
    pub fn waterfall(&self, hit: usize) -> Option<WaterfallArray> {
        WaterfallArray::kept_by(self.search.as_ref()?.hits.get(hit)?)
    }
}

/// What the searches of one call share.
struct Session<'a> {
    arguments: &'a Arguments,
    searchers: &'a Searchers,
    catalogue: Option<Catalogue>,
    controls: &'a Controls,
}

/// Searches each recording. All are opened and planned first, so that a slip in the last one wastes no time.
pub fn tones(
    sources: Vec<Source>,
    keywords: &[Keyword],
    controls: &Controls,
) -> Result<Vec<SearchedRecording>, Failure> {
    Ok(search_all(sources, keywords, controls)?)
}

fn search_all(
    sources: Vec<Source>,
    keywords: &[Keyword],
    controls: &Controls,
) -> Result<Vec<SearchedRecording>> {
    let arguments: Arguments = Call::Tones.parse(&stand_in(), keywords)?;
    let searchers = searchers_for(arguments.backend.apply()?);
    let recordings = open_all(sources, &arguments)?;
    ensure!(
        recordings.len() == 1 || arguments.backend.trace_path().is_none(),
        UsageError("profile can trace only one recording".into())
    );
    let plan = |recording| {
        controls.interrupt.check().map_err(Into::into).and_then(|()| prepare(&arguments, recording))
    };
    let plans: Vec<(ToneSearch, Outline)> = recordings.into_iter().map(plan).collect::<Result<_>>()?;

    let catalogue = arguments.catalogue_path().map(open_catalogue).transpose()?;
    let mut session = Session { arguments: &arguments, searchers: &searchers, catalogue, controls };
    let count = plans.len() as f64;
    let watch = controls.watch("searching for tones");
    let mut searched = Vec::new();
    for (search, outline) in plans {
        let done = searched.len() as f64;
        searched.push(session.search(&search, outline, |fraction| watch((done + fraction) / count))?);
    }
    Ok(searched)
}

fn open_all(sources: Vec<Source>, arguments: &Arguments) -> Result<Vec<Recording>, Error> {
    let mut recordings = Vec::new();
    for source in sources {
        match source {
            Source::Paths(paths) => {
                for opened in arguments.hints.open_each(&paths)? {
                    recordings.push(opened.recording?);
                }
            }
            array => recordings.push(array.into_recording(&arguments.hints.hints())?),
        }
    }
    Ok(recordings)
}

impl Session<'_> {
    fn search(
        &mut self,
        search: &ToneSearch,
        mut outline: Outline,
        watch: impl Fn(f64) -> ControlFlow<()> + Sync,
    ) -> Result<SearchedRecording> {
        let backend = &self.arguments.backend;
        let searcher = self.searchers.for_tones(search)?;
        if self.arguments.dry_run {
            let forecast = crate::tones::forecast(&searcher.processors, search)?;
            let json = serde_json::to_string(&outline.forecast_json(
                &search.coverage(),
                &forecast,
                &searcher.description(),
            ))?;
            return Ok(SearchedRecording { json, search: None });
        }
        let found = match &mut self.catalogue {
            Some(catalogue) => catalogue.find_tones(searcher, search, watch),
            None => searcher.find_tones(search, watch),
        };
        let found = found.map_err(advice::error_with_flag)?;
        ensure!(found.is_complete, Error::Interrupted);
        outline.add_warnings(&found);
        backend.write_trace(&found.profile, &self.controls.interrupt)?;

        let mut kept = Search::of_found_tones(search, &found)?;
        if let Some(path) = self.arguments.catalogue_path().filter(|_| found.was_skipped) {
            kept.fetch_waterfalls(path)?;
        }
        Ok(SearchedRecording {
            json: serde_json::to_string(&outline.found_json(&found, backend.profile.is_some()))?,
            search: Some(kept),
        })
    }
}
