//! What the scans off target say of a hit, and the same in words.

use super::ranking::Ranking;

/// Parts and searches are given by their indices.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    /// Its chain has this part off target.
    Linked(u32),
    /// This part off target matches it, although it is in another chain.
    Matched(u32),
    /// A search off target has a zone that is like it, at its place.
    Zone { search: u32, zone: u32 },
    /// It lasts for longer than a source stays in a fixed antenna's beam.
    OutlastsBeam,
    /// This part off target is like it, and no other chain explains that. But chance could well have put it there.
    Doubtful(u32),
    /// The searches off target would have found it, and this one most surely.
    Absent(u32),
    /// None would surely have found it.
    Unwatched,
}

/// Why a hit is a candidate or is none.
pub(crate) struct Reason {
    /// If a listed hit decided it, this ends where that hit's number would follow.
    pub words: String,
    /// The index of that hit.
    pub hit: Option<u32>,
}

impl Verdict {
    /// Whether it was seen off target, if that is known.
    pub fn is_seen(self) -> Option<bool> {
        match self {
            Self::Linked(_) | Self::Matched(_) | Self::Zone { .. } | Self::OutlastsBeam => Some(true),
            Self::Absent(_) => Some(false),
            Self::Doubtful(_) | Self::Unwatched => None,
        }
    }

    /// The part off target that makes it interference.
    pub fn matched_part(self) -> Option<u32> {
        match self {
            Self::Linked(part) | Self::Matched(part) => Some(part),
            _ => None,
        }
    }
}

impl Reason {
    pub fn sentence(&self) -> String {
        match self.hit {
            Some(hit) => format!("{} hit {}.", self.words, hit + 1),
            None => format!("{}.", self.words),
        }
    }
}

impl Ranking {
    pub(crate) fn reason(&self, hit: usize) -> Reason {
        let verdict = self.hits[hit].verdict;
        let outcome = match verdict.is_seen() {
            Some(true) => "It is no candidate, as",
            _ if self.strongest(hit).hit.is_best => "It is only a best, and so no candidate; also,",
            Some(false) => "It is a candidate, as",
            None => "It is a candidate, but",
        };
        let Reason { words, hit } = self.grounds(verdict);
        Reason { words: format!("{outcome} {words}"), hit }
    }

    /// A verdict as a clause.
    pub(super) fn grounds(&self, verdict: Verdict) -> Reason {
        let scan = |search: u32| self.observations.context(search).scan_name;
        let by_part = |words: &str, part: u32| {
            let other = self.part(part);
            let hit = Some(self.hit_of[part as usize]).filter(|&hit| (hit as usize) < self.listed);
            let place =
                if hit.is_some() { "as".to_owned() } else { format!("at {:.2} Hz", other.hit.seen_hz()) };
            Reason { words: format!("{words} {}, off target, {place}", other.context.scan_name), hit }
        };
        let words = match verdict {
            Verdict::Linked(part) => return by_part("its chain has a hit in", part),
            Verdict::Matched(part) => return by_part("it has a match in", part),
            Verdict::Doubtful(part) => return by_part("something like it is unexplained in", part),
            Verdict::Zone { search, zone } => {
                let frequencies_hz =
                    &self.observations.context(search).search.zones[zone as usize].frequencies_hz;
                let [low_hz, high_hz] = [frequencies_hz.start(), frequencies_hz.end()];
                format!(
                    "{}, off target, has a zone like it from {low_hz:.0} to {high_hz:.0} Hz",
                    scan(search)
                )
            }
            Verdict::OutlastsBeam => "it outlasts a source's passage through the beam".to_owned(),
            Verdict::Absent(search) => {
                format!("it is absent off target, where {} would have found it", scan(search))
            }
            Verdict::Unwatched => "no scan off target would surely have found it".to_owned(),
        };
        Reason { words, hit: None }
    }
}
