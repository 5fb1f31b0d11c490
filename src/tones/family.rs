//! Tells which of the lines that run parallel to a signal are its own: the teeth of a comb, and pairs of sidebands.
//!
//! Unrelated carriers run parallel too. So a pattern counts only if chance would seldom make it of the lines that are there.

/// Lines are in their places if they are within this many standard deviations.
const DEVIATIONS: f64 = 3.5;
/// A comb has at least this many lines, and ends where this many in a row are missing, and one more for every
/// few that it has.
const FEWEST_TEETH: usize = 4;
const LONGEST_GAP: i32 = 4;
const TEETH_PER_MISSING: usize = 4;
/// A tooth may be a cluster of lines, of which only the strongest is listed. So it may be off by this share of the spacing.
const TOOTH_WIDTH: f64 = 0.002;
/// The spacings that are tried are the offsets of this many of the nearest lines, and their halves.
const NEAREST: usize = 6;
/// The stronger of a pair of sidebands has at most this many times the other's power.
const LOPSIDED: f64 = 5.0;
/// A pattern counts if chance would make one less often than this.
const CHANCE: f64 = 0.005;

/// A line that runs parallel to a signal. Its frequencies may be in any unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Line {
    pub offset: f64,
    /// Over that of the signal's own line.
    pub power: f64,
    /// The standard error of its frequency.
    pub error: f64,
}

#[derive(Debug, Default, PartialEq)]
pub(super) struct Family {
    /// The indices of the signal's lines, from the lowest line up.
    pub members: Vec<usize>,
    /// That of its comb, if it has one.
    pub spacing: Option<f64>,
}

impl Family {
    /// `own_error` is the standard error of the signal's own frequency.
    pub fn among(lines: &[Line], own_error: f64) -> Self {
        let mut nearest: Vec<&Line> = lines.iter().collect();
        nearest.sort_by(|a, b| a.offset.abs().total_cmp(&b.offset.abs()));
        let tried = nearest.iter().take(NEAREST).flat_map(|line| [1.0, 2.0].map(|teeth| (line, teeth)));
        let combs = tried.filter_map(|(line, teeth)| comb(lines, own_error, line, teeth));
        let by_teeth = |a: &Self, b: &Self| {
            let wider = a.spacing.unwrap_or(0.0).total_cmp(&b.spacing.unwrap_or(0.0));
            a.members.len().cmp(&b.members.len()).then(wider)
        };
        let mut family = combs.max_by(by_teeth).unwrap_or_default();
        family.add_pairs(lines, own_error);
        family.members.sort_by(|&a, &b| lines[a].offset.total_cmp(&lines[b].offset));
        family
    }

    fn add_pairs(&mut self, lines: &[Line], own_error: f64) {
        let is_free =
            |family: &Self, index: usize| lines[index].power < 1.0 && !family.members.contains(&index);
        let mut upper_lines: Vec<usize> =
            (0..lines.len()).filter(|&index| lines[index].offset > 0.0).collect();
        upper_lines.sort_by(|&a, &b| lines[a].offset.total_cmp(&lines[b].offset));
        for upper in upper_lines {
            let Line { offset, power, error } = lines[upper];
            let tolerance = |other: &Line| {
                DEVIATIONS * (error.powi(2) + other.error.powi(2) + (2.0 * own_error).powi(2)).sqrt()
            };
            let is_mirror = |&lower: &usize| {
                let other = &lines[lower];
                let is_alike = (LOPSIDED.recip()..LOPSIDED).contains(&(other.power / power));
                other.offset < 0.0
                    && (other.offset + offset).abs() <= tolerance(other)
                    && is_alike
                    && is_free(self, lower)
            };
            let Some(lower) = (0..lines.len()).find(is_mirror).filter(|_| is_free(self, upper)) else {
                continue;
            };
            // Of the lines that have no mirror, so many lie this near that one pair is this likely to match.
            let is_lone = |line: &&Line| {
                lines.iter().all(|other| (other.offset + line.offset).abs() > tolerance(other))
            };
            let strangers =
                lines.iter().filter(|line| line.offset.abs() < 2.0 * offset).filter(is_lone).count();
            let chance = (strangers as f64 + 2.0).powi(2) * tolerance(&lines[lower]) / (8.0 * offset);
            if chance < CHANCE || strangers == 0 {
                self.members.extend([lower, upper]);
            }
        }
    }
}

/// The comb on which `first` is this many teeth from the signal, if there is one.
fn comb(lines: &[Line], own_error: f64, first: &Line, teeth: f64) -> Option<Family> {
    // The spacing is fitted by least squares to the teeth that are found, from the inside out.
    let weight = |line: &Line| (line.error.powi(2) + own_error.powi(2)).recip();
    let mut moment = weight(first) * teeth * first.offset.abs();
    let mut inertia = weight(first) * teeth * teeth;
    let mut members = Vec::new();
    let mut last_found = [0, 0];
    let mut widest_tolerance: f64 = 0.0;
    let mut has_odd_tooth = false;
    for tooth in 1.. {
        let longest_gap = LONGEST_GAP + (members.len() / TEETH_PER_MISSING) as i32;
        if last_found.iter().all(|last| tooth - last > longest_gap) {
            break;
        }
        for (side, sign) in [-1.0, 1.0].into_iter().enumerate() {
            let teeth = f64::from(tooth);
            let spacing = moment / inertia;
            let tolerance = |line: &Line| {
                let error = (weight(line).recip() + teeth * teeth / inertia).sqrt();
                (DEVIATIONS * error + TOOTH_WIDTH * spacing).min(spacing / 4.0)
            };
            let is_there = |&index: &usize| {
                let miss = (lines[index].offset - sign * teeth * spacing).abs();
                miss <= spacing / 4.0 && miss <= tolerance(&lines[index])
            };
            let Some(index) =
                (0..lines.len()).find(is_there).filter(|_| tooth - last_found[side] <= longest_gap)
            else {
                continue;
            };
            let line = &lines[index];
            widest_tolerance = widest_tolerance.max(tolerance(line));
            moment += weight(line) * teeth * line.offset.abs();
            inertia += weight(line) * teeth * teeth;
            members.push(index);
            last_found[side] = tooth;
            has_odd_tooth |= tooth % 2 == 1;
        }
    }
    let spacing = moment / inertia;
    let places = f64::from(last_found[0] + last_found[1]);
    // With even teeth alone, it is a comb of twice the spacing.
    if members.len() + 1 < FEWEST_TEETH || !has_odd_tooth || places > 2.5 * members.len() as f64 {
        return None;
    }
    let reach = spacing * f64::from(last_found[0].max(last_found[1]) + 1);
    let strangers = lines.iter().filter(|line| line.offset.abs() < reach).count() - members.len();
    let filled_by_chance = (strangers + 1) as f64 / reach * widest_tolerance;
    // The teeth may be any of its places, and may be shared in any way between the two sides.
    let choices: f64 =
        (0..members.len()).map(|tooth| libm::log((places - tooth as f64) / (tooth + 1) as f64)).sum();
    let patterns = (2 * NEAREST * (members.len() + 1)) as f64;
    // The first tooth is in its place whatever it is.
    let chance = patterns * libm::exp(choices + (members.len() - 1) as f64 * libm::log(filled_by_chance));
    (chance < CHANCE || strangers == 0).then_some(Family { members, spacing: Some(spacing) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compute::noise::noise;

    fn family(offsets: &[f64], power: f64) -> Family {
        Family::among(
            &Vec::from_iter(offsets.iter().map(|&offset| Line { offset, power, error: 0.05 })),
            0.02,
        )
    }

    #[test]
    fn a_comb_may_lack_teeth_and_leaves_a_stranger_out() {
        let found = family(&[-62.0, -31.05, 17.0, 31.0, 93.1, 123.95], 1.0);
        assert_eq!(found.members, [0, 1, 3, 4, 5]);
        assert!((found.spacing.unwrap() - 31.0).abs() < 0.03);
        assert_eq!(family(&[31.0, 62.0], 1.0), Family::default(), "three lines are no comb");
    }

    #[test]
    fn sidebands_are_weaker_and_symmetric() {
        assert_eq!(family(&[-80.0, 23.0, 80.1], 0.2), Family { members: vec![0, 2], spacing: None });
        assert_eq!(family(&[-80.0, 80.1], 1.5), Family::default());
        assert_eq!(family(&[-80.0, 81.0], 0.2), Family::default());
    }

    #[test]
    fn carriers_at_random_frequencies_are_seldom_a_family() {
        let has_family = |&seed: &u64| {
            let offsets: Vec<f64> = noise(seed).take(60).map(|value| 1000.0 * value.re).collect();
            !family(&offsets, 0.5).members.is_empty()
        };
        let count = (0..200).filter(has_family).count();
        assert!(count < 10, "{count}");
    }
}
