//! Reads searches from a catalogue.

use rusqlite::{Connection, OptionalExtension, Row};

use super::columns::Columns;
use super::database::{Catalogue, Json, failure};
use super::first_release;
use super::search::{Band, Failure, Limits, Scan, Search};
use crate::error::Error;
use crate::formats::origin::Site;

impl Catalogue {
    /// Gives each search to `take`, in the order in which they were added, and returns the failures. No other process can
    /// commit meanwhile.
    pub fn read(
        &self,
        with_progress: bool,
        mut take: impl FnMut(Search) -> Result<(), Error>,
    ) -> Result<Vec<Failure>, Error> {
        let (connection, failed) = (&self.connection, |error| failure(&self.path, error, false));
        let _snapshot = connection.unchecked_transaction().map_err(failed)?;
        let (workunits, mut failures) =
            first_release::workunits(connection, self.has_schema).map_err(failed)?;
        for workunit in workunits {
            take(workunit.read(connection, &self.path).map_err(failed)?)?;
        }
        if self.has_schema {
            for id in all(connection, "SELECT id FROM searches ORDER BY id", [], |row| row.get(0))
                .map_err(failed)?
            {
                take(whole(connection, id, with_progress).map_err(failed)?.0)?;
            }
            let failure = |row: &Row| Ok(Failure { name: row.get(0)?, cause: row.get(1)? });
            failures.extend(
                all(connection, "SELECT name, cause FROM failures ORDER BY name", [], failure)
                    .map_err(failed)?,
            );
        }
        Ok(failures)
    }

    /// The search with this key, with its progress but without its hits.
    pub fn find(&self, key: &str) -> Result<Option<Search>, Error> {
        let found = id_of(&self.connection, key)
            .and_then(|id| id.map(|id| head(&self.connection, id, true)).transpose());
        found.map_err(|error| failure(&self.path, error, false))
    }
}

pub(super) fn all<T>(
    connection: &Connection,
    query: &str,
    parameters: impl rusqlite::Params,
    read: impl FnMut(&Row) -> rusqlite::Result<T>,
) -> rusqlite::Result<Vec<T>> {
    connection.prepare_cached(query)?.query_map(parameters, read)?.collect()
}

pub(super) fn id_of(connection: &Connection, key: &str) -> rusqlite::Result<Option<i64>> {
    connection
        .prepare_cached("SELECT id FROM searches WHERE key = ?")?
        .query_row([key], |row| row.get(0))
        .optional()
}

/// The `id` and the `part_of` of a row of `signals`.
pub(super) type Link = (i64, Option<i64>);

/// A search, and the link of each of its hits.
pub(super) fn whole(
    connection: &Connection,
    id: i64,
    with_progress: bool,
) -> rusqlite::Result<(Search, Vec<Link>)> {
    let (names, count) = (Columns::NAMES.join(", "), Columns::NAMES.len());
    let query = format!("SELECT {names}, id, part_of FROM signals WHERE search_id = ? ORDER BY id");
    let read = |row: &Row| Ok((Columns::read(row)?.into_hit(), (row.get(count)?, row.get(count + 1)?)));
    let (hits, links) = all(connection, &query, [id], read)?.into_iter().unzip();
    Ok((Search { hits, ..head(connection, id, with_progress)? }, links))
}

/// A search without its hits.
pub(super) fn head(connection: &Connection, id: i64, with_progress: bool) -> rusqlite::Result<Search> {
    let band = |row: &Row| {
        Ok(Band { low_hz: row.get(0)?, high_hz: row.get(1)?, start_s: row.get(2)?, end_s: row.get(3)? })
    };
    let bands = all(
        connection,
        "SELECT low_hz, high_hz, start_s, end_s FROM bands WHERE search_id = ? ORDER BY rowid",
        [id],
        band,
    )?;
    connection.prepare_cached("SELECT * FROM searches WHERE id = ?")?.query_row([id], |row| {
        Ok(Search {
            key: row.get("key")?,
            scan: connection
                .prepare_cached("SELECT * FROM scans WHERE id = ?")?
                .query_row([row.get::<_, i64>("scan_id")?], scan)?,
            name: row.get("name")?,
            file: row.get("file")?,
            method: row.get("method")?,
            ending: row.get("outcome")?,
            start_s: row.get("start_s")?,
            duration_s: row.get("duration_s")?,
            polarisations: row.get::<_, Json<_>>("polarisations")?.0,
            path: row.get::<_, Option<Json<_>>>("path")?.map(|path| path.0),
            beam_width_degrees: row.get("beam_width_degrees")?,
            bands,
            limits: Limits {
                bin_hz: row.get("bin_width_hz")?,
                min_drift_hz_per_s: row.get("min_drift_hz_per_s")?,
                max_drift_hz_per_s: row.get("max_drift_hz_per_s")?,
                max_coarse_drift_hz_per_s: row.get("max_coarse_drift_hz_per_s")?,
                faintest_cn0_hz: row.get("faintest_cn0_hz")?,
                thresholds: row.get::<_, Json<_>>("thresholds")?.0,
            },
            subband_hz: pair(row, ["base_hz", "sample_rate_hz"])?,
            masks_hz: row.get::<_, Json<_>>("masks_hz")?.0,
            warnings: row.get::<_, Json<_>>("warnings")?.0,
            settings: row.get("settings")?,
            progress: if with_progress { row.get("progress")? } else { None },
            hits: Vec::new(),
        })
    })
}

fn scan(row: &Row) -> rusqlite::Result<Scan> {
    let (place, height_m) = (pair(row, ["latitude_degrees", "longitude_degrees"])?, row.get("height_m")?);
    Ok(Scan {
        name: row.get("name")?,
        target: row.get("target")?,
        start_jd: row.get("start_jd")?,
        pointing: pair(row, ["ra_hours", "decl_degrees"])?,
        site: place.map(|[latitude_degrees, longitude_degrees]| Site {
            latitude_degrees,
            longitude_degrees,
            height_m,
        }),
        folder: row.get("folder")?,
    })
}

fn pair(row: &Row, [first, second]: [&str; 2]) -> rusqlite::Result<Option<[f64; 2]>> {
    Ok(row.get::<_, Option<f64>>(first)?.zip(row.get(second)?).map(Into::into))
}
