//! The border with OpenCL: buffers, launches and waiting. All of the back end's `unsafe` is here.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ptr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, Event};
use opencl3::kernel::Kernel;
use opencl3::memory::{self, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;

use super::compiler::Built;
use super::failed;
use crate::error::Error;
use crate::profile::Profile;

/// Memory on the device.
pub(super) struct Buffer {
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
pub(super) trait Argument {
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
pub(super) struct Queue {
    queue: CommandQueue,
    /// By the address of their program, which the session keeps alive.
    kernels: HashMap<usize, Kernel>,
    timed: bool,
    /// The launches since the last wait, or only the latest if they are not timed.
    launches: Vec<Launch>,
}

struct Launch {
    name: &'static str,
    fft_len: usize,
    queued: Instant,
    event: Event,
}

impl Queue {
    pub fn new(context: &Context, timed: bool) -> Result<Self, Error> {
        let properties = if timed { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        #[allow(deprecated, reason = "its successor needs OpenCL 2.0")]
        let queue = CommandQueue::create_default(context, properties).map_err(failed("making a queue"))?;
        Ok(Self { queue, kernels: HashMap::new(), timed, launches: Vec::new() })
    }

    /// Queues `groups` work-groups for each of `jobs` jobs.
    pub fn launch(
        &mut self,
        built: &Arc<Built>,
        fft_len: usize,
        [groups, jobs]: [usize; 2],
        arguments: &[&dyn Argument],
    ) -> Result<(), Error> {
        let mut launch = || {
            let kernel = match self.kernels.entry(Arc::as_ptr(built).addr()) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert(Kernel::create(&built.program, built.name)?),
            };
            (0..).zip(arguments).try_for_each(|(index, argument)| argument.set(kernel, index))?;
            let (global, local) = ([groups * built.threads, jobs], [built.threads, 1]);
            // SAFETY: both arrays have the two dimensions that are given. The kernels stay within
            // buffers that the session sized for them.
            unsafe {
                self.queue.enqueue_nd_range_kernel(
                    kernel.get(),
                    2,
                    ptr::null(),
                    global.as_ptr(),
                    local.as_ptr(),
                    &[],
                )
            }
        };
        let event = launch().map_err(|code| failed(&format!("launching {}", built.name))(code))?;
        if !self.timed {
            self.launches.clear();
        }
        self.launches.push(Launch { name: built.name, fft_len, queued: Instant::now(), event });
        Ok(())
    }

    /// Sleeps until every launch has finished. The driver's own waits would spin a core.
    pub fn wait(&mut self, profile: &mut Profile) -> Result<(), Error> {
        self.queue.flush().map_err(failed("flushing the queue"))?;
        let (start, Some(last)) = (Instant::now(), self.launches.last()) else { return Ok(()) };
        loop {
            match last.event.command_execution_status().map_err(failed("waiting for the device"))?.0 {
                CL_COMPLETE => break,
                code if code < 0 => return Err(failed("a kernel")(ClError(code))),
                _ => std::thread::sleep(
                    (start.elapsed() / 16).clamp(Duration::from_micros(50), Duration::from_millis(2)),
                ),
            }
        }
        let launches = std::mem::take(&mut self.launches);
        if self.timed {
            record(&launches, profile).map_err(failed("reading the device's clock"))
        } else {
            Ok(())
        }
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

/// Records the device's own times, set against the host's clock at the first launch.
fn record(launches: &[Launch], profile: &mut Profile) -> Result<(), ClError> {
    let Some(first) = launches.first() else { return Ok(()) };
    let origin_ns = first.event.profiling_command_queued()?;
    for launch in launches {
        let (start_ns, end_ns) =
            (launch.event.profiling_command_start()?, launch.event.profiling_command_end()?);
        let start = first.queued + Duration::from_nanos(start_ns.saturating_sub(origin_ns));
        profile.record(
            launch.name,
            launch.fft_len,
            start,
            Duration::from_nanos(end_ns.saturating_sub(start_ns)),
        );
    }
    Ok(())
}
