//! The end of a survey: makes its hits, its carriers and its bursts into signals, and keeps those that were asked for.

use super::artefacts::{is_ripple, stands_without};
use super::detection::Detection;
use super::exact::SurveyConfirmer;
use super::hits::{CROWD, Hits, MAX_OTHERS, is_sideband};
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::formats::signal::{Detail, Kind, Signal};
use crate::formats::survey::Survey;
use crate::formats::workunit::header::Header;
use crate::v8::carriers::Carrier;
use crate::v8::detect::locate::locate;
use crate::v8::detect::power::Powers;
use crate::v8::footprint::{Footprint, Trace};
use crate::v8::same_source;
use crate::v8::task::Task;

/// At most this many tones are taken out, the strongest first.
const MAX_TONES: usize = 200;

/// A signal on its way to the result.
struct PendingSignal<'a> {
    signal: Signal,
    footprint: Footprint,
    carrier: Option<&'a Carrier>,
    /// Whether it is a spike that is only a [ripple](is_ripple).
    is_ripple: bool,
}

/// Gives a survey's signals, the strongest first.
pub(crate) fn conclude(
    survey: &Survey,
    task: &Task,
    mut hits: Hits,
    check_cancel: &CancelCheck,
) -> Result<Vec<Signal>, Error> {
    let plan = &task.plan;
    let header = &task.plan.header;
    let mut confirmer = SurveyConfirmer::new(task);
    let all = hits.finish(plan);
    let is_tone = |detection: &&Detection| detection.place.kind == Kind::Spike;
    let tones: Vec<Trace> =
        all.iter().map(|hit| &hit.detection).filter(is_tone).map(|tone| tone.track).take(MAX_TONES).collect();
    let mut pending: Vec<PendingSignal> = task
        .carriers
        .iter()
        .map(|carrier| PendingSignal::new(carrier.signal.clone(), Some(carrier), header))
        .collect();
    pending.extend(task.bursts.signal.clone().map(|signal| PendingSignal::new(signal, None, header)));
    let mut powers = Powers::new(&task.samples);
    for hit in &all {
        check_cancel()?;
        let pair = hit.detection.place.pair;
        let Some(raw) = confirmer.signal(&hit.detection) else { continue };
        if hit.detection.place.kind == Kind::Autocorr && !stands_without(&tones, &hit.detection, task) {
            log::warn!(
                "{}: an autocorrelation at {:.1} s is made by tones, and is left out. It may hide a weaker one",
                header.name,
                raw.time_s
            );
            continue;
        }
        let signal = locate(header, plan.length_of(pair).length, plan.pairs[pair].chirp_hz_per_s, raw);
        let from_hit =
            PendingSignal::new(Signal { detections: Some(hit.detections), ..signal }, None, header);
        let is_on_skirt = pending
            .iter()
            .any(|stronger| is_sideband(&stronger.footprint, Kind::Spike, &hit.detection.track, plan));
        let is_ripple = is_tone(&&hit.detection) && is_ripple(&hit.detection, is_on_skirt, plan, &mut powers);
        pending.push(PendingSignal { is_ripple, ..from_hit });
    }
    pending.sort_by(|a, b| b.footprint.strength.total_cmp(&a.footprint.strength));
    let mut pending = one_for_each_source(pending, task);
    pending.retain(|one| one.is_wanted(survey, header));
    let ripples: Vec<PendingSignal> = pending.extract_if(.., |one| one.is_ripple).collect();
    warn_of_ripples(&ripples, header);
    if hits.dropped > 0 || pending.len() > MAX_OTHERS {
        log::warn!("{}: only the {MAX_OTHERS} strongest hits are kept", header.name);
    }
    Ok(pending.into_iter().take(MAX_OTHERS).map(|one| one.signal).collect())
}

/// Says where spikes were left out because they do not stand out of the noise around them.
fn warn_of_ripples(ripples: &[PendingSignal], header: &Header) {
    let frequencies = || ripples.iter().map(|one| one.signal.detection_freq_hz);
    if let Some((low, high)) = frequencies().reduce(f64::min).zip(frequencies().reduce(f64::max)) {
        log::warn!(
            "{}: interference raises the noise in places from {low:.0} to {high:.0} Hz. Spikes that do not stand \
             out of it are left out ({}), and a faint tone may be among them",
            header.name,
            ripples.len()
        );
    }
}

/// Merges each signal into the first stronger one of the same source. They come the strongest first.
fn one_for_each_source<'a>(mut weaker: Vec<PendingSignal<'a>>, task: &Task) -> Vec<PendingSignal<'a>> {
    let rate_hz = task.plan.header.band.sample_rate_hz;
    let mut sources = Vec::new();
    while !weaker.is_empty() {
        let mut source = weaker.remove(0);
        let is_beside = |other: &PendingSignal| {
            is_sideband(&source.footprint, other.footprint.kind, &other.footprint.track, &task.plan)
        };
        let is_modulated = source.carrier.is_some_and(|carrier| carrier.is_modulated(rate_hz))
            || weaker.iter().filter(|other| is_beside(other)).count() > CROWD;
        let is_same_source = |other: &mut PendingSignal| {
            (is_modulated && is_beside(other))
                || same_source::in_one_workunit(&source.signal, &other.signal, rate_hz)
                || source.may_have_left(other, rate_hz)
                || other.may_have_left(&source, rate_hz)
                || source.was_weighted_into(other, task)
        };
        let merged: u64 =
            weaker.extract_if(.., is_same_source).filter_map(|other| other.signal.detections).sum();
        if let Some(detections) = &mut source.signal.detections {
            *detections += merged;
        }
        sources.push(source);
    }
    sources
}

impl<'a> PendingSignal<'a> {
    fn new(mut signal: Signal, carrier: Option<&'a Carrier>, header: &Header) -> Self {
        let footprint = Footprint::of(&signal, header);
        // Dechirping wraps round the band, so a track that came in over an edge seems to start at the other side.
        if signal.kind() != Kind::Autocorr {
            let start_hz = header.band.base_hz + footprint.track.offset_hz;
            let rate_hz = header.band.sample_rate_hz;
            signal.freq_hz += ((start_hz - signal.freq_hz) / rate_hz).round() * rate_hz;
        }
        Self { signal, footprint, carrier, is_ripple: false }
    }

    /// Whether this is a carrier, and the other is what was left of it in the samples.
    fn may_have_left(&self, other: &Self, rate_hz: f64) -> bool {
        other.footprint.kind != Kind::Autocorr
            && self.carrier.is_some_and(|carrier| carrier.may_have_left(&other.footprint.track, rate_hz))
    }

    /// Whether turning bursts down has made the other out of this one. The carriers were gone by then.
    fn was_weighted_into(&self, other: &Self, task: &Task) -> bool {
        let header = &task.plan.header;
        self.carrier.is_none()
            && other.carrier.is_none()
            && self.footprint.has_as_sideband(
                &other.footprint,
                &task.bursts.sidebands,
                header.spike.thresh,
                header.band.sample_rate_hz,
            )
    }

    fn is_wanted(&self, survey: &Survey, header: &Header) -> bool {
        let signal = &self.signal;
        let track = &self.footprint.track;
        let is_masked = survey.masks_hz.iter().any(|mask| mask.contains(&signal.detection_freq_hz));
        let is_own = header.band.own_hz.as_ref().is_none_or(|own| {
            let [first, last] =
                [0.0, header.duration_s()].map(|time_s| header.band.base_hz + track.hz_at(time_s));
            let bin_hz = 1.0 / track.spectrum_s;
            first.max(last) + bin_hz >= *own.start() && first.min(last) - bin_hz <= *own.end()
        });
        signal.chirp_hz_per_s.abs() + self.drift_uncertainty() >= survey.min_drift_hz_per_s
            && (signal.kind() == Kind::Autocorr || (is_own && !is_masked))
    }

    /// How far the true drift may be from the one at which the signal was strongest.
    fn drift_uncertainty(&self) -> f64 {
        let track = &self.footprint.track;
        let resolutions = match self.signal.detail {
            // Three standard deviations of the estimate, and the drift that would move a tone to the middle of a bin.
            Detail::Spike if self.carrier.is_none() => {
                9.0 / self.signal.peak_power.sqrt() + 0.1 + 0.5 * track.spectrum_s / track.middle_s()
            }
            Detail::Spike => 9.0 / self.signal.peak_power.sqrt() + 0.1,
            // A wrong drift shifts the echo against the original, by an amount that grows with the delay.
            Detail::Autocorr { delay_s } => track.spectrum_s / delay_s,
            _ => 1.0,
        };
        resolutions * track.drift_resolution()
    }
}
