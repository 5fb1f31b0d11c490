//! The back end's entry point: the search of one workunit on one device.

use super::memory::{self, Allotment};
use super::setup::{LengthSetup, Setup};
use super::worker::DeviceWorker;
use crate::compute::opencl::Device;
use crate::compute::threads::CancelCheck;
use crate::error::Error;
use crate::v8::screen::Screener;
use crate::v8::screen::coarse::Margins;
use crate::v8::task::Task;

/// While one worker waits or confirms, the others keep the device busy. They share its memory, so each further
/// one makes every batch smaller.
pub(crate) const MAX_WORKERS: usize = 3;

/// One workunit on one device, with its kernels compiled and its samples copied there.
pub(crate) struct Session<'a> {
    pub device: &'a Device,
    pub task: &'a Task,
    setup: Setup<'a>,
}

impl<'a> Session<'a> {
    /// Compiles the kernels that are missing on up to `threads` threads. Without `margins` it searches every pair
    /// densely.
    pub fn new(
        device: &'a Device,
        task: &'a Task,
        threads: usize,
        margins: Option<Margins>,
        check_cancel: &CancelCheck,
    ) -> Result<Self, Error> {
        Ok(Self { device, task, setup: Setup::new(device, task, threads, margins, check_cancel)? })
    }

    pub fn margins(&self) -> Option<Margins> {
        self.setup.margins
    }

    /// The indices of the plan's lengths that use a kernel which has not yet passed the known-answer test.
    pub fn unproven_lengths(&self) -> Vec<usize> {
        let has_passed = |length: &LengthSetup| length.all_kernels().all(|kernel| kernel.has_passed());
        self.used_lengths().filter(|(_, length)| !has_passed(length)).map(|(index, _)| index).collect()
    }

    /// Notes that every kernel which this search uses has passed the known-answer test.
    pub fn mark_proven(&self) {
        for (_, length) in self.used_lengths() {
            for kernel in length.all_kernels() {
                kernel.mark_passed();
            }
        }
    }

    /// The lengths that at least one pair has, with their indices.
    fn used_lengths(&self) -> impl Iterator<Item = (usize, &LengthSetup)> {
        let is_used = |index| self.task.plan.pairs.iter().any(|pair| pair.length_index == index);
        self.setup.lengths.iter().enumerate().filter(move |(index, _)| is_used(*index))
    }

    /// Makes one worker for each of up to `threads` threads, as far as the device's memory allows.
    pub fn screeners(&self, threads: usize) -> Result<Vec<Box<dyn Screener + '_>>, Error> {
        self.share_of_screeners(threads, 1)
    }

    /// The same for one of this many searches that use the device at once.
    pub fn share_of_screeners(
        &self,
        threads: usize,
        searches: usize,
    ) -> Result<Vec<Box<dyn Screener + '_>>, Error> {
        let wanted = threads.min(MAX_WORKERS.div_ceil(searches));
        let Allotment { workers, batch_jobs } = memory::share_out(&self.setup, wanted, searches)?;
        let worker = |_| Ok(Box::new(DeviceWorker::new(&self.setup, batch_jobs)?) as Box<dyn Screener>);
        (0..workers).map(worker).collect()
    }
}
