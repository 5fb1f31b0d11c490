//! Fetches the waterfalls of the few hits that are drawn.

use std::path::Path;
use std::sync::Arc;

use rusqlite::{OptionalExtension, params};

use super::database::Catalogue;
use super::hit::{Hit, Measurement};
use super::search::Search;
use super::sql::read_error;
use super::waterfalls::read;
use crate::error::Error;
use crate::tones::Waterfall;

impl Search {
    /// Gives its hits the waterfalls that its copy in this catalogue keeps.
    pub fn fetch_waterfalls(&mut self, catalogue: &Path) -> Result<(), Error> {
        self.waterfalls_in = Some(catalogue.to_owned());
        let waterfalls = self.waterfalls(&Vec::from_iter(&self.hits));
        self.waterfalls_in = None;
        for (hit, waterfall) in self.hits.iter_mut().zip(waterfalls?) {
            if let Measurement::Tone(tone) = &mut hit.measurement {
                tone.waterfall = waterfall.map(Arc::new);
            }
        }
        Ok(())
    }

    /// The waterfall of each of these hits of its own, which are fetched from its catalogue if they were left there.
    pub fn waterfalls(&self, hits: &[&Hit]) -> Result<Vec<Option<Waterfall>>, Error> {
        // A hit is sought by its values, since a rerun may have given it another row meanwhile.
        const QUERY: &str = "
            SELECT waterfalls.* FROM searches JOIN signals ON search_id = searches.id JOIN waterfalls ON signal_id = signals.id
            WHERE key = ? AND signals.middle_hz = ? AND middle_s = ?";
        let Some(path) = self.waterfalls_in.as_ref().filter(|_| !hits.is_empty()) else {
            return Ok(hits.iter().map(|hit| hit.tone()?.waterfall.as_deref().cloned()).collect());
        };
        let catalogue = Catalogue::open_read_only(path)?;
        let fetch = |hit: &&Hit| {
            let cells = params![self.key, hit.middle_hz(), hit.middle_s()];
            catalogue.connection.prepare_cached(QUERY)?.query_row(cells, read).optional()
        };
        hits.iter().map(fetch).collect::<Result<_, _>>().map_err(|error| read_error(path, error))
    }
}
