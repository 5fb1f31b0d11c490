//! A new file that takes its name only once it is complete.

use std::fs::File;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use tempfile::{Builder, NamedTempFile, PathPersistError, TempPath};

/// On Windows no file can be renamed or replaced while a virus scanner has it open. So it is tried for this long.
const RENAME_PATIENCE: Duration = Duration::from_secs(if cfg!(windows) { 5 } else { 0 });

pub(super) enum Draft {
    /// It is in no folder yet, so nothing is left of it if the process is killed.
    #[cfg(target_os = "linux")]
    Unnamed(File),
    /// For systems and file systems, such as NFS, that have no unnamed files.
    Named(NamedTempFile),
}

impl Draft {
    /// An empty draft of `target`, which is an absolute path.
    pub fn of(target: &Path) -> io::Result<Self> {
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder_of(target)) {
            return Ok(Self::Unnamed(file));
        }
        // `File::create_new` gives the usual permissions, where `tempfile` would give 0600.
        Builder::new().make_in(folder_of(target), |name| File::create_new(name)).map(Self::Named)
    }

    pub fn file(&mut self) -> &mut File {
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => file,
            Self::Named(named) => named.as_file_mut(),
        }
    }

    /// Puts the draft in the place of `target`, in one step.
    pub fn publish(mut self, target: &Path) -> io::Result<()> {
        self.file().sync_all()?;
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => unnamed::publish(&file, target),
            Self::Named(named) => rename(named.into_temp_path(), |name| name.persist(target)),
        }
    }

    /// Like [`Self::publish`], but fails if `target` exists.
    pub fn publish_new(mut self, target: &Path) -> io::Result<()> {
        self.file().sync_all()?;
        match self {
            #[cfg(target_os = "linux")]
            Self::Unnamed(file) => unnamed::link(&file, target),
            Self::Named(named) => rename(named.into_temp_path(), |name| name.persist_noclobber(target)),
        }
    }
}

fn rename(mut name: TempPath, attempt: impl Fn(TempPath) -> Result<(), PathPersistError>) -> io::Result<()> {
    let start = Instant::now();
    loop {
        let Err(PathPersistError { error, path }) = attempt(name) else { return Ok(()) };
        if error.kind() == io::ErrorKind::AlreadyExists || start.elapsed() >= RENAME_PATIENCE {
            return Err(error);
        }
        name = path;
        std::thread::sleep(Duration::from_millis(50));
    }
}

fn folder_of(target: &Path) -> &Path {
    target.parent().unwrap_or(target)
}

#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, OFlags, linkat, open};

    use super::{Builder, File, Path, folder_of, io};

    pub fn create(folder: &Path) -> Option<File> {
        let file =
            open(folder, OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC, 0o666.into()).ok()?.into();
        Path::new(&in_proc(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(linkat(CWD, in_proc(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    pub fn publish(file: &File, target: &Path) -> io::Result<()> {
        match link(file, target) {
            // A link cannot replace a file, so the draft has a name of its own for an instant.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                let named = Builder::new().make_in(folder_of(target), |name| link(file, name))?;
                Ok(named.into_temp_path().persist(target)?)
            }
            linked => linked,
        }
    }

    /// The only path by which an ordinary user can give the file a name.
    fn in_proc(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}
