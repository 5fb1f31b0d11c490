//! Queries, errors and the types of cells, as all that reads or writes a catalogue needs them.

use std::io;
use std::path::Path;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, ErrorCode, Params, Row, ToSql};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};

use super::hit::HitKind;
use super::marks::Decision;
use super::search::{Ending, Method};
use crate::error::{Error, InputError};
use crate::tones::ZoneKind;

/// Runs a query, and reads each of its rows.
pub(super) fn rows<T>(
    connection: &Connection,
    query: &str,
    parameters: impl Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    connection.prepare_cached(query)?.query_map(parameters, read)?.collect()
}

/// Runs a query, and gives the first cell of each row.
pub(super) fn column<T: FromSql>(
    connection: &Connection,
    query: &str,
    parameters: impl Params,
) -> rusqlite::Result<Vec<T>> {
    rows(connection, query, parameters, |row| row.get(0))
}

/// Runs a statement that has no rows to give.
pub(super) fn execute(
    connection: &Connection,
    statement: &str,
    parameters: impl Params,
) -> rusqlite::Result<()> {
    connection.prepare_cached(statement)?.execute(parameters)?;
    Ok(())
}

/// The statement that inserts a row with these columns.
pub(super) fn insertion(table: &str, names: &[&str]) -> String {
    format!("INSERT INTO {table} ({}) VALUES ({})", names.join(", "), vec!["?"; names.len()].join(", "))
}

pub(super) fn read_error(path: &Path, error: rusqlite::Error) -> Error {
    damage(path, &error)
        .unwrap_or_else(|| Error::Read { path: path.to_owned(), source: io::Error::other(error.to_string()) })
}

pub(super) fn write_error(path: &Path, error: rusqlite::Error) -> Error {
    damage(path, &error).unwrap_or_else(|| Error::Write {
        path: path.to_owned(),
        source: io::Error::other(error.to_string()),
    })
}

/// Tells a damaged file from one that cannot be reached.
fn damage(path: &Path, error: &rusqlite::Error) -> Option<Error> {
    match error.sqlite_error_code() {
        None | Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown) => {
            Some(InputError::new("catalogue", format!("is damaged: {error}")).in_file(path))
        }
        _ => None,
    }
}

/// A value that a cell holds as JSON.
pub(crate) struct Json<T>(pub T);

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

by_name!(Decision, HitKind, Method, Ending, ZoneKind);
