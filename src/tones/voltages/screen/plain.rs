//! The plain back end, which is the host's own confirming of every block. It is the twin of the fast ones, and searches
//! the spectra that are too short for them.

use fearless_simd::Level;

use super::interface::{SampleSource, Screen};
use crate::error::Error;
use crate::tones::confirm::{Powers, TrackFinder};
use crate::tones::follow_up::Series;
use crate::tones::grid::{Grid, TrackBlock};
use crate::tones::scores::Scores;
use crate::tones::stack::map::{Lead, Stacked};
use crate::tones::voltages::spares::Spares;
use crate::tones::voltages::spectra::Spectra;
use crate::tones::watch::Watch;

struct PlainScreen {
    finder: TrackFinder,
    simd: Level,
}

pub(in crate::tones::voltages) fn screen(simd: Level, grid: Grid, scores: &Scores) -> Box<dyn Screen> {
    Box::new(PlainScreen { finder: TrackFinder::new(grid, scores), simd })
}

impl Screen for PlainScreen {
    fn stack(&mut self, source: SampleSource, rates: &[i32], watch: &Watch) -> Result<Stacked, Error> {
        let grid = &self.finder.grid;
        let spectra = Spectra::new(grid, source.on_host(), &Spares::default(), self.simd, watch)?;
        let mut stacked = Stacked::default();
        for &rate in rates {
            let blocks: Vec<TrackBlock> = grid.blocks(rate).collect();
            let tracks = self.finder.best_tracks(&spectra, &blocks, watch)?;
            stacked.scores.extend(tracks.iter().map(|track| track.score));
            stacked.leads.extend(tracks.iter().filter_map(|track| track.lead));
        }
        Ok(stacked)
    }

    /// Its spectra measure their own noise.
    fn follow_up(
        &mut self,
        source: SampleSource,
        _levels: &[f64],
        leads: &[Lead],
        watch: &Watch,
    ) -> Result<Vec<Series>, Error> {
        let TrackFinder { grid, scores, .. } = &self.finder;
        let spectra = Spectra::new(grid, source.on_host(), &Spares::default(), self.simd, watch)?;
        let all = leads.iter().filter_map(|lead| spectra.series(&lead.curve(grid)));
        Ok(watch.time("join", || all.filter(|series| scores.leads.passes_first_step(series)).collect()))
    }
}
