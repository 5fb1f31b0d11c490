//! Keeps a tone search in a catalogue as it goes, so that a rerun goes on from there.

use std::ops::ControlFlow;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::database::Catalogue;
use super::reading;
use super::search::{Ending, Search};
use crate::compute::threads::lock;
use crate::error::Error;
use crate::searcher::Searcher;
use crate::tones::{self, FoundTones, Journal, Tally, ToneSearch};

/// Saving waits for at least this long, and for this many times as long as it last took.
const LEAST_PAUSE: Duration = Duration::from_millis(200);
const PAUSE_IN_SAVES: u32 = 30;
const PAUSE_WHEN_LOCKED: Duration = Duration::from_secs(2);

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
        let check_cancel = || watch(1.0).continue_value().ok_or(Error::Interrupted);
        let journal = CatalogueJournal::new(self, search, &check_cancel)?;
        tones::run_with_journal(&searcher.processors, search, &journal, &watch)
    }

    /// Adds what a tone search has found, in the place of any earlier run of it. But a run that was cancelled does not
    /// replace one that is complete.
    pub fn add_tones(&mut self, search: &ToneSearch, found: &FoundTones) -> Result<(), Error> {
        CatalogueJournal::new(self, search, &|| Ok(()))?.store(found, None)
    }
}

type CheckCancel<'a> = &'a (dyn Fn() -> Result<(), Error> + Sync);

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
    /// It is asked while another program keeps the catalogue locked.
    check_cancel: CheckCancel<'a>,
}

impl<'a> CatalogueJournal<'a> {
    fn new(
        catalogue: &'a mut Catalogue,
        search: &'a ToneSearch,
        check_cancel: CheckCancel<'a>,
    ) -> Result<Self, Error> {
        let mut planned = Search::of_tone_search(search)?;
        let mut earlier = catalogue.find(&planned.key)?;
        let mut begun = None;
        if let Some(earlier) = &mut earlier {
            planned.keep_facts_of(earlier);
            // What is damaged, or was made on another grid, is searched again.
            let stored = earlier.progress.take().and_then(|json| serde_json::from_str(&json).ok());
            begun = stored.filter(|tally| search.accepts(tally));
        }
        let next_save = Mutex::new(Instant::now() + LEAST_PAUSE);
        Ok(Self {
            catalogue: Mutex::new(catalogue),
            search,
            planned,
            earlier,
            begun,
            next_save,
            check_cancel,
        })
    }

    fn was_complete(&self) -> bool {
        self.earlier.as_ref().is_some_and(|earlier| earlier.ending == Ending::Complete)
    }

    fn store(&self, found: &FoundTones, tally: Option<&Tally>) -> Result<(), Error> {
        let mut catalogue = lock(&self.catalogue);
        catalogue.begin(self.check_cancel)?;
        let mut search = self.planned.with_tones(found);
        let mut hits = std::mem::take(&mut search.hits);
        // A whole search stays as it is, unless this run states other facts about it, such as a pointing.
        let tells_nothing_new = self.begun.is_some() && self.earlier.as_ref() == Some(&search);
        if self.was_complete() && (!found.is_complete || tells_nothing_new) {
            catalogue.forget_failure(&search)?;
        } else {
            // The table of waterfalls alone keeps those of a search that has ended.
            let tally =
                tally.map(|tally| if found.is_complete { tally.without_waterfalls() } else { tally.clone() });
            let progress = tally
                .map(|tally| serde_json::to_string(&tally).expect("a tally's maps have numbers for keys"));
            if self.was_complete() && self.begun.is_some() {
                hits = catalogue.change(|connection, _| reading::hits_of(connection, &search.key))?;
            }
            catalogue.replace(&Search { hits, progress, ..search })?;
        }
        if found.is_complete { catalogue.link_parts(|| Ok(())) } else { catalogue.commit() }
    }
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

    /// The search does not wait for another writer until it has ended.
    fn is_due(&self) -> bool {
        let mut next_save = lock(&self.next_save);
        if Instant::now() < *next_save {
            return false;
        }
        // Saving reports any error.
        let is_free = lock(&self.catalogue).try_begin().unwrap_or(true);
        *next_save = Instant::now() + PAUSE_WHEN_LOCKED;
        is_free
    }

    fn save(&self, tally: &Tally) -> Result<(), Error> {
        let start = Instant::now();
        self.store(&self.search.found(tally.clone(), 1), self.search.can_resume().then_some(tally))?;
        *lock(&self.next_save) = Instant::now() + LEAST_PAUSE.max(PAUSE_IN_SAVES * start.elapsed());
        Ok(())
    }
}
