//! Joins a spectrogram's runs of strong bins into *ridges*, and finds the straight lines along each.
//!
//! ```text
//!   frame   ..#.......#....   A ridge holds the runs that touch from frame to frame.
//!     |     ...#.....#.....   Two carriers that cross make one ridge. They are two lines,
//!     v     ....##.##......   because for much of the time both are there.
//!           ......###......   One carrier that wanders gives several lines too, but one
//!           ....##...##....   after another, so they are joined.
//! ```

use std::collections::BTreeSet;
use std::ops::Range;

use crate::compute::statistics::median;

/// A ridge goes on over a frame in which noise has hidden it.
const MAX_FRAME_STEP: usize = 2;
/// How many slopes are tried for each line.
const SLOPES: usize = 24;
/// A ridge with more lines than this is no carrier, and the rest of it is left to the search.
const MAX_LINES: usize = 256;

/// Neighbouring strong bins in one frame. Bins count on past the ends of the band, which is a circle.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub frame: usize,
    pub bins: Range<i64>,
    /// The mean of its bins, weighted by their powers.
    pub center: f64,
    /// The sum of its powers, in units of one bin's noise.
    pub energy: f64,
    is_peak: bool,
}

/// One carrier's part of a ridge.
pub(crate) struct Line {
    /// A run on the line, where the carrier is strong.
    pub seed: Run,
    pub bins_per_frame: f64,
    /// The frames in which the carrier follows the line.
    pub frames: Vec<usize>,
    /// All that is to be replaced by noise, in order of time.
    pub runs: Vec<Run>,
}

impl Run {
    pub fn new(frame: usize, bins: Range<i64>, power: impl Fn(i64) -> f32, peak_power: f32) -> Self {
        let energy: f64 = bins.clone().map(|bin| f64::from(power(bin))).sum();
        let center = bins.clone().map(|bin| bin as f64 * f64::from(power(bin))).sum::<f64>() / energy;
        Self { frame, center, energy, is_peak: bins.clone().any(|bin| power(bin) >= peak_power), bins }
    }

    /// How far this bin is above the run's centre, the short way round a band of `length`.
    fn bins_to(&self, bin: f64, length: usize) -> f64 {
        (bin - self.center + length as f64 / 2.0).rem_euclid(length as f64) - length as f64 / 2.0
    }

    fn holds(&self, bin: f64, margin: f64, length: usize) -> bool {
        (self.bins.start as f64 - margin..=self.bins.end as f64 - 1.0 + margin)
            .contains(&(self.center + self.bins_to(bin, length)))
    }

    fn width(&self) -> i64 {
        self.bins.end - self.bins.start
    }
}

/// The carriers' lines among runs that are in order of time. Each is a peak in at least `min_frames` frames.
pub(crate) fn lines(runs: Vec<Run>, length: usize, min_frames: usize) -> Vec<Line> {
    ridges(runs, length).into_iter().flat_map(|ridge| lines_in(&ridge, length, min_frames)).collect()
}

/// Groups the runs that touch. Each group stays in order of time.
fn ridges(runs: Vec<Run>, length: usize) -> Vec<Vec<Run>> {
    let mut parents: Vec<usize> = (0..runs.len()).collect();
    let root = |parents: &mut [usize], mut index: usize| {
        while parents[index] != index {
            parents[index] = parents[parents[index]];
            index = parents[index];
        }
        index
    };
    // The latest run in each bin.
    let mut latest: Vec<Option<usize>> = vec![None; length];
    for (index, run) in runs.iter().enumerate() {
        for bin in run.bins.start - 2..run.bins.end + 2 {
            let earlier = latest[bin as usize & (length - 1)]
                .filter(|&other| run.frame - runs[other].frame <= MAX_FRAME_STEP);
            if let Some(other) = earlier {
                let own_root = root(&mut parents, index);
                parents[own_root] = root(&mut parents, other);
            }
        }
        for bin in run.bins.clone() {
            latest[bin as usize & (length - 1)] = Some(index);
        }
    }
    let mut groups = vec![Vec::new(); runs.len()];
    for (index, run) in runs.into_iter().enumerate() {
        groups[root(&mut parents, index)].push(run);
    }
    groups
}

/// Takes lines out of a ridge, the strongest first. What is too weak or brief for a carrier is left in.
fn lines_in(ridge: &[Run], length: usize, min_frames: usize) -> Vec<Line> {
    if ridge.len() < min_frames {
        return Vec::new();
    }
    let mut lines = Vec::<Line>::new();
    let mut is_free = vec![true; ridge.len()];
    let mut taken_frames = BTreeSet::new();
    for _ in 0..MAX_LINES {
        let peaks: Vec<&Run> = ridge
            .iter()
            .zip(&is_free)
            .filter(|(run, is_free)| **is_free && run.is_peak)
            .map(|(run, _)| run)
            .collect();
        let Some(&seed) = peaks.iter().max_by(|a, b| a.energy.total_cmp(&b.energy)) else { break };
        let mut line = Line::through(seed, &peaks, length);
        let mut own = Vec::new();
        line.frames = ridge.iter().filter(|run| line.crosses(run, length)).map(|run| run.frame).collect();
        for (run, is_free) in ridge.iter().zip(&mut is_free).filter(|(run, _)| line.crosses(run, length)) {
            own.extend(std::mem::take(is_free).then(|| run.clone()));
        }
        let peak_count = own.iter().filter(|run| run.is_peak).count();
        let is_carrier = peak_count >= min_frames && 2 * peak_count >= own.len();
        let shared_frames = own.iter().filter(|run| taken_frames.contains(&run.frame)).count();
        let is_beside = 2 * shared_frames > own.len();
        let frames: Vec<usize> = own.iter().map(|run| run.frame).collect();
        match lines.last_mut() {
            Some(earlier) if !is_beside => earlier.runs.extend(own),
            // The first line of a carrier that wanders may be short.
            None if peaks.len() >= min_frames && 2 * peaks.len() >= ridge.len() => {
                lines.push(Line { runs: own, ..line })
            }
            _ if is_carrier => lines.push(Line { runs: own, ..line }),
            _ => continue,
        }
        taken_frames.extend(frames);
    }
    lines.retain(|line| line.runs.iter().filter(|run| run.is_peak).count() >= min_frames);
    lines.iter_mut().for_each(Line::widen);
    lines
}

impl Line {
    /// The line through `seed` that has most of the energy of `peaks`.
    fn through(seed: &Run, peaks: &[&Run], length: usize) -> Self {
        let towards =
            |other: &&Run| seed.bins_to(other.center, length) / (other.frame as f64 - seed.frame as f64);
        let others = || peaks.iter().filter(|other| other.frame != seed.frame);
        let near = others().filter(|other| other.frame.abs_diff(seed.frame) <= 2).take(SLOPES);
        let slopes = others().step_by(peaks.len().div_ceil(SLOPES)).chain(near).map(towards).chain([0.0]);
        let lines = slopes.map(|bins_per_frame| Self {
            seed: seed.clone(),
            bins_per_frame,
            frames: Vec::new(),
            runs: Vec::new(),
        });
        let scored = lines.map(|line| {
            (peaks.iter().filter(|run| line.crosses(run, length)).map(|run| run.energy).sum::<f64>(), line)
        });
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).expect("a slope of 0 is always tried").1
    }

    pub fn bin_at(&self, frame: f64) -> f64 {
        self.seed.center + self.bins_per_frame * (frame - self.seed.frame as f64)
    }

    fn crosses(&self, run: &Run, length: usize) -> bool {
        run.holds(self.bin_at(run.frame as f64), 1.0, length)
    }

    /// Adds the frames in which noise hid the carrier, and widens each run to cover what lies under the noise.
    /// Where a carrier starts or stops, its run is wider than usual and falls off slowly, so it is widened more.
    fn widen(&mut self) {
        self.runs.sort_by_key(|run| run.frame);
        let mut widths: Vec<i64> = self.runs.iter().map(Run::width).collect();
        let usual = median(&mut widths);
        let gaps = self.runs.windows(2).filter(|pair| pair[1].frame == pair[0].frame + 2);
        let shift = self.bins_per_frame.round() as i64;
        let hidden: Vec<Run> = gaps
            .map(|pair| Run {
                frame: pair[0].frame + 1,
                bins: pair[0].bins.start + shift..pair[0].bins.end + shift,
                ..pair[0].clone()
            })
            .collect();
        self.runs.extend(hidden);
        self.runs.sort_by_key(|run| run.frame);
        for run in &mut self.runs {
            let extra = 2 + (run.width() - usual).max(0) + self.bins_per_frame.abs() as i64 / 2;
            run.bins = run.bins.start - extra..run.bins.end + extra;
        }
    }
}
