//! Opens a catalogue's file, and keeps each change to it whole.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rusqlite::backup::Backup;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::reading::Extent;
use super::search::{Failure, Search, absolute};
use super::sql::{self, read_error, write_error};
use super::versions::{self, VERSION, Version};
use super::{linking, reading, writing};
use crate::error::{Error, InputError};
use crate::formats::file;
use crate::sky::astrometry::Velocities;

/// How long to wait for another process that is writing, where the wait cannot be cancelled.
const PATIENCE: Duration = Duration::from_secs(120);
/// Where it can be, it is asked this often whether to go on. After this long, the user is told what it waits for.
const BRIEF_WAIT: Duration = Duration::from_millis(50);
const SILENT_WAIT: Duration = Duration::from_secs(2);

/// What was searched and what was found, in an SQLite file or in memory.
///
/// It holds version 8's results, surveys and tone searches alike, and each only once. All that a method adds is in the
/// file when it returns. Several processes can add to one file, and one that reads it holds up none of them.
pub struct Catalogue {
    pub(super) connection: Connection,
    pub(super) path: PathBuf,
    velocities: Velocities,
}

impl Catalogue {
    /// Opens a catalogue for adding to it, and makes one if the file is missing or empty.
    ///
    /// A file of an earlier version is brought up to this one, which earlier releases refuse. Any other file is left as
    /// it is, and is an error.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        if !path.exists() {
            // Even a kill must not leave a file that is only half of a catalogue.
            let mut blank = Self::in_memory()?;
            let bytes = blank.connection.serialize("main").map_err(|error| write_error(path, error))?;
            file::create(path, &bytes)?;
        }
        let is_empty = path.metadata().is_ok_and(|found| found.is_file() && found.len() == 0);
        if !is_empty && !file::is_database(path) {
            return Err(not_a_catalogue(path));
        }
        let mut catalogue = Self::connect(path)?;
        // Even to read it, SQLite must write beside it.
        let is_outdated = catalogue.is_outdated().map_err(|error| match error {
            Error::Read { path, source } => Error::Write { path, source },
            other => other,
        })?;
        catalogue.keep_a_log()?;
        if is_outdated {
            catalogue.upgrade(&absolute(path))?;
        }
        Ok(catalogue)
    }

    /// Opens a catalogue of any version up to this one, and leaves its file as it is. Adding to it fails.
    pub fn open_read_only(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |error| read_error(path, error);
        let mut catalogue = Self::connect(path)?;
        if catalogue.cannot_write_beside_it() {
            catalogue.connection = connect_immutable(path).map_err(failed)?;
        }
        if catalogue.is_outdated()? {
            catalogue.connection = temporary_copy(&catalogue.connection).map_err(failed)?;
            catalogue.upgrade(&path.display().to_string())?;
        }
        catalogue.connection.execute_batch("PRAGMA query_only = ON").map_err(failed)?;
        Ok(catalogue)
    }

    /// Makes an empty catalogue that has no file.
    pub fn in_memory() -> Result<Self, Error> {
        let path = Path::new(file::IN_MEMORY);
        let failed = |error| write_error(path, error);
        let connection = Connection::open_in_memory().map_err(failed)?;
        configure(&connection).map_err(failed)?;
        versions::create_tables(&connection).map_err(failed)?;
        Ok(Self { connection, path: path.to_owned(), velocities: Velocities::default() })
    }

    fn connect(path: &Path) -> Result<Self, Error> {
        let failed = |error| read_error(path, error);
        // Write access, where there is any, lets SQLite undo what a killed writer left half done.
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        // SQLite gives a meaning to names such as `:memory:`, but none to an absolute path.
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let connection = Connection::open_with_flags(absolute, flags).map_err(failed)?;
        configure(&connection).map_err(failed)?;
        Ok(Self { connection, path: path.to_owned(), velocities: Velocities::default() })
    }

    /// Has SQLite write changes to a log beside the file first. Then readers and a writer do not wait for each other.
    fn keep_a_log(&self) -> Result<(), Error> {
        let failed = |error| write_error(&self.path, error);
        let start = Instant::now();
        // SQLite's own waiting does not cover this statement.
        while let Err(error) = self.connection.execute_batch("PRAGMA journal_mode = WAL") {
            if !is_busy(&error) || start.elapsed() > PATIENCE {
                return Err(failed(error));
            }
            std::thread::sleep(BRIEF_WAIT);
        }
        Ok(())
    }

    /// Even a reader makes the log's index beside the file, and fails in a read-only folder or on a full disk.
    fn cannot_write_beside_it(&self) -> bool {
        let code = self
            .connection
            .execute_batch("PRAGMA schema_version")
            .err()
            .and_then(|error| error.sqlite_error_code());
        let mut log = self.path.clone().into_os_string();
        log.push("-wal");
        matches!(code, Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::SystemIoFailure))
            && Path::new(&log).metadata().map_or(true, |log| log.len() == 0)
    }

    /// Fails if the file is no catalogue, or is from a later release.
    pub(super) fn is_outdated(&self) -> Result<bool, Error> {
        let failed = |error| read_error(&self.path, error);
        let _snapshot = self.connection.unchecked_transaction().map_err(failed)?;
        match Version::of(&self.connection).map_err(failed)? {
            Version::Current => Ok(false),
            Version::First | Version::Second => Ok(true),
            Version::Later(version) => {
                let cause = format!("is {version}, from a later release; this one reads up to {VERSION}");
                Err(InputError::new("the catalogue's version", cause).in_file(&self.path))
            }
            Version::Foreign => Err(not_a_catalogue(&self.path)),
        }
    }

    /// `file` is the name that the first release's workunits get as that of their result.
    pub(super) fn upgrade(&mut self, file: &str) -> Result<(), Error> {
        self.change(|connection, velocities| versions::upgrade(connection, file, velocities))?;
        self.commit()
    }

    /// The search with this key, with its progress but without its hits.
    pub(crate) fn find(&self, key: &str) -> Result<Option<Search>, Error> {
        reading::find(&self.connection, key, Extent::Whole).map_err(|error| read_error(&self.path, error))
    }

    /// Adds a search, unless a copy that tells as much is there. Says whether it did.
    pub(crate) fn add(&mut self, search: &Search) -> Result<bool, Error> {
        self.change(|connection, velocities| writing::add(connection, search, velocities))
    }

    /// Adds a search in the place of any copy.
    pub(crate) fn replace(&mut self, search: &Search) -> Result<(), Error> {
        self.change(|connection, velocities| writing::replace(connection, search, velocities))
    }

    /// Remembers a failure, until a search of that file is added.
    pub(crate) fn add_failure(&mut self, failure: &Failure) -> Result<(), Error> {
        let statement = "REPLACE INTO failures VALUES (?, ?)";
        self.change(|connection, _| sql::execute(connection, statement, [&failure.name, &failure.cause]))
    }

    /// Remembers why a file could not be used, and commits, if that is the file's own fault.
    pub(crate) fn note_failure(&mut self, path: &Path, error: &Error) -> Result<(), Error> {
        if matches!(error, Error::Invalid { .. }) {
            self.add_failure(&Failure::of(path, error))?;
            self.commit()?;
        }
        Ok(())
    }

    pub(crate) fn forget_failure(&mut self, search: &Search) -> Result<(), Error> {
        self.change(|connection, _| writing::forget_failure(connection, &search.file))
    }

    /// Sets `part_of` around all the searches that have been added since this last ran, and commits.
    pub(crate) fn link_parts(&mut self, check_cancel: impl Fn() -> Result<(), Error>) -> Result<(), Error> {
        self.begin(&check_cancel)?;
        for scan_id in self.change(|connection, _| linking::unlinked_scans(connection))? {
            if let Err(cancelled) = check_cancel() {
                self.commit()?;
                return Err(cancelled);
            }
            self.change(|connection, _| linking::link_scan(connection, scan_id))?;
        }
        self.commit()
    }

    /// Starts a transaction, unless one is open. It waits for any other writer, until `check_cancel` fails.
    pub(super) fn begin(&mut self, check_cancel: impl Fn() -> Result<(), Error>) -> Result<(), Error> {
        let start = Instant::now();
        let mut has_warned = false;
        while !self.try_begin()? {
            if start.elapsed() >= SILENT_WAIT {
                if !std::mem::replace(&mut has_warned, true) {
                    log::warn!(
                        "waiting for another program to commit its changes to {}",
                        self.path.display()
                    );
                }
                check_cancel()?;
            }
        }
        Ok(())
    }

    /// The same, but it waits only for a moment. Says whether a transaction is open.
    pub(super) fn try_begin(&mut self) -> Result<bool, Error> {
        if !self.connection.is_autocommit() {
            return Ok(true);
        }
        let failed = |error| write_error(&self.path, error);
        self.connection.busy_timeout(BRIEF_WAIT).map_err(failed)?;
        let begun = self.connection.execute_batch("BEGIN IMMEDIATE");
        self.connection.busy_timeout(PATIENCE).map_err(failed)?;
        match begun {
            Err(error) if is_busy(&error) => Ok(false),
            other => other.map(|()| true).map_err(failed),
        }
    }

    /// Keeps all the changes since the last commit.
    pub(crate) fn commit(&mut self) -> Result<(), Error> {
        if self.connection.is_autocommit() {
            return Ok(());
        }
        self.change(|connection, _| connection.execute_batch("COMMIT"))
    }

    /// Makes a change within the open transaction, or a new one. If it fails, all since the last commit is undone.
    pub(super) fn change<T>(
        &mut self,
        change: impl FnOnce(&Connection, &mut Velocities) -> rusqlite::Result<T>,
    ) -> Result<T, Error> {
        let Self { connection, path, velocities } = self;
        let failed = |error| {
            // After some errors SQLite has rolled back already.
            connection.execute_batch("ROLLBACK").ok();
            write_error(path, error)
        };
        if connection.is_autocommit() {
            connection.execute_batch("BEGIN IMMEDIATE").map_err(failed)?;
        }
        change(connection, velocities).map_err(failed)
    }
}

fn configure(connection: &Connection) -> rusqlite::Result<()> {
    connection.busy_timeout(PATIENCE)?;
    connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF")
}

fn is_busy(error: &rusqlite::Error) -> bool {
    error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
}

/// Opens a file that nothing can change, and so needs no locks.
fn connect_immutable(path: &Path) -> rusqlite::Result<Connection> {
    let escaped = String::from_iter(absolute(path).bytes().map(|byte| format!("%{byte:02x}")));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let connection = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags)?;
    configure(&connection)?;
    Ok(connection)
}

/// A copy that is gone once it is closed. SQLite keeps a small one in memory, and a large one in a temporary file.
fn temporary_copy(original: &Connection) -> rusqlite::Result<Connection> {
    let mut copy = Connection::open("")?;
    Backup::new(original, &mut copy)?.run_to_completion(i32::MAX, Duration::from_millis(10), None)?;
    configure(&copy)?;
    Ok(copy)
}

fn not_a_catalogue(path: &Path) -> Error {
    InputError::new("file type", "not a multibeam catalogue, so it is left as it is").in_file(path)
}
