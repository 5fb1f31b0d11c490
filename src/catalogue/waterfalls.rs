//! Keeps each tone's waterfall in a table of its own, so that ranking need not read them.

use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::hit::{Hit, Measurement};
use super::sql;
use crate::tones::Waterfall;

pub(super) fn insert(connection: &Connection, signal_id: i64, waterfall: &Waterfall) -> rusqlite::Result<()> {
    let Waterfall { times_s, middle_hz, column_hz, levels } = waterfall;
    let cells = params![signal_id, times_s.start, times_s.end, middle_hz, column_hz, levels];
    sql::execute(connection, "REPLACE INTO waterfalls VALUES (?, ?, ?, ?, ?, ?)", cells)
}

/// Gives a hit the waterfall of this row of `signals`, if that has one.
pub(super) fn attach(connection: &Connection, signal_id: i64, hit: &mut Hit) -> rusqlite::Result<()> {
    if let Measurement::Tone(tone) = &mut hit.measurement {
        let mut query = connection.prepare_cached("SELECT * FROM waterfalls WHERE signal_id = ?")?;
        tone.waterfall = query.query_row([signal_id], read).optional()?.map(Arc::new);
    }
    Ok(())
}

pub(super) fn read(row: &Row) -> rusqlite::Result<Waterfall> {
    Ok(Waterfall {
        times_s: row.get("start_s")?..row.get("end_s")?,
        middle_hz: row.get("middle_hz")?,
        column_hz: row.get("column_hz")?,
        levels: row.get("levels")?,
    })
}
