//! Keeps launches short, so that a display on the same card stays responsive and the system's
//! watchdog does not reset the driver.
//!
//! Each kernel starts with one work-group for each compute unit. From then on its launches are as
//! large as its measured speed allows.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Duration;

/// A kernel at one FFT length.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Stage {
    pub kernel: &'static str,
    pub fft_len: usize,
}

/// The piece of a grid that one launch covers.
pub(super) struct Launch {
    pub groups: Range<usize>,
    pub jobs: Range<usize>,
}

/// Launches aim at this share of the limit, as speeds vary with clocks and with other users of the card.
const TARGET_SHARE: f64 = 0.4;

/// Learns how fast each stage runs, and sizes its launches from that.
pub(super) struct LaunchPacer {
    /// How long a launch should take.
    target_s: f64,
    /// Cutting a launch below this many work-groups would leave compute units idle, and gain nothing.
    fewest_groups: usize,
    /// The measured time for each work-group of a stage.
    group_s: HashMap<Stage, f64>,
    /// For each stage, the work-groups in the largest launch that is being timed and has not been read yet.
    awaited: HashMap<Stage, usize>,
}

impl LaunchPacer {
    pub fn new(limit: Duration, compute_units: usize) -> Self {
        Self {
            target_s: TARGET_SHARE * limit.as_secs_f64(),
            fewest_groups: compute_units.max(1),
            group_s: HashMap::new(),
            awaited: HashMap::new(),
        }
    }

    /// How many of a stage's work-groups fit in one launch, if that is known yet.
    pub fn groups_per_launch(&self, stage: Stage) -> Option<f64> {
        self.group_s.get(&stage).map(|group_s| self.target_s / group_s)
    }

    /// Cuts a grid of work-groups by jobs into launches. A launch holds whole jobs if one job fits, and
    /// otherwise a part of one.
    pub fn launches(&self, stage: Stage, [groups, jobs]: [usize; 2]) -> impl Iterator<Item = Launch> + use<> {
        let fitting = self.groups_per_launch(stage).unwrap_or(0.0) as usize;
        let most = (fitting - fitting % self.fewest_groups).max(self.fewest_groups);
        let cut = |count: usize, step: usize| {
            (0..count).step_by(step).map(move |start| start..count.min(start.saturating_add(step)))
        };
        cut(jobs, (most / groups).max(1))
            .flat_map(move |jobs| cut(groups, most).map(move |groups| Launch { groups, jobs: jobs.clone() }))
    }

    /// Whether to time this launch. A stage's largest launch measures its speed best.
    pub fn should_time(&mut self, stage: Stage, groups: usize) -> bool {
        let largest = self.awaited.entry(stage).or_default();
        let is_largest = groups > *largest;
        if is_largest {
            *largest = groups;
        }
        is_largest
    }

    /// Records the measured duration of a launch of this many work-groups.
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

    const STAGE: Stage = Stage { kernel: "transform", fft_len: 32 };

    /// The sizes of the launches that a grid is cut into, on a device that takes `group_time` for each group.
    fn run(pacer: &mut LaunchPacer, grid: [usize; 2], group_time: Duration) -> Vec<usize> {
        let launches: Vec<_> = pacer.launches(STAGE, grid).collect();
        let mut covered: Vec<_> = launches
            .iter()
            .flat_map(|Launch { groups, jobs }| {
                jobs.clone().flat_map(|job| groups.clone().map(move |group| (job, group)))
            })
            .collect();
        covered.dedup();
        assert!(covered.is_sorted() && covered.len() == grid[0] * grid[1], "each group must run once");
        let sizes: Vec<usize> =
            launches.iter().map(|Launch { groups, jobs }| groups.len() * jobs.len()).collect();
        let timed: Vec<usize> =
            sizes.iter().copied().filter(|&size| pacer.should_time(STAGE, size)).collect();
        for size in timed {
            pacer.learn(STAGE, size, group_time * size as u32);
        }
        sizes
    }

    #[test]
    fn launches_start_small_and_follow_the_measured_speed() {
        let mut pacer = LaunchPacer::new(Duration::from_millis(15), 10);
        let fast = Duration::from_micros(1);
        let slow = Duration::from_micros(100);
        assert_eq!(run(&mut pacer, [250, 8], fast).iter().max(), Some(&10));
        assert_eq!(run(&mut pacer, [250, 8], slow), [2000]);
        let sizes = run(&mut pacer, [250, 8], slow);
        assert!(sizes.iter().all(|&size| slow * (size as u32) < Duration::from_millis(15)) && sizes[0] >= 50);
    }
}
