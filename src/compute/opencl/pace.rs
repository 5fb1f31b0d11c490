//! Keeps launches short, so that a screen on the same card stays alive and no watchdog bites.
//!
//! Each kernel starts with one work-group for each compute unit. From then on its launches are as
//! large as its measured speed allows.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

/// A kernel's name, and the FFT length that it runs at.
pub(crate) type Stage = (&'static str, usize);

/// Launches aim at this share of the limit, as speeds vary with clocks and with other users of the card.
const AIM: f64 = 0.4;

pub(crate) struct Pace {
    aim_s: f64,
    /// Cutting a launch below this many work-groups would leave compute units idle, and gain nothing.
    fewest_groups: usize,
    group_s: HashMap<Stage, f64>,
    /// The work-groups of the largest launch whose time is still to be learnt.
    awaited: HashMap<Stage, usize>,
}

impl Pace {
    pub fn new(limit: Duration, compute_units: usize) -> Self {
        let (group_s, awaited) = Default::default();
        Self { aim_s: AIM * limit.as_secs_f64(), fewest_groups: compute_units.max(1), group_s, awaited }
    }

    /// How many of a stage's work-groups fit in one launch, if that is known yet.
    pub fn groups_in_time(&self, stage: Stage) -> Option<f64> {
        self.group_s.get(&stage).map(|group_s| self.aim_s / group_s)
    }

    /// Cuts a grid of work-groups by jobs into launches: of whole jobs if one fits, and else of parts of one.
    pub fn slices(
        &self,
        stage: Stage,
        [groups, jobs]: [usize; 2],
    ) -> impl Iterator<Item = [Range<usize>; 2]> + use<> {
        let fitting = self.groups_in_time(stage).unwrap_or(0.0) as usize;
        let most = (fitting - fitting % self.fewest_groups).max(self.fewest_groups);
        let cut = |count: usize, step: usize| {
            (0..count).step_by(step).map(move |start| start..count.min(start.saturating_add(step)))
        };
        cut(jobs, (most / groups).max(1))
            .flat_map(move |jobs| cut(groups, most).map(move |groups| [groups, jobs.clone()]))
    }

    /// Whether to time this launch. The largest of each stage tells the most.
    pub fn wants_timed(&mut self, stage: Stage, groups: usize) -> bool {
        let largest = self.awaited.entry(stage).or_default();
        groups > std::mem::replace(largest, groups.max(*largest))
    }

    pub fn learn(&mut self, stage: Stage, groups: usize, duration: Duration) {
        if self.awaited.get(&stage) == Some(&groups) {
            self.awaited.remove(&stage);
            // A coarse clock may give 0.
            self.group_s.insert(stage, duration.as_secs_f64().max(1e-6) / groups as f64);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STAGE: Stage = ("sieve", 32);

    /// The sizes of the launches that a grid is cut into, on a device that takes `group_time` for each group.
    fn run(pace: &mut Pace, grid: [usize; 2], group_time: Duration) -> Vec<usize> {
        let slices: Vec<_> = pace.slices(STAGE, grid).collect();
        let mut covered: Vec<_> = slices
            .iter()
            .flat_map(|[groups, jobs]| {
                jobs.clone().flat_map(|job| groups.clone().map(move |group| (job, group)))
            })
            .collect();
        covered.dedup();
        assert!(covered.is_sorted() && covered.len() == grid[0] * grid[1], "each group must run once");
        let sizes: Vec<usize> = slices.iter().map(|[groups, jobs]| groups.len() * jobs.len()).collect();
        let timed: Vec<usize> = sizes.iter().copied().filter(|&size| pace.wants_timed(STAGE, size)).collect();
        timed.into_iter().for_each(|size| pace.learn(STAGE, size, group_time * size as u32));
        sizes
    }

    #[test]
    fn launches_start_small_and_follow_the_measured_speed() {
        let mut pace = Pace::new(Duration::from_millis(15), 10);
        let (fast, slow) = (Duration::from_micros(1), Duration::from_micros(100));
        assert_eq!(run(&mut pace, [250, 8], fast).iter().max(), Some(&10));
        assert_eq!(run(&mut pace, [250, 8], slow), [2000]);
        let sizes = run(&mut pace, [250, 8], slow);
        assert!(sizes.iter().all(|&size| slow * (size as u32) < Duration::from_millis(15)) && sizes[0] >= 50);
    }
}
