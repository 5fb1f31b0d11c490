//! The header of a workunit that is cut from a recording: its name, track and thresholds.

use super::schedule::{Cut, Schedule};
use crate::error::InputError;
use crate::formats::workunit::header::{Band, Header};
use crate::formats::workunit::template::HeaderTemplate;
use crate::formats::xml::Element;
use crate::v8::plan::Plan;
use crate::v8::settings;

/// A workunit's header: the search's settings, and the recording's origin.
pub(super) struct NewHeader {
    pub name: String,
    element: Element,
}

impl NewHeader {
    pub fn element(&self) -> Element {
        self.element.clone()
    }
}

/// Checks that the first workunit's header defines a search, so that bad options fail before any filtering.
pub(super) fn check_first(schedule: &Schedule) -> Result<(), InputError> {
    let Some(cut) = schedule.cuts().next() else { return Ok(()) };
    Plan::new(&Header::parse(&template(schedule, &cut, *cut.subbands.start()).element())?).map(drop)
}

/// The header of one subband's workunit. `offset` is how many subband widths it is above the channel's
/// centre.
pub(super) fn template(schedule: &Schedule, cut: &Cut, offset: i64) -> NewHeader {
    let (stretch, sky, rate_hz) = (&schedule.stretches[cut.stretch], &schedule.sky, schedule.rate_hz);
    let (start_s, duration_s) =
        (stretch.segment.offset_s + stretch.first as f64 / rate_hz, stretch.samples as f64 / rate_hz);
    let base_hz = schedule.channel_hz(stretch, cut.channel) + offset as f64 * rate_hz;
    // The search divides by the band's and the receiver's centres, so they must be well above 0 Hz even in a
    // band that reaches down to it.
    let lowest_hz = rate_hz / 4.0;
    let center_hz = base_hz.max(lowest_hz);
    let receiver_hz = if stretch.center_hz >= lowest_hz { stretch.center_hz } else { center_hz };
    let (angle_range_degrees, beam_degrees) =
        (sky.angle_range_degrees(duration_s), sky.beam_width_degrees * receiver_hz / center_hz);
    let longest_fft = settings::longest_fft(stretch.samples);
    let subband = offset.rem_euclid(schedule.subbands as i64) as usize;
    let ending = if settings::is_vlar(angle_range_degrees, beam_degrees) { ".vlar" } else { "" };
    let Cut { stretch: number, channel, polarisation, .. } = cut;
    let template = HeaderTemplate {
        name: format!(
            "{}.t{number:03}.c{channel:03}.p{polarisation}.s{subband:03}{ending}",
            schedule.recording.stem
        ),
        samples: stretch.samples,
        bits_per_sample: schedule.options.bits_per_sample,
        band: Band { center_hz, base_hz, sample_rate_hz: rate_hz, channels: 1, own_hz: None },
        subband,
        splitter_length: schedule.subbands,
        track: [sky.at(start_s), sky.at(start_s + duration_s)],
        angle_range_degrees,
        beam_width_degrees: sky.beam_width_degrees,
        receiver_hz,
        drift_degrees_per_s: settings::drift_degrees_per_s(beam_degrees, duration_s),
        thresholds: settings::thresholds(angle_range_degrees),
        longest_fft,
        chirp_limits_hz_per_s: settings::chirp_limits_hz_per_s(longest_fft as f64 / rate_hz),
        max_signals: settings::MAX_SIGNALS,
    };
    let mut element = template.element();
    schedule.recording.origin.add_to(&mut element, *polarisation);
    NewHeader { name: template.name, element }
}
