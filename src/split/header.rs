//! The header of a workunit that is cut from a recording: its name, track and thresholds.

use super::schedule::{Cut, Schedule};
use crate::error::{InputError, Setting};
use crate::formats::survey::Survey;
use crate::formats::workunit;
use crate::formats::workunit::header::{Band, Header};
use crate::formats::workunit::template::HeaderTemplate;
use crate::formats::xml::Element;
use crate::v8::plan::Plan;
use crate::v8::settings;

/// Version 8 puts the band's lower edge half of a splitter's channel below its base. With this many channels, the
/// base and the bin 0 that is never searched are at that edge, outside the subband's own range.
const SPLITTER_CHANNELS: usize = 2048;

/// A workunit's header: the search's settings, and the recording's origin.
pub(super) struct NewHeader {
    /// The workunit's name is these two, between which a tag can go.
    stem: String,
    ending: &'static str,
    element: Element,
}

/// A workunit as it is written.
pub(super) struct WorkunitFile {
    pub name: String,
    pub text: String,
}

impl NewHeader {
    /// The file that holds this header and a payload. `tag` is added to the name.
    pub fn file(&self, tag: &str, payload: &[u8]) -> WorkunitFile {
        let name = format!("{}{tag}{}", self.stem, self.ending);
        let mut element = self.element.clone();
        for field in element.descendants_mut(&["name"]) {
            field.text.clone_from(&name);
        }
        WorkunitFile { name: format!("{name}.wu"), text: workunit::compose(&element, payload) }
    }
}

/// Checks that the first workunit's header defines a search, so that bad options fail before any filtering.
pub(super) fn check_first(schedule: &Schedule) -> Result<(), InputError> {
    let Some(cut) = schedule.cuts().next() else { return Ok(()) };
    let header = for_subband(schedule, &cut, cut.subbands.start, schedule.options.bits_per_sample);
    Plan::new(&Header::parse(&header.element)?)?;
    Ok(())
}

/// The header of one subband's workunit.
pub(super) fn for_subband(
    schedule: &Schedule,
    cut: &Cut,
    subband: usize,
    bits_per_sample: usize,
) -> NewHeader {
    let stretch = &schedule.stretches[cut.stretch];
    let beam = &schedule.beam;
    let rate_hz = schedule.rate_hz;
    let start_s = schedule.segment(stretch).offset_s + stretch.first as f64 / rate_hz;
    let duration_s = stretch.samples as f64 / rate_hz;
    let channel_hz = schedule.channel_hz(stretch, cut.channel);
    let own = schedule.subbands.own_hz(subband);
    let base_hz = channel_hz + schedule.subbands.base_hz(subband);
    let own_hz = channel_hz + own.start..=channel_hz + own.end;
    // The search divides by the band's and the receiver's centres, so they must be well above 0 Hz even in a
    // band that reaches down to it.
    let lowest_hz = rate_hz / 4.0;
    let center_hz = (base_hz + rate_hz / 2.0).max(lowest_hz);
    let receiver_hz = if stretch.center_hz >= lowest_hz { stretch.center_hz } else { center_hz };
    let angle_range_degrees = beam.moved_degrees(duration_s).max(settings::STARE_DEGREES);
    let beam_degrees = beam.beam_width_degrees * receiver_hz / center_hz;
    let longest_fft = settings::longest_fft(stretch.samples);
    let usual_limits = settings::chirp_limits_hz_per_s(longest_fft as f64 / rate_hz);
    let ending = if settings::is_vlar(angle_range_degrees, beam_degrees) { ".vlar" } else { "" };
    let Cut { stretch: number, channel, polarisation, .. } = cut;
    let stem =
        format!("{}.t{number:03}.c{channel:03}.p{polarisation}.s{subband:03}", schedule.recording.stem);
    let template = HeaderTemplate {
        name: format!("{stem}{ending}"),
        samples: stretch.samples,
        bits_per_sample,
        band: Band {
            center_hz,
            base_hz,
            sample_rate_hz: rate_hz,
            channels: SPLITTER_CHANNELS,
            own_hz: Some(own_hz),
        },
        subband,
        splitter_length: schedule.subbands.count * SPLITTER_CHANNELS,
        track: [beam.at(start_s), beam.at(start_s + duration_s)],
        angle_range_degrees,
        beam_width_degrees: beam.beam_width_degrees,
        receiver_hz,
        drift_degrees_per_s: settings::drift_degrees_per_s(beam_degrees, duration_s),
        thresholds: settings::thresholds(angle_range_degrees),
        longest_fft,
        chirp_limits_hz_per_s: schedule.options.chirp_limits_hz_per_s.unwrap_or(usual_limits),
        max_signals: settings::MAX_SIGNALS,
    };
    let element = with_recording_tags(template.element(), schedule, cut.polarisation);
    NewHeader { stem, ending, element }
}

/// Adds what version 8's header has no place for: the recording's origin, its scan, and any survey.
fn with_recording_tags(mut header: Element, schedule: &Schedule, polarisation: usize) -> Element {
    schedule.recording.origin.add_to(&mut header, polarisation);
    for data in header.descendants_mut(&["group_info", "data_desc"]) {
        data.children.extend(scan_tags(schedule));
    }
    header.children.extend(schedule.options.survey.as_ref().map(Survey::element));
    header
}

/// What all the workunits of a recording share, by which a catalogue knows them for one scan. What had to be assumed is
/// left out.
fn scan_tags(schedule: &Schedule) -> Vec<Element> {
    let beam = &schedule.beam;
    let start = beam.at(0.0);
    let facts = [
        ("scan_start_jd", Setting::StartTime, start.time_jd),
        ("scan_ra", Setting::Pointing, start.ra_hours),
        ("scan_dec", Setting::Pointing, start.decl_degrees),
        ("scan_beam_width", Setting::BeamWidth, beam.beam_width_degrees),
    ];
    let mut tags = vec![Element::leaf("scan_name", &schedule.recording.stem)];
    tags.extend(schedule.checksum.get().map(|checksum| Element::leaf("scan_samples", checksum)));
    tags.push(Element::leaf("scan_tuning", schedule.recording.tuning_checksum()));
    for (tag, setting, value) in facts {
        if !beam.assumes(setting) {
            tags.push(Element::leaf(tag, value));
        }
    }
    tags
}
