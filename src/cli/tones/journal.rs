//! Keeps a tone search in a catalogue as it goes, so that a rerun goes on from there.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::catalogue::{Catalogue, Ending, Search, ToneJob};
use crate::compute::threads::lock;
use crate::tones::{Journal, Tally};
use crate::{Error, FoundTones};

/// Saving waits for at least this long, and for this many times as long as it last took.
const LEAST_PAUSE: Duration = Duration::from_millis(200);
const PAUSE_IN_SAVES: u32 = 30;

pub(super) struct CatalogueJournal<'a> {
    catalogue: Mutex<&'a mut Catalogue>,
    job: ToneJob,
    /// What the catalogue had of this search, without its hits.
    earlier: Option<Search>,
    next_save: Mutex<Instant>,
    /// A pipe's samples never come again, so its progress is of no use.
    can_resume: bool,
}

impl<'a> CatalogueJournal<'a> {
    pub fn new(catalogue: &'a mut Catalogue, mut job: ToneJob, can_resume: bool) -> Result<Self, Error> {
        let (earlier, next_save) = (catalogue.find(&job.planned.key)?, (Instant::now() + LEAST_PAUSE).into());
        earlier.iter().for_each(|earlier| job.planned.keep_facts_of(earlier));
        Ok(Self { catalogue: catalogue.into(), job, earlier, next_save, can_resume })
    }

    /// How far an earlier run came, if this one can go on from there.
    pub fn earlier_ending(&self) -> Option<Ending> {
        self.earlier.as_ref().filter(|_| self.begun().is_some()).map(|earlier| earlier.ending)
    }
}

impl Journal for CatalogueJournal<'_> {
    fn begun(&self) -> Option<Tally> {
        serde_json::from_str(self.earlier.as_ref()?.progress.as_ref()?).ok()
    }

    fn is_due(&self) -> bool {
        Instant::now() >= *lock(&self.next_save)
    }

    fn save(&self, found: &FoundTones, tally: &Tally) -> Result<(), Error> {
        let (start, mut catalogue) = (Instant::now(), lock(&self.catalogue));
        let search = self.job.with(found, self.can_resume.then_some(tally));
        // A whole search stays as it is, unless this run states other facts about it, such as a pointing.
        let is_kept = self.earlier.as_ref().is_some_and(|earlier| {
            earlier.ending == Ending::Complete
                && (!found.is_complete || *earlier == Search { hits: Vec::new(), ..search.clone() })
        });
        if is_kept { catalogue.forget_failure(&search) } else { catalogue.replace(&search) }?;
        if found.is_complete { catalogue.link_parts(|| Ok(())) } else { catalogue.commit() }?;
        *lock(&self.next_save) = Instant::now() + LEAST_PAUSE.max(PAUSE_IN_SAVES * start.elapsed());
        Ok(())
    }
}
