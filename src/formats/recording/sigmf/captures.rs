//! Places the samples of each SigMF *capture*, which is a run of samples with one tuning and one stated time.

use std::ops::Range;

use serde_json::Value;

use super::keys::{count, datetime, number};
use crate::error::InputError;
use crate::formats::recording::clock::{Gaps, Reading};
use crate::formats::recording::timeline::Timeline;
use crate::formats::recording::{RATES_HZ, Recording, Segment};
use crate::formats::time::SECONDS_PER_DAY;

struct Capture {
    samples: Segment,
    /// The index of its first sample in the file.
    start: u64,
    /// The samples that `core:global_index` shows to be lost before it. It is negative if that count was reset.
    lost: f64,
    stated_jd: Option<f64>,
}

/// Gives a recording its segments and its start. `bytes` is the part of its file that the captures describe.
pub(super) fn place(
    recording: &mut Recording,
    listed: &[Value],
    bytes: Range<u64>,
) -> Result<(), InputError> {
    let captures = read(recording, listed, bytes)?;
    let known_rate_hz = recording.sample_rate_hz.filter(|hz| RATES_HZ.contains(hz));
    let rate_hz = known_rate_hz.unwrap_or(f64::INFINITY);
    let digit_s = last_digit_s(listed);
    let readings = readings(&captures, rate_hz);
    if let Some(first) = readings.first() {
        recording.start_jd = captures[first.run].stated_jd.map(|jd| jd - first.counted_s / SECONDS_PER_DAY);
        recording.start_digit_s = Some(digit_s);
    }
    // Without the rate, the times say nothing about gaps.
    let usable = if known_rate_hz.is_some() { &readings[..] } else { &[] };
    let gaps = Gaps::find(captures.len(), usable, digit_s);
    if gaps.disbelieved > 0 {
        recording.warn(&format!(
            "core:datetime stands still or runs back in {} of the captures, so their times are counted from the samples",
            gaps.disbelieved
        ));
    }

    let mut timeline = Timeline::new(rate_hz);
    for (capture, gap_s) in captures.into_iter().zip(gaps.before_s) {
        let gap_samples = capture.lost.max(0.0) + gap_s * known_rate_hz.unwrap_or(0.0);
        if capture.lost < 0.0 {
            timeline.add_apart(gap_samples, capture.samples);
        } else {
            timeline.add(gap_samples, capture.samples);
        }
    }
    recording.warnings.extend(timeline.warning("captures"));
    recording.segments = timeline.into_segments();
    Ok(())
}

/// The captures that start within the data.
fn read(recording: &mut Recording, listed: &[Value], bytes: Range<u64>) -> Result<Vec<Capture>, InputError> {
    let frame = recording.layout.time_bits / 8;
    let starts = starts(listed, recording.first_index, bytes.end.saturating_sub(bytes.start) / frame)?;
    // The bytes so far that are not samples, such as the captures' headers.
    let mut skipped = bytes.start;
    // How far the receiver's count of samples is ahead of the file's.
    let mut index_lead = recording.first_index as f64;
    let mut center_hz = None;
    let mut captures = Vec::new();
    for (position, (capture, &start)) in listed.iter().zip(&starts).enumerate() {
        skipped = skipped.saturating_add(count(capture, "core:header_bytes")?.unwrap_or(0));
        let byte_of = |sample: u64| sample.saturating_mul(frame).saturating_add(skipped);
        let first_byte = byte_of(start);
        let end_byte = starts.get(position + 1).map_or(bytes.end, |&next| byte_of(next).min(bytes.end));
        // An empty recording still has the tuning and time of its first capture.
        if first_byte >= bytes.end && (position > 0 || start > 0) {
            let count = listed.len() - position;
            recording.warn(&format!(
                "core:sample_start puts the last {count} of the captures past the end of the data"
            ));
            break;
        } else if position == 0 && start > 0 {
            recording.warn(&format!("no capture describes the first {start} samples, so they are left out"));
        }

        let own_lead =
            count(capture, "core:global_index")?.map_or(index_lead, |index| index as f64 - start as f64);
        let lost = if position == 0 { 0.0 } else { own_lead - index_lead };
        index_lead = own_lead;
        let tuned_hz = number(capture, "core:frequency")?;
        if tuned_hz.is_none() && center_hz.is_some() {
            recording.warn("a capture has no core:frequency, and is taken to have that of the one before");
        }
        center_hz = tuned_hz.or(center_hz);
        let extent = recording.extent_in(first_byte, end_byte.saturating_sub(first_byte));
        let samples = Segment { offset_s: 0.0, center_hz, extents: Vec::from_iter(extent) };
        captures.push(Capture { samples, start, lost, stated_jd: datetime(capture)? });
    }
    Ok(captures)
}

/// The index in the file of each capture's first sample.
///
/// Writers differ on whether `core:sample_start` includes `core:offset`. It does not if the first one is below the
/// offset, unless the file is too short to reach the later ones that way.
fn starts(listed: &[Value], offset: u64, file_samples: u64) -> Result<Vec<u64>, InputError> {
    let stated: Vec<Option<u64>> =
        listed.iter().map(|capture| count(capture, "core:sample_start")).collect::<Result<_, _>>()?;
    let first = stated.iter().flatten().next().copied().unwrap_or(0);
    let may_include_offset = first >= offset || file_samples <= offset;
    let in_file = |start: u64| if may_include_offset && start >= offset { start - offset } else { start };
    let starts: Vec<u64> = stated.into_iter().map(|start| in_file(start.unwrap_or(0))).collect();
    if !starts.is_sorted() {
        return Err(InputError::new("core:sample_start", "is out of order"));
    }
    Ok(starts)
}

/// A reading of the recorder's clock for each capture that states a time.
fn readings(captures: &[Capture], rate_hz: f64) -> Vec<Reading> {
    let Some(first_jd) = captures.iter().find_map(|capture| capture.stated_jd) else { return Vec::new() };
    let mut lost = 0.0;
    let mut readings = Vec::new();
    for (run, capture) in captures.iter().enumerate() {
        lost += capture.lost.max(0.0);
        if let Some(jd) = capture.stated_jd {
            let counted_s = ((capture.start - captures[0].start) as f64 + lost) / rate_hz;
            readings.push(Reading { run, counted_s, stated_s: (jd - first_jd) * SECONDS_PER_DAY });
        }
    }
    readings
}

/// What the last digit of the most exact `core:datetime` stands for.
fn last_digit_s(listed: &[Value]) -> f64 {
    let decimals = |capture: &Value| {
        let (_, fraction) = capture["core:datetime"].as_str()?.split_once('.')?;
        Some(fraction.bytes().take_while(u8::is_ascii_digit).count() as i32)
    };
    0.1f64.powi(listed.iter().filter_map(decimals).max().unwrap_or(0))
}
