//! The rounds of the search for faint tones.

use super::audit::{self, RELATIVE_TOLERANCE};
use super::screened::Screened;
use super::state::{Checking, Findings, MAX_SIGNALS, Rounds};
use super::subband::Subband;
use crate::error::Error;
use crate::tones::confirm::{BestTrack, Notch, Round, TrackFinder};
use crate::tones::grid::TrackBlock;
use crate::tones::stack::map::Lead;

const MAX_ROUNDS: u64 = 16;
/// A round leaves the tracks under this share of its best one for later. They may be that one's sidelobes. Each score is taken
/// over its own width's threshold, or a narrow track across a wide line could go first and take a part of that out.
const ROUND_SHARE: f32 = 1.0 / 3.0;
/// Under this score a tone does not move the levels, so taking it out uncovers no other. It only adds a little noise, and if
/// the tracks that this lifts over the threshold counted, the rounds might never end.
const FAINT_SCORE: f32 = 40.0;

impl<S: Subband> Rounds<'_, S> {
    /// `masks` are taken out first. `clean` takes the ridges out, and says whether it has changed the subband.
    pub fn run(
        mut self,
        masks: Vec<Notch>,
        clean: fn(&mut Self) -> Result<bool, Error>,
    ) -> Result<Findings, Error> {
        self.take_out(masks)?;
        let leads = self.take_out_tracks(clean)?;
        if !self.findings.is_crowded {
            self.follow_up(&leads)?;
        }
        Ok(self.findings)
    }

    /// Goes on until no track reaches the threshold, and gives the leads that are left.
    fn take_out_tracks(&mut self, clean: fn(&mut Self) -> Result<bool, Error>) -> Result<Vec<Lead>, Error> {
        let TrackFinder { grid, scores, .. } = self.finder;
        let mut is_clean = !self.subband.is_quiet();
        if is_clean {
            clean(self)?;
        }
        let mut rates: Vec<i32> = grid.rates().collect();
        let mut leads: Vec<Lead> = Vec::new();
        let mut candidates = None;
        for round in 0..MAX_ROUNDS {
            if self.findings.is_crowded {
                return Ok(leads);
            }
            let stacked = self.subband.screen(&rates)?;
            leads.retain(|lead| rates.binary_search(&lead.block.rate).is_err());
            leads.extend(stacked.leads);
            let screened = Screened::new(grid, &rates, stacked.scores, candidates.take());
            let to_check = self.blocks_to_check(&screened, round);
            let top = screened.best_above(&self.least_scores(0.0));
            if top.is_none() && to_check.is_empty() {
                return Ok(leads);
            }
            let powers = self.subband.powers(1)?;
            self.best_tracks(&powers, &to_check, &screened)?;
            let Some(top) = top else { return Ok(leads) };
            let tracks = self.leading_tracks(&powers, top, &screened)?;
            if tracks.is_empty() {
                return Ok(leads);
            }
            // A subband that seemed quiet may hold a hump or a ridge after all.
            if !std::mem::replace(&mut is_clean, true) && clean(self)? {
                continue;
            }

            if tracks.iter().all(|track| track.score < FAINT_SCORE) {
                let raised = screened.blocks_above(&self.least_scores(0.0));
                rates.retain(|&rate| raised.iter().any(|block| block.rate == rate));
                candidates = Some(raised);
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
        self.findings.is_crowded = true;
        Ok(leads)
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

    /// For each width, the back end's least score of a block whose true score may reach both the threshold and `floor`
    /// times that.
    fn least_scores(&self, floor: f32) -> Vec<f32> {
        let floor = floor * (1.0 - RELATIVE_TOLERANCE);
        let thresholds = self.finder.scores.thresholds.iter().enumerate();
        thresholds
            .map(|(width, threshold)| threshold * floor.max(1.0) - self.finder.tolerance(width))
            .collect()
    }

    /// The tracks that this round deals with, the least likely in noise first. Only the host's scores choose them.
    fn leading_tracks(
        &mut self,
        powers: &S::Powers,
        top: TrackBlock,
        screened: &Screened,
    ) -> Result<Vec<BestTrack>, Error> {
        let thresholds = &self.finder.scores.thresholds;
        let strength = |track: &BestTrack| track.score / thresholds[track.block.width];
        let floor_of = |tracks: &[BestTrack]| ROUND_SHARE * tracks.iter().map(strength).fold(0.0, f32::max);
        let mut tracks = self.best_tracks(powers, &[top], screened)?;
        let mut others = screened.blocks_above(&self.least_scores(floor_of(&tracks)));
        others.retain(|&block| block != top);
        tracks.extend(self.best_tracks(powers, &others, screened)?);

        let floor = floor_of(&tracks);
        tracks.retain(|track| strength(track) >= floor.max(1.0));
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
