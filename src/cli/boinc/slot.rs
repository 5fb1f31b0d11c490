//! The files in a *slot*, the folder in which a BOINC client runs one task.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::{init_data, os};
use crate::cli::output;

pub const WORKUNIT: &str = "work_unit.sah";
pub const RESULT: &str = "result.sah";
/// The stock application's name for its checkpoint, which the benchmark tool benchMT knows to delete.
pub const CHECKPOINT: &str = "state.sah";
pub const INIT_DATA: &str = "init_data.xml";
const STDERR: &str = "stderr.txt";
const LOCK: &str = "boinc_lockfile";
const FINISHED: &str = "boinc_finish_called";
const TEMPORARY_EXIT: &str = "boinc_temporary_exit";

/// An earlier run of this task may take this long to notice that its client is gone.
const LOCK_TIMEOUT: Duration = Duration::from_secs(35);
const LOCK_POLL: Duration = Duration::from_millis(100);
/// How much of a file is read to see whether it is a soft link.
const SOFT_LINK_BYTES: u64 = 512;

/// Whether the current folder is a slot.
pub fn is_current_folder() -> bool {
    [WORKUNIT, INIT_DATA].iter().any(|name| Path::new(name).exists())
}

/// The file that a name in the slot stands for. The client's "soft links" are small text files that hold a
/// path.
pub fn resolve(name: &str) -> PathBuf {
    soft_link_target(Path::new(name)).unwrap_or_else(|| name.into())
}

fn soft_link_target(path: &Path) -> Option<PathBuf> {
    let file = File::open(path).ok()?;
    if path.is_symlink() {
        return None;
    }
    let mut start = Vec::new();
    file.take(SOFT_LINK_BYTES).read_to_end(&mut start).ok()?;
    let start = String::from_utf8_lossy(&start);
    let first_line = start.lines().next()?;
    init_data::content_of(first_line, "soft_link").map(PathBuf::from)
}

/// The project's folder, which outlasts a task. A Windows client does not write its name in UTF-8, so if there is no
/// folder of that name, it is the one that the workunit is in.
pub fn project_folder(named: &Path) -> Option<PathBuf> {
    [named, resolve(WORKUNIT).parent()?].into_iter().find(|folder| folder.is_dir()).map(Path::to_owned)
}

/// Redirects standard error to the slot's log. Returns its previous destination.
pub fn redirect_stderr() -> Result<File> {
    let log = File::options().create(true).append(true).open(STDERR);
    log.and_then(os::redirect_stderr).with_context(|| format!("cannot write {STDERR}"))
}

/// Keeps any other process from working in this slot.
pub struct Lock {
    /// The locked file. This is `None` only while the lock is being dropped.
    held: Option<File>,
    /// An earlier run had left the finish file.
    pub was_finished: bool,
}

impl Lock {
    /// Waits for the lock until the timeout, or until `keep_waiting` returns false. Then removes the files
    /// that told the client how an earlier run ended.
    pub fn take(keep_waiting: impl Fn() -> bool) -> Result<Self> {
        for tried in 0..LOCK_TIMEOUT.as_millis() / LOCK_POLL.as_millis() {
            if tried > 0 && !keep_waiting() {
                break;
            }
            // The holder removes the file as it ends, so it is opened afresh each time.
            if let Some(file) = os::try_lock(LOCK).with_context(|| format!("cannot write {LOCK}"))? {
                let was_finished = Path::new(FINISHED).exists();
                remove(FINISHED);
                remove(TEMPORARY_EXIT);
                return Ok(Self { held: Some(file), was_finished });
            }
            std::thread::sleep(LOCK_POLL);
        }
        bail!("another process is working in this folder: it holds {LOCK}")
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if let Some(file) = self.held.take() {
            os::unlock(LOCK, file);
        }
    }
}

/// Tells the client that the task is finished. The client acts as soon as it finds the finish file, so
/// nothing is written after it.
pub fn finish() -> Result<()> {
    output::note("called boinc_finish(0)");
    fs::write(FINISHED, "0\n").with_context(|| format!("cannot write {FINISHED}"))?;
    remove(CHECKPOINT);
    Ok(())
}

/// Asks the client to start us again after a delay, and to show the reason to the volunteer. If even
/// this cannot be written, the client starts us again at once.
pub fn request_temporary_exit(delay: Duration, reason: &str) {
    let reason = reason.lines().next().unwrap_or_default();
    if let Err(error) = fs::write(TEMPORARY_EXIT, format!("{}\n{reason}\nnotice\n", delay.as_secs())) {
        log::warn!("cannot write {TEMPORARY_EXIT}: {error}");
    }
}

/// Removes a file, if it exists.
fn remove(name: &str) {
    fs::remove_file(name).ok();
}
