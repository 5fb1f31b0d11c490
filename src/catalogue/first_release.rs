//! Migrates the tables `workunits` and `hits`, which are all that the first release's assimilator wrote.
//!
//! Version 2's assimilator filled them too, beside its own tables. So a file may have each workunit in either form, or in
//! both.

use rusqlite::{Connection, Row, params};

use super::columns::Columns;
use super::hit::{Hit, without_repeated_bests};
use super::search::{Ending, Scan, Search};
use super::{sql, writing};
use crate::formats::checksum::key_of;
use crate::formats::signal::Signal;
use crate::formats::time::SECONDS_PER_DAY;
use crate::sky::astrometry::Velocities;

const WORKUNIT_COLUMNS: [&str; 3] = ["id", "name", "outcome"];
const HIT_COLUMNS: [&str; 18] = [
    "workunit_id",
    "best",
    "kind",
    "peak_power",
    "mean_power",
    "time_jd",
    "ra_hours",
    "decl_degrees",
    "freq_hz",
    "detection_freq_hz",
    "chirp_hz_per_s",
    "fft_len",
    "period_s",
    "delay_s",
    "snr",
    "thresh",
    "chisqr",
    "null_chisqr",
];
const WARNING: &str =
    "the first release stored no band and no thresholds, so strengths and bins are those of a usual workunit";

/// Marks the reported signals that `hits` lists as bests too, for the workunits that are in both forms. A best that differs
/// from such a signal only in its profile has a row of its own already.
const MARK_BESTS: &str = "
    UPDATE signals SET also_best = 1 WHERE id IN (
        SELECT min(signals.id)
        FROM hits JOIN assimilated USING (workunit_id) JOIN searches ON key = search_key
        JOIN signals ON search_id = searches.id
        WHERE hits.best AND NOT signals.best
            AND (hits.kind, hits.peak_power, hits.time_jd, hits.freq_hz, hits.chirp_hz_per_s, hits.fft_len, hits.period_s)
            IS (signals.kind, signals.peak_power, signals.time_jd, signals.freq_hz, signals.chirp_hz_per_s,
                signals.fft_len, signals.period_s)
            AND NOT EXISTS (SELECT 1 FROM signals own WHERE own.search_id = searches.id AND own.best AND own.kind = hits.kind)
        GROUP BY hits.rowid
    )";
/// The outcome of a workunit with no result is the word `error` and its mask.
const COPY_ERRORS: &str = "
    INSERT INTO given_up SELECT id, name, CAST(substr(outcome, length('error ')) AS INTEGER)
    FROM workunits WHERE outcome LIKE 'error%'";
const ONLY_IN_FIRST_FORM: &str = "
    SELECT id, name, outcome FROM workunits
    WHERE outcome NOT LIKE 'error%' AND id NOT IN (SELECT workunit_id FROM assimilated) ORDER BY id";

/// A row of `workunits` that has a result.
struct Workunit {
    id: i64,
    name: String,
    ending: Ending,
}

pub(super) fn has_tables(connection: &Connection) -> rusqlite::Result<bool> {
    let has_columns = |table: &str, wanted: &[&str]| -> rusqlite::Result<bool> {
        let names = columns_of(connection, table)?;
        Ok(wanted.iter().all(|name| names.iter().any(|own| own == name)))
    };
    Ok(has_columns("workunits", &WORKUNIT_COLUMNS)? && has_columns("hits", &HIT_COLUMNS)?)
}

fn columns_of(connection: &Connection, table: &str) -> rusqlite::Result<Vec<String>> {
    sql::column(connection, "SELECT name FROM pragma_table_info(?)", [table])
}

/// Moves all that the two tables hold into the present ones. `file` is the database's name.
pub(super) fn migrate(
    connection: &Connection,
    file: &str,
    velocities: &mut Velocities,
) -> rusqlite::Result<()> {
    connection.execute_batch(MARK_BESTS)?;
    connection.execute_batch(COPY_ERRORS)?;
    let read = |row: &Row| Ok(Workunit { id: row.get(0)?, name: row.get(1)?, ending: row.get(2)? });
    for workunit in sql::rows(connection, ONLY_IN_FIRST_FORM, [], read)? {
        let search = workunit.search(hits_of(connection, workunit.id)?, file);
        writing::add(connection, &search, velocities)?;
        sql::execute(connection, "INSERT INTO assimilated VALUES (?, ?)", params![workunit.id, search.key])?;
    }
    // A column that a project has added to these tables has no other place.
    let has_own_columns = columns_of(connection, "workunits")?.len() > WORKUNIT_COLUMNS.len()
        || columns_of(connection, "hits")?.len() > HIT_COLUMNS.len();
    if has_own_columns {
        return Ok(());
    }
    connection.execute_batch("DROP TABLE hits; DROP TABLE workunits")
}

fn hits_of(connection: &Connection, workunit_id: i64) -> rusqlite::Result<Vec<Hit>> {
    let cells = Vec::from_iter(Columns::NAMES.iter().map(|name| expression_for(name))).join(", ");
    let query = format!("SELECT {cells} FROM hits WHERE workunit_id = ? ORDER BY rowid");
    let hits = sql::rows(connection, &query, [workunit_id], |row| Ok(Columns::read(row)?.into_hit()))?;
    Ok(without_repeated_bests(hits))
}

/// What `hits` has for a column of `signals`. What it lacks is taken from a usual workunit of Arecibo's.
fn expression_for(column: &str) -> &str {
    match column {
        "strength" => {
            "CASE kind WHEN 'spike' THEN peak_power / 24.0 WHEN 'autocorr' THEN peak_power / 17.8
                WHEN 'gaussian' THEN null_chisqr / 2.25 WHEN 'triplet' THEN peak_power / 9.0
                ELSE coalesce(1.0 * snr / thresh, 0) END"
        }
        "middle_s" | "also_best" => "0",
        "duration_s" => "max(fft_len, 1) / 9765.625",
        "bin_width_hz" => "9765.625 / max(fft_len, 1)",
        _ if HIT_COLUMNS.contains(&column) => column,
        _ => "NULL",
    }
}

impl Workunit {
    /// The search is taken to last from its first hit to its last.
    fn search(&self, mut hits: Vec<Hit>, file: &str) -> Search {
        let signals = Vec::from_iter(hits.iter().filter_map(|hit| hit.signal().cloned()));
        let by_time = |a: &&Signal, b: &&Signal| a.time_jd.total_cmp(&b.time_jd);
        let first = signals.iter().min_by(by_time);
        let last = signals.iter().max_by(by_time);
        let since_first_s =
            |signal: &Signal| first.map_or(0.0, |first| (signal.time_jd - first.time_jd) * SECONDS_PER_DAY);
        for (hit, signal) in hits.iter_mut().zip(&signals) {
            hit.track.time = since_first_s(signal);
        }
        let path = first.zip(last).and_then(|(first, last)| path_between(first, last));
        Search {
            key: key_of(serde_json::to_vec(&(&self.name, &signals)).expect("a signal holds no map")),
            scan: Scan {
                name: self.name.clone(),
                start_jd: first.map(|first| first.time_jd),
                pointing: path.map(|[start, _]| start),
                ..Scan::default()
            },
            name: self.name.clone(),
            file: file.to_owned(),
            ending: self.ending,
            duration_s: last.map_or(0.0, since_first_s),
            path,
            warnings: vec![WARNING.to_owned()],
            hits,
            ..Search::default()
        }
    }
}

/// `None` if the workunit stated no pointing.
fn path_between(first: &Signal, last: &Signal) -> Option<[[f64; 2]; 2]> {
    let start = [first.ra_hours, first.decl_degrees];
    let turns = ((last.ra_hours - first.ra_hours) / 24.0).round();
    let end = [last.ra_hours - 24.0 * turns, last.decl_degrees];
    (start != [0.0; 2]).then_some([start, end])
}
