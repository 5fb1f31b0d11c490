//! Makes a subband's noise steady and white, before the search for faint tones.
//!
//! The order matters. Humps go first, or their noise would be taken for peaks. Ridges go before the noise is flattened in
//! time, or they would count as noise, and the flattening would give them sidebands. Only then does the noise's true
//! shape show, and what the bursts have hidden.

use super::state::{MAX_SIGNALS, Rounds};
use super::subband::Subband;
use crate::error::Error;
use crate::tones::confirm::{Detection, Notch, Overview, Peak, Reshaping, Round, peaks_in};

const MAX_PASSES: usize = 6;
/// A ridge is followed in shortened spectra only if it is this many times as strong in those.
const SHORT_HANDICAP: f32 = 2.0;
/// A ridge with this share of the noise's power would upset the measuring of its level.
const LOUD_SHARE: f32 = 0.02;
/// One pass tries at most this many peaks. Any more are clicks.
const MAX_TRIES: usize = 4 * MAX_SIGNALS;

/// A subband as it is at one time.
struct View<P> {
    powers: P,
    overview: Overview,
}

/// What is left of a view's peaks.
enum Left<P> {
    /// None was a ridge, so the view still holds.
    Everything(View<P>),
    /// Some have had to wait.
    Peaks,
    Nothing,
}

/// What one pass through the peaks has found.
struct Ridges {
    detections: Vec<Detection>,
    notches: Vec<Notch>,
    /// The power of the strongest peak that has had to wait, as a share of that of the subband's noise.
    waiting_share: f32,
}

impl<S: Subband> Rounds<'_, S> {
    /// Says whether it has changed the subband.
    pub fn clean(&mut self) -> Result<bool, Error> {
        let known = self.findings.taken_out.len();
        let mut view = self.view()?;
        let humps = view.overview.shape.without_humps();
        if let Some(humps) = &humps {
            view = self.reshape(view, humps)?;
        }
        let mut left = self.take_out_ridges(view, LOUD_SHARE)?;

        let was_unsteady = self.subband.flatten_in_time(&self.findings.taken_out, !self.next_seed())?;
        if !was_unsteady && let Left::Peaks = left {
            let view = self.view()?;
            left = self.take_out_ridges(view, 0.0)?;
        }
        let view = match left {
            Left::Everything(view) if !was_unsteady => view,
            _ => self.view()?,
        };
        let whitening = view.overview.shape.whitening(humps.as_ref().filter(|_| was_unsteady));
        if was_unsteady {
            let view = match &whitening {
                Some(whitening) => self.reshape(view, whitening)?,
                None => view,
            };
            self.take_out_ridges(view, 0.0)?;
        } else if let Some(whitening) = &whitening {
            drop(view);
            self.subband.reshape(whitening, self.next_seed().rotate_left(1))?;
        }
        Ok(was_unsteady || humps.or(whitening).is_some() || self.findings.taken_out.len() > known)
    }

    fn view(&mut self) -> Result<View<S::Powers>, Error> {
        let powers = self.subband.powers(1)?;
        let Self { pool, watch, .. } = *self;
        let overview = pool.install(|| watch.time("peaks", || Overview::of(&powers)));
        Ok(View { powers, overview })
    }

    fn reshape(&mut self, view: View<S::Powers>, reshaping: &Reshaping) -> Result<View<S::Powers>, Error> {
        drop(view);
        self.subband.reshape(reshaping, self.next_seed().rotate_left(1))?;
        self.view()
    }

    /// Goes on until no peak that has had to wait has over this share of the noise's power.
    fn take_out_ridges(
        &mut self,
        mut view: View<S::Powers>,
        least_share: f32,
    ) -> Result<Left<S::Powers>, Error> {
        for _ in 0..MAX_PASSES {
            let Ridges { detections, notches, waiting_share } = self.follow_ridges(&view)?;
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

    fn follow_ridges(&mut self, View { powers, overview }: &View<S::Powers>) -> Result<Ridges, Error> {
        let Self { finder, pool, watch, .. } = *self;
        let mut peaks: Vec<Peak> = overview.steady_lines().collect();
        peaks.extend(&overview.peaks);
        for shortening in self.subband.shortenings() {
            let short = self.subband.powers(shortening)?;
            peaks.extend(pool.install(|| watch.time("peaks", || peaks_in(&short, shortening))));
        }
        let rank = |peak: &Peak| if peak.shortening == 1 { peak.power } else { peak.power / SHORT_HANDICAP };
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
            watch.time("follow", || round.add_peak(peak, seen_in));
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
