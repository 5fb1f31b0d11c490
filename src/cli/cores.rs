//! Which cores the process runs on.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Usage;

/// Linux's sets of cores hold this many.
const MAX_CORES: usize = 1024;

/// Core numbers, as `taskset` writes them: `0-3,8`.
#[derive(Clone, Debug, PartialEq)]
pub struct Cores(pub BTreeSet<usize>);

impl std::str::FromStr for Cores {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            let (first, last): (usize, usize) = (first.trim().parse().ok()?, last.trim().parse().ok()?);
            (first <= last && last < MAX_CORES).then_some(first..=last)
        };
        let ranges: Option<Vec<_>> = text.split(',').map(range).collect();
        Ok(Self(
            ranges
                .ok_or("give cores and ranges from 0 to 1023, such as 0-3,8")?
                .into_iter()
                .flatten()
                .collect(),
        ))
    }
}

impl std::fmt::Display for Cores {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.pad(&self.0.iter().map(usize::to_string).collect::<Vec<_>>().join(","))
    }
}

/// Holds this thread, and all that start from now on, to `wanted`. That includes a driver's threads.
#[cfg(target_os = "linux")]
pub fn confine(wanted: &Cores) -> Result<()> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    let allowed = sched_getaffinity(None)?;
    let mut set = CpuSet::new();
    for &core in &wanted.0 {
        if !allowed.is_set(core) {
            let allowed = Cores((0..MAX_CORES).filter(|&core| allowed.is_set(core)).collect());
            anyhow::bail!(Usage(format!(
                "--cpus: core {core} is not among those that we may use, {allowed}"
            )));
        }
        set.set(core);
    }
    Ok(sched_setaffinity(None, &set)?)
}

#[cfg(not(target_os = "linux"))]
pub fn confine(_: &Cores) -> Result<()> {
    anyhow::bail!(Usage("--cpus works only on Linux".into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_and_ranges_are_read() {
        assert_eq!("0-3, 8,2".parse::<Cores>().unwrap().to_string(), "0,1,2,3,8");
        assert!(["", "3-1", "1-", "a", "0-99999999999"].iter().all(|text| text.parse::<Cores>().is_err()));
    }
}
