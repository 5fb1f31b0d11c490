//! One attempt at a search: sets a back end up, and runs the scheduler on it.

use crate::compute::backend::Processors;
use crate::compute::opencl::Device;
use crate::compute::profile::Profile;
use crate::error::Error;
use crate::v8::audit::{SpotChecks, known_answer_test};
use crate::v8::schedule::retry::Attempt;
use crate::v8::schedule::{self, SpotCheck, Tracker};
use crate::v8::screen::cpu;
use crate::v8::screen::opencl::Session;
use crate::v8::sink::CandidateSink;
use crate::v8::task::Task;

/// Makes a sink that holds what an earlier part of the search has found.
pub(super) type Resume<'a, Sink> = dyn Fn(&<Sink as CandidateSink>::Findings, &mut Profile) -> Sink + 'a;

pub(super) struct Search<'a, Sink: CandidateSink> {
    pub processors: &'a Processors,
    pub task: &'a Task,
    /// How many searches share the threads and the devices, this one included.
    pub searches: usize,
    pub tracker: &'a Tracker<'a, Sink::Findings>,
    pub resume: &'a Resume<'a, Sink>,
    pub profile: &'a mut Profile,
}

impl<Sink: CandidateSink> Attempt for Search<'_, Sink> {
    type Device = Device;

    fn run(&mut self, devices: &[Device], faults: usize) -> Result<(), Error> {
        let margins = super::margins(&self.processors.options);
        let Self { processors, task, searches, tracker, resume, ref mut profile } = *self;
        let features = processors.features;
        let threads = (processors.threads / searches).max(1);
        let sink = resume(&tracker.verified().findings, profile);
        tracker.rewind(sink.signal_count());
        let check_cancel = || tracker.report_progress();
        check_cancel()?;
        let set_up = |device| {
            let session =
                profile.time("set up", 0, || Session::new(device, task, threads, margins, &check_cancel))?;
            profile
                .time("known answers", 0, || known_answer_test(&session, features, threads, &check_cancel))?;
            Ok(session)
        };
        let sessions: Vec<Session> = devices.iter().map(set_up).collect::<Result<_, Error>>()?;
        let mut groups = if sessions.is_empty() {
            vec![profile.time("set up", 0, || cpu::screeners(task, features, threads, margins))]
        } else {
            // Kernels that share a device slow each other down, so a profiled search has one queue on each.
            // Otherwise a thread that prepares the spot checks is worth more than a third queue.
            let for_queues = if threads > 2 * sessions.len() { threads - 1 } else { threads };
            let each = if profile.is_on() { 1 } else { (for_queues / sessions.len()).max(1) };
            sessions
                .iter()
                .map(|session| session.share_of_screeners(each, searches))
                .collect::<Result<_, _>>()?
        };
        let pair_count = tracker.progress().pairs;
        let spot_checks = (!sessions.is_empty())
            .then(|| SpotChecks::new(task, features, pair_count, sessions.len(), faults as u64));
        let spot_check = spot_checks.as_ref().map(|checks| checks as &dyn SpotCheck);
        schedule::run(sink, &mut groups, tracker, spot_check, threads, profile)?;
        log::debug!("the search has ended");
        Ok(())
    }

    fn reopen(&self, failed: &[Device], error: &Error) -> Result<Vec<Device>, Error> {
        if matches!(error, Error::WrongAnswer(_)) {
            for device in failed {
                device.forget_kernels();
            }
        }
        self.processors.open_devices()
    }

    fn adjusted(&self, devices: &[Device]) -> Option<Vec<Device>> {
        Device::with_smaller_groups(devices)
    }

    fn resumes_from(&self) -> usize {
        self.tracker.verified().pairs_done
    }
}
