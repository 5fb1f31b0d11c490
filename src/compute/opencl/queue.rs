//! The border with OpenCL: buffers, launches and waiting. All of the back end's `unsafe` is here.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::{CL_SUCCESS, ClError, DLOPEN_FUNCTION_NOT_AVAILABLE};
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::memory::{self, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::compiler::Built;
use super::failed;
use super::pace::{Pace, Stage};
use crate::compute::profile::Profile;
use crate::error::Error;

/// A queue is marked after this many launches, and then waits until only two markers are left in it. A
/// driver whose own queue is full spins on a lock that holds every other thread up.
const LAUNCHES_PER_MARKER: usize = 64;
const SHORTEST_NAP: Duration = Duration::from_micros(100);
const LONGEST_NAP: Duration = Duration::from_millis(8);

/// Memory on the device.
pub(crate) struct Buffer {
    memory: memory::Buffer<u8>,
    bytes: usize,
}

impl Buffer {
    pub fn new(context: &Context, bytes: usize) -> Result<Self, Error> {
        let bytes = bytes.max(1);
        // SAFETY: no host memory is passed.
        let memory = unsafe { memory::Buffer::create(context, CL_MEM_READ_WRITE, bytes, ptr::null_mut()) };
        Ok(Self { memory: memory.map_err(failed("allocating device memory"))?, bytes })
    }

    /// A copy of `values`, which kernels may only read.
    pub fn constant<T: Pod>(context: &Context, values: &[T]) -> Result<Self, Error> {
        let (bytes, flags) = (size_of_val(values), CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR);
        // SAFETY: the driver reads `bytes` bytes from the pointer before it returns, and never writes there.
        let memory =
            unsafe { memory::Buffer::create(context, flags, bytes, values.as_ptr().cast_mut().cast()) };
        Ok(Self { memory: memory.map_err(failed("allocating device memory"))?, bytes })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

/// What can be passed to a kernel.
pub(crate) trait Argument {
    fn set(&self, kernel: &Kernel, index: u32) -> Result<(), ClError>;
}

impl<T: Pod> Argument for T {
    fn set(&self, kernel: &Kernel, index: u32) -> Result<(), ClError> {
        // SAFETY: the driver copies the value, and refuses it if its size is not the parameter's.
        unsafe { kernel.set_arg(index, self) }
    }
}

impl Argument for Buffer {
    fn set(&self, kernel: &Kernel, index: u32) -> Result<(), ClError> {
        // SAFETY: the handle is live, and the driver keeps the memory while a launch uses it.
        unsafe { kernel.set_arg(index, &self.memory.get()) }
    }
}

/// An in-order queue. It has kernel objects of its own, because their arguments are state.
pub(crate) struct Queue {
    queue: CommandQueue,
    /// By the address of their program, which the session keeps alive.
    kernels: HashMap<usize, Kernel>,
    pub pace: Pace,
    /// Whether to time every launch, or only what the pace needs.
    pub times_all: bool,
    /// The launches since the last wait that are timed.
    timed: Vec<Timed>,
    /// The launches since the last marker.
    unmarked: usize,
    /// Those that have not been waited for.
    markers: VecDeque<Event>,
    /// How long the last wait for a marker was.
    last_wait: Duration,
}

struct Timed {
    stage: Stage,
    groups: usize,
    queued: Instant,
    event: Event,
}

impl Queue {
    pub fn new(context: &Context, pace: Pace) -> Result<Self, Error> {
        #[allow(deprecated, reason = "its successor needs OpenCL 2.0")]
        let queue = CommandQueue::create_default(context, CL_QUEUE_PROFILING_ENABLE)
            .map_err(failed("making a queue"))?;
        Ok(Self {
            queue,
            kernels: HashMap::new(),
            pace,
            times_all: false,
            timed: Vec::new(),
            unmarked: 0,
            markers: VecDeque::new(),
            last_wait: Duration::ZERO,
        })
    }

    /// Queues a grid of work-groups by jobs, in as many slices as the pace asks for.
    pub fn launch(
        &mut self,
        built: &Arc<Built>,
        fft_len: usize,
        grid: [usize; 2],
        arguments: &[&dyn Argument],
    ) -> Result<(), Error> {
        let (stage, key) = ((built.name, fft_len), Arc::as_ptr(built).addr());
        let fail = |code| failed(&format!("launching {}", built.name))(code);
        let kernel = match self.kernels.entry(key) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Kernel::create(&built.program, built.name).map_err(fail)?),
        };
        (1..).zip(arguments).try_for_each(|(index, argument)| argument.set(kernel, index)).map_err(fail)?;
        for [groups, jobs] in self.pace.slices(stage, grid) {
            let (kernel, count) = (&self.kernels[&key], groups.len() * jobs.len());
            [groups.start as u32, jobs.start as u32].set(kernel, 0).map_err(fail)?;
            let is_timed = self.pace.wants_timed(stage, count) || self.times_all;
            let event = enqueue(&self.queue, kernel, built.threads, [groups.len(), jobs.len()], is_timed);
            let timed = |event| Timed { stage, groups: count, queued: Instant::now(), event };
            self.timed.extend(event.map_err(fail)?.map(timed));
            self.unmarked += 1;
            if self.unmarked == LAUNCHES_PER_MARKER {
                self.drain_to(2)?;
            }
        }
        Ok(())
    }

    /// Sleeps until every launch has finished.
    pub fn wait(&mut self, profile: &mut Profile) -> Result<(), Error> {
        self.drain_to(0)?;
        self.read_times(profile).map_err(failed("reading the device's clock"))
    }

    /// Marks the end of the queue, and sleeps until at most `left` markers are in it. The driver's own
    /// waits would spin a core.
    fn drain_to(&mut self, left: usize) -> Result<(), Error> {
        // SAFETY: it waits for no events.
        let marker = unsafe { self.queue.enqueue_marker_with_wait_list(&[]) };
        let marker = marker.and_then(|marker| self.queue.flush().map(|()| marker));
        self.markers.push_back(marker.map_err(failed("flushing the queue"))?);
        self.unmarked = 0;
        let Some(marker) = self.markers.drain(..self.markers.len().saturating_sub(left)).next_back() else {
            return Ok(());
        };
        let start = Instant::now();
        loop {
            match marker.command_execution_status().map_err(failed("waiting for the device"))?.0 {
                CL_COMPLETE => break,
                code if code < 0 => return Err(failed("a kernel")(ClError(code))),
                _ => std::thread::sleep(
                    (start.elapsed().max(self.last_wait) / 8).clamp(SHORTEST_NAP, LONGEST_NAP),
                ),
            }
        }
        self.last_wait = start.elapsed();
        Ok(())
    }

    /// Gives the device's own times to the pace and the profile.
    fn read_times(&mut self, profile: &mut Profile) -> Result<(), ClError> {
        let timed = std::mem::take(&mut self.timed);
        let Some(first) = timed.first() else { return Ok(()) };
        let origin_ns = first.event.profiling_command_queued()?;
        for Timed { stage, groups, event, .. } in &timed {
            let (start_ns, end_ns) = (event.profiling_command_start()?, event.profiling_command_end()?);
            let duration = Duration::from_nanos(end_ns.saturating_sub(start_ns));
            self.pace.learn(*stage, *groups, duration);
            profile.record(
                stage.0,
                stage.1,
                first.queued + Duration::from_nanos(start_ns.saturating_sub(origin_ns)),
                duration,
            );
        }
        Ok(())
    }

    pub fn write<T: Pod>(&self, buffer: &mut Buffer, values: &[T]) -> Result<(), Error> {
        // SAFETY: the copy blocks, and the driver refuses one that is longer than the buffer.
        let done = unsafe {
            self.queue.enqueue_write_buffer(
                &mut buffer.memory,
                CL_BLOCKING,
                0,
                bytemuck::cast_slice(values),
                &[],
            )
        };
        done.map(drop).map_err(failed("writing to the device"))
    }

    /// The first `count` values of a buffer.
    pub fn read<T: Pod>(&self, buffer: &Buffer, count: usize) -> Result<Vec<T>, Error> {
        let mut values = vec![T::zeroed(); count];
        if count > 0 {
            // SAFETY: the copy blocks, and the driver refuses one that is longer than the buffer.
            let done = unsafe {
                self.queue.enqueue_read_buffer(
                    &buffer.memory,
                    CL_BLOCKING,
                    0,
                    bytemuck::cast_slice_mut(&mut values),
                    &[],
                )
            };
            done.map_err(failed("reading from the device"))?;
        }
        Ok(values)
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

/// `opencl3` makes an event for every launch. Going past it saves the host that cost.
fn enqueue(
    queue: &CommandQueue,
    kernel: &Kernel,
    threads: usize,
    [groups, jobs]: [usize; 2],
    with_event: bool,
) -> Result<Option<Event>, ClError> {
    let (global, local, mut event) = ([groups * threads, jobs], [threads, 1], ptr::null_mut());
    let out = if with_event { &raw mut event } else { ptr::null_mut() };
    let (global, local) = (global.as_ptr(), local.as_ptr());
    let library = cl3::load_library().as_ref().ok();
    // Both arrays have the two dimensions that are given, and `out` is null or valid. The kernels stay
    // within buffers that were sized for them.
    let launch = |library: &cl3::OpenClRuntime| {
        library.clEnqueueNDRangeKernel(
            queue.get(),
            kernel.get(),
            2,
            ptr::null(),
            global,
            local,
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
