//! Makes one recording of the parts of a set.

use super::part::Part;
use crate::formats::recording::clock::{Gaps, Reading};
use crate::formats::recording::timeline::Timeline;
use crate::formats::recording::{Recording, Segment};

/// The recording has the name, the start and the other facts of the first part.
pub(super) fn join(parts: Vec<Part>) -> Recording {
    let mut whole = parts[0].recording.clone();
    let Some(rate_hz) = whole.sample_rate_hz.filter(|_| parts.len() > 1) else { return whole };
    let digit_s = parts.iter().map(Part::digit_s).fold(1.0, f64::min);
    let gaps =
        counted_gaps(&parts, rate_hz).unwrap_or_else(|| Gaps::find(parts.len(), &readings(&parts), digit_s));

    whole.files.clear();
    whole.frame_files.clear();
    let mut timeline = Timeline::new(rate_hz);
    for (part, gap_s) in parts.iter().zip(gaps.before_s) {
        add_segments(&mut timeline, &part.recording.segments, whole.files.len(), gap_s, rate_hz);
        whole.files.extend_from_slice(&part.recording.files);
        whole.frame_files.extend_from_slice(&part.recording.frame_files);
    }
    for part in &parts[1..] {
        whole.later_paths.push(part.recording.path.clone());
        let own =
            part.recording.warnings.iter().filter(|warning| !parts[0].recording.warnings.contains(warning));
        whole.warnings.extend(own.map(|warning| format!("in {}, {warning}", part.name())));
    }
    if gaps.disbelieved > 0 {
        whole.warn(&format!(
            "the stated starts of {} of the files do not fit the samples, so they are counted from the samples",
            gaps.disbelieved
        ));
    }
    whole.warnings.extend(timeline.warning("files"));
    whole.segments = timeline.into_segments();
    whole
}

/// The gaps to the sample, if the parts count their samples from one time and so need no clock.
fn counted_gaps(parts: &[Part], rate_hz: f64) -> Option<Gaps> {
    let mut before_s = vec![0.0];
    for (earlier, later) in parts.iter().zip(&parts[1..]) {
        before_s.push(later.counted_gap_after(earlier)?.max(0.0) / rate_hz);
    }
    Some(Gaps { before_s, disbelieved: 0 })
}

/// The start of each part, counted from that of the first.
fn readings(parts: &[Part]) -> Vec<Reading> {
    let mut reading = Reading { run: 0, counted_s: 0.0, stated_s: 0.0 };
    let mut readings = vec![reading];
    for (earlier, later) in parts.iter().zip(&parts[1..]) {
        reading.run += 1;
        reading.counted_s += earlier.duration_s;
        reading.stated_s += earlier.duration_s + later.gap_after_s(earlier).unwrap_or(0.0);
        readings.push(reading);
    }
    readings
}

/// Adds one part's segments after a gap. Its files come after `earlier_files` others.
fn add_segments(
    timeline: &mut Timeline,
    segments: &[Segment],
    earlier_files: usize,
    gap_s: f64,
    rate_hz: f64,
) {
    for (index, segment) in segments.iter().enumerate() {
        let mut run = segment.clone();
        for extent in &mut run.extents {
            extent.file += earlier_files;
        }
        if index == 0 {
            timeline.add(gap_s * rate_hz, run);
        } else {
            let before = &segments[index - 1];
            timeline.add_apart((segment.offset_s - before.offset_s) * rate_hz - before.samples() as f64, run);
        }
    }
}
