//! What is done when a device fails or gives a wrong answer: one more try, and then perhaps the CPU.

use std::sync::{Arc, Mutex};

use crate::compute::threads::lock;
use crate::error::Error;

/// One search, as far as retrying it is concerned.
pub(crate) trait Attempt {
    type Device;

    /// Searches from the last verified state to the end, on the CPU if there are no devices. `faults`
    /// attempts have failed before this one.
    fn run(&mut self, devices: &[Self::Device], faults: usize) -> Result<(), Error>;

    /// Opens devices afresh in place of those that have just failed with `error`.
    fn reopen(&self, failed: &[Self::Device], error: &Error) -> Result<Vec<Self::Device>, Error>;

    /// The same devices with other settings, if they have only refused the present ones. That is no fault.
    fn adjusted(&self, devices: &[Self::Device]) -> Option<Vec<Self::Device>>;

    /// The pair from which another attempt would start.
    fn resumes_from(&self) -> usize;
}

/// The devices that finished a search, and how many attempts failed before that.
pub(crate) struct Success<Device> {
    pub devices: Arc<Vec<Device>>,
    pub faults: usize,
}

/// Makes attempts until one succeeds. Devices that are reopened replace those in `current`, so that the next
/// search does not start on the ones that failed.
pub(crate) fn search_with_retries<A: Attempt>(
    attempt: &mut A,
    current: &Mutex<Arc<Vec<A::Device>>>,
    may_use_cpu: bool,
) -> Result<Success<A::Device>, Error> {
    let mut devices = Arc::clone(&lock(current));
    let started_on_cpu = devices.is_empty();
    let mut faults = 0;
    let run = |attempt: &mut A, devices: &mut Arc<Vec<A::Device>>, faults| loop {
        let ending = attempt.run(devices, faults);
        if !matches!(ending, Err(Error::Device(_))) {
            return ending;
        }
        let Some(adjusted) = attempt.adjusted(devices) else { return ending };
        *devices = Arc::new(adjusted);
        *lock(current) = Arc::clone(devices);
    };
    let mut ending = run(attempt, &mut devices, faults);
    if let Err(error @ (Error::Device(_) | Error::WrongAnswer(_))) = &ending {
        log::warn!("{error}; trying again from pair {}", attempt.resumes_from());
        faults += 1;
        let reopened = if started_on_cpu { Ok(Vec::new()) } else { attempt.reopen(&devices, error) };
        ending = reopened.and_then(|reopened| {
            devices = Arc::new(reopened);
            *lock(current) = Arc::clone(&devices);
            run(attempt, &mut devices, faults)
        });
    }
    if let Err(error @ (Error::Device(_) | Error::WrongAnswer(_) | Error::NoDevice(_))) = &ending
        && may_use_cpu
        && !started_on_cpu
    {
        log::warn!("{error}; going on with the CPU from pair {}", attempt.resumes_from());
        devices = Arc::default();
        faults += 1;
        ending = attempt.run(&devices, faults);
    }
    ending.map(|()| Success { devices, faults })
}
