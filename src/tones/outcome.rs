//! What one subband adds to a search: its tones, its zones and its limits, in hertz and seconds.

use std::sync::Arc;

use super::confirm::{Axes, Detection, Powers, waterfall_of};
use super::limits::{Limit, Zone, ZoneKind};
use super::options::ToneOptions;
use super::plan::{Group, Plan};
use super::relations::Sighting;
use super::rounds::Findings;
use super::subband_map::{Response, SubbandMap};
use super::tone::Tone;

/// A signal that is wider than this many bins is a zone, and no line.
const WIDEST_LINE_BINS: usize = 128;

/// What is known of a subband once it has been searched.
pub(super) struct SearchedSubband<P> {
    pub findings: Findings,
    /// One for each polarisation.
    pub responses: Vec<Response>,
    /// Its limit, where a tone shows all its power.
    pub faintest_cn0_hz: f64,
    /// Its channel's samples have a steady mean.
    pub has_offset: bool,
    /// Its spectra with nothing taken out, if it has any detection.
    pub whole_spectra: Option<P>,
}

#[derive(Default)]
pub(super) struct Outcome {
    pub sightings: Vec<Sighting>,
    pub zones: Vec<Zone>,
    pub limits: Vec<Limit>,
}

impl Outcome {
    pub fn of(plan: &Plan, group: &Group, subband: usize, searched: &SearchedSubband<impl Powers>) -> Self {
        let SearchedSubband { findings, responses, faintest_cn0_hz, has_offset, whole_spectra } = searched;
        let axes = plan.axes(group, subband);
        let own_hz = plan.geometry(group).subbands.own_hz(subband);
        let own_hz = [own_hz.start, own_hz.end].map(|offset_hz| axes.center_hz + offset_hz);
        let channel_hz = plan.channel_hz(group);
        let noise: Vec<f64> = responses.iter().map(|own| own.noise).collect();
        let mut outcome = Self::default();
        for detection in &findings.detections {
            let mut tone = Tone {
                antenna: plan.recording.antenna_of(group.channel),
                ..detection.to_tone(&axes, &noise)
            };
            log::debug!("subband {subband} has {tone:?}");
            if !passes_through(&tone, own_hz) || !is_wanted(&tone, &plan.options) {
                continue;
            }
            if detection.description.fit.width > WIDEST_LINE_BINS {
                let is_in_channel =
                    (channel_hz[0]..channel_hz[1]).contains(&tone.track.at(tone.track.middle()));
                outcome.zones.extend(is_in_channel.then(|| zone_of(&tone, ZoneKind::Broad)));
            } else {
                // A filterbank has had its centres blanked already.
                let may_be_offset =
                    plan.filterbank.is_none() && may_be_offset(&tone, detection, &axes, *has_offset);
                outcome.zones.extend(may_be_offset.then(|| zone_of(&tone, ZoneKind::Centre)));
                let watched = &detection.description.measures.watched;
                let watched_s = axes.seconds(watched.start as f64)
                    ..axes.seconds(watched.end as f64).min(axes.times_s.end);
                if plan.options.time_in_beam_s.is_none() {
                    tone.light_curve = Vec::new();
                }
                let spectra = whole_spectra.as_ref().filter(|_| !watched.is_empty());
                tone.waterfall =
                    spectra.map(|own| Arc::new(waterfall_of(&tone, own, &axes, watched.clone())));
                let center_hz = plan.coarse_center_hz(group, tone.track.at(tone.track.middle()));
                let sighting = Sighting { tone, center_hz, watched_s, may_be_offset };
                outcome.sightings.extend(within_channel(sighting, channel_hz));
            }
        }
        if !plan.owns(group, subband) {
            return Self { zones: Vec::new(), ..outcome };
        }

        let band_hz = plan.band_hz(&group.only(subband));
        let map =
            SubbandMap { axes: &axes, band_hz: band_hz.clone(), responses, taken_out: &findings.taken_out };
        outcome.zones.extend(map.humps());
        if findings.is_crowded {
            let cn0_hz = outcome.sightings.iter().map(|sighting| sighting.tone.cn0_hz).sum();
            let times_s = axes.times_s.clone();
            outcome.limits.push(Limit {
                frequencies_hz: band_hz.clone(),
                times_s: times_s.clone(),
                faintest_cn0_hz: None,
            });
            outcome.zones.push(Zone { kind: ZoneKind::Crowded, frequencies_hz: band_hz, times_s, cn0_hz });
        } else {
            outcome.limits = map.limits(*faintest_cn0_hz);
        }
        outcome
    }
}

/// Whether one of a tone's lines is ever in a band. Two subbands' fits differ a little, so both keep a tone at their
/// common edge, and the two are merged.
fn passes_through(tone: &Tone, [low_hz, high_hz]: [f64; 2]) -> bool {
    let [lowest_hz, highest_hz] = tone.track.swept(tone.track.span());
    let slack_hz = tone.reach_hz();
    tone.line_offsets_hz().any(|offset_hz| {
        lowest_hz + offset_hz - slack_hz <= high_hz && highest_hz + offset_hz + slack_hz >= low_hz
    })
}

/// Cuts off what a track has beyond its channel's edges. What lies there is an alias of the other edge.
fn within_channel(mut sighting: Sighting, [low_hz, high_hz]: [f64; 2]) -> Option<Sighting> {
    const STEPS: usize = 256;
    let tone = &mut sighting.tone;
    let slack_hz = tone.reach_hz();
    let span_s = tone.track.span();
    let edge_s = |step: usize| span_s.start + tone.track.duration() * step as f64 / STEPS as f64;
    let is_inside = |&step: &usize| {
        let hz = tone.track.at(edge_s(step));
        tone.line_offsets_hz()
            .any(|offset_hz| (low_hz - slack_hz..high_hz + slack_hz).contains(&(hz + offset_hz)))
    };
    let first = (0..=STEPS).find(is_inside)?;
    let last = (0..=STEPS).rfind(is_inside).filter(|&last| last > first)?;
    let [start_s, end_s] = [first, last].map(edge_s);
    if first > 0 {
        sighting.watched_s.start = start_s;
    }
    if last < STEPS {
        sighting.watched_s.end = end_s;
    }
    if last - first < STEPS {
        tone.track = tone.track.over(start_s..end_s);
    }
    Some(sighting)
}

fn is_wanted(tone: &Tone, options: &ToneOptions) -> bool {
    let is_in_band = options
        .frequencies_hz
        .as_ref()
        .is_none_or(|wanted| passes_through(tone, [*wanted.start(), *wanted.end()]));
    let span_s = tone.track.span();
    let drifts = [tone.chirp_hz_per_s, tone.track.drift_at(span_s.start), tone.track.drift_at(span_s.end)];
    let fastest = drifts.into_iter().map(f64::abs).fold(0.0, f64::max);
    let doubt_hz_per_s = (tone.band_hz() / tone.track.duration()).max(3.0 * tone.chirp_error_hz_per_s);
    is_in_band && fastest + doubt_hz_per_s >= options.min_drift_hz_per_s
}

/// Whether a tone may be the receiver's offset. That stays at the very centre of its channel, and has no sidebands.
fn may_be_offset(tone: &Tone, detection: &Detection, axes: &Axes, has_steady_mean: bool) -> bool {
    let [low_hz, high_hz] = tone.track.swept(tone.track.span());
    let away_bins = (high_hz - axes.center_hz).max(axes.center_hz - low_hz) / axes.grid.bin_hz();
    // The error at a track's ends is twice that in its middle.
    let doubt_bins = 6.0 * detection.description.measures.bin_error;
    tone.sidebands.is_empty() && away_bins <= if has_steady_mean { doubt_bins.max(1.0) } else { doubt_bins }
}

fn zone_of(tone: &Tone, kind: ZoneKind) -> Zone {
    let times_s = tone.track.span();
    let [low_hz, high_hz] = tone.track.swept(times_s.clone());
    let half_hz = tone.band_hz() / 2.0;
    Zone { kind, frequencies_hz: low_hz - half_hz..=high_hz + half_hz, times_s, cn0_hz: tone.cn0_hz }
}
