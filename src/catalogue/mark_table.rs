//! Keeps observers' marks in a catalogue.

use rusqlite::{Connection, Row, params};

use super::marks::{Mark, MarkedHit};
use super::sql;

/// Stores a mark, unless its hit has one that is as new. Says whether it did.
pub(super) fn store(connection: &Connection, mark: &Mark) -> rusqlite::Result<bool> {
    const UPSERT: &str = "
        INSERT INTO marks VALUES (?, ?, ?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET decision = excluded.decision, note = excluded.note, marked_utc = excluded.marked_utc
        WHERE excluded.marked_utc > marked_utc
            OR (excluded.marked_utc = marked_utc AND (excluded.decision, excluded.note) IS NOT (decision, note))";
    let Mark { hit, decision, note, marked_utc } = mark;
    let cells = params![hit.scan, hit.kind, hit.freq_hz, hit.time_s, decision, note, marked_utc];
    Ok(connection.prepare_cached(UPSERT)?.execute(cells)? > 0)
}

pub(super) fn stored(connection: &Connection) -> rusqlite::Result<Vec<Mark>> {
    let read = |row: &Row| {
        let hit = MarkedHit {
            scan: row.get("scan_identity")?,
            kind: row.get("kind")?,
            freq_hz: row.get("freq_hz")?,
            time_s: row.get("time_s")?,
        };
        Ok(Mark {
            hit,
            decision: row.get("decision")?,
            note: row.get("note")?,
            marked_utc: row.get("marked_utc")?,
        })
    };
    sql::rows(connection, "SELECT * FROM marks", [], read)
}
