//! One file of a set, and the rule by which it follows another.

use std::cmp::Ordering;

use super::repeats::repeated_samples;
use crate::formats::recording::name::NameFacts;
use crate::formats::recording::{Recording, clock};
use crate::formats::time::SECONDS_PER_DAY;

/// How far apart the end of a file and the start of the next may be stated. That allows for times in whole seconds and
/// for a recorder that starts again, but no antenna moves to another target so fast.
pub(super) const LONGEST_SEAM_S: f64 = 2.5;
/// Pointings and sites that differ by no more than this are the same.
const SAME_PLACE_DEGREES: f64 = 0.01;

/// What one path gives when it is opened alone. That is one file, or the numbered files of a GUPPI scan.
pub(super) struct Part {
    /// The path's place among those that were given.
    pub position: usize,
    pub recording: Recording,
    /// It is 0 if the rate is unknown.
    pub duration_s: f64,
    /// The letters of its name, if a recorder made that. They then differ only where the observer chose a prefix.
    label: Option<String>,
}

/// Where one part follows another.
pub(super) struct Seam {
    /// How many of the earlier one's last samples the later one has again.
    pub repeated_samples: u64,
}

impl Part {
    pub fn new(position: usize, recording: Recording) -> Self {
        let is_named_by_recorder = NameFacts::of(&recording.path).start_jd.is_some();
        let label =
            is_named_by_recorder.then(|| recording.stem.replace(|letter: char| !letter.is_alphabetic(), ""));
        Self { position, duration_s: duration_s(&recording), recording, label }
    }

    pub fn name(&self) -> String {
        self.recording.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Parts with no time come last.
    pub fn order_of_time(&self, other: &Self) -> Ordering {
        let start_jd = |part: &Self| part.recording.start_jd.unwrap_or(f64::MAX);
        start_jd(self)
            .total_cmp(&start_jd(other))
            .then(self.recording.first_index.cmp(&other.recording.first_index))
            .then_with(|| self.recording.path.cmp(&other.recording.path))
    }

    /// The stated time from the end of an earlier part to the start of this one. It is negative if they overlap, and
    /// `None` if nothing says that this one starts later.
    pub fn gap_after_s(&self, earlier: &Self) -> Option<f64> {
        let apart_s = match self.recording.start_jd.zip(earlier.recording.start_jd) {
            Some((own_jd, earlier_jd)) if own_jd > earlier_jd => (own_jd - earlier_jd) * SECONDS_PER_DAY,
            _ => {
                let samples = self.recording.first_index.saturating_sub(earlier.recording.first_index);
                samples as f64 / self.recording.sample_rate_hz?
            }
        };
        (apart_s > 0.0).then_some(apart_s - earlier.duration_s)
    }

    /// The samples from the end of an earlier part to the start of this one, if both count theirs from one time. It is negative
    /// if they overlap.
    pub fn counted_gap_after(&self, earlier: &Self) -> Option<f64> {
        let own = &self.recording;
        let other = &earlier.recording;
        own.index_origin_jd.filter(|&jd| Some(jd) == other.index_origin_jd)?;
        let apart = own.first_index.checked_sub(other.first_index).filter(|&apart| apart > 0)?;
        Some(apart as f64 - (earlier.duration_s * own.sample_rate_hz?).round())
    }

    /// What the last digit of its stated start stands for.
    pub fn digit_s(&self) -> f64 {
        let has_whole_seconds =
            self.recording.start_jd.is_some_and(|jd| clock::is_whole(jd.fract() * SECONDS_PER_DAY));
        self.recording.start_digit_s.unwrap_or(if has_whole_seconds { 1.0 } else { clock::FINEST_DIGIT_S })
    }

    /// How it follows an earlier part, if it does.
    pub fn follows(&self, earlier: &Self) -> Option<Seam> {
        let gap_s = self.gap_after_s(earlier).filter(|&gap_s| gap_s <= LONGEST_SEAM_S)?;
        if !self.is_like(earlier) {
            return None;
        }
        if let Some(gap) = self.counted_gap_after(earlier) {
            let repeated_samples = -gap.min(0.0) as u64;
            let is_in_turn = 2 * repeated_samples <= earlier.recording.segments.last()?.samples();
            return is_in_turn.then_some(Seam { repeated_samples });
        }
        // Only the samples can tell a true overlap from a clock that is a little early.
        if gap_s < -clock::FINEST_DIGIT_S {
            let doubt_s = clock::rounding_s(self.digit_s().max(earlier.digit_s()));
            let overlap_s = -gap_s - doubt_s..-gap_s + doubt_s;
            if let Some(repeated_samples) = repeated_samples(&earlier.recording, &self.recording, overlap_s) {
                return Some(Seam { repeated_samples });
            }
        }
        // Short files that mostly overlap were recorded side by side.
        let is_in_turn = -gap_s <= LONGEST_SEAM_S.min(earlier.duration_s / 2.0);
        is_in_turn.then_some(Seam { repeated_samples: 0 })
    }

    /// Whether it could go on from an earlier part, by all but its time.
    pub fn is_like(&self, earlier: &Self) -> bool {
        let has_other_label = self.label.is_some() && earlier.label.is_some() && self.label != earlier.label;
        self.duration_s > 0.0
            && earlier.duration_s > 0.0
            && !has_other_label
            && has_same_samples(&earlier.recording, &self.recording)
            && has_same_view(&earlier.recording, &self.recording)
    }

    /// In how many places their paths differ.
    pub fn difference_in_path(&self, other: &Self) -> usize {
        let own = self.recording.path.as_os_str().as_encoded_bytes();
        let others = other.recording.path.as_os_str().as_encoded_bytes();
        own.iter().zip(others).filter(|(own, other)| own != other).count() + own.len().abs_diff(others.len())
    }

    /// Leaves out this many samples at its end.
    pub fn drop_last(&mut self, samples: u64) {
        if let Some(segment) = self.recording.segments.last_mut() {
            let end = segment.samples() - samples;
            segment.extents.retain(|extent| extent.first < end);
            if let Some(last) = segment.extents.last_mut() {
                last.count = last.count.min(end - last.first);
            }
        }
        self.duration_s = duration_s(&self.recording);
    }
}

fn duration_s(recording: &Recording) -> f64 {
    let last_and_rate = recording.segments.last().zip(recording.sample_rate_hz);
    last_and_rate.map_or(0.0, |(last, rate_hz)| last.offset_s + last.samples() as f64 / rate_hz)
}

/// Whether the samples are stored alike, and cover the same band where the two meet.
fn has_same_samples(earlier: &Recording, later: &Recording) -> bool {
    let last_center_hz = earlier.segments.last().map(|segment| segment.center_hz);
    let next_center_hz = later.segments.first().map(|segment| segment.center_hz);
    last_center_hz == next_center_hz
        && earlier.format == later.format
        && earlier.layout == later.layout
        && earlier.threads() == later.threads()
        && earlier.sample_rate_hz == later.sample_rate_hz
        && earlier.polarisations == later.polarisations
        && earlier.inverted == later.inverted
        && earlier.channel_offsets_hz == later.channel_offsets_hz
}

/// Whether the same antennas looked the same way.
fn has_same_view(earlier: &Recording, later: &Recording) -> bool {
    // The right ascension of a fixed antenna changes by itself.
    let degrees_per_hour = if earlier.has_fixed_antenna { 0.0 } else { 15.0 };
    let pointing = |recording: &Recording| {
        recording.pointing.map(|[ra_hours, decl_degrees]| [degrees_per_hour * ra_hours, decl_degrees])
    };
    let site = |recording: &Recording| {
        recording.origin.site.map(|site| [site.longitude_degrees, site.latitude_degrees])
    };
    earlier.origin.target == later.origin.target
        && earlier.origin.telescope == later.origin.telescope
        && earlier.antennas == later.antennas
        && earlier.has_fixed_antenna == later.has_fixed_antenna
        && are_close(pointing(earlier), pointing(later))
        && are_close(site(earlier), site(later))
}

/// Two places, each a longitude and a latitude in degrees, count as close unless both are known and they differ.
fn are_close(first: Option<[f64; 2]>, second: Option<[f64; 2]>) -> bool {
    first.zip(second).is_none_or(|(first, second)| {
        let east = (second[0] - first[0] + 180.0).rem_euclid(360.0) - 180.0;
        let north = second[1] - first[1];
        (east * first[1].to_radians().cos()).hypot(north) <= SAME_PLACE_DEGREES
    })
}
