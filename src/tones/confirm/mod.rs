//! Finds the tones of one subband, strongest first.
//!
//! A *round* screens the subband, and the host works out the best [track](track) of each block that may hold a hit. A
//! track that does not owe its score to a better one is [fitted](line), and becomes a hit. Then the hits are
//! [peeled](peel) off the samples, and the next round looks at what they hid.

mod audit;
mod flank;
pub(super) mod line;
pub(super) mod notch;
mod peel;
pub(super) mod track;

use rayon::ThreadPool;

use super::cut::store::Store;
use super::grid::Block;
use super::samples::Sample;
use super::screen::{Screen, Source};
use super::spectra::Spectra;
use super::watch::Watch;
use crate::compute::cpu::CpuFeatures;
use crate::error::Error;
use audit::RELATIVE_TOLERANCE;
use flank::Flank;
use line::{Fit, Line};
use notch::{Notch, score_apart};
use track::{PlainScreen, Track};

const MAX_ROUNDS: u64 = 16;
/// A round leaves the tracks under this share of its best one for later. They may be that one's sidelobes.
const ROUND_SHARE: f32 = 1.0 / 3.0;
/// Under this score a tone does not move the levels, so peeling it changes nothing at other chirp rates.
const FAINT_SCORE: f32 = 40.0;
/// A signal can lend power to a track that passes this many bins from its notch and its sidelobes.
const LENDING_BINS: f64 = 12.0;
/// A track that runs this near to a notch is a remnant of what was there.
const REMNANT_BINS: f64 = 2.0;
/// A flank of this many times the noise's power belongs to a signal.
const SIGNAL_FLANK: f32 = 2.0;

/// A tone in a subband.
pub(super) struct Found {
    pub fit: Fit,
    pub false_alarms: f64,
    /// Its power over the least that makes a hit.
    pub strength: f64,
}

#[derive(Default)]
pub(super) struct Findings {
    pub tones: Vec<Found>,
    /// The rounds ran out before the tones did.
    pub is_crowded: bool,
}

/// What searches the subbands of one grid.
pub(super) struct Examiner<'a> {
    pub screen: Box<dyn Screen + 'a>,
    pub plain: PlainScreen,
    /// Present if the screen is a device's, and must be checked.
    pub auditor: Option<CpuFeatures>,
    pub samples: Vec<Sample>,
    pub pool: &'a ThreadPool,
    pub watch: &'a Watch<'a>,
}

/// One subband of a store.
pub(super) struct Subject<'a> {
    pub store: &'a mut Store,
    pub index: usize,
    pub masks: Vec<Notch>,
    /// Chooses the noise that replaces signals, and the blocks that are checked.
    pub seed: u64,
    /// Whether to check a device even if it finds nothing.
    pub is_audited: bool,
}

impl Examiner<'_> {
    pub fn examine(
        &mut self,
        Subject { store, index, masks, seed, is_audited }: Subject,
    ) -> Result<Findings, Error> {
        let (grid, pool, watch) = (self.plain.grid, self.pool, self.watch);
        let (mut findings, mut rates) = (Findings::default(), Vec::from_iter(grid.rates()));
        let mut is_on_device = store.resident(index).is_some() && masks.is_empty();
        if !is_on_device {
            watch.time("fetch", || store.fetch(index, &mut self.samples))?;
        }
        let (mut peeled, mut pending) = (Vec::new(), masks);
        for round in 0..MAX_ROUNDS {
            if !pending.is_empty() {
                self.samples =
                    pool.install(|| peel::peel(&grid, &self.samples, &pending, seed ^ round << 56, watch))?;
                peeled.append(&mut pending);
            }
            let screened =
                self.screen(store.resident(index).filter(|_| is_on_device).map(Source::Device), &rates)?;
            let mut checked = Vec::from_iter(self.auditor.and_then(|_| audit::suspect(&screened)));
            if is_audited && round == 0 && self.auditor.is_some() {
                checked.extend(audit::spot_checks(&screened, grid.widths, seed));
            }
            if checked.is_empty() && self.promising(&screened, 0.0).next().is_none() {
                return Ok(findings);
            }
            if std::mem::take(&mut is_on_device) {
                watch.time("fetch", || store.fetch(index, &mut self.samples))?;
            }
            let (plain, samples, auditor) = (&self.plain, &self.samples, self.auditor);
            let spectra = pool.install(|| Spectra::new(&grid, samples, watch))?;
            let tracks_of = |blocks: &[Block]| {
                pool.install(|| {
                    let tracks = plain.best_tracks(&spectra, blocks, watch)?;
                    auditor
                        .map_or(Ok(()), |cpu| audit::check(plain, cpu, samples, &screened, &tracks, watch))?;
                    Ok(tracks)
                })
            };
            tracks_of(&checked)?;
            let tracks = self.leading_tracks(&screened, tracks_of)?;
            if tracks
                .iter()
                .all(|track| track.score < FAINT_SCORE.min(self.plain.scores.thresholds[0] / ROUND_SHARE))
            {
                rates.retain(|&rate| tracks.iter().any(|track| track.block.rate == rate));
            }
            pending = watch.time("fit", || self.accept(&spectra, &tracks, &peeled, &mut findings.tones))?;
            if pending.is_empty() {
                return Ok(findings);
            }
        }
        Ok(Findings { is_crowded: true, ..findings })
    }

    /// Screens the subband where it is on a device, or else the host's samples.
    pub fn screen(&mut self, on_device: Option<Source>, rates: &[i32]) -> Result<Vec<(Block, f32)>, Error> {
        let Self { screen, plain, samples, watch, .. } = self;
        let mut scores = || screen.scores(on_device.unwrap_or(Source::Host(samples)), rates, watch);
        // Waiting for a device must not hold up one of the pool's threads.
        let scores = if self.auditor.is_some() { scores() } else { self.pool.install(scores) }?;
        Ok(rates.iter().flat_map(|&rate| plain.grid.blocks(rate)).zip(scores).collect())
    }

    /// The blocks whose true score may reach both the threshold and `floor`.
    fn promising<'a>(
        &self,
        screened: &'a [(Block, f32)],
        floor: f32,
    ) -> impl Iterator<Item = &'a (Block, f32)> + use<'a> {
        let least = |(width, threshold): (usize, &f32)| {
            threshold.max(floor * (1.0 - RELATIVE_TOLERANCE)) - self.plain.tolerance(width)
        };
        let least: Vec<f32> = self.plain.scores.thresholds.iter().enumerate().map(least).collect();
        screened.iter().filter(move |(block, score)| *score >= least[block.width])
    }

    /// The tracks that this round deals with, the least likely in noise first. Only the host's scores choose them.
    fn leading_tracks(
        &self,
        screened: &[(Block, f32)],
        tracks_of: impl Fn(&[Block]) -> Result<Vec<Track>, Error>,
    ) -> Result<Vec<Track>, Error> {
        let floor =
            |tracks: &[Track]| tracks.iter().map(|track| ROUND_SHARE * track.score).fold(0.0, f32::max);
        let top = self.promising(screened, 0.0).max_by(|a, b| a.1.total_cmp(&b.1)).map(|&(block, _)| block);
        let mut tracks = tracks_of(top.as_slice())?;
        let others = self
            .promising(screened, floor(&tracks))
            .map(|&(block, _)| block)
            .filter(|&block| Some(block) != top);
        tracks.extend(tracks_of(&Vec::from_iter(others))?);
        let (floor, scores) = (floor(&tracks), &self.plain.scores);
        tracks.retain(|track| track.score >= floor.max(scores.thresholds[track.block.width]));
        let rank = |Track { block, score, .. }: &Track| {
            // These logarithms are negative, so the largest bits are the least likely.
            (!scores.ln_chance(block.width, *score).to_bits(), block.width, block.rate, block.index)
        };
        tracks.sort_by_cached_key(rank);
        Ok(tracks)
    }

    /// Adds the tracks that are new tones to `tones`. Gives the notches of all that is to be peeled.
    fn accept(
        &self,
        spectra: &Spectra,
        tracks: &[Track],
        peeled: &[Notch],
        tones: &mut Vec<Found>,
    ) -> Result<Vec<Notch>, Error> {
        let (PlainScreen { grid, scores, .. }, mut notches) = (&self.plain, Vec::new());
        for track in tracks {
            self.watch.check()?;
            let (line, threshold) = (track.line, scores.thresholds[track.block.width]);
            // At this track's chirp rate, a signal of another drift is smeared by the difference.
            let lending = |notch: &Notch| {
                LENDING_BINS + notch.sidelobes + line.width + (line.slope - notch.slope).abs() / 2.0
            };
            let (own, count) = score_apart(track, &notches, grid, lending);
            let is_even = own * grid.spectra as f32 >= 0.8 * track.score * count as f32;
            if count < grid.spectra && !(own >= threshold && is_even && 2 * count > grid.spectra) {
                continue;
            }
            let (new, _) = score_apart(track, peeled, grid, |_| REMNANT_BINS + line.width / 2.0);
            let fit = line.fit(spectra, scores.knee);
            notches.push(Notch::around(fit, spectra));
            if new >= 0.5 * track.score && !self.is_uneven_noise(spectra, track, fit.line) {
                let false_alarms = scores.false_alarms(track.block.width, track.score);
                let strength =
                    f64::from(track.score / threshold).max(fit.power / scores.least_power(fit.line.width));
                tones.push(Found { fit, false_alarms, strength });
            }
        }
        Ok(notches)
    }

    /// Whether a track passes the threshold only because the noise is a little high there, over too few bins to move
    /// their level. That happens beside a sharp step in the noise.
    fn is_uneven_noise(&self, spectra: &Spectra, track: &Track, line: Line) -> bool {
        let (scores, width) = (&self.plain.scores, track.block.width);
        let flank =
            Flank::both(spectra, line).iter_mut().filter_map(|flank| flank.raised_power(0)).reduce(f32::max);
        flank.is_some_and(|flank| {
            flank < SIGNAL_FLANK
                && scores.of_sum(width, scores.sum(width, track.score) / f64::from(flank))
                    < scores.thresholds[width]
        })
    }
}
