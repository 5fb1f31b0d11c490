//! A hit's row.

use serde::Serialize;

use super::ranking::Ranking;
use crate::catalogue::{Columns, Decision, HitKind};
use crate::formats::time;
use crate::sky::astrometry::Velocities;
use crate::tones::Sideband;

/// One source in one scan. Its values are those of the strongest view that any search had of it.
///
/// A field is `None` if it is not known, or if the hit's kind has no such value. [`Signal`](crate::Signal) and
/// [`Tone`](crate::Tone) say more about the fields that come from them.
// Programs may go by the order of a table's columns, so a new field goes last.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HitRow {
    /// Its number. The strongest hit has 1.
    pub hit: usize,
    /// What kind of signal it is.
    pub kind: HitKind,
    /// Its measure over the threshold of its kind, so 1 is just at the threshold.
    pub strength: f64,
    /// Its frequency when it was seen.
    pub detection_freq_hz: f64,
    /// Its drift.
    pub chirp_hz_per_s: f64,
    /// When it was seen, as a date and a time.
    pub time_utc: Option<String>,
    /// When it was seen, as a Julian date.
    pub time_jd: Option<f64>,
    /// Its frequency at the start of its search.
    pub freq_hz: f64,
    /// Its power over that of the noise. A tone's is its C/N0 over its width, or the SNR that its table gives.
    pub peak_power: f64,
    /// The mean power that it was measured against.
    pub mean_power: Option<f64>,
    /// The length of the FFT that it was found with.
    pub fft_len: Option<u32>,
    /// The width of the bins that it was measured in.
    pub bin_width_hz: f64,
    /// The right ascension at which the antenna pointed.
    pub ra_hours: Option<f64>,
    /// The declination at which the antenna pointed.
    pub decl_degrees: Option<f64>,
    /// The period of a pulse or a triplet.
    pub period_s: Option<f64>,
    /// The delay of an autocorrelation.
    pub delay_s: Option<f64>,
    /// A pulse's signal-to-noise ratio, or that which another program's table gives a tone.
    pub snr: Option<f64>,
    /// The threshold for that ratio.
    pub thresh: Option<f64>,
    /// How badly a Gaussian fits the beam's shape.
    pub chisqr: Option<f64>,
    /// How badly it fits a flat line.
    pub null_chisqr: Option<f64>,
    /// How many detections surveys have merged into it.
    pub detections: Option<u64>,
    /// Whether it is only a result's best of its kind, and may be under the threshold.
    pub best: bool,
    /// Whether it was also seen off target. It is `None` if no search off target could have seen it.
    pub off_target: Option<bool>,
    /// The name of its workunit or recording.
    pub name: String,
    /// The path of its result or recording.
    pub result: String,
    /// `detection_freq_hz` at the solar system's barycentre.
    pub barycentric_freq_hz: Option<f64>,
    /// The name of its scan. If several have one name, each gets its folder, its start or a checksum with it.
    pub scan: String,
    /// What that scan pointed at.
    pub target: Option<String>,
    /// How many searches of that scan saw it.
    pub parts: u32,
    /// The number of its candidate.
    pub candidate: Option<u32>,
    /// The number of its strongest match off target, if that one is listed.
    pub off_match_hit: Option<u32>,
    /// The scan of that match.
    pub off_match_scan: Option<String>,
    /// The frequency of that match.
    pub off_match_freq_hz: Option<f64>,
    /// The width of a tone's line.
    pub width_hz: Option<f64>,
    /// A tone's power over that of the noise in 1 Hz.
    pub cn0_hz: Option<f64>,
    /// How many tones as strong noise alone would give in its search.
    pub false_alarms: Option<f64>,
    /// About what share of an integration a tone is on for.
    pub duty: Option<f64>,
    /// Whether a tone was added to the samples, to test the search.
    pub injected: Option<bool>,
    /// The standard error of a tone's `freq_hz`.
    pub freq_error_hz: Option<f64>,
    /// The standard error of its drift.
    pub chirp_error_hz_per_s: Option<f64>,
    /// How fast a tone's drift changes, on average.
    pub bend_hz_per_s2: Option<f64>,
    /// The start of a tone's track, counted from its scan's start. It has `detection_freq_hz` then.
    pub track_from_s: Option<f64>,
    /// The end of that track.
    pub track_to_s: Option<f64>,
    /// Its drift at the start of its track.
    pub start_chirp_hz_per_s: Option<f64>,
    /// Its frequency at the end.
    pub end_freq_hz: Option<f64>,
    /// Its drift at the end.
    pub end_chirp_hz_per_s: Option<f64>,
    /// The spacing of a tone's lines, if they make a comb.
    pub comb_spacing_hz: Option<f64>,
    /// The logarithm of `false_alarms` to base 10.
    pub log10_false_alarms: Option<f64>,
    /// The antenna that saw a tone, if its recording has several.
    pub antenna: Option<String>,
    /// A tone's flux, if its search was given a [`FluxScale`](crate::FluxScale).
    pub flux_w_per_m2: Option<f64>,
    /// Its equivalent isotropic radiated power, if that scale has a distance.
    pub eirp_w: Option<f64>,
    /// The time from one pulse or burst to the next. A pulse's `period_s` is that of its fold, which may be a multiple.
    pub fundamental_period_s: Option<f64>,
    /// Why it is a candidate or is none, in a sentence.
    pub why: String,
    /// What an observer has decided about its candidate.
    pub mark: Option<Decision>,
    /// That observer's note.
    pub note: Option<String>,
    /// The [knots](crate::Curve) of a tone's track. Like the other lists, it is not serialised if it is `None`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub knots_hz: Option<Vec<f64>>,
    /// A tone's C/N0 in each polarisation. It is empty if an earlier release found the tone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cn0_by_polarisation_hz: Option<Vec<f64>>,
    /// A tone's other lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sidebands: Option<Vec<Sideband>>,
}

impl HitRow {
    pub(crate) fn new(ranking: &Ranking, index: usize, velocities: &mut Velocities) -> Self {
        let listed = &ranking.hits[index];
        let own = ranking.strongest(index);
        let search = own.context.search;
        let columns = Columns::new(own.hit, search, velocities);
        let off_part = listed.verdict.matched_part();
        let off_match = off_part.map(|part| ranking.part(part));
        let tone = own.hit.tone();
        let track = tone.map(|tone| &tone.track);
        let scaled = search.flux_scale.zip(columns.cn0_hz);
        let reason = ranking.reason(index);
        let mark = ranking.mark_of_hit(index);
        Self {
            hit: index + 1,
            kind: columns.kind,
            strength: columns.strength,
            detection_freq_hz: columns.detection_freq_hz,
            chirp_hz_per_s: columns.chirp_hz_per_s,
            time_utc: columns.time_jd.map(time::utc),
            time_jd: columns.time_jd,
            freq_hz: columns.freq_hz,
            peak_power: columns.peak_power,
            mean_power: columns.mean_power,
            fft_len: columns.fft_len,
            bin_width_hz: columns.bin_width_hz,
            ra_hours: columns.ra_hours,
            decl_degrees: columns.decl_degrees,
            period_s: columns.period_s,
            delay_s: columns.delay_s,
            snr: columns.snr,
            thresh: columns.thresh,
            chisqr: columns.chisqr,
            null_chisqr: columns.null_chisqr,
            detections: listed.detections,
            best: columns.best,
            off_target: listed.verdict.is_seen(),
            name: search.name.clone(),
            result: search.file.clone(),
            barycentric_freq_hz: columns.barycentric_freq_hz,
            scan: own.context.scan_name.to_owned(),
            target: search.scan.target.clone(),
            parts: listed.parts,
            candidate: listed.candidate.map(|candidate| candidate + 1),
            off_match_hit: off_part.and(reason.hit).map(|hit| hit + 1),
            off_match_scan: off_match.map(|other| other.context.scan_name.to_owned()),
            off_match_freq_hz: off_match.map(|other| other.hit.seen_hz()),
            width_hz: columns.width_hz,
            cn0_hz: columns.cn0_hz,
            false_alarms: columns.false_alarms,
            duty: columns.duty,
            injected: columns.injected,
            freq_error_hz: columns.freq_error_hz,
            chirp_error_hz_per_s: columns.chirp_error_hz_per_s,
            bend_hz_per_s2: columns.bend_hz_per_s2,
            track_from_s: columns.track_from_s,
            track_to_s: columns.track_to_s,
            start_chirp_hz_per_s: track.map(|track| track.drift_at(track.span().start)),
            end_freq_hz: track.map(|track| track.at(track.span().end)),
            end_chirp_hz_per_s: track.map(|track| track.drift_at(track.span().end)),
            comb_spacing_hz: columns.comb_spacing_hz,
            log10_false_alarms: columns.log10_false_alarms,
            antenna: columns.antenna,
            flux_w_per_m2: scaled.map(|(scale, cn0_hz)| scale.flux_w_per_m2(cn0_hz)),
            eirp_w: scaled.and_then(|(scale, cn0_hz)| scale.eirp_w(cn0_hz)),
            fundamental_period_s: own.hit.fundamental_period_s(),
            why: reason.sentence(),
            mark: mark.and_then(|mark| mark.decision),
            note: mark.map(|mark| mark.note.clone()).filter(|note| !note.is_empty()),
            knots_hz: track.map(|track| track.knots().to_vec()),
            cn0_by_polarisation_hz: tone.map(|tone| tone.cn0_by_polarisation_hz.clone()),
            sidebands: tone.map(|tone| tone.sidebands.clone()),
        }
    }
}
