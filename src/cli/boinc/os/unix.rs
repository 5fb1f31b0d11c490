//! The worker's calls to Linux and macOS.

use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd};
use std::ptr::{self, NonNull};
use std::time::Duration;
use std::{io, mem};

use crate::cli::boinc::init_data::InitData;

/// The key that stands for [`MAPPED_FILE`].
const NO_KEY: i32 = -1;
const MAPPED_FILE: &str = "boinc_mmap_file";

/// Maps this much of the memory that the client has made for us.
pub fn map_shared(init: &InitData, bytes: usize) -> Option<NonNull<u8>> {
    let address = match init.shm_key? {
        NO_KEY => map_file(bytes)?,
        key => attach_segment(key, bytes)?,
    };
    NonNull::new(address.cast()).filter(|_| address != libc::MAP_FAILED)
}

fn map_file(bytes: usize) -> Option<*mut libc::c_void> {
    let file = File::options().read(true).write(true).open(MAPPED_FILE).ok()?;
    let access = libc::PROT_READ | libc::PROT_WRITE;
    // SAFETY: the system chooses the address, so nothing of ours is replaced.
    let map = || unsafe { libc::mmap(ptr::null_mut(), bytes, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
    (file.metadata().ok()?.len() >= bytes as u64).then(map)
}

/// Attaches System V shared memory. Key 0 is refused, because it would make a private segment.
fn attach_segment(key: i32, bytes: usize) -> Option<*mut libc::c_void> {
    // SAFETY: it takes no pointer, and fails if the segment is shorter.
    let id = (key != 0).then(|| unsafe { libc::shmget(key, bytes, 0) })?;
    // SAFETY: the system chooses the address.
    (id >= 0).then(|| unsafe { libc::shmat(id, ptr::null(), 0) })
}

/// Makes a file and locks it, unless another process has. It takes an `fcntl` lock, as BOINC's own library does: a
/// `flock` lock would not exclude that library. On a file system without locks this succeeds.
pub fn try_lock(name: &str) -> io::Result<Option<File>> {
    let file = File::create(name)?;
    // SAFETY: all zeros is a valid `flock`, and means the whole file.
    let mut lock: libc::flock = unsafe { mem::zeroed() };
    lock.l_type = libc::F_WRLCK as _;
    // SAFETY: the descriptor is open, and the pointer is to a `flock`.
    let locked = unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLK, &raw const lock) } == 0;
    Ok((locked || io::Error::last_os_error().raw_os_error() == Some(libc::ENOSYS)).then_some(file))
}

/// Removes a lock's file while it is still held, so that it cannot be another process's by then.
pub fn unlock(name: &str, _held: File) {
    fs::remove_file(name).ok();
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
pub fn redirect_stderr(to: File) -> io::Result<File> {
    let before = io::stderr().as_fd().try_clone_to_owned()?;
    // SAFETY: both descriptors are open, and standard error stays so.
    let replaced = unsafe { libc::dup2(to.as_raw_fd(), libc::STDERR_FILENO) };
    if replaced < 0 { Err(io::Error::last_os_error()) } else { Ok(before.into()) }
}

/// Gives the status for `main` to return.
pub fn end(status: u8) -> u8 {
    status
}
