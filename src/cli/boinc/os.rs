//! The worker's POSIX calls, which are all of its `unsafe` code.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;
use std::{mem, ptr};

const CHANNEL_BYTES: usize = 1024;
const SEGMENT_BYTES: usize = 8 * CHANNEL_BYTES;
/// The key that stands for [`MAPPED_FILE`].
const NO_KEY: i32 = -1;
const MAPPED_FILE: &str = "boinc_mmap_file";

/// The memory that is shared with the client: eight channels, each a flag that is set while a message
/// is unread, then the message and a NUL. It stays mapped until the process ends.
pub struct Channels(&'static [AtomicU8; SEGMENT_BYTES]);

impl Channels {
    pub fn attach(key: i32) -> Option<Self> {
        let address = if key == NO_KEY { map_file()? } else { attach_segment(key)? };
        // SAFETY: the mapping is that long and never undone, and atomics allow the client's writes.
        (address != libc::MAP_FAILED).then(|| Self(unsafe { &*address.cast() }))
    }

    /// Takes the unread message from a channel, if there is one.
    pub fn receive(&self, channel: usize) -> Option<String> {
        let (flag, text) = self.channel(channel);
        (flag.load(Ordering::Acquire) != 0).then(|| {
            let bytes = text.iter().map(|byte| byte.load(Ordering::Relaxed)).take_while(|&byte| byte != 0);
            let message = bytes.map(char::from).collect();
            flag.store(0, Ordering::Release);
            message
        })
    }

    pub fn is_unread(&self, channel: usize) -> bool {
        self.channel(channel).0.load(Ordering::Acquire) != 0
    }

    /// Puts a message in a channel. Returns false, and sends nothing, if the last message is still unread.
    pub fn send(&self, channel: usize, message: &str) -> bool {
        let (flag, text) = self.channel(channel);
        let is_free = flag.load(Ordering::Acquire) == 0;
        if is_free {
            let bytes = message.bytes().take(text.len() - 1).chain([0]);
            text.iter().zip(bytes).for_each(|(cell, byte)| cell.store(byte, Ordering::Relaxed));
            flag.store(1, Ordering::Release);
        }
        is_free
    }

    fn channel(&self, channel: usize) -> (&AtomicU8, &[AtomicU8]) {
        let bytes = &self.0[channel * CHANNEL_BYTES..][..CHANNEL_BYTES];
        (&bytes[0], &bytes[1..])
    }
}

fn map_file() -> Option<*mut libc::c_void> {
    let file = File::options().read(true).write(true).open(MAPPED_FILE).ok()?;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the system chooses the address, so nothing of ours is replaced.
    let map = || unsafe {
        libc::mmap(ptr::null_mut(), SEGMENT_BYTES, access, libc::MAP_SHARED, file.as_raw_fd(), 0)
    };
    (file.metadata().ok()?.len() >= SEGMENT_BYTES as u64).then(map)
}

/// Attaches System V shared memory. Key 0 is refused, because it would make a private segment.
fn attach_segment(key: i32) -> Option<*mut libc::c_void> {
    // SAFETY: it takes no pointer, and fails if the segment is shorter.
    let id = (key != 0).then(|| unsafe { libc::shmget(key, SEGMENT_BYTES, 0) })?;
    // SAFETY: the system chooses the address.
    (id >= 0).then(|| unsafe { libc::shmat(id, ptr::null(), 0) })
}

/// Tries to take an `fcntl` lock, as BOINC's own library does. A `flock` lock would not exclude that library.
/// On a file system without locks this succeeds.
pub fn try_lock(file: &File) -> bool {
    // SAFETY: all zeros is a valid `flock`, and means the whole file.
    let mut lock: libc::flock = unsafe { mem::zeroed() };
    lock.l_type = libc::F_WRLCK as _;
    // SAFETY: the descriptor is open, and the pointer is to a `flock`.
    let locked = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLK, &raw const lock) } == 0;
    locked || io::Error::last_os_error().raw_os_error() == Some(libc::ENOSYS)
}

/// Whether a process exists, even if it belongs to another user.
pub fn is_alive(pid: i32) -> bool {
    // SAFETY: signal 0 is never delivered.
    let found = unsafe { libc::kill(pid, 0) } == 0;
    found || io::Error::last_os_error().raw_os_error() != Some(libc::ESRCH)
}

/// The user and system CPU time of all this process's threads.
pub fn cpu_time() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &raw mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Redirects standard error to a file, including what a driver writes. Returns its previous destination.
pub fn redirect_stderr(to: &File) -> io::Result<File> {
    let before = io::stderr().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors are open, and standard error stays so.
    let replaced = unsafe { libc::dup2(to.as_raw_fd(), libc::STDERR_FILENO) };
    if replaced < 0 { Err(io::Error::last_os_error()) } else { Ok(before.into()) }
}
