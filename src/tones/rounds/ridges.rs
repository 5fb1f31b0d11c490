//! Follows the signals that stand out with no search, and takes them out.

use super::state::{MAX_SIGNALS, Rounds};
use super::subband::Subband;
use crate::error::Error;
use crate::tones::confirm::{Detection, Notch, Peak, Round};

const MAX_PASSES: usize = 6;
/// A ridge is followed in shortened spectra only if it is this many times as strong in those.
const SHORT_HANDICAP: f32 = 2.0;
/// One pass tries at most this many peaks. Any more are clicks.
const MAX_TRIES: usize = 4 * MAX_SIGNALS;

/// A subband as it is at one time.
pub(super) struct View<S: Subband> {
    powers: S::Powers,
    pub overview: S::Overview,
}

/// What is left of a view's peaks.
pub(super) enum Left<S: Subband> {
    /// None was a ridge, so the view still holds.
    Everything(View<S>),
    /// Some have had to wait.
    Peaks,
    Nothing,
}

/// Whether the noise may still have bursts at some frequencies.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Bursts {
    Flattened,
    /// A faint ridge is then left for later.
    Possible,
}

/// What one pass through the peaks has found.
struct Ridges {
    detections: Vec<Detection>,
    notches: Vec<Notch>,
    /// The power of the strongest peak that has had to wait, as a share of that of the subband's noise.
    waiting_share: f32,
}

impl<S: Subband> Rounds<'_, S> {
    /// This is all the cleaning that a subband needs if its noise is white and steady. Says whether it has changed that.
    pub fn take_out_all_ridges(&mut self) -> Result<bool, Error> {
        let known = self.findings.taken_out.len();
        let view = self.view()?;
        self.take_out_ridges(view, 0.0, Bursts::Flattened)?;
        Ok(self.findings.taken_out.len() > known)
    }

    pub(super) fn view(&mut self) -> Result<View<S>, Error> {
        let powers = self.subband.powers(1)?;
        let Self { pool, watch, .. } = *self;
        let overview = pool.install(|| watch.time("peaks", || S::overview(&powers)));
        Ok(View { powers, overview })
    }

    /// Goes on until no peak that has had to wait has over this share of the noise's power.
    pub(super) fn take_out_ridges(
        &mut self,
        mut view: View<S>,
        least_share: f32,
        bursts: Bursts,
    ) -> Result<Left<S>, Error> {
        for _ in 0..MAX_PASSES {
            let Ridges { detections, notches, waiting_share } = self.follow_ridges(&view, bursts)?;
            if notches.is_empty() {
                return Ok(Left::Everything(view));
            }
            drop(view);
            self.findings.detections.extend(detections);
            self.take_out(notches)?;
            if waiting_share == 0.0 || self.findings.is_crowded {
                return Ok(Left::Nothing);
            }
            if waiting_share < least_share {
                break;
            }
            view = self.view()?;
        }
        Ok(Left::Peaks)
    }

    fn follow_ridges(
        &mut self,
        View { powers, overview }: &View<S>,
        bursts: Bursts,
    ) -> Result<Ridges, Error> {
        let Self { finder, watch, .. } = *self;
        let mut peaks = overview.as_ref().to_vec();
        peaks.extend(self.subband.peaks_in_short_spectra()?);
        let rank = |peak: &Peak| {
            if peak.shortening == 1 { peak.power * peak.bins as f32 } else { peak.power / SHORT_HANDICAP }
        };
        peaks.sort_by(|a, b| rank(b).total_cmp(&rank(a)));

        let mut round = Round::new(powers, &finder.scores, &self.findings.taken_out);
        let mut short: Option<(usize, S::Powers)> = None;
        let mut waiting = Vec::new();
        let mut tries = 0;
        for peak in &peaks {
            if round.explains(peak) {
                continue;
            }
            if round.must_wait(peak) {
                waiting.push(peak);
                continue;
            }
            watch.check()?;
            if peak.shortening > 1 && short.as_ref().is_none_or(|(made, _)| *made != peak.shortening) {
                drop(short.take());
                short = Some((peak.shortening, self.subband.powers(peak.shortening)?));
            }
            let seen_in = short.as_ref().filter(|_| peak.shortening > 1).map_or(powers, |(_, short)| short);
            let known = round.count();
            watch.time("follow", || round.add_peak(peak, seen_in));
            if bursts == Bursts::Possible && peak.spectrum.is_some() && round.count() > known {
                self.findings.has_doubtful_ridges |= round.forget_speckle();
            }
            tries += 1;
            if tries == MAX_TRIES || round.count() > MAX_SIGNALS {
                break;
            }
        }
        waiting.retain(|peak| !round.explains(peak));
        let share = |peak: &&Peak| peak.power * peak.shortening as f32 / finder.grid.length as f32;
        let waiting_share = waiting.iter().map(share).fold(0.0, f32::max);
        let (detections, notches) = round.finish();
        Ok(Ridges { detections, notches, waiting_share })
    }
}
