//! A candidate, its rank, and the reasons for that.

use std::cmp::Ordering;

use super::coverage::Visit;
use super::places::Relation;

/// Noise is no likely cause of a candidate with fewer false alarms than this.
const SIGNIFICANT: f64 = 0.01;
/// The hits within this reach of a frequency may be a crowd.
pub(super) const CROWD_REACH_HZ: f64 = 500.0;

pub(crate) struct Candidate {
    /// The indices of its hits, the strongest first.
    pub hits: Vec<u32>,
    /// In how many separate scans it was seen.
    pub scans: usize,
    /// The false alarms themselves may be too few for a float.
    pub log10_false_alarms: f64,
    /// A search off target that would have found it.
    pub off_search: Option<u32>,
    /// Its drift agrees with zero.
    pub is_steady: bool,
    /// The number of other hits near it, if they are a crowd.
    pub crowd: Option<usize>,
}

/// What the scans say of a candidate.
pub(crate) struct Evidence<'a> {
    /// The index of its strongest hit in each scan that has one, in order of time.
    pub seen: Vec<usize>,
    /// The other scans that had it in their band, in order of time.
    pub unseen: Vec<Visit<'a>>,
}

impl Candidate {
    /// Puts the likelier first. Each rule decides only between those that the earlier rules leave equal.
    pub fn likelier_first(&self, other: &Self) -> Ordering {
        self.is_seen_once()
            .cmp(&other.is_seen_once())
            .then(self.may_be_noise().cmp(&other.may_be_noise()))
            .then(self.doubts().cmp(&other.doubts()))
            .then(other.scans.cmp(&self.scans))
            .then(self.log10_false_alarms.total_cmp(&other.log10_false_alarms))
            .then(self.hits[0].cmp(&other.hits[0]))
    }

    pub fn false_alarms(&self) -> f64 {
        10f64.powf(self.log10_false_alarms)
    }

    fn is_seen_once(&self) -> bool {
        self.scans == 1
    }

    fn may_be_noise(&self) -> bool {
        self.false_alarms() >= SIGNIFICANT
    }

    fn doubts(&self) -> usize {
        usize::from(self.is_steady)
            + usize::from(self.crowd.is_some())
            + usize::from(self.off_search.is_none())
    }

    /// The reasons for its rank, in sentences.
    pub fn why(&self, evidence: &Evidence) -> String {
        let missed = |relation| {
            evidence.unseen.iter().filter(|visit| visit.could_see && visit.relation == relation).count()
        };
        let scans = |count: usize| format!("{count} scan{}", if count == 1 { "" } else { "s" });
        let mut reasons = vec![match missed(Relation::On) {
            0 => format!("It was seen in {}.", scans(self.scans)),
            missed => {
                format!("It was seen in {}, and not in {missed} more on the same place.", scans(self.scans))
            }
        }];
        reasons.push(match (self.off_search, missed(Relation::Off)) {
            (None, _) => "No scan off target could have seen it, so it may be interference.".to_owned(),
            (Some(_), 0) => "It is absent off target.".to_owned(),
            (Some(_), missed) => format!("It is absent from {} off target.", scans(missed)),
        });
        reasons.push(match self.false_alarms() {
            count if count < 1e-9 => "It is far too strong to be noise.".to_owned(),
            count if count < SIGNIFICANT => {
                format!("Noise would seldom give it: about {count:.0e} times in these searches.")
            }
            count => format!(
                "It may be noise, which would give about {count:.*} like it.",
                if count < 10.0 { 2 } else { 0 }
            ),
        });
        if self.is_steady {
            reasons.push("Its drift agrees with zero, as that of interference does.".to_owned());
        }
        if let Some(count) = self.crowd {
            reasons.push(format!(
                "Its frequency is crowded, with {count} other hits within {CROWD_REACH_HZ} Hz."
            ));
        }
        reasons.join(" ")
    }
}
