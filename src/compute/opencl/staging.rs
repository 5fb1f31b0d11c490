//! Host memory that a device can copy from at full speed.

use std::ptr::{self, NonNull};

use opencl3::command_queue::CommandQueue;
use opencl3::memory::{self, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_ONLY, ClMem};
use opencl3::types::CL_BLOCKING;

use super::device::Device;
use super::error::failed;
use crate::error::Error;

/// The driver allocates it, and so can pin it. It stays mapped for as long as it lives, and no kernel uses it.
pub(crate) struct Staging {
    memory: memory::Buffer<u8>,
    queue: CommandQueue,
    start: NonNull<u8>,
    length: usize,
}

// SAFETY: it owns the mapped memory, as a `Vec` does, and OpenCL's objects may be used from any thread.
unsafe impl Send for Staging {}

impl Staging {
    /// `length` is not 0.
    pub fn new(device: &Device, length: usize) -> Result<Self, Error> {
        let fail = |code| failed("allocating memory for uploads")(code);
        #[allow(deprecated, reason = "its successor needs OpenCL 2.0")]
        let queue = CommandQueue::create_default(&device.context, 0).map_err(fail)?;
        let flags = CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR;
        // SAFETY: no host memory is passed.
        let memory = unsafe { memory::Buffer::create(&device.context, flags, length, ptr::null_mut()) };
        let memory = memory.map_err(fail)?;
        let mut start = ptr::null_mut();
        // SAFETY: the range is the whole buffer, and the call blocks until `start` is set.
        unsafe { queue.enqueue_map_buffer(&memory, CL_BLOCKING, CL_MAP_WRITE, 0, length, &mut start, &[]) }
            .map_err(fail)?;
        let start = NonNull::new(start.cast::<u8>())
            .ok_or_else(|| Error::Device("the driver has mapped no memory for uploads".to_owned()))?;
        // SAFETY: that many bytes are mapped for writing. From here on they are initialised.
        unsafe { start.write_bytes(0, length) };
        Ok(Self { memory, queue, start, length })
    }

    /// They are aligned for any of OpenCL's types.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the bytes are mapped and initialised, and nothing else refers to them.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        // SAFETY: this is the pointer that the mapping gave, and no borrow of it is left.
        let unmapped = unsafe {
            self.queue.enqueue_unmap_mem_object(self.memory.get(), self.start.as_ptr().cast(), &[])
        };
        if let Err(code) = unmapped.and_then(|_| self.queue.finish()) {
            log::debug!("unmapping memory failed with {code}");
        }
    }
}
