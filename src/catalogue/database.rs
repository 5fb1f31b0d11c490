//! Opens a catalogue's file, and keeps each change to it whole.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, OpenFlags, ToSql};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use super::first_release;
use super::hit::HitKind;
use super::search::{Ending, Method};
use crate::error::{Error, InputError};
use crate::formats::file;
use crate::sky::astrometry::Velocities;

const SCHEMA: &str = include_str!("schema.sql");
/// The schema sets these two.
const APPLICATION_ID: i32 = 0x6d62_6367;
const VERSION: i32 = 2;
/// How long to wait for another process that is writing.
const PATIENCE: Duration = Duration::from_secs(120);

/// An open catalogue. What is added to it is kept only by [`Self::commit`].
pub(crate) struct Catalogue {
    pub(super) connection: Connection,
    pub(super) path: PathBuf,
    /// It is false for a first release's file that has never been added to.
    pub(super) has_schema: bool,
    pub(super) velocities: Velocities,
}

impl Catalogue {
    /// Opens a catalogue for reading. Fails if the file is not one, or is from a later release.
    pub fn open(path: &Path) -> Result<Self, Error> {
        // Write access, where there is any, lets SQLite undo what a killed writer left half done.
        let connect = || {
            // SQLite gives a meaning to names such as `:memory:`, but none to an absolute path.
            let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
            let connection = Connection::open_with_flags(
                absolute,
                OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX,
            )?;
            connection.busy_timeout(PATIENCE)?;
            connection.execute_batch("PRAGMA foreign_keys = ON; PRAGMA trusted_schema = OFF; BEGIN")?;
            let (identity, is_first) = (identity(&connection)?, first_release::is_recognised(&connection)?);
            connection.execute_batch("COMMIT").map(|()| (connection, identity, is_first))
        };
        let (connection, identity, is_first) = connect().map_err(|error| failure(path, error, false))?;
        let has_schema = match identity {
            [APPLICATION_ID, VERSION] => true,
            [0, 0] if is_first => false,
            [APPLICATION_ID, version] if version > VERSION => {
                let cause = format!("is {version}, from a later release; this one reads up to {VERSION}");
                return Err(InputError::new("the catalogue's version", cause).in_file(path));
            }
            _ => return Err(not_a_catalogue(path)),
        };
        Ok(Self { connection, path: path.to_owned(), has_schema, velocities: Velocities::default() })
    }

    /// Opens a catalogue for adding to it, and makes one if the file is missing or empty.
    pub fn open_to_add(path: &Path) -> Result<Self, Error> {
        if !path.exists() {
            // Even a kill must not leave a file that is only half of a catalogue.
            let mut blank = Connection::open_in_memory().map_err(|error| failure(path, error, true))?;
            let bytes = blank.execute_batch(SCHEMA).and_then(|()| Ok(blank.serialize("main")?.to_vec()));
            file::create(path, &bytes.map_err(|error| failure(path, error, true))?)?;
        }
        if !file::is_database(path) && !path.metadata().is_ok_and(|found| found.is_file() && found.len() == 0)
        {
            return Err(not_a_catalogue(path));
        }
        let mut catalogue = Self::open(path)?;
        // Another process may have added the schema meanwhile.
        let add_schema = |connection: &Connection, _: &mut _| match identity(connection)? {
            [0, 0] => connection.execute_batch(SCHEMA),
            _ => Ok(()),
        };
        if !catalogue.has_schema {
            catalogue.change(add_schema).and_then(|()| catalogue.commit())?;
        }
        Ok(Self { has_schema: true, ..catalogue })
    }

    pub fn commit(&mut self) -> Result<(), Error> {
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
        let Self { connection, path, velocities, .. } = self;
        let begun =
            if connection.is_autocommit() { connection.execute_batch("BEGIN IMMEDIATE") } else { Ok(()) };
        begun.and_then(|()| change(connection, velocities)).map_err(|error| {
            // After some errors SQLite has rolled back already.
            connection.execute_batch("ROLLBACK").ok();
            failure(path, error, true)
        })
    }
}

fn identity(connection: &Connection) -> rusqlite::Result<[i32; 2]> {
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get(0));
    Ok([pragma("application_id")?, pragma("user_version")?])
}

fn not_a_catalogue(path: &Path) -> Error {
    InputError::new("file type", "not a multibeam catalogue, so it is left as it is").in_file(path)
}

/// Tells a damaged file from one that cannot be reached.
pub(super) fn failure(path: &Path, error: rusqlite::Error, is_writing: bool) -> Error {
    match error.sqlite_error_code() {
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
            InputError::new("catalogue", format!("is damaged: {error}")).in_file(path)
        }
        _ if is_writing => {
            Error::Write { path: path.to_owned(), source: io::Error::other(error.to_string()) }
        }
        _ => Error::Read { path: path.to_owned(), source: io::Error::other(error.to_string()) },
    }
}

/// A value that a cell holds as JSON.
pub(super) struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, cell: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0).expect("a cell's maps have names for keys").to_sql(cell)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// Lets cells hold the variants of these types by their names.
macro_rules! by_name {
    ($($type:ty),*) => {$(
        impl ToSql for $type {
            fn to_sql(&self, cell: Assign) -> rusqlite::Result<()> {
                serde_json::json!(self).as_str().to_sql(cell)
            }
        }

        impl FromSql for $type {
            fn column_result(value: ValueRef) -> FromSqlResult<Self> {
                let name = IntoDeserializer::<serde::de::value::Error>::into_deserializer(value.as_str()?);
                serde::Deserialize::deserialize(name).map_err(FromSqlError::other)
            }
        }
    )*};
}

by_name!(HitKind, Method, Ending);
