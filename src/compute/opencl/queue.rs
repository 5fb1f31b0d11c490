//! A queue on a device: launching kernels, copying buffers, and waiting.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use bytemuck::Pod;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::error_codes::{
    CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES, CL_SUCCESS, ClError,
    DLOPEN_FUNCTION_NOT_AVAILABLE,
};
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::types::CL_BLOCKING;

use super::arguments::{Argument, Arguments};
use super::buffer::{Buffer, Input};
use super::compiler::CompiledKernel;
use super::device::Device;
use super::error::failed;
use super::pacing::{Launch, LaunchPacer, Stage};
use crate::compute::profile::Profile;
use crate::error::Error;

/// After this many launches a marker is queued, and the host waits until only two markers are pending. That
/// bounds the queue: a driver whose own queue is full spins on a lock that holds every other thread up.
const LAUNCHES_PER_MARKER: usize = 64;
/// The bounds on how long the host sleeps between two looks at a marker.
const SHORTEST_SLEEP: Duration = Duration::from_micros(100);
const LONGEST_SLEEP: Duration = Duration::from_millis(8);

/// An in-order queue.
pub(crate) struct Queue {
    queue: CommandQueue,
    device: opencl3::device::Device,
    refused_threads: Arc<AtomicUsize>,
    /// A kernel object holds its arguments, so each queue has its own. The key is the address of the
    /// compiled kernel, which is kept here so that the address cannot be reused.
    kernels: HashMap<usize, (Kernel, Arc<CompiledKernel>)>,
    pacer: LaunchPacer,
    /// Whether to time every launch, for a profile, or only those that the pacer asks for.
    pub times_all: bool,
    /// The timed launches since the last wait.
    timed: Vec<TimedLaunch>,
    /// How many of those the pacer has learnt from.
    learnt: usize,
    launches_since_marker: usize,
    /// The markers that have been queued and not yet waited for, oldest first.
    markers: VecDeque<Event>,
    /// How long the last wait for a marker was.
    last_wait: Duration,
}

struct TimedLaunch {
    stage: Stage,
    groups: usize,
    queued: Instant,
    event: Event,
}

impl TimedLaunch {
    /// It must have finished.
    fn duration(&self) -> Result<Duration, ClError> {
        let end_ns = self.event.profiling_command_end()?;
        Ok(Duration::from_nanos(end_ns.saturating_sub(self.event.profiling_command_start()?)))
    }
}

impl Queue {
    pub fn new(device: &Device) -> Result<Self, Error> {
        #[allow(deprecated, reason = "its successor needs OpenCL 2.0")]
        let queue = CommandQueue::create_default(&device.context, CL_QUEUE_PROFILING_ENABLE)
            .map_err(failed("making a queue"))?;
        Ok(Self {
            queue,
            device: device.info.handle,
            refused_threads: Arc::clone(&device.refused_threads),
            kernels: HashMap::new(),
            pacer: LaunchPacer::new(device.options.max_launch_time, device.info.compute_units as usize),
            times_all: false,
            timed: Vec::new(),
            learnt: 0,
            launches_since_marker: 0,
            markers: VecDeque::new(),
            last_wait: Duration::ZERO,
        })
    }

    /// Queues a kernel on a grid of work-groups by jobs, cut into as many launches as keep each one short.
    /// Its speed is learnt, and its time is profiled, separately for each `fft_len`.
    ///
    /// # Safety
    ///
    /// `arguments` must be those of this kernel, and each buffer among them must hold all that the kernel
    /// reads or writes there on this grid. Nothing checks a kernel's accesses, and on a CPU device they go
    /// to this process's own memory.
    pub unsafe fn launch(
        &mut self,
        compiled: &Arc<CompiledKernel>,
        fft_len: usize,
        grid: [usize; 2],
        arguments: &impl Arguments,
    ) -> Result<(), Error> {
        let stage = Stage { kernel: compiled.name, fft_len };
        let key = Arc::as_ptr(compiled).addr();
        let fail = |code| failed(&format!("launching {}", compiled.name))(code);
        if let Entry::Vacant(entry) = self.kernels.entry(key) {
            let kernel = Kernel::create(&compiled.program, compiled.name).map_err(fail)?;
            log::debug!("launching {}", compiled.label);
            entry.insert((kernel, Arc::clone(compiled)));
        }
        // Parameter 0 is `grid_offset`, which differs from one launch to the next.
        for (index, argument) in (1..).zip(arguments.in_order()) {
            argument.set(&self.kernels[&key].0, index).map_err(fail)?;
        }
        for Launch { groups, jobs } in self.pacer.launches(stage, grid) {
            let kernel = &self.kernels[&key].0;
            let size = [groups.len(), jobs.len()];
            let grid_offset = [groups.start as u32, jobs.start as u32];
            grid_offset.set(kernel, 0).map_err(fail)?;
            let groups = size[0] * size[1];
            let is_timed = self.pacer.should_time(stage, groups) || self.times_all;
            // SAFETY: this launch is a part of the grid that the caller has vouched for.
            let event = unsafe { enqueue(&self.queue, kernel, compiled.threads, size, is_timed) };
            if event.as_ref().is_err_and(|code| self.is_too_large(code, kernel, compiled.threads)) {
                self.refused_threads.fetch_min(compiled.threads, Ordering::Relaxed);
            }
            if let Some(event) = event.map_err(fail)? {
                self.timed.push(TimedLaunch { stage, groups, queued: Instant::now(), event });
            }
            self.launches_since_marker += 1;
            if self.launches_since_marker == LAUNCHES_PER_MARKER {
                self.drain_to(2)?;
            }
        }
        Ok(())
    }

    /// Whether a launch has failed because its work-groups have too many work-items.
    fn is_too_large(&self, &ClError(code): &ClError, kernel: &Kernel, threads: usize) -> bool {
        let is_over_stated = || kernel.get_work_group_size(self.device.id()).is_ok_and(|most| most < threads);
        [CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE].contains(&code)
            || (code == CL_OUT_OF_RESOURCES && is_over_stated())
    }

    /// How many of a kernel's work-groups fit in one launch at this FFT length, once that has been measured.
    pub fn groups_per_launch(&self, kernel: &CompiledKernel, fft_len: usize) -> Option<f64> {
        self.pacer.groups_per_launch(Stage { kernel: kernel.name, fft_len })
    }

    /// Sleeps until every launch has finished.
    pub fn wait(&mut self, profile: &mut Profile) -> Result<(), Error> {
        self.drain_to(0)?;
        self.read_times(profile).map_err(failed("reading the device's clock"))
    }

    /// Marks the end of the queue, and sleeps until at most `left` markers are in it. The driver's own
    /// waits would spin a core.
    fn drain_to(&mut self, left: usize) -> Result<(), Error> {
        // SAFETY: the list of events to wait for is empty, so it holds no invalid one.
        let marker = unsafe { self.queue.enqueue_marker_with_wait_list(&[]) };
        let marker = marker.and_then(|marker| self.queue.flush().map(|()| marker));
        self.markers.push_back(marker.map_err(failed("flushing the queue"))?);
        self.launches_since_marker = 0;
        // The queue is in order, so it is enough to wait for the last of the markers that must go.
        let excess = self.markers.len().saturating_sub(left);
        let Some(marker) = self.markers.drain(..excess).next_back() else {
            return Ok(());
        };
        let start = Instant::now();
        loop {
            match marker.command_execution_status().map_err(failed("waiting for the device"))?.0 {
                CL_COMPLETE => break,
                code if code < 0 => return Err(failed("a kernel")(ClError(code))),
                _ => {
                    let expected_wait = start.elapsed().max(self.last_wait);
                    std::thread::sleep((expected_wait / 8).clamp(SHORTEST_SLEEP, LONGEST_SLEEP));
                }
            }
        }
        self.last_wait = start.elapsed();
        self.learn_times().map_err(failed("reading the device's clock"))
    }

    /// Tells the pacer how long the timed launches took that have finished since it was last told.
    fn learn_times(&mut self) -> Result<(), ClError> {
        while let Some(launch) = self.timed.get(self.learnt) {
            if launch.event.command_execution_status()?.0 != CL_COMPLETE {
                break;
            }
            self.pacer.learn(launch.stage, launch.groups, launch.duration()?);
            self.learnt += 1;
        }
        Ok(())
    }

    /// Gives the device's own times to the profile.
    fn read_times(&mut self, profile: &mut Profile) -> Result<(), ClError> {
        let timed = std::mem::take(&mut self.timed);
        self.learnt = 0;
        let Some(first) = timed.first() else { return Ok(()) };
        let origin_ns = first.event.profiling_command_queued()?;
        for launch in &timed {
            let start_ns = launch.event.profiling_command_start()?;
            let start = first.queued + Duration::from_nanos(start_ns.saturating_sub(origin_ns));
            profile.record(launch.stage.kernel, launch.stage.fft_len, start, launch.duration()?);
        }
        Ok(())
    }

    /// Copies `values` to the start of a buffer, after all launches so far.
    pub fn write<T: Pod>(&self, buffer: &mut Buffer<T>, values: &[T]) -> Result<(), Error> {
        self.write_at(buffer, 0, values)
    }

    /// Like [`Self::write`], but from index `first` on.
    pub fn write_at<T: Pod>(&self, buffer: &mut Buffer<T>, first: usize, values: &[T]) -> Result<(), Error> {
        let offset = first * size_of::<T>();
        let bytes = bytemuck::cast_slice(values);
        // SAFETY: the copy blocks, and the driver refuses one that runs past the buffer's end.
        let done =
            unsafe { self.queue.enqueue_write_buffer(&mut buffer.memory, CL_BLOCKING, offset, bytes, &[]) };
        done.map(drop).map_err(failed("writing to the device"))
    }

    /// Copies the first `count` values from a buffer, after all launches so far.
    pub fn read<T: Pod>(&self, buffer: Input<T>, count: usize) -> Result<Vec<T>, Error> {
        let mut values = vec![T::zeroed(); count];
        if count > 0 {
            self.read_at(buffer, 0, &mut values)?;
        }
        Ok(values)
    }

    /// Fills `values` from a buffer's index `first` on, after all launches so far.
    pub fn read_at<T: Pod>(&self, buffer: Input<T>, first: usize, values: &mut [T]) -> Result<(), Error> {
        let offset = first * size_of::<T>();
        let bytes = bytemuck::cast_slice_mut(values);
        // SAFETY: the copy blocks, and the driver refuses one that runs past the buffer's end.
        let done = unsafe { self.queue.enqueue_read_buffer(buffer.memory, CL_BLOCKING, offset, bytes, &[]) };
        done.map(drop).map_err(failed("reading from the device"))
    }
}

impl Drop for Queue {
    /// Leaves nothing running after an error.
    fn drop(&mut self) {
        if let Err(code) = self.queue.finish() {
            log::debug!("draining a queue failed with {code}");
        }
    }
}

/// Queues one launch. It calls the driver directly, because `opencl3` makes an event for every launch and
/// that costs the host time.
///
/// # Safety
///
/// The kernel's arguments must be set, with buffers that hold all that it touches in this launch.
unsafe fn enqueue(
    queue: &CommandQueue,
    kernel: &Kernel,
    threads: usize,
    [groups, jobs]: [usize; 2],
    with_event: bool,
) -> Result<Option<Event>, ClError> {
    let global = [groups * threads, jobs];
    let local = [threads, 1];
    let mut event = ptr::null_mut();
    let out = if with_event { &raw mut event } else { ptr::null_mut() };
    let library = cl3::load_library().as_ref().ok();
    // `cl3` does not mark this call as unsafe, though the driver follows its pointers. Both arrays have the
    // two dimensions that are given, `out` is null or valid, and all three outlive the call.
    let launch = |library: &cl3::OpenClRuntime| {
        library.clEnqueueNDRangeKernel(
            queue.get(),
            kernel.get(),
            2,
            ptr::null(),
            global.as_ptr(),
            local.as_ptr(),
            0,
            ptr::null(),
            out,
        )
    };
    match library.and_then(launch).unwrap_or(DLOPEN_FUNCTION_NOT_AVAILABLE) {
        CL_SUCCESS => Ok(with_event.then(|| Event::new(event))),
        code => Err(ClError(code)),
    }
}
