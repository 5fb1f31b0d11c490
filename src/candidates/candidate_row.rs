//! A candidate's row.

use serde::Serialize;

use super::fit;
use super::places::Relation;
use super::prediction::Prediction;
use super::ranking::Ranking;
use crate::catalogue::{Decision, HitKind};
use crate::formats::time;
use crate::sky::astrometry::Velocities;

/// A candidate's frequency is given for its first scan's start, unless it was seen more than this long after that.
const NEAR_START_S: f64 = 600.0;

/// A source that was never seen off target, in all the scans that have it.
// Programs may go by the order of a table's columns, so a new field goes last.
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
    /// Its drift at the same time, from the same fit.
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
    /// How many candidates as good noise alone would give in all the searches. It is NaN if only tables of hits have it.
    pub false_alarms: f64,
    /// The time from one pulse or burst to the next, if its strongest hit is a pulse or a triplet.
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
    /// How fast its drift changes, from the same fit.
    pub bend_hz_per_s2: f64,
    /// `chirp_hz_per_s` at the solar system's barycentre.
    pub barycentric_chirp_hz_per_s: Option<f64>,
    /// With a fixed antenna, when it was in the middle of the beam.
    pub transit_utc: Option<String>,
    /// The right ascension at which the antenna pointed then.
    pub transit_ra_hours: Option<f64>,
    /// The declination at which it pointed then.
    pub transit_decl_degrees: Option<f64>,
    /// For how long it had over half of its power, over the time that a source would.
    pub transit_width_beams: Option<f64>,
    /// The share of its light curve's square that the beam's shape explains. A strong source in the sky has nearly 1.
    pub beam_fit: Option<f64>,
    /// The frequency that it should have at [`RankOptions::predict_jd`](crate::RankOptions::predict_jd).
    pub predicted_freq_hz: Option<f64>,
    /// The drift that it should have then.
    pub predicted_chirp_hz_per_s: Option<f64>,
    /// How far from that frequency it may be.
    pub predicted_room_hz: Option<f64>,
    /// What an observer has decided about it.
    pub mark: Option<Decision>,
    /// That observer's note.
    pub note: Option<String>,
}

impl CandidateRow {
    pub(crate) fn new(ranking: &Ranking, index: usize, velocities: &mut Velocities) -> Self {
        let candidate = &ranking.candidates[index];
        let course = ranking.course(&candidate.sightings);
        let strongest = ranking.strongest(candidate.strongest as usize);
        let first = course.sightings[0];
        let is_carried_back = first.hit.has_resolved_drift()
            && first.hit.curve().is_none()
            && first.hit.seen_s() <= NEAR_START_S;
        let time_s = if is_carried_back { 0.0 } else { first.hit.seen_s() };
        let motion = fit::motion(&course.sightings, time_s, &ranking.tolerances);
        let at_barycentre = first.at_barycentre(motion.line, velocities);
        let time_jd = first.context.search.scan.jd_at(time_s);

        let visits = ranking.visits(candidate, velocities);
        // A scan that is neither on nor off has not been compared.
        let missed = visits.iter().filter(|visit| visit.could_see() && visit.relation != Relation::Unclear);
        let seen = ranking.one_for_each_scan(candidate).into_iter().map(|hit| ranking.strongest(hit));
        let search = strongest.context.search;
        let transit = ranking.transit(&candidate.sightings);
        let shape = transit.and_then(|transit| transit.shape);
        let position =
            transit.and_then(|transit| search.path_between([transit.time_s; 2])).map(|[own, _]| own);
        let prediction = ranking.predict_jd.and_then(|time_jd| Prediction::of(&course, time_jd, velocities));
        let mark = ranking.mark_of_candidate(index);
        Self {
            candidate: index + 1,
            kind: strongest.hit.kind(),
            freq_hz: motion.line.frequency,
            chirp_hz_per_s: motion.line.drift,
            time_utc: time_jd.map(time::utc),
            time_jd,
            barycentric_freq_hz: at_barycentre.map(|line| line.frequency),
            target: search.scan.target.clone(),
            strength: strongest.hit.strength,
            false_alarms: candidate.false_alarms().unwrap_or(f64::NAN),
            period_s: strongest.hit.fundamental_period_s(),
            delay_s: strongest.hit.delay_s(),
            seen_in: seen.map(|own| own.context.scan_name.to_owned()).collect(),
            not_seen_in: missed.map(|visit| visit.context.scan_name.to_owned()).collect(),
            off_target: candidate.verdict.is_seen(),
            injected: strongest.hit.is_injected(),
            hit: candidate.strongest + 1,
            why: candidate.why(&ranking.grounds(candidate.verdict).sentence(), &visits),
            log10_false_alarms: candidate.log10_false_alarms.unwrap_or(f64::NAN),
            bend_hz_per_s2: motion.bend_hz_per_s2,
            barycentric_chirp_hz_per_s: at_barycentre.map(|line| line.drift),
            transit_utc: transit.and_then(|transit| search.scan.jd_at(transit.time_s)).map(time::utc),
            transit_ra_hours: position.map(|[ra_hours, _]| ra_hours.rem_euclid(24.0)),
            transit_decl_degrees: position.map(|[_, decl_degrees]| decl_degrees),
            transit_width_beams: shape.map(|shape| shape.width_beams),
            beam_fit: shape.map(|shape| shape.fit),
            predicted_freq_hz: prediction.as_ref().map(|own| own.freq_hz),
            predicted_chirp_hz_per_s: prediction.as_ref().map(|own| own.chirp_hz_per_s),
            predicted_room_hz: prediction.as_ref().map(|own| own.room_hz),
            mark: mark.and_then(|mark| mark.decision),
            note: mark.map(|mark| mark.note.clone()).filter(|note| !note.is_empty()),
        }
    }
}
