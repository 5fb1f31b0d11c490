//! Which cores the process runs on.

use anyhow::Result;

use super::UsageError;

/// Restricts this thread, and all that start after it, to the `wanted` cores. That includes a driver's
/// threads.
#[cfg(target_os = "linux")]
pub fn restrict_to(wanted: &[usize]) -> Result<()> {
    use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

    let own = sched_getaffinity(None)?;
    let allowed: Vec<usize> = (0..CpuSet::MAX_CPU).filter(|&core| own.is_set(core)).collect();
    let mut set = CpuSet::new();
    for &core in wanted {
        let cause = format!(
            "--cpus: core {core} is not among those that we may use, {}",
            super::output::list(&allowed)
        );
        anyhow::ensure!(allowed.contains(&core), UsageError(cause));
        set.set(core);
    }
    Ok(sched_setaffinity(None, &set)?)
}

#[cfg(not(target_os = "linux"))]
pub fn restrict_to(_: &[usize]) -> Result<()> {
    anyhow::bail!(UsageError("--cpus works only on Linux".into()))
}
