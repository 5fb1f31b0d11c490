//! Gathers a signal's sidebands, or the teeth of its comb, where they were found as tones of their own.

use crate::tones::family::{Family, Line};
use crate::tones::tone::{Sideband, Tone};

/// A tone's other lines are looked for among this many on each side of it.
const NEIGHBOURS: usize = 48;
/// Tracks are parallel if they keep their distance to within this many standard errors, and this share of a bin.
const DEVIATIONS: f64 = 3.5;
const PARALLEL_BINS: f64 = 0.4;
/// No line's frequency is taken to be surer than this share of a bin.
const LEAST_ERROR_BINS: f64 = 0.06;
/// A line is a carrier if it is this many times as strong as any of the others.
const CARRIER: f64 = 1.5;
/// A comb without one is named by a line that has at least this share of the strongest's power.
const NAMING_LINE: f64 = 0.2;

/// The tones come strongest first.
pub(super) fn gathered(tones: Vec<Tone>) -> Vec<Tone> {
    let middle_hz =
        |rank: usize| tones[rank].track.at(tones[rank].times_s.start.midpoint(tones[rank].times_s.end));
    let mut by_frequency: Vec<usize> = (0..tones.len()).collect();
    by_frequency.sort_by(|&a, &b| middle_hz(a).total_cmp(&middle_hz(b)));
    let mut is_taken = vec![false; tones.len()];
    let mut sources = Vec::new();
    for (rank, tone) in tones.iter().enumerate() {
        if std::mem::replace(&mut is_taken[rank], true) {
            continue;
        }
        let place = by_frequency.partition_point(|&other| middle_hz(other) < middle_hz(rank));
        let near = by_frequency.iter().take(place + NEIGHBOURS + 1).skip(place.saturating_sub(NEIGHBOURS));
        let free = near.filter(|&&other| !is_taken[other]);
        let parallel: Vec<(usize, Line)> =
            free.filter_map(|&other| Some((other, as_line_of(tone, &tones[other])?))).collect();
        let mut source = tone.clone();
        if !parallel.is_empty() {
            let own = Line { offset: 0.0, power: 1.0, error: 0.0 };
            let mut lines: Vec<Line> = sidebands_as_lines(tone, own).collect();
            let mut ranges = Vec::new();
            for &(other, line) in &parallel {
                let first = lines.len();
                lines.push(line);
                lines.extend(sidebands_as_lines(&tones[other], line));
                ranges.push(first..lines.len());
            }
            let family = Family::among(&lines, tone.middle_error_hz());
            for (&(other, _), own_lines) in parallel.iter().zip(ranges) {
                // A tooth that two have both seen counts for one of them only.
                let is_known = |line: &Line| {
                    let is_there =
                        |&member: &usize| (lines[member].offset - line.offset).abs() <= tone.bin_hz;
                    family.members.iter().any(is_there)
                };
                let own_lines = &lines[own_lines];
                let power = |line: &Line| line.power;
                let known_power: f64 = own_lines.iter().filter(|line| is_known(line)).map(power).sum();
                if 2.0 * known_power > own_lines.iter().map(power).sum() {
                    is_taken[other] = true;
                    let sideband =
                        |line: &Line| Sideband { offset_hz: line.offset, cn0_hz: line.power * tone.cn0_hz };
                    source.add_sidebands(&Vec::from_iter(own_lines.iter().map(sideband)));
                    source.comb_spacing_hz = family.spacing.or(source.comb_spacing_hz);
                }
            }
        }
        sources.push(described(source));
    }
    sources
}

/// The sidebands of a tone whose own line is `own`.
fn sidebands_as_lines(tone: &Tone, own: Line) -> impl Iterator<Item = Line> {
    let error = own.error.hypot(2.0 * LEAST_ERROR_BINS * tone.width_hz);
    let line = move |sideband: &Sideband| Line {
        offset: own.offset + sideband.offset_hz,
        power: own.power * sideband.cn0_hz / tone.cn0_hz,
        error,
    };
    tone.sidebands.iter().map(line)
}

/// `None` unless the two are parallel for most of the time in which either is seen.
fn as_line_of(tone: &Tone, other: &Tone) -> Option<Line> {
    const COMPARISONS: usize = 5;
    let start_s = tone.track.span().start.max(other.track.span().start);
    let end_s = tone.track.span().end.min(other.track.span().end);
    let common_s = end_s - start_s;
    if tone.antenna != other.antenna || 2.0 * common_s < tone.track.duration().min(other.track.duration()) {
        return None;
    }
    let apart_hz: [f64; COMPARISONS] = std::array::from_fn(|index| {
        let time_s = start_s + common_s * (index as f64 + 0.5) / COMPARISONS as f64;
        other.track.at(time_s) - tone.track.at(time_s)
    });
    let offset = apart_hz.iter().sum::<f64>() / COMPARISONS as f64;
    let drift_error = tone.chirp_error_hz_per_s.hypot(other.chirp_error_hz_per_s);
    let doubt_hz = DEVIATIONS * drift_error * common_s / 2.0 + PARALLEL_BINS * tone.width_hz;
    let error = other.middle_error_hz().max(LEAST_ERROR_BINS * other.width_hz);
    let is_parallel = apart_hz.iter().all(|apart_hz| (apart_hz - offset).abs() <= doubt_hz);
    is_parallel.then_some(Line { offset, power: other.cn0_hz / tone.cn0_hz, error })
}

/// Puts a source on its carrier. A comb without one is put on the strong line nearest to its middle. A comb has the strength of all
/// its lines.
fn described(source: Tone) -> Tone {
    let Some(strongest) = source.sidebands.iter().max_by(|a, b| a.cn0_hz.total_cmp(&b.cn0_hz)) else {
        return source;
    };
    let source = source.on_line(if strongest.cn0_hz > source.cn0_hz { strongest.offset_hz } else { 0.0 });
    let has_carrier = source.sidebands.iter().all(|sideband| source.cn0_hz >= CARRIER * sideband.cn0_hz);
    let Some(spacing_hz) = source.comb_spacing_hz else { return source };
    let total_hz = source.cn0_hz + source.sidebands.iter().map(|sideband| sideband.cn0_hz).sum::<f64>();
    let middle_hz =
        source.sidebands.iter().map(|sideband| sideband.offset_hz * sideband.cn0_hz).sum::<f64>() / total_hz;
    // The middle may lie half-way between two lines. Noise must not choose between them, or scans would disagree.
    let middle_hz = middle_hz - spacing_hz / 4.0;
    let strong = source.sidebands.iter().filter(|sideband| sideband.cn0_hz >= NAMING_LINE * source.cn0_hz);
    let offsets_hz = strong.map(|sideband| sideband.offset_hz).chain([0.0]);
    let nearest_hz = offsets_hz.min_by(|a, b| (a - middle_hz).abs().total_cmp(&(b - middle_hz).abs()));
    let mut comb = source.on_line(nearest_hz.filter(|_| !has_carrier).unwrap_or(0.0));
    comb.set_cn0_hz(total_hz);
    comb
}
