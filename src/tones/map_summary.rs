//! A map of limits in a few figures.

use super::limits::{Limit, median_limit_hz};

/// A limit is *worse* if it is over this many times the median.
const WORSE: f64 = 1.25;

/// The shares are of all the hertz times the seconds that the map covers.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct MapSummary {
    /// Both are `None` if no tone could have been found anywhere.
    pub median_cn0_hz: Option<f64>,
    pub worst_cn0_hz: Option<f64>,
    /// The share whose limit is clearly worse than the median.
    pub worse_share: f64,
    /// The share that has no limit.
    pub unsearched_share: f64,
}

impl MapSummary {
    pub fn new(limits: &[Limit]) -> Self {
        let median_cn0_hz = median_limit_hz(limits);
        let mut whole = 0.0;
        let mut worse = 0.0;
        let mut unsearched = 0.0;
        for Limit { frequencies_hz, times_s, faintest_cn0_hz } in limits {
            let area = (frequencies_hz.end() - frequencies_hz.start()) * (times_s.end - times_s.start);
            whole += area;
            match faintest_cn0_hz.zip(median_cn0_hz) {
                Some((own_hz, median_hz)) if own_hz > WORSE * median_hz => worse += area,
                Some(_) => {}
                None => unsearched += area,
            }
        }
        let share = |area: f64| if whole > 0.0 { area / whole } else { 0.0 };
        Self {
            median_cn0_hz,
            worst_cn0_hz: limits.iter().filter_map(|limit| limit.faintest_cn0_hz).reduce(f64::max),
            worse_share: share(worse),
            unsearched_share: share(unsearched),
        }
    }

    /// Whether the median holds everywhere.
    pub fn is_even(&self) -> bool {
        self.worse_share == 0.0 && self.unsearched_share == 0.0
    }
}
