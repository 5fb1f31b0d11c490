//! The plain back end, which is the host's own confirming of every block. It is the twin of the fast ones, and searches
//! the spectra that are too short for them.

use fearless_simd::Level;

use super::interface::{SampleSource, Screen};
use crate::error::Error;
use crate::tones::confirm::TrackFinder;
use crate::tones::grid::{Grid, TrackBlock};
use crate::tones::scores::Scores;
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
    fn scores(&mut self, source: SampleSource, rates: &[i32], watch: &Watch) -> Result<Vec<f32>, Error> {
        let grid = &self.finder.grid;
        let spectra = Spectra::new(grid, source.on_host(), self.simd, watch)?;
        let mut scores = Vec::new();
        for &rate in rates {
            let blocks: Vec<TrackBlock> = grid.blocks(rate).collect();
            let tracks = self.finder.best_tracks(&spectra, &blocks, watch)?;
            scores.extend(tracks.iter().map(|track| track.score));
        }
        Ok(scores)
    }
}
