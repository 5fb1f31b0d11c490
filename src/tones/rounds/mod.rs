//! Finds the signals of one subband, strongest first.
//!
//! The search for faint tones assumes steady, white noise, so [cleaning](clean) first makes that true. Then, in a
//! *round*, a back end *screens* the subband: it gives the highest score of each block of tracks. The host confirms the
//! leading ones. They are taken out, and the next round looks at what they hid.

mod audit;
mod clean;
mod screened;

use rayon::ThreadPool;

use super::confirm::{BestTrack, Detection, Notch, Powers, Reshaping, Round, TrackFinder};
use super::grid::TrackBlock;
use super::watch::Watch;
use crate::error::Error;
use audit::RELATIVE_TOLERANCE;
use screened::Screened;

const MAX_ROUNDS: u64 = 16;
/// A subband with more signals than this is crowded.
const MAX_SIGNALS: usize = 600;
/// A round leaves the tracks under this share of its best one for later. They may be that one's sidelobes.
const ROUND_SHARE: f32 = 1.0 / 3.0;
/// Under this score a tone does not move the levels, so taking it out changes nothing at other chirp rates.
const FAINT_SCORE: f32 = 40.0;

/// What the rounds ask of a subband, whatever it is made of.
pub(super) trait Subband {
    type Powers: Powers + Send;

    /// The back end's highest score in each of the [blocks](super::grid::Grid::blocks_of) of these chirp rates.
    fn screen(&mut self, rates: &[i32]) -> Result<Vec<f32>, Error>;

    /// The same from the CPU back end, for checking a device.
    fn screen_on_cpu(&mut self, rates: &[i32]) -> Result<Vec<f32>, Error>;

    /// Whether it is known to have no strong signal, and noise that is steady.
    fn is_quiet(&self) -> bool;

    /// How many times shorter than the grid's its spectra can be made, apart from 1.
    fn shortenings(&self) -> Vec<usize>;

    fn powers(&mut self, shortening: usize) -> Result<Self::Powers, Error>;

    /// Puts noise in the place of all that lies in these notches. `seed` chooses the noise.
    fn take_out(&mut self, notches: &[Notch], seed: u64) -> Result<(), Error>;

    fn reshape(&mut self, reshaping: &Reshaping, seed: u64) -> Result<(), Error>;

    /// Makes the noise steady, and says whether it had to.
    fn flatten_in_time(&mut self, taken_out: &[Notch], seed: u64) -> Result<bool, Error>;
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
    /// All that has been replaced by noise.
    pub taken_out: Vec<Notch>,
    /// The rounds ran out before the tones did.
    pub is_crowded: bool,
}

/// The search of one subband.
pub(super) struct Rounds<'a, S> {
    pub subband: &'a mut S,
    pub finder: &'a TrackFinder,
    pub checking: Checking,
    /// Chooses the noise that replaces signals, and the blocks that are checked.
    pub seed: u64,
    pub pool: &'a ThreadPool,
    pub watch: &'a Watch<'a>,
    /// What has been found so far.
    pub findings: Findings,
}

impl<S: Subband> Rounds<'_, S> {
    /// `masks` are taken out first.
    pub fn run(mut self, masks: Vec<Notch>) -> Result<Findings, Error> {
        let TrackFinder { grid, scores, .. } = self.finder;
        self.take_out(masks)?;
        let mut is_clean = !self.subband.is_quiet();
        if is_clean {
            self.clean()?;
        }
        let mut rates: Vec<i32> = grid.rates().collect();
        for round in 0..MAX_ROUNDS {
            if self.findings.is_crowded {
                return Ok(self.findings);
            }
            let screened = Screened::new(grid, &rates, self.subband.screen(&rates)?);
            let to_check = self.blocks_to_check(&screened, round);
            let top = screened.best_above(&self.least_scores(0.0));
            if top.is_none() && to_check.is_empty() {
                return Ok(self.findings);
            }
            let powers = self.subband.powers(1)?;
            self.best_tracks(&powers, &to_check, &screened)?;
            let Some(top) = top else { return Ok(self.findings) };
            let tracks = self.leading_tracks(&powers, top, &screened)?;
            if tracks.is_empty() {
                return Ok(self.findings);
            }
            // A subband that seemed quiet may hold a hump or a ridge after all.
            if !std::mem::replace(&mut is_clean, true) && self.clean()? {
                continue;
            }

            if tracks.iter().all(|track| track.score < FAINT_SCORE) {
                let raised = screened.blocks_above(&self.least_scores(0.0));
                rates.retain(|&rate| raised.iter().any(|block| block.rate == rate));
            }
            let mut round = Round::new(&powers, scores, &self.findings.taken_out);
            for track in tracks.iter().take(MAX_SIGNALS) {
                self.watch.check()?;
                self.watch.time("fit", || round.add_track(track));
            }
            let (detections, notches) = round.finish();
            drop(powers);
            self.findings.detections.extend(detections);
            self.take_out(notches)?;
        }
        Ok(Findings { is_crowded: true, ..self.findings })
    }

    fn take_out(&mut self, mut notches: Vec<Notch>) -> Result<(), Error> {
        if !notches.is_empty() {
            self.subband.take_out(&notches, self.next_seed())?;
            self.findings.taken_out.append(&mut notches);
            self.findings.is_crowded |= self.findings.taken_out.len() > MAX_SIGNALS;
        }
        Ok(())
    }

    fn next_seed(&self) -> u64 {
        self.seed ^ ((self.findings.taken_out.len() as u64) << 48)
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
        let place = |track: &BestTrack| (track.block.width, track.block.rate, track.block.index);
        tracks.sort_by(|a, b| a.ln_false_alarms.total_cmp(&b.ln_false_alarms).then(place(a).cmp(&place(b))));
        Ok(tracks)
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
