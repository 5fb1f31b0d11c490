//! Reads searches from a catalogue.

use rusqlite::{Connection, OptionalExtension, Row};

use super::columns::Columns;
use super::hit::Hit;
use super::search::{Band, Failure, Limits, Method, Scan, Search};
use super::sql::{self, Json};
use super::waterfalls;
use crate::formats::origin::Site;
use crate::tones::{FluxScale, Settings, Zone};

/// How much of a search is read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Extent {
    /// All that a ranking needs.
    Figures,
    /// Also a tone search's progress and its waterfalls, which take far more room.
    Whole,
}

/// A search with its hits, and the link of each of those.
pub(super) struct StoredSearch {
    pub search: Search,
    pub links: Vec<Link>,
}

/// The cells of a row of `signals` that join it to others.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub id: i64,
    pub part_of: Option<i64>,
}

/// The numbers of all the searches, in the order in which they were added.
pub(super) fn search_ids(connection: &Connection) -> rusqlite::Result<Vec<i64>> {
    sql::column(connection, "SELECT id FROM searches ORDER BY id", [])
}

/// The workunits that a BOINC project got no result for, and then the damaged files.
pub(super) fn failures(connection: &Connection) -> rusqlite::Result<Vec<Failure>> {
    let read = |row: &Row| Ok(Failure { name: row.get(0)?, cause: row.get(1)? });
    let given_up =
        "SELECT name, 'BOINC gave it up with error ' || error_mask FROM given_up ORDER BY workunit_id";
    let mut failures = sql::rows(connection, given_up, [], read)?;
    failures.extend(sql::rows(connection, "SELECT name, cause FROM failures ORDER BY name", [], read)?);
    Ok(failures)
}

/// The search with this key, without its hits.
pub(super) fn find(connection: &Connection, key: &str, extent: Extent) -> rusqlite::Result<Option<Search>> {
    let mut query = connection.prepare_cached("SELECT id FROM searches WHERE key = ?")?;
    let id = query.query_row([key], |row| row.get(0)).optional()?;
    id.map(|id| without_hits(connection, id, extent)).transpose()
}

/// The hits of the search with this key, with their waterfalls.
pub(super) fn hits_of(connection: &Connection, key: &str) -> rusqlite::Result<Vec<Hit>> {
    let id = connection.query_row("SELECT id FROM searches WHERE key = ?", [key], |row| row.get(0))?;
    Ok(with_hits(connection, id, Extent::Whole)?.search.hits)
}

/// The search of these samples that was added last, without its hits.
pub(super) fn latest_of(connection: &Connection, samples: &str) -> rusqlite::Result<Option<Search>> {
    const QUERY: &str =
        "SELECT max((SELECT max(id) FROM searches WHERE scan_id = scans.id)) FROM scans WHERE samples = ?";
    let id: Option<i64> = connection.prepare_cached(QUERY)?.query_row([samples], |row| row.get(0))?;
    id.map(|id| without_hits(connection, id, Extent::Figures)).transpose()
}

pub(super) fn with_hits(connection: &Connection, id: i64, extent: Extent) -> rusqlite::Result<StoredSearch> {
    let count = Columns::NAMES.len();
    let names = Columns::NAMES.join(", ");
    let query = format!("SELECT {names}, id, part_of FROM signals WHERE search_id = ? ORDER BY id");
    let mut links = Vec::new();
    let mut hits = sql::rows(connection, &query, [id], |row| {
        links.push(Link { id: row.get(count)?, part_of: row.get(count + 1)? });
        Ok(Columns::read(row)?.into_hit())
    })?;
    hits.shrink_to_fit();
    if extent == Extent::Whole {
        for (hit, link) in hits.iter_mut().zip(&links) {
            waterfalls::attach(connection, link.id, hit)?;
        }
    }
    let search = Search { hits, ..without_hits(connection, id, extent)? };
    Ok(StoredSearch { search, links })
}

pub(super) fn without_hits(connection: &Connection, id: i64, extent: Extent) -> rusqlite::Result<Search> {
    connection.prepare_cached("SELECT * FROM searches WHERE id = ?")?.query_row([id], |row| {
        let method = row.get("method")?;
        let sefd_jy: Option<f64> = row.get("sefd_jy")?;
        let distance_m = row.get("distance_m")?;
        let settings: Option<String> = row.get("settings")?;
        Ok(Search {
            key: row.get("key")?,
            scan: connection
                .prepare_cached("SELECT * FROM scans WHERE id = ?")?
                .query_row([row.get::<_, i64>("scan_id")?], scan)?,
            name: row.get("name")?,
            file: row.get("file")?,
            method,
            ending: row.get("outcome")?,
            start_s: row.get("start_s")?,
            duration_s: row.get("duration_s")?,
            polarisations: row.get::<_, Json<_>>("polarisations")?.0,
            path: row.get::<_, Option<Json<_>>>("path")?.map(|path| path.0),
            beam_width_degrees: row.get("beam_width_degrees")?,
            map: map(connection, id)?,
            zones: if method == Method::Tones { zones(connection, id)? } else { Vec::new() },
            limits: Limits {
                bin_hz: row.get("bin_width_hz")?,
                min_drift_hz_per_s: row.get("min_drift_hz_per_s")?,
                max_drift_hz_per_s: row.get("max_drift_hz_per_s")?,
                max_coarse_drift_hz_per_s: row.get("max_coarse_drift_hz_per_s")?,
                faintest_cn0_hz: row.get("faintest_cn0_hz")?,
                follow_up_gain: settings
                    .as_deref()
                    .and_then(|json| serde_json::from_str::<Settings>(json).ok()?.follow_up_gain),
                thresholds: row.get::<_, Json<_>>("thresholds")?.0,
            },
            flux_scale: sefd_jy.map(|sefd_jy| FluxScale::new(sefd_jy, distance_m)),
            subband_hz: pair(row, ["base_hz", "sample_rate_hz"])?,
            channel_rate_hz: row.get("channel_rate_hz")?,
            masks_hz: row.get::<_, Json<_>>("masks_hz")?.0,
            warnings: row.get::<_, Json<_>>("warnings")?.0,
            settings,
            progress: if extent == Extent::Whole { row.get("progress")? } else { None },
            hits: Vec::new(),
            waterfalls_in: None,
        })
    })
}

fn map(connection: &Connection, search_id: i64) -> rusqlite::Result<Vec<Band>> {
    let query = "SELECT low_hz, high_hz, start_s, end_s, faintest_cn0_hz FROM limits WHERE search_id = ? ORDER BY rowid";
    sql::rows(connection, query, [search_id], |row| {
        Ok(Band {
            low_hz: row.get(0)?,
            high_hz: row.get(1)?,
            start_s: row.get(2)?,
            end_s: row.get(3)?,
            faintest_cn0_hz: row.get(4)?,
        })
    })
}

fn zones(connection: &Connection, search_id: i64) -> rusqlite::Result<Vec<Zone>> {
    let query =
        "SELECT kind, low_hz, high_hz, start_s, end_s, cn0_hz FROM zones WHERE search_id = ? ORDER BY rowid";
    sql::rows(connection, query, [search_id], |row| {
        Ok(Zone {
            kind: row.get(0)?,
            frequencies_hz: row.get(1)?..=row.get(2)?,
            times_s: row.get(3)?..row.get(4)?,
            cn0_hz: row.get(5)?,
        })
    })
}

fn scan(row: &Row) -> rusqlite::Result<Scan> {
    let place = pair(row, ["latitude_degrees", "longitude_degrees"])?;
    let height_m = row.get("height_m")?;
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
        samples: row.get("samples")?,
        tuning: row.get("tuning")?,
    })
}

fn pair(row: &Row, [first, second]: [&str; 2]) -> rusqlite::Result<Option<[f64; 2]>> {
    Ok(row.get::<_, Option<f64>>(first)?.zip(row.get(second)?).map(Into::into))
}
