//! Tells a catalogue's version, and brings an earlier one up to date.

use rusqlite::{Connection, Row, params};

use super::columns::Columns;
use super::sql::Json;
use super::{first_release, sql};
use crate::sky::astrometry::Velocities;
use crate::tones::key_of_settings;

/// The letters "mbcg".
const APPLICATION_ID: i32 = 0x6d62_6367;
pub(super) const VERSION: i32 = 3;
const SCHEMA: &str = include_str!("schema.sql");
const NEW_IN_VERSION_3: &str = include_str!("new_in_version_3.sql");
const FROM_VERSION_2: &str = include_str!("from_version_2.sql");

pub(super) enum Version {
    /// It has only the [first release's](first_release) tables, or none at all.
    First,
    /// It may have the first release's tables too.
    Second,
    Current,
    Later(i32),
    /// It is some other program's database.
    Foreign,
}

impl Version {
    pub fn of(connection: &Connection) -> rusqlite::Result<Self> {
        let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
        let is_empty = !connection.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
        Ok(match [pragma("application_id")?, pragma("user_version")?] {
            [0, 0] if is_empty || first_release::has_tables(connection)? => Self::First,
            [APPLICATION_ID, 2] => Self::Second,
            [APPLICATION_ID, VERSION] => Self::Current,
            [APPLICATION_ID, version] if version > VERSION => Self::Later(version),
            _ => Self::Foreign,
        })
    }
}

pub(super) fn create_tables(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(SCHEMA)?;
    connection.execute_batch(NEW_IN_VERSION_3)?;
    mark_as_current(connection)
}

/// Upgrades a database within the open transaction. `file` is its name.
pub(super) fn upgrade(
    connection: &Connection,
    file: &str,
    velocities: &mut Velocities,
) -> rusqlite::Result<()> {
    match Version::of(connection)? {
        Version::First => create_tables(connection)?,
        Version::Second => {
            connection.execute_batch(FROM_VERSION_2)?;
            connection.execute_batch(NEW_IN_VERSION_3)?;
            add_limits(connection)?;
            add_checksums(connection)?;
            add_tracks(connection)?;
            renew_tone_keys(connection)?;
            mark_as_current(connection)?;
        }
        // Another process has upgraded it meanwhile.
        _ => return Ok(()),
    }
    if first_release::has_tables(connection)? {
        first_release::migrate(connection, file, velocities)?;
    }
    Ok(())
}

fn mark_as_current(connection: &Connection) -> rusqlite::Result<()> {
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    connection.pragma_update(None, "user_version", VERSION)
}

/// Version 2 had one limit for each search.
fn add_limits(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(
        "INSERT INTO limits
        SELECT search_id, low_hz, high_hz, old_bands.start_s, end_s, faintest_cn0_hz
        FROM old_bands JOIN searches ON searches.id = search_id ORDER BY old_bands.rowid;
        DROP TABLE old_bands",
    )
}

/// Gives each scan the checksum that its tone searches agree on. Those of a stream do not.
fn add_checksums(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(
        "UPDATE scans SET samples = (
            SELECT min(settings ->> 'samples') FROM searches WHERE scan_id = scans.id AND json_valid(settings)
            HAVING count(DISTINCT settings ->> 'samples') = 1
        );
        UPDATE scans SET key = key || samples WHERE samples IS NOT NULL",
    )
}

/// Gives version 2's tones their straight tracks, and the logarithms of their false alarms. Reading a tone makes up for the
/// lack of both, but a user's own query would not.
fn add_tracks(connection: &Connection) -> rusqlite::Result<()> {
    const UPDATE: &str = "
        UPDATE signals SET track_from_s = ?, track_to_s = ?, knots_hz = ?, bend_hz_per_s2 = 0, sidebands = '[]',
            log10_false_alarms = ?
        WHERE id = ?";
    let query = format!("SELECT {} FROM signals WHERE id = ?", Columns::NAMES.join(", "));
    for id in sql::column::<i64>(connection, "SELECT id FROM signals WHERE kind = 'tone'", [])? {
        let tone = connection.prepare_cached(&query)?.query_row([id], Columns::read)?.tone();
        let span_s = tone.track.span();
        let knots_hz = Json(tone.track.knots());
        sql::execute(
            connection,
            UPDATE,
            params![span_s.start, span_s.end, knots_hz, tone.log10_false_alarms, id],
        )?;
    }
    Ok(())
}

/// Version 2's key of a tone search covered the options that were unset too. A search keeps that key if its settings
/// cannot be read, or if another has its new key, so that no search is lost.
fn renew_tone_keys(connection: &Connection) -> rusqlite::Result<()> {
    let query = "SELECT id, settings FROM searches WHERE settings IS NOT NULL ORDER BY id";
    let read = |row: &Row| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?));
    for (id, settings) in sql::rows(connection, query, [], read)? {
        if let Ok(key) = key_of_settings(&settings) {
            sql::execute(connection, "UPDATE OR IGNORE searches SET key = ? WHERE id = ?", params![key, id])?;
        }
    }
    Ok(())
}
