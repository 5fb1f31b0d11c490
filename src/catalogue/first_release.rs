//! The tables `workunits` and `hits`, which are all that the first release's assimilator wrote.
//!
//! They are never converted, and the assimilator goes on filling them, so a project's own queries keep working. A workunit
//! that is only in them is made a search each time that it is read.

use std::path::Path;

use rusqlite::{Connection, Row, ToSql, params, params_from_iter};

use super::columns::Columns;
use super::database::Catalogue;
use super::reading::all;
use super::search::{Ending, Failure, Scan, Search};
use super::writing::{self, insertion};
use crate::error::Error;
use crate::formats::checksum::key_of;
use crate::formats::signal::Signal;
use crate::formats::time::SECONDS_PER_DAY;

const FIELDS: [&str; 16] = [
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
/// What the tables lack is taken from a usual workunit of Arecibo's.
const USUAL: [(&str, &str); 4] = [
    (
        "strength",
        "CASE kind WHEN 'spike' THEN peak_power / 24.0 WHEN 'autocorr' THEN peak_power / 17.8
            WHEN 'gaussian' THEN null_chisqr / 2.25 WHEN 'triplet' THEN peak_power / 9.0
            ELSE coalesce(1.0 * snr / thresh, 0) END",
    ),
    ("middle_s", "0"),
    ("duration_s", "max(fft_len, 1) / 9765.625"),
    ("bin_width_hz", "9765.625 / max(fft_len, 1)"),
];
const WARNING: &str =
    "the first release stored no band and no thresholds, so strengths and bins are those of a usual workunit";

/// A row of `workunits` that has a result.
pub(super) struct Workunit {
    id: i64,
    name: String,
    ending: Ending,
}

/// Whether a database with no version holds these two tables, or nothing at all.
pub(super) fn is_recognised(connection: &Connection) -> rusqlite::Result<bool> {
    let count = |query: &str| connection.query_row(query, [], |row| row.get::<_, i64>(0));
    Ok(count("SELECT count(*) FROM sqlite_schema")? == 0 || has_tables(connection)?)
}

fn has_tables(connection: &Connection) -> rusqlite::Result<bool> {
    let has = |table: &str, wanted: &[&str]| {
        let names: Vec<String> =
            all(connection, "SELECT name FROM pragma_table_info(?)", [table], |row| row.get(0))?;
        Ok::<_, rusqlite::Error>(wanted.iter().all(|name| names.iter().any(|own| own == name)))
    };
    Ok(has("workunits", &["id", "name", "outcome"])? && has("hits", &hit_columns())?)
}

fn hit_columns() -> Vec<&'static str> {
    [&["workunit_id", "best"][..], &FIELDS].concat()
}

/// The workunits that the other tables lack, and those that ended with an error.
pub(super) fn workunits(
    connection: &Connection,
    has_schema: bool,
) -> rusqlite::Result<(Vec<Workunit>, Vec<Failure>)> {
    let (mut workunits, mut failures) = (Vec::new(), Vec::new());
    if has_tables(connection)? {
        let only = if has_schema { "WHERE id NOT IN (SELECT workunit_id FROM assimilated)" } else { "" };
        let query = format!("SELECT id, name, outcome FROM workunits {only} ORDER BY id");
        all(connection, &query, [], |row| {
            match (row.get(1)?, row.get(2)) {
                (name, Ok(ending)) => workunits.push(Workunit { id: row.get(0)?, name, ending }),
                (name, Err(_)) => failures.push(Failure {
                    name,
                    cause: format!("BOINC gave it up with {}", row.get::<_, String>(2)?),
                }),
            }
            Ok(())
        })?;
    }
    Ok((workunits, failures))
}

impl Workunit {
    pub fn read(self, connection: &Connection, path: &Path) -> rusqlite::Result<Search> {
        let cell = |name: &&'static str| match USUAL.iter().find(|(own, _)| own == name) {
            Some((_, expression)) => *expression,
            None if *name == "best" || FIELDS.contains(name) => *name,
            None => "NULL",
        };
        let cells = Vec::from_iter(Columns::NAMES.iter().map(cell)).join(", ");
        let query = format!("SELECT {cells} FROM hits WHERE workunit_id = ? ORDER BY rowid");
        let mut hits = all(connection, &query, [self.id], |row: &Row| Ok(Columns::read(row)?.into_hit()))?;
        let reported: Vec<Signal> =
            hits.iter().filter(|hit| !hit.is_best).filter_map(|hit| hit.signal().cloned()).collect();
        hits.retain(|hit| !hit.is_best || hit.signal().is_some_and(|best| !reported.contains(best)));
        let signals = Vec::from_iter(hits.iter().filter_map(|hit| hit.signal().cloned()));
        let by_time = |a: &&Signal, b: &&Signal| a.time_jd.total_cmp(&b.time_jd);
        let (first, last) = (signals.iter().min_by(by_time), signals.iter().max_by(by_time));
        let since_s =
            |signal: &Signal| first.map_or(0.0, |first| (signal.time_jd - first.time_jd) * SECONDS_PER_DAY);
        hits.iter_mut().zip(&signals).for_each(|(hit, signal)| hit.middle_s = since_s(signal));
        let path_on_sky = first.zip(last).map(|(first, last)| {
            let turns = ((last.ra_hours - first.ra_hours) / 24.0).round();
            [[first.ra_hours, first.decl_degrees], [last.ra_hours - 24.0 * turns, last.decl_degrees]]
        });
        let path_on_sky = path_on_sky.filter(|[start, _]| *start != [0.0; 2]);
        Ok(Search {
            key: key_of(serde_json::to_vec(&(&self.name, &signals)).expect("a signal holds no map")),
            scan: Scan {
                name: self.name.clone(),
                start_jd: first.map(|first| first.time_jd),
                pointing: path_on_sky.map(|[start, _]| start),
                ..Scan::default()
            },
            name: self.name,
            file: path.display().to_string(),
            ending: self.ending,
            duration_s: last.map_or(0.0, since_s),
            path: path_on_sky,
            warnings: vec![WARNING.to_owned()],
            hits,
            ..Search::default()
        })
    }
}

impl Catalogue {
    /// Stores the result of a BOINC workunit, in the place of any earlier one. `bests` are all of the result's.
    pub fn assimilate(&mut self, id: i64, search: &Search, bests: &[Signal]) -> Result<bool, Error> {
        self.change(|connection, velocities| {
            replace_workunit(connection, id, &search.name, &search.ending, Some(&search.key))?;
            let mut statement = connection.prepare_cached(&insertion("hits", &hit_columns()))?;
            let reported = search.hits.iter().filter(|hit| !hit.is_best).filter_map(|hit| hit.signal());
            for (signal, is_best) in
                reported.map(|signal| (signal, false)).chain(bests.iter().map(|best| (best, true)))
            {
                let columns = Columns::of_signal(signal);
                let (values, own) = (columns.values(), [&id as &dyn ToSql, &is_best]);
                let field = |name: &&str| {
                    Columns::NAMES.iter().position(|own| own == name).map(|index| values[index])
                };
                statement
                    .execute(params_from_iter(own.into_iter().chain(FIELDS.iter().filter_map(field))))?;
            }
            writing::add(connection, search, velocities)
        })
    }

    /// Notes that a BOINC workunit has ended with this error mask, and no result.
    pub fn assimilate_error(&mut self, id: i64, name: &str, mask: i64) -> Result<(), Error> {
        self.change(|connection, _| replace_workunit(connection, id, name, &format!("error {mask}"), None))
    }
}

/// Gives a workunit its row and no hits. Its earlier search goes, unless that is the new one or is another workunit's too.
fn replace_workunit(
    connection: &Connection,
    id: i64,
    name: &str,
    outcome: &dyn ToSql,
    key: Option<&str>,
) -> rusqlite::Result<()> {
    connection.execute_batch(&format!(
        "CREATE TABLE IF NOT EXISTS workunits (id INTEGER PRIMARY KEY, name TEXT, outcome TEXT);
        CREATE TABLE IF NOT EXISTS hits (workunit_id INTEGER, best INTEGER, {});
        CREATE INDEX IF NOT EXISTS hits_by_workunit ON hits (workunit_id);",
        FIELDS.join(", ")
    ))?;
    connection
        .execute("REPLACE INTO workunits (id, name, outcome) VALUES (?, ?, ?)", params![id, name, outcome])?;
    connection.execute("DELETE FROM hits WHERE workunit_id = ?", [id])?;
    let earlier: Vec<String> =
        all(connection, "DELETE FROM assimilated WHERE workunit_id = ? RETURNING search_key", [id], |row| {
            row.get(0)
        })?;
    key.map(|key| connection.execute("INSERT INTO assimilated VALUES (?, ?)", params![id, key]))
        .transpose()?;
    for key in earlier {
        if !connection.prepare("SELECT 1 FROM assimilated WHERE search_key = ?")?.exists([&key])? {
            writing::remove(connection, &key)?;
        }
    }
    Ok(())
}
