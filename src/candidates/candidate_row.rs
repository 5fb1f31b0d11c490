//! A candidate's row.

use serde::Serialize;

use super::places::Relation;
use super::ranking::Ranking;
use crate::catalogue::HitKind;
use crate::formats::time;
use crate::sky::astrometry::Velocities;

/// A candidate's frequency is given for its first scan's start, unless it was seen more than this long after that.
const NEAR_START_S: f64 = 600.0;

/// A source that was never seen off target, in all the scans that have it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CandidateRow {
    /// Its number. The likeliest candidate has 1.
    pub candidate: usize,
    /// The kind of its strongest hit.
    pub kind: HitKind,
    /// Its frequency at the start of the first scan that saw it. If its drift is too coarse for that, or it came over ten
    /// minutes later, it is the frequency when it was seen.
    pub freq_hz: f64,
    /// The best-measured drift of its hits.
    pub chirp_hz_per_s: f64,
    /// The time that its frequency is for, as a date and a time.
    pub time_utc: Option<String>,
    /// That time as a Julian date.
    pub time_jd: Option<f64>,
    /// `freq_hz` at the solar system's barycentre.
    pub barycentric_freq_hz: Option<f64>,
    /// What the scan of its strongest hit pointed at.
    pub target: Option<String>,
    /// Its strongest hit's measure over the threshold.
    pub strength: f64,
    /// How many candidates as good noise alone would give in all the searches.
    pub false_alarms: f64,
    /// The period of its strongest hit, if that is a pulse or a triplet.
    pub period_s: Option<f64>,
    /// The delay of its strongest hit, if that is an autocorrelation.
    pub delay_s: Option<f64>,
    /// The scans that have it, in order of time.
    pub seen_in: Vec<String>,
    /// Scans on or off target that would have found it and did not, in order of time.
    pub not_seen_in: Vec<String>,
    /// It is `false` if a search off target would have found it, and `None` if none could have.
    pub off_target: Option<bool>,
    /// Whether its strongest hit is a tone that was added to the samples, to test the search.
    pub injected: bool,
    /// The number of its strongest hit.
    pub hit: u32,
    /// The reasons for its rank, in sentences.
    pub why: String,
    /// The logarithm of `false_alarms` to base 10. It still ranks those that are too few for a float.
    pub log10_false_alarms: f64,
}

impl CandidateRow {
    pub(crate) fn new(ranking: &Ranking, index: usize, velocities: &mut Velocities) -> Self {
        let candidate = &ranking.candidates[index];
        let evidence = ranking.evidence(candidate, velocities);
        let strongest = ranking.strongest(candidate.hits[0] as usize);
        let first = ranking.strongest(evidence.seen[0]);
        let finest = ranking.strongest(ranking.finest(&candidate.hits));
        let is_carried_back = first.hit.has_resolved_drift() && first.hit.seen_s() <= NEAR_START_S;
        let time_s = if is_carried_back { 0.0 } else { first.hit.seen_s() };
        let freq_hz = first.hit.track.at(time_s);
        let time_jd = first.context.search.scan.jd_at(time_s);
        // A scan that is neither on nor off has not been compared.
        let missed =
            evidence.unseen.iter().filter(|visit| visit.could_see && visit.relation != Relation::Unclear);
        Self {
            candidate: index + 1,
            kind: strongest.hit.kind(),
            freq_hz,
            chirp_hz_per_s: finest.hit.track.drift,
            time_utc: time_jd.map(time::utc),
            time_jd,
            barycentric_freq_hz: first.doppler_factor(time_s, velocities).map(|factor| factor * freq_hz),
            target: strongest.context.search.scan.target.clone(),
            strength: strongest.hit.strength,
            false_alarms: candidate.false_alarms(),
            period_s: strongest.hit.period_s(),
            delay_s: strongest.hit.delay_s(),
            seen_in: evidence
                .seen
                .iter()
                .map(|&hit| ranking.strongest(hit).context.search.scan.name.clone())
                .collect(),
            not_seen_in: missed.map(|visit| visit.context.search.scan.name.clone()).collect(),
            off_target: candidate.off_search.map(|_| false),
            injected: strongest.hit.tone().is_some_and(|tone| tone.is_injected),
            hit: candidate.hits[0] + 1,
            why: candidate.why(&evidence),
            log10_false_alarms: candidate.log10_false_alarms,
        }
    }
}
