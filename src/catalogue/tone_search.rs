//! Keeps a tone search in a catalogue as it goes, so that a rerun goes on from there.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::database::Catalogue;
use super::search::{Ending, Search};
use crate::compute::threads::lock;
use crate::error::Error;
use crate::searcher::Searcher;
use crate::tones::{self, FoundTones, Journal, Tally, ToneSearch};

/// Saving waits for at least this long, and for this many times as long as it last took.
const LEAST_PAUSE: Duration = Duration::from_millis(200);
const PAUSE_IN_SAVES: u32 = 30;

impl Catalogue {
    /// Runs a tone search as [`Searcher::find_tones`] does, and adds it.
    ///
    /// Its progress is saved here as it goes, and not in a checkpoint. So a search that was stopped goes on from where it
    /// was, and one that is here already is skipped.
    pub fn find_tones(
        &mut self,
        searcher: &Searcher,
        search: &ToneSearch,
        watch: impl Fn(f64) -> ControlFlow<()> + Sync,
    ) -> Result<FoundTones, Error> {
        let journal = CatalogueJournal::new(self, search)?;
        tones::run_with_journal(&searcher.processors, search, &journal, &watch)
    }

    /// Adds what a tone search has found, in the place of any earlier run of it. But a run that was cancelled does not
    /// replace one that is complete.
    pub fn add_tones(&mut self, search: &ToneSearch, found: &FoundTones) -> Result<(), Error> {
        CatalogueJournal::new(self, search)?.store(found, None)
    }
}

struct CatalogueJournal<'a> {
    catalogue: Mutex<&'a mut Catalogue>,
    search: &'a ToneSearch,
    /// What is known of the search before it runs.
    planned: Search,
    /// What the catalogue had of it, without its hits and its progress.
    earlier: Option<Search>,
    /// That progress, if the search can go on from it.
    begun: Option<Tally>,
    next_save: Mutex<Instant>,
}

impl<'a> CatalogueJournal<'a> {
    fn new(catalogue: &'a mut Catalogue, search: &'a ToneSearch) -> Result<Self, Error> {
        let mut planned = Search::of_tone_search(search)?;
        let mut earlier = catalogue.find(&planned.key)?;
        let mut begun = None;
        if let Some(earlier) = &mut earlier {
            planned.keep_facts_of(earlier);
            begun =
                earlier.progress.take().and_then(|json| usable_progress(&json, search, &planned, earlier));
        }
        let next_save = Mutex::new(Instant::now() + LEAST_PAUSE);
        Ok(Self { catalogue: Mutex::new(catalogue), search, planned, earlier, begun, next_save })
    }

    fn was_complete(&self) -> bool {
        self.earlier.as_ref().is_some_and(|earlier| earlier.ending == Ending::Complete)
    }

    fn store(&self, found: &FoundTones, tally: Option<&Tally>) -> Result<(), Error> {
        let mut catalogue = lock(&self.catalogue);
        let mut search = self.planned.with_tones(found);
        let hits = std::mem::take(&mut search.hits);
        // A whole search stays as it is, unless this run states other facts about it, such as a pointing.
        let tells_nothing_new = self.begun.is_some() && self.earlier.as_ref() == Some(&search);
        if self.was_complete() && (!found.is_complete || tells_nothing_new) {
            catalogue.forget_failure(&search)?;
        } else {
            let progress = tally
                .map(|tally| serde_json::to_string(tally).expect("a tally's maps have numbers for keys"));
            catalogue.replace(&Search { hits, progress, ..search })?;
        }
        if found.is_complete { catalogue.link_parts(|| Ok(())) } else { catalogue.commit() }
    }
}

/// The progress that was stored with `earlier`, unless it is damaged or was made on another grid.
fn usable_progress(json: &str, search: &ToneSearch, planned: &Search, earlier: &Search) -> Option<Tally> {
    let mut tally: Tally = serde_json::from_str(json).ok()?;
    let is_grid_assumed = search.lend_grids_to(&mut tally);
    if !search.accepts(&tally) {
        return None;
    }
    // Version 2 stored no grid. But another grid would have given the search other limits or other bands.
    if is_grid_assumed {
        let expected = planned.with_tones(&search.found(&tally));
        if expected.limits != earlier.limits || !expected.bands().eq(earlier.bands()) {
            return None;
        }
    }
    Some(tally)
}

impl Journal for CatalogueJournal<'_> {
    fn begun(&self) -> Option<Tally> {
        let name = self.search.recording().path.display();
        match &self.begun {
            Some(_) if self.was_complete() => log::info!("{name}: skipped, as the catalogue has it already"),
            Some(_) => log::info!("{name}: going on from what the catalogue has"),
            None => {}
        }
        self.begun.clone()
    }

    fn is_due(&self) -> bool {
        Instant::now() >= *lock(&self.next_save)
    }

    fn save(&self, tally: &Tally) -> Result<(), Error> {
        let start = Instant::now();
        self.store(&self.search.found(tally), self.search.can_resume().then_some(tally))?;
        *lock(&self.next_save) = Instant::now() + LEAST_PAUSE.max(PAUSE_IN_SAVES * start.elapsed());
        Ok(())
    }
}
