//! A candidate, its rank, and the reasons for that.

use std::cmp::Ordering;

use super::coverage::Visit;
use super::places::Relation;
use super::verdict::Verdict;

/// Noise is no likely cause of a candidate with fewer false alarms than this.
const SIGNIFICANT: f64 = 0.01;
/// The chains within this reach of a frequency may be a crowd.
pub(super) const CROWD_REACH_HZ: f64 = 500.0;

pub(crate) struct Candidate {
    /// The indices of its sightings' hits, in order of time, and that of the strongest.
    pub sightings: Vec<u32>,
    pub strongest: u32,
    /// In how many separate scans it was seen.
    pub scans: usize,
    /// The false alarms themselves may be too few for a float. It is `None` if only tables of hits have it.
    pub log10_false_alarms: Option<f64>,
    /// That of its best night.
    pub verdict: Verdict,
    /// Its drift agrees with zero.
    pub is_steady: bool,
    /// The number of other chains near it, if they are a crowd.
    pub crowd: Option<usize>,
    /// The antenna stood still, and its strength does not follow the beam.
    pub misfits_beam: bool,
}

impl Candidate {
    /// Puts the likelier first. Each rule decides only between those that the earlier rules leave equal.
    pub fn likelier_first(&self, other: &Self) -> Ordering {
        let rarity = |own: &Self| own.log10_false_alarms.unwrap_or(f64::INFINITY);
        self.may_be_noise()
            .cmp(&other.may_be_noise())
            .then(self.is_seen_once().cmp(&other.is_seen_once()))
            .then(self.doubts().cmp(&other.doubts()))
            .then(other.scans.cmp(&self.scans))
            .then(rarity(self).total_cmp(&rarity(other)))
            .then(self.strongest.cmp(&other.strongest))
    }

    pub fn false_alarms(&self) -> Option<f64> {
        self.log10_false_alarms.map(|logarithm| 10f64.powf(logarithm))
    }

    fn is_seen_once(&self) -> bool {
        self.scans == 1
    }

    pub fn may_be_noise(&self) -> bool {
        self.false_alarms().is_some_and(|count| count >= SIGNIFICANT)
    }

    fn doubts(&self) -> usize {
        let doubts =
            [self.is_steady, self.crowd.is_some(), self.misfits_beam, self.verdict.is_seen().is_none()];
        doubts.into_iter().filter(|&doubt| doubt).count()
    }

    /// The reasons for its rank, in sentences. `grounds` are those of its verdict, and `visits` those of the scans that lack it.
    pub fn why(&self, grounds: &str, visits: &[Visit]) -> String {
        let missed =
            |relation| visits.iter().filter(|visit| visit.could_see() && visit.relation == relation).count();
        let scans = |count: usize| format!("{count} scan{}", if count == 1 { "" } else { "s" });
        let mut reasons = vec![match missed(Relation::On) {
            0 => format!("It was seen in {}.", scans(self.scans)),
            missed => {
                format!("It was seen in {}, and not in {missed} more on the same place.", scans(self.scans))
            }
        }];
        reasons.push(match (self.verdict, missed(Relation::Off)) {
            (Verdict::Absent(_), 0) => "It is absent off target.".to_owned(),
            (Verdict::Absent(_), missed) => format!("It is absent from {} off target.", scans(missed)),
            _ => format!("It may be interference, as {grounds}"),
        });
        reasons.push(match self.false_alarms() {
            None => {
                "It is from a table of hits, which does not say how often noise would give it.".to_owned()
            }
            Some(count) if count < 1e-9 => "It is far too strong to be noise.".to_owned(),
            Some(count) if count < SIGNIFICANT => {
                format!("Noise would seldom give it: about {count:.0e} times in these searches.")
            }
            Some(count) => format!(
                "It may be noise, which would give about {count:.*} like it.",
                if count < 10.0 { 2 } else { 0 }
            ),
        });
        if self.is_steady {
            reasons.push("Its drift agrees with zero, as that of interference does.".to_owned());
        }
        if self.misfits_beam {
            reasons.push("Its strength does not rise and fall as the beam passes.".to_owned());
        }
        if let Some(count) = self.crowd {
            reasons.push(format!(
                "Its frequency is crowded, with {count} other transmitters within {CROWD_REACH_HZ} Hz."
            ));
        }
        reasons.join(" ")
    }
}
