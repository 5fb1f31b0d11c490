//! The ledger: the list of reported signals and of bests. It alone knows about overflow, and about the rules
//! that depend on what was found earlier.

use serde::{Deserialize, Serialize};

use crate::formats::signal::{Kind, Signal};
use crate::v8::detect::RawSignal;
use crate::v8::detect::locate::locate;
use crate::v8::plan::Plan;
use crate::v8::screen::{Floors, Place};

/// A Gaussian must score above this to become the first best.
const FIRST_GAUSSIAN_SCORE: f32 = -12.0;

/// Reported signals must be entered in the order of the search. Those that only compete for best may
/// come in any order, but after every reported one that precedes them.
pub(crate) struct Ledger<'a> {
    plan: &'a Plan,
    pub entries: Entries,
}

/// All that a ledger remembers. Checkpoints hold it under these names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entries {
    reported: Vec<Signal>,
    bests: [Option<Best>; 5],
    /// Whether a Gaussian fit has been made.
    #[serde(rename = "gaussian_gated")]
    pub has_fitted_gaussian: bool,
    /// Where the first Gaussian was reported.
    first_gaussian: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Best {
    score: f32,
    #[serde(rename = "site")]
    place: Place,
    signal: Signal,
}

impl Entries {
    pub fn reported_count(&self) -> usize {
        self.reported.len()
    }
}

impl<'a> Ledger<'a> {
    pub fn new(plan: &'a Plan, entries: Entries) -> Self {
        Self { plan, entries }
    }

    /// Takes in what was found at one place, in the order found, until the search overflows.
    pub fn enter(&mut self, place: Place, found: impl IntoIterator<Item = RawSignal>) {
        let chirp_hz_per_s = self.plan.pairs[place.pair].chirp_hz_per_s;
        let fft_len = self.plan.length_of(place.pair).length;
        for raw in found {
            if self.has_overflowed() {
                return;
            }
            let score = raw.score;
            let reported = raw.reported;
            let signal = locate(&self.plan.header, fft_len, chirp_hz_per_s, raw);
            if reported {
                self.entries.reported.push(signal.clone());
            }
            if reported && place.kind == Kind::Gaussian {
                self.entries.first_gaussian.get_or_insert(place);
            }
            if (reported || self.accepts_unreported(place)) && self.would_lead(place, score) {
                self.entries.bests[place.kind as usize] = Some(Best { score, place, signal });
            }
        }
    }

    /// Once a Gaussian is reported, later fits compete only if they are reported too.
    pub fn accepts_unreported(&self, place: Place) -> bool {
        place.kind != Kind::Gaussian || self.entries.first_gaussian.is_none_or(|first| place < first)
    }

    /// Whether this score beats the best of its kind. The first of equals wins.
    pub fn would_lead(&self, place: Place, score: f32) -> bool {
        let is_earlier_equal = |best: &Best| score == best.score && place < best.place;
        score > self.score_to_beat(place.kind)
            || self.entries.bests[place.kind as usize].as_ref().is_some_and(is_earlier_equal)
    }

    fn score_to_beat(&self, kind: Kind) -> f32 {
        match (&self.entries.bests[kind as usize], kind) {
            (Some(best), _) => best.score,
            (None, Kind::Gaussian) => FIRST_GAUSSIAN_SCORE,
            (None, Kind::Pulse) => self.plan.header.pulse.display_thresh as f32,
            (None, _) => 0.0,
        }
    }

    pub fn has_overflowed(&self) -> bool {
        self.entries.reported.len() >= self.plan.header.max_signals
    }

    /// The floors that follow from the bests so far. For each kind, `assured` gives a score that some place
    /// is sure to reach, although it has not been entered yet.
    pub fn floors(&self, assured: impl Fn(Kind) -> f32) -> Floors {
        let best_score = |kind| match (kind, self.entries.first_gaussian) {
            (Kind::Gaussian, Some(_)) => f32::INFINITY,
            _ => self.score_to_beat(kind).max(assured(kind)),
        };
        Floors { wants_first_fit: !self.entries.has_fitted_gaussian, ..Floors::new(self.plan, best_score) }
    }

    /// The reported signals, and the bests. An overflow has no bests.
    pub fn close(self) -> (Vec<Signal>, Vec<Signal>) {
        if self.has_overflowed() {
            return (self.entries.reported, Vec::new());
        }
        let bests = self.entries.bests.into_iter().flatten().map(|best| best.signal).collect();
        (self.entries.reported, bests)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::signal::Detail;
    use crate::v8::fixtures::noise_workunit;

    fn plan() -> Plan {
        Plan::of(&noise_workunit(1, 1 << 16, 8.8)).unwrap()
    }

    /// Enters a signal that can be recognised by its `peak_power`, which is its pair.
    fn enter(ledger: &mut Ledger, kind: Kind, pair: usize, score: f32, reported: bool) {
        let peak_power = pair as f32;
        let mean_power = 1.0;
        let detail = Detail::Spike;
        let raw = RawSignal { score, reported, peak_power, mean_power, time_s: 0.0, bin: Some(1), detail };
        ledger.enter(Place { pair, kind, index: 1, window: 0 }, [raw]);
    }

    #[test]
    fn the_earlier_of_equal_scores_is_best_whichever_comes_first() {
        let plan = plan();
        for pairs in [[3, 5], [5, 3]] {
            let mut ledger = Ledger::new(&plan, Entries::default());
            for pair in pairs {
                enter(&mut ledger, Kind::Spike, pair, 9.0, false);
            }
            assert_eq!(ledger.close().1[0].peak_power, 3.0);
        }
    }

    #[test]
    fn an_unreported_gaussian_competes_only_before_the_first_reported_one() {
        let plan = plan();
        let mut ledger = Ledger::new(&plan, Entries::default());
        enter(&mut ledger, Kind::Gaussian, 4, 1.0, true);
        enter(&mut ledger, Kind::Gaussian, 6, 3.0, false);
        enter(&mut ledger, Kind::Gaussian, 2, 2.0, false);
        assert_eq!(ledger.close().1[0].peak_power, 2.0);
    }

    #[test]
    fn an_overflow_keeps_max_signals_and_no_bests() {
        let plan = plan();
        let mut ledger = Ledger::new(&plan, Entries::default());
        for pair in 0..40 {
            enter(&mut ledger, Kind::Spike, pair, 30.0, true);
        }
        let (signals, bests) = ledger.close();
        assert_eq!((signals.len(), bests.len()), (30, 0));
    }
}
