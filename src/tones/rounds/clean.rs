//! Makes a subband's noise steady and white, before the search for faint tones.
//!
//! The order matters. Humps go first, or their noise would be taken for peaks. Ridges go before the noise is flattened in
//! time, or they would count as noise, and the flattening would give them sidebands. That may then bring more to light.

use super::{MAX_SIGNALS, Rounds, Subband};
use crate::error::Error;
use crate::tones::confirm::{Overview, Peak, Round, peaks_in};

const MAX_PASSES: usize = 12;
/// A ridge is followed in shortened spectra only if it is this many times as strong in those.
const SHORT_HANDICAP: f32 = 2.0;
/// One pass tries at most this many peaks. Any more are clicks.
const MAX_TRIES: usize = 4 * MAX_SIGNALS;

impl<S: Subband> Rounds<'_, S> {
    /// Says whether it has changed the subband.
    pub fn clean(&mut self) -> Result<bool, Error> {
        let known = self.findings.taken_out.len();
        let mut has_flattened = false;
        let mut is_flat_in_time = false;
        let mut may_have_humps = true;
        for _ in 0..MAX_PASSES {
            let powers = self.subband.powers(1)?;
            let overview = self.pool.install(|| self.watch.time("peaks", || Overview::of(&powers)));
            if std::mem::take(&mut may_have_humps)
                && let Some(humps) = overview.humps()
            {
                drop(powers);
                self.subband.flatten_in_frequency(&humps)?;
                has_flattened = true;
                continue;
            }
            let are_peaks_left = self.take_out_ridges(powers, overview)?;
            if are_peaks_left && !self.findings.is_crowded {
                continue;
            }
            let seed = !self.next_seed();
            if is_flat_in_time || !self.subband.flatten_in_time(&self.findings.taken_out, seed)? {
                break;
            }
            is_flat_in_time = true;
            has_flattened = true;
            may_have_humps = true;
        }
        Ok(has_flattened || self.findings.taken_out.len() > known)
    }

    /// Says whether any peak has had to wait.
    fn take_out_ridges(&mut self, powers: S::Powers, overview: Overview) -> Result<bool, Error> {
        let Self { finder, pool, watch, .. } = *self;
        let mut peaks: Vec<Peak> = overview.steady_lines().collect();
        peaks.extend(overview.peaks);
        for shortening in self.subband.shortenings() {
            let short = self.subband.powers(shortening)?;
            peaks.extend(pool.install(|| watch.time("peaks", || peaks_in(&short, shortening))));
        }
        let rank = |peak: &Peak| if peak.shortening == 1 { peak.power } else { peak.power / SHORT_HANDICAP };
        peaks.sort_by(|a, b| rank(b).total_cmp(&rank(a)));

        let mut round = Round::new(&powers, &finder.scores, &self.findings.taken_out);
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
            let seen_in = short.as_ref().filter(|_| peak.shortening > 1).map_or(&powers, |(_, short)| short);
            watch.time("follow", || round.add_peak(peak, seen_in));
            tries += 1;
            if tries == MAX_TRIES || round.count() > MAX_SIGNALS {
                break;
            }
        }
        let are_peaks_left = waiting.iter().any(|peak| !round.explains(peak));
        let (detections, notches) = round.finish();
        drop(short);
        drop(powers);
        self.findings.detections.extend(detections);
        self.take_out(notches)?;
        Ok(are_peaks_left)
    }
}
