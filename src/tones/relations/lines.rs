//! Gathers a signal's sidebands, or the teeth of its comb, where they were found as tones of their own.

use crate::compute::threads::Crew;
use crate::tones::family::{Family, Line};
use crate::tones::tone::{Sideband, Tone};

/// A tone's other lines are looked for among this many on each side of it.
const NEIGHBOURS: usize = 48;
/// A signal's lines are no further apart than this. Tones that are, such as a user's evenly spaced injections, stay hits of their
/// own.
const WIDEST_GAP_HZ: f64 = 1e5;
/// Tracks are parallel if they keep their distance to within this many standard errors, and this share of a bin.
const DEVIATIONS: f64 = 3.5;
const PARALLEL_BINS: f64 = 0.4;
/// No line's frequency is taken to be surer than this share of a bin.
const LEAST_ERROR_BINS: f64 = 0.06;
/// The lines of one tooth of a comb are within this share of its spacing.
const CLUSTER: f64 = 0.01;
/// A line is a carrier if it is this many times as strong as any of the others.
const CARRIER: f64 = 1.5;
/// A comb without one is named by a line that has at least this share of the strongest's power.
const NAMING_LINE: f64 = 0.2;

/// Tones, which are known by their ranks in strength.
struct Neighbourhoods<'a> {
    tones: &'a [Tone],
    by_frequency: Vec<usize>,
    /// Where each is in `by_frequency`.
    places: Vec<usize>,
}

/// A tone with the lines that it has gained, and the ranks of the tones that those were.
struct Gathering {
    source: Tone,
    members: Vec<usize>,
}

/// The tones come strongest first.
pub(super) fn gathered(tones: Vec<Tone>, crew: &Crew) -> Vec<Tone> {
    let neighbourhoods = Neighbourhoods::new(&tones);
    // Most tones gain nothing. Spare threads can find that out beforehand, for those whose neighbours stay free.
    let tried = if crew.threads() > 1 { tones.len() } else { 0 };
    let is_alone = crew.map(0..tried, |rank| neighbourhoods.gathering(rank, |_| true).is_none());

    let mut is_member = vec![false; tones.len()];
    let mut gatherings = Vec::new();
    for rank in 0..tones.len() {
        let is_free = |other: usize| !is_member[other];
        let stays_alone = is_alone.get(rank) == Some(&true) && neighbourhoods.weaker_near(rank).all(is_free);
        let gathering =
            if stays_alone || is_member[rank] { None } else { neighbourhoods.gathering(rank, is_free) };
        for &member in gathering.iter().flat_map(|gathering| &gathering.members) {
            is_member[member] = true;
        }
        gatherings.push(gathering.map(Box::new));
    }
    let sources = tones.into_iter().zip(gatherings).map(|(tone, own)| own.map_or(tone, |own| own.source));
    sources.zip(is_member).filter(|(_, is_member)| !is_member).map(|(source, _)| described(source)).collect()
}

impl<'a> Neighbourhoods<'a> {
    fn new(tones: &'a [Tone]) -> Self {
        let middle_hz = |tone: &Tone| tone.track.at(tone.times_s.start.midpoint(tone.times_s.end));
        let middles_hz = Vec::from_iter(tones.iter().map(middle_hz));
        let mut by_frequency = Vec::from_iter(0..tones.len());
        by_frequency.sort_by(|&a, &b| middles_hz[a].total_cmp(&middles_hz[b]));
        let place_of = |&hz: &f64| by_frequency.partition_point(|&other| middles_hz[other] < hz);
        Self { tones, places: middles_hz.iter().map(place_of).collect(), by_frequency }
    }

    /// In order of frequency.
    fn weaker_near(&self, rank: usize) -> impl Iterator<Item = usize> {
        let place = self.places[rank];
        let near =
            self.by_frequency.iter().take(place + NEIGHBOURS + 1).skip(place.saturating_sub(NEIGHBOURS));
        near.copied().filter(move |&other| other > rank)
    }

    /// It is `None` if none of a tone's free neighbours belongs to it.
    fn gathering(&self, rank: usize, is_free: impl Fn(usize) -> bool) -> Option<Gathering> {
        let tones = self.tones;
        let tone = &tones[rank];
        let free = self.weaker_near(rank).filter(|&other| is_free(other));
        let parallel = up_to_wide_gaps(
            free.filter_map(|other| Some((other, as_line_of(tone, &tones[other])?))).collect(),
        );
        let (of_pattern, spacing_hz) = members_among(tone, tones, &parallel);
        if of_pattern.is_empty() && tone.comb_spacing_hz.is_none() {
            return None;
        }
        let mut source = tone.clone();
        let mut members = Vec::new();
        for Member { rank, lines } in of_pattern {
            members.push(rank);
            let sideband =
                |line: &Line| Sideband { offset_hz: line.offset, cn0_hz: line.power * tone.cn0_hz };
            source.add_sidebands(&Vec::from_iter(lines.iter().map(sideband)));
            source.comb_spacing_hz = spacing_hz.or(source.comb_spacing_hz);
        }
        for (rank, line) in parallel {
            if !members.contains(&rank) && is_in_a_tooth(&source, &tones[rank], line) {
                members.push(rank);
                source.add_sidebands(&[Sideband { offset_hz: line.offset, cn0_hz: tones[rank].cn0_hz }]);
            }
        }
        Some(Gathering { source, members })
    }
}

/// Whatever modulates a comb's source modulates each of its teeth. So a single, fainter line close to one is a part of it.
fn is_in_a_tooth(comb: &Tone, other: &Tone, line: Line) -> bool {
    let Some(spacing_hz) = comb.comb_spacing_hz else { return false };
    let holds_it = |tooth: &Sideband| {
        (tooth.offset_hz - line.offset).abs() <= CLUSTER * spacing_hz && tooth.cn0_hz > other.cn0_hz
    };
    other.sidebands.is_empty() && comb.sidebands.iter().any(holds_it)
}

/// Another tone, with all its lines as they lie beside the one that it may belong to.
struct Member {
    rank: usize,
    lines: Vec<Line>,
}

/// Those of the parallel tones that belong to this one, and the spacing of their comb if they make one.
fn members_among(tone: &Tone, tones: &[Tone], parallel: &[(usize, Line)]) -> (Vec<Member>, Option<f64>) {
    let member = |&(rank, line): &(usize, Line)| Member {
        rank,
        lines: [line].into_iter().chain(sidebands_as_lines(&tones[rank], line)).collect(),
    };
    let mut others: Vec<Member> = parallel.iter().map(member).collect();
    while !others.is_empty() {
        let mut lines: Vec<Line> =
            sidebands_as_lines(tone, Line { offset: 0.0, power: 1.0, error: 0.0 }).collect();
        lines.extend(others.iter().flat_map(|other| &other.lines));
        let family = Family::among(&lines, tone.middle_error_hz());
        // A tooth that two have both seen counts for one of them only.
        let is_known = |line: &&Line| {
            family.members.iter().any(|&member| (lines[member].offset - line.offset).abs() <= tone.bin_hz)
        };
        let known_share = |other: &Member| {
            let known: f64 = other.lines.iter().filter(is_known).map(|line| line.power).sum();
            known / other.lines.iter().map(|line| line.power).sum::<f64>()
        };
        // A tone with few of its lines in the pattern is another signal. The pattern must hold without those.
        let count = others.len();
        others.retain(|other| known_share(other) == 0.0 || known_share(other) > 0.5);
        if others.len() == count {
            others.retain(|other| known_share(other) > 0.0);
            return (others, family.spacing);
        }
    }
    (others, None)
}

/// Keeps the lines that can be reached from the tone's own without crossing a wide gap. They are in order of frequency.
fn up_to_wide_gaps(mut lines: Vec<(usize, Line)>) -> Vec<(usize, Line)> {
    let reach = |offsets_hz: &mut dyn Iterator<Item = f64>| {
        offsets_hz.fold(
            0.0,
            |reached: f64, hz| if hz <= reached + WIDEST_GAP_HZ { reached.max(hz) } else { reached },
        )
    };
    let highest_hz = reach(&mut lines.iter().map(|(_, line)| line.offset));
    let lowest_hz = -reach(&mut lines.iter().rev().map(|(_, line)| -line.offset));
    lines.retain(|(_, line)| (lowest_hz..=highest_hz).contains(&line.offset));
    lines
}

/// The sidebands of a tone whose own line is `own`.
fn sidebands_as_lines(tone: &Tone, own: Line) -> impl Iterator<Item = Line> {
    let error = own.error.hypot(2.0 * LEAST_ERROR_BINS * tone.band_hz());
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
    let doubt_hz = DEVIATIONS * drift_error * common_s / 2.0 + PARALLEL_BINS * tone.band_hz();
    let error = other.middle_error_hz().max(LEAST_ERROR_BINS * other.band_hz());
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
