//! Memory on a device.

use std::marker::PhantomData;
use std::ptr;

use bytemuck::Pod;
use opencl3::memory::{self, CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY, CL_MEM_READ_WRITE};

use super::device::Device;
use super::error::failed;
use crate::error::Error;

/// An array of `T` in a device's global memory.
pub(crate) struct Buffer<T> {
    pub(super) memory: memory::Buffer<u8>,
    bytes: usize,
    element: PhantomData<T>,
}

/// A buffer, lent to a kernel as an array of `T`.
pub(crate) struct View<'a, T, const WRITABLE: bool> {
    pub(super) memory: &'a memory::Buffer<u8>,
    element: PhantomData<T>,
}

/// A buffer that a kernel only reads: `__global const T *`.
pub(crate) type Input<'a, T> = View<'a, T, false>;
/// A buffer that a kernel may write as well as read: `__global T *`.
pub(crate) type Output<'a, T> = View<'a, T, true>;

impl<T: Pod> Buffer<T> {
    /// Allocates room for `capacity` values, and leaves it uninitialised.
    pub fn new(device: &Device, capacity: usize) -> Result<Self, Error> {
        // OpenCL has no empty buffers.
        let bytes = capacity.saturating_mul(size_of::<T>()).max(1);
        // SAFETY: no host memory is passed.
        let memory =
            unsafe { memory::Buffer::create(&device.context, CL_MEM_READ_WRITE, bytes, ptr::null_mut()) };
        Ok(Self { memory: memory.map_err(failed("allocating device memory"))?, bytes, element: PhantomData })
    }

    /// Makes a copy of `values`, which kernels may only read.
    pub fn constant(device: &Device, values: &[T]) -> Result<Self, Error> {
        let bytes = size_of_val(values);
        let flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
        let pointer = values.as_ptr().cast_mut().cast();
        // SAFETY: the driver reads `bytes` bytes from the pointer before it returns, and never writes there.
        let memory = unsafe { memory::Buffer::create(&device.context, flags, bytes, pointer) };
        Ok(Self { memory: memory.map_err(failed("allocating device memory"))?, bytes, element: PhantomData })
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// How many values the buffer holds.
    pub fn capacity(&self) -> usize {
        self.bytes / size_of::<T>()
    }

    pub fn input(&self) -> Input<'_, T> {
        View { memory: &self.memory, element: PhantomData }
    }

    pub fn output(&self) -> Output<'_, T> {
        View { memory: &self.memory, element: PhantomData }
    }
}

impl<'a, T, const WRITABLE: bool> View<'a, T, WRITABLE> {
    /// The same memory as an array of another type, for a buffer that several stages use in turn.
    pub fn cast<U>(self) -> View<'a, U, WRITABLE> {
        View { memory: self.memory, element: PhantomData }
    }
}
