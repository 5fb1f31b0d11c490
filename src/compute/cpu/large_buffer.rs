//! Memory for buffers of many megabytes.

use bytemuck::Pod;

/// Zeros that lie in huge pages, where the system offers those. They are then quicker to touch for the first time, and to read
/// with long strides.
pub(crate) fn large_buffer<T: Pod>(length: usize) -> Vec<T> {
    #[allow(unused_mut, reason = "only Linux takes advice")]
    let mut values: Vec<T> = bytemuck::zeroed_vec(length);
    #[cfg(target_os = "linux")]
    advise_huge_pages(bytemuck::cast_slice_mut(&mut values));
    values
}

#[cfg(target_os = "linux")]
fn advise_huge_pages(bytes: &mut [u8]) {
    use rustix::mm::{Advice, madvise};

    const HUGE_PAGE_BYTES: usize = 2 << 20;
    let lead = bytes.as_ptr().align_offset(HUGE_PAGE_BYTES).min(bytes.len());
    let pages = &mut bytes[lead..];
    // SAFETY: the range is ours, and this advice does not change what it holds. If it is refused, the pages stay small.
    unsafe { madvise(pages.as_mut_ptr().cast(), pages.len(), Advice::LinuxHugepage) }.ok();
}
