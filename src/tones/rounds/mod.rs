//! Finds the tones of one subband, strongest first.
//!
//! In a *round*, a back end *screens* the subband: it gives the highest score of each block of tracks. The host confirms
//! the leading ones. They are taken out, and the next round looks at what they hid.

mod audit;
mod screened;

use rayon::ThreadPool;

use super::confirm::{BestTrack, Detection, Notch, Powers, TrackFinder, accept};
use super::grid::TrackBlock;
use super::watch::Watch;
use crate::error::Error;
use audit::RELATIVE_TOLERANCE;
use screened::Screened;

const MAX_ROUNDS: u64 = 16;
/// A round leaves the tracks under this share of its best one for later. They may be that one's sidelobes.
const ROUND_SHARE: f32 = 1.0 / 3.0;
/// Under this score a tone does not move the levels, so taking it out changes nothing at other chirp rates.
const FAINT_SCORE: f32 = 40.0;

/// What the rounds ask of a subband, whatever it is made of.
pub(super) trait Subband {
    type Powers: Powers;

    /// The back end's highest score in each of the [blocks](super::grid::Grid::blocks_of) of these chirp rates.
    fn screen(&mut self, rates: &[i32]) -> Result<Vec<f32>, Error>;

    /// The same from the CPU back end, for checking a device.
    fn screen_on_cpu(&mut self, rates: &[i32]) -> Result<Vec<f32>, Error>;

    fn powers(&mut self) -> Result<Self::Powers, Error>;

    /// Puts noise in the place of all that lies in these notches. `seed` chooses the noise.
    fn take_out(&mut self, notches: &[Notch], seed: u64) -> Result<(), Error>;
}

/// How far the back end's scores are checked against the host's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Checking {
    /// The host itself screens.
    None,
    /// Those of the blocks that are confirmed, and any that is too low to be believed.
    Usual,
    /// Also those of a few blocks in which nothing was found.
    WithSpotChecks,
}

#[derive(Default)]
pub(super) struct Findings {
    pub detections: Vec<Detection>,
    /// The rounds ran out before the tones did.
    pub is_crowded: bool,
}

/// The search of one subband.
pub(super) struct Rounds<'a, S> {
    pub subband: S,
    pub finder: &'a TrackFinder,
    pub checking: Checking,
    /// Chooses the noise that replaces signals, and the blocks that are checked.
    pub seed: u64,
    pub pool: &'a ThreadPool,
    pub watch: &'a Watch<'a>,
}

impl<S: Subband> Rounds<'_, S> {
    /// `masks` are taken out before the first round.
    pub fn run(mut self, masks: Vec<Notch>) -> Result<Findings, Error> {
        let TrackFinder { grid, scores, .. } = self.finder;
        let mut findings = Findings::default();
        let mut rates: Vec<i32> = grid.rates().collect();
        let mut taken_out = Vec::new();
        let mut to_take_out = masks;
        for round in 0..MAX_ROUNDS {
            if !to_take_out.is_empty() {
                self.subband.take_out(&to_take_out, self.seed ^ (round << 56))?;
                taken_out.append(&mut to_take_out);
            }
            let screened = Screened::new(grid, &rates, self.subband.screen(&rates)?);
            let to_check = self.blocks_to_check(&screened, round);
            let Some(top) = screened.best_above(&self.least_scores(0.0)) else {
                if !to_check.is_empty() {
                    let powers = self.subband.powers()?;
                    self.best_tracks(&powers, &to_check, &screened)?;
                }
                return Ok(findings);
            };
            let powers = self.subband.powers()?;
            self.best_tracks(&powers, &to_check, &screened)?;
            let tracks = self.leading_tracks(&powers, top, &screened)?;

            let faint = FAINT_SCORE.min(scores.thresholds[0] / ROUND_SHARE);
            if tracks.iter().all(|track| track.score < faint) {
                rates.retain(|&rate| tracks.iter().any(|track| track.block.rate == rate));
            }
            let accepted =
                self.watch.time("fit", || accept(&powers, scores, &tracks, &taken_out, self.watch))?;
            findings.detections.extend(accepted.detections);
            to_take_out = accepted.notches;
            if to_take_out.is_empty() {
                return Ok(findings);
            }
        }
        Ok(Findings { is_crowded: true, ..findings })
    }

    /// The blocks that the host works out only to check the back end.
    fn blocks_to_check(&self, screened: &Screened, round: u64) -> Vec<TrackBlock> {
        let mut blocks = Vec::new();
        if self.checking != Checking::None {
            blocks.extend(audit::suspect(screened));
        }
        if self.checking == Checking::WithSpotChecks && round == 0 {
            blocks.extend(audit::spot_checks(screened, self.finder.grid.widths, self.seed));
        }
        blocks
    }

    /// For each width, the back end's least score of a block whose true score may reach both the threshold and `floor`.
    fn least_scores(&self, floor: f32) -> Vec<f32> {
        let floor = floor * (1.0 - RELATIVE_TOLERANCE);
        let thresholds = self.finder.scores.thresholds.iter().enumerate();
        thresholds.map(|(width, threshold)| threshold.max(floor) - self.finder.tolerance(width)).collect()
    }

    /// The tracks that this round deals with, the least likely in noise first. Only the host's scores choose them.
    fn leading_tracks(
        &mut self,
        powers: &S::Powers,
        top: TrackBlock,
        screened: &Screened,
    ) -> Result<Vec<BestTrack>, Error> {
        let floor_of =
            |tracks: &[BestTrack]| tracks.iter().map(|track| ROUND_SHARE * track.score).fold(0.0, f32::max);
        let mut tracks = self.best_tracks(powers, &[top], screened)?;
        let mut others = screened.blocks_above(&self.least_scores(floor_of(&tracks)));
        others.retain(|&block| block != top);
        tracks.extend(self.best_tracks(powers, &others, screened)?);

        let scores = &self.finder.scores;
        let floor = floor_of(&tracks);
        tracks.retain(|track| track.score >= floor.max(scores.thresholds[track.block.width]));
        let mut ranked: Vec<(f32, BestTrack)> = tracks
            .into_iter()
            .map(|track| (scores.ln_chance(track.block.width, track.score), track))
            .collect();
        let place = |track: &BestTrack| (track.block.width, track.block.rate, track.block.index);
        ranked.sort_by(|(a_chance, a), (b_chance, b)| {
            a_chance.total_cmp(b_chance).then(place(a).cmp(&place(b)))
        });
        Ok(ranked.into_iter().map(|(_, track)| track).collect())
    }

    /// The host's best track of each block. Fails if a device's scores disagree with them.
    fn best_tracks(
        &mut self,
        powers: &S::Powers,
        blocks: &[TrackBlock],
        screened: &Screened,
    ) -> Result<Vec<BestTrack>, Error> {
        let Self { finder, watch, .. } = *self;
        let tracks = self.pool.install(|| finder.best_tracks(powers, blocks, watch))?;
        if self.checking != Checking::None {
            audit::check(finder, screened, &tracks, |rate| self.subband.screen_on_cpu(&[rate]))?;
        }
        Ok(tracks)
    }
}
