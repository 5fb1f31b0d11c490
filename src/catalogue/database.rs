//! Opens a catalogue's file, and keeps each change to it whole.

use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::backup::Backup;
use rusqlite::{Connection, OpenFlags};

use super::search::{Failure, Search, absolute};
use super::sql::{self, read_error, write_error};
use super::versions::{self, VERSION, Version};
use super::{linking, reading, writing};
use crate::error::{Error, InputError};
use crate::formats::file;
use crate::sky::astrometry::Velocities;

/// How long to wait for another process that is writing.
const PATIENCE: Duration = Duration::from_secs(120);

/// What was searched and what was found, in an SQLite file or in memory.
///
/// It holds version 8's results, surveys and tone searches alike, and each only once. All that a method adds is in the
/// file when it returns. Several processes can add to one file.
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
        if catalogue.is_outdated()? {
            catalogue.upgrade(&absolute(path))?;
        }
        Ok(catalogue)
    }

    /// Opens a catalogue of any version up to this one, and leaves its file as it is. Adding to it fails.
    pub fn open_read_only(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let failed = |error| read_error(path, error);
        let mut catalogue = Self::connect(path)?;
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

    /// Fails if the file is no catalogue, or is from a later release.
    fn is_outdated(&self) -> Result<bool, Error> {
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
    fn upgrade(&mut self, file: &str) -> Result<(), Error> {
        self.change(|connection, velocities| versions::upgrade(connection, file, velocities))?;
        self.commit()
    }

    /// The search with this key, with its progress but without its hits.
    pub(crate) fn find(&self, key: &str) -> Result<Option<Search>, Error> {
        reading::find(&self.connection, key, true).map_err(|error| read_error(&self.path, error))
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
        self.change(|connection, _| writing::forget_failure(connection, search))
    }

    /// Sets `part_of` around all the searches that have been added since this last ran, and commits.
    pub(crate) fn link_parts(&mut self, check_cancel: impl Fn() -> Result<(), Error>) -> Result<(), Error> {
        for scan_id in self.change(|connection, _| linking::unlinked_scans(connection))? {
            if let Err(cancelled) = check_cancel() {
                self.commit()?;
                return Err(cancelled);
            }
            self.change(|connection, _| linking::link_scan(connection, scan_id))?;
        }
        self.commit()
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
