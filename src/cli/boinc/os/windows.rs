//! The worker's calls to Windows.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, AsRawHandle, HandleOrNull, IntoRawHandle, OwnedHandle};
use std::ptr::NonNull;
use std::time::Duration;

use windows_sys::Win32::Foundation::{
    ERROR_ACCESS_DENIED, ERROR_SHARING_VIOLATION, FALSE, FILETIME, HANDLE, STILL_ACTIVE,
};
use windows_sys::Win32::System::Console::{STD_ERROR_HANDLE, SetStdHandle};
use windows_sys::Win32::System::Memory::{FILE_MAP_WRITE, MapViewOfFile, OpenFileMappingW};
use windows_sys::Win32::System::Threading::{
    GetCurrentProcess, GetExitCodeProcess, GetProcessTimes, OpenProcess, PROCESS_QUERY_LIMITED_INFORMATION,
    TerminateProcess,
};

use crate::cli::boinc::init_data::InitData;

/// Maps this much of the memory that the client has made for us. A client that runs as a service makes it global.
pub fn map_shared(init: &InitData, bytes: usize) -> Option<NonNull<u8>> {
    let name = init.mapping_name.as_ref()?;
    let mapping = ["Global\\", ""].into_iter().find_map(|prefix| {
        let name: Vec<u16> = format!("{prefix}shm_{name}\0").encode_utf16().collect();
        // SAFETY: the name ends in a NUL, and the handle is new.
        unsafe { owned(OpenFileMappingW(FILE_MAP_WRITE, FALSE, name.as_ptr())) }.ok()
    })?;
    // SAFETY: the system chooses the address, and fails if the mapping is shorter. The view outlives the handle.
    NonNull::new(unsafe { MapViewOfFile(mapping.as_raw_handle(), FILE_MAP_WRITE, 0, 0, bytes) }.Value.cast())
}

/// Makes a file and keeps it from being opened again, unless another process has it open.
pub fn try_lock(name: &str) -> io::Result<Option<File>> {
    match File::options().write(true).create(true).truncate(false).share_mode(0).open(name) {
        Err(error) if is(&error, ERROR_SHARING_VIOLATION) => Ok(None),
        opened => opened.map(Some),
    }
}

/// Removes a lock's file, which cannot be done while it is open.
pub fn unlock(name: &str, held: File) {
    drop(held);
    fs::remove_file(name).ok();
}

/// Whether a process is running, even under another account, as a service is.
pub fn is_alive(pid: i32) -> bool {
    // SAFETY: it takes no pointer, and the handle is new.
    match unsafe { owned(OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, pid as u32)) } {
        Err(error) => is(&error, ERROR_ACCESS_DENIED),
        // One that has ended can be opened for as long as anyone has a handle to it.
        Ok(process) => {
            let mut status = STILL_ACTIVE as u32;
            // SAFETY: the handle is open, and the pointer is to a `u32`.
            unsafe { GetExitCodeProcess(process.as_raw_handle(), &raw mut status) };
            status == STILL_ACTIVE as u32
        }
    }
}

/// The user and kernel CPU time of all this process's threads.
pub fn cpu_time() -> Duration {
    let [mut created, mut ended, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: each pointer is to a `FILETIME`.
    unsafe {
        GetProcessTimes(GetCurrentProcess(), &raw mut created, &raw mut ended, &raw mut kernel, &raw mut user)
    };
    let ticks = |time: FILETIME| u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime);
    Duration::from_nanos(100 * (ticks(kernel) + ticks(user)))
}

/// Redirects standard error to a file, including what a driver that is loaded later writes. Returns its previous
/// destination.
pub fn redirect_stderr(to: File) -> io::Result<File> {
    let before = io::stderr().as_handle().try_clone_to_owned()?;
    // SAFETY: the handle is open, and is never closed.
    let replaced = unsafe { SetStdHandle(STD_ERROR_HANDLE, to.into_raw_handle()) };
    if replaced == FALSE { Err(io::Error::last_os_error()) } else { Ok(before.into()) }
}

/// Ends the process at once. An ordinary exit unloads the graphics driver, which can hang.
pub fn end(status: u8) -> u8 {
    io::stdout().flush().ok();
    // SAFETY: it takes no pointer, and all of our files have been written.
    unsafe { TerminateProcess(GetCurrentProcess(), status.into()) };
    status
}

/// Takes charge of what a call has just returned, which is null if that failed.
///
/// # Safety
///
/// Nothing else may close the handle.
unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    // SAFETY: the caller has vouched for it.
    unsafe { HandleOrNull::from_raw_handle(handle) }.try_into().map_err(|_| io::Error::last_os_error())
}

fn is(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code as i32)
}
