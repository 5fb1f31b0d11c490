//! What became of the injected tones.

use super::tone::InjectedTone;
use crate::tones::limits::Limit;

/// What became of one injected tone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Recovery {
    /// It came back as the hit with this index.
    Hit(usize),
    /// It came back, but an earlier integration of the stream has reported it.
    Again,
    Lost,
    /// It lies outside what was searched.
    NotSearched,
}

/// How many of a population's tones of one strength came back.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Share {
    pub cn0_hz: f64,
    /// Only those count that lie where the search states a limit. So the counts of all shards can be added up.
    pub injected: usize,
    pub found: usize,
}

impl Recovery {
    /// A tone outside what was searched is neither found nor lost.
    pub fn came_back(self) -> Option<bool> {
        match self {
            Self::Hit(_) | Self::Again => Some(true),
            Self::Lost => Some(false),
            Self::NotSearched => None,
        }
    }
}

impl Share {
    /// One for each strength of the population among these tones, from the weakest up. `recoveries` has each tone's.
    pub fn of_each_strength(tones: &[InjectedTone], recoveries: &[Recovery], limits: &[Limit]) -> Vec<Self> {
        let mut shares: Vec<Self> = Vec::new();
        for (tone, recovery) in tones.iter().zip(recoveries).filter(|(tone, _)| tone.is_in_population) {
            let index = shares.partition_point(|share| share.cn0_hz < tone.cn0_hz);
            if shares.get(index).is_none_or(|share| share.cn0_hz != tone.cn0_hz) {
                shares.insert(index, Self { cn0_hz: tone.cn0_hz, injected: 0, found: 0 });
            }
            let mut stated = limits.iter().filter(|limit| limit.faintest_cn0_hz.is_some());
            if stated.any(|limit| tone.is_in(&limit.frequencies_hz, &limit.times_s)) {
                shares[index].injected += 1;
                shares[index].found += usize::from(recovery.came_back() == Some(true));
            }
        }
        shares
    }

    /// The share that came back, unless there was no tone.
    pub fn fraction(&self) -> Option<f64> {
        (self.injected > 0).then(|| self.found as f64 / self.injected as f64)
    }
}
