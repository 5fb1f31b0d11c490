//! Adds searches to a catalogue.

use rusqlite::{Connection, ToSql, params, params_from_iter};

use super::columns::Columns;
use super::reading::{self, Extent};
use super::search::{Band, Method, Scan, Search};
use super::sql::{self, Json, insertion};
use super::waterfalls;
use crate::sky::astrometry::Velocities;
use crate::tones::Zone;

/// Adds a search, unless a copy that tells as much is there. Says whether it did.
pub(super) fn add(
    connection: &Connection,
    search: &Search,
    velocities: &mut Velocities,
) -> rusqlite::Result<bool> {
    let earlier = reading::find(connection, &search.key, Extent::Figures)?;
    let is_wanted = earlier.is_none_or(|earlier| search.improves_on(&earlier));
    if is_wanted {
        replace(connection, search, velocities)?;
    } else {
        forget_failure(connection, &search.file)?;
    }
    Ok(is_wanted)
}

/// Adds a search in the place of any copy. It gets the facts of its scan that it does not state, and corrects the others.
pub(super) fn replace(
    connection: &Connection,
    search: &Search,
    velocities: &mut Velocities,
) -> rusqlite::Result<()> {
    forget_failure(connection, &search.file)?;
    let samples = search.scan.samples.as_ref();
    let latest = samples.map(|samples| reading::latest_of(connection, samples)).transpose()?.flatten();
    remove(connection, &search.key)?;
    let Some(latest) = latest else { return insert(connection, search, velocities) };
    let mut search = search.clone();
    search.keep_facts_of(&latest);
    if search.scan != latest.scan || search.method == Method::Tones {
        correct_earlier(connection, &search, velocities)?;
    }
    insert(connection, &search, velocities)
}

/// Gives the other searches of a scan the facts of a later one, and removes those that read its samples wrongly.
fn correct_earlier(
    connection: &Connection,
    later: &Search,
    velocities: &mut Velocities,
) -> rusqlite::Result<()> {
    const QUERY: &str = "
        SELECT searches.id FROM scans JOIN searches ON scan_id = scans.id
        WHERE samples = ? AND (scans.key != ? OR method = 'tones') ORDER BY searches.id";
    for id in sql::column(connection, QUERY, params![later.scan.samples, later.scan.key()])? {
        let earlier = reading::without_hits(connection, id, Extent::Figures)?;
        if later.scan.retunes(&earlier.scan) {
            remove(connection, &earlier.key)?;
            continue;
        }
        let mut corrected = earlier.clone();
        corrected.take_facts_of(later);
        if corrected != earlier {
            let mut whole = reading::with_hits(connection, id, Extent::Whole)?.search;
            whole.take_facts_of(later);
            remove(connection, &whole.key)?;
            insert(connection, &whole, velocities)?;
        }
    }
    Ok(())
}

pub(super) fn forget_failure(connection: &Connection, file: &str) -> rusqlite::Result<()> {
    sql::execute(connection, "DELETE FROM failures WHERE name = ?", [file])
}

/// Removes a search, with its map, its zones and its hits. Its scan goes too if no other search is of it.
pub(super) fn remove(connection: &Connection, key: &str) -> rusqlite::Result<()> {
    let deletion = "DELETE FROM searches WHERE key = ? RETURNING scan_id";
    for scan_id in sql::column::<i64>(connection, deletion, [key])? {
        connection.execute(
            "DELETE FROM scans WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM searches WHERE scan_id = ?1)",
            [scan_id],
        )?;
    }
    Ok(())
}

fn insert(connection: &Connection, search: &Search, velocities: &mut Velocities) -> rusqlite::Result<()> {
    let Search { limits, subband_hz, .. } = search;
    let scan_id = scan_id(connection, &search.scan)?;
    let cells: [(&str, &dyn ToSql); 26] = [
        ("key", &search.key),
        ("scan_id", &scan_id),
        ("name", &search.name),
        ("file", &search.file),
        ("method", &search.method),
        ("outcome", &search.ending),
        ("start_s", &search.start_s),
        ("duration_s", &search.duration_s),
        ("polarisations", &Json(&search.polarisations)),
        ("path", &search.path.map(Json)),
        ("beam_width_degrees", &search.beam_width_degrees),
        ("base_hz", &subband_hz.map(|[base_hz, _]| base_hz)),
        ("sample_rate_hz", &subband_hz.map(|[_, rate_hz]| rate_hz)),
        ("channel_rate_hz", &search.channel_rate_hz),
        ("bin_width_hz", &limits.bin_hz),
        ("min_drift_hz_per_s", &limits.min_drift_hz_per_s),
        ("max_drift_hz_per_s", &limits.max_drift_hz_per_s),
        ("max_coarse_drift_hz_per_s", &limits.max_coarse_drift_hz_per_s),
        ("faintest_cn0_hz", &limits.faintest_cn0_hz),
        ("thresholds", &Json(&limits.thresholds)),
        ("masks_hz", &Json(&search.masks_hz)),
        ("warnings", &Json(&search.warnings)),
        ("settings", &search.settings),
        ("progress", &search.progress),
        ("sefd_jy", &search.flux_scale.map(|scale| scale.sefd_jy)),
        ("distance_m", &search.flux_scale.and_then(|scale| scale.distance_m)),
    ];
    let statement = insertion("searches", &cells.map(|(name, _)| name));
    let id = connection.prepare_cached(&statement)?.insert(cells.map(|(_, value)| value).as_slice())?;
    insert_map_and_zones(connection, id, search)?;
    let mut statement =
        connection.prepare_cached(&insertion("signals", &[Columns::NAMES, &["search_id"]].concat()))?;
    for hit in &search.hits {
        let columns = Columns::new(hit, search, velocities);
        let signal_id =
            statement.insert(params_from_iter(columns.values().into_iter().chain([&id as &dyn ToSql])))?;
        if let Some(waterfall) = hit.tone().and_then(|tone| tone.waterfall.as_ref()) {
            waterfalls::insert(connection, signal_id, waterfall)?;
        }
    }
    Ok(())
}

fn insert_map_and_zones(connection: &Connection, id: i64, search: &Search) -> rusqlite::Result<()> {
    for Band { low_hz, high_hz, start_s, end_s, faintest_cn0_hz } in &search.map {
        let cells = params![id, low_hz, high_hz, start_s, end_s, faintest_cn0_hz];
        sql::execute(connection, "INSERT INTO limits VALUES (?, ?, ?, ?, ?, ?)", cells)?;
    }
    for Zone { kind, frequencies_hz, times_s, cn0_hz } in &search.zones {
        let cells = params![
            id,
            kind,
            frequencies_hz.start(),
            frequencies_hz.end(),
            times_s.start,
            times_s.end,
            cn0_hz
        ];
        sql::execute(connection, "INSERT INTO zones VALUES (?, ?, ?, ?, ?, ?, ?)", cells)?;
    }
    Ok(())
}

/// The number of a scan, which gets a row if it has none.
fn scan_id(connection: &Connection, scan: &Scan) -> rusqlite::Result<i64> {
    let Scan { name, target, start_jd, pointing, site, folder, samples, tuning } = scan;
    let key = scan.key();
    connection
        .prepare_cached("INSERT OR IGNORE INTO scans VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
        .execute(params![
            key,
            name,
            target,
            start_jd,
            pointing.map(|[ra_hours, _]| ra_hours),
            pointing.map(|[_, decl_degrees]| decl_degrees),
            site.map(|site| site.latitude_degrees),
            site.map(|site| site.longitude_degrees),
            site.and_then(|site| site.height_m),
            folder,
            samples,
            tuning
        ])?;
    connection.prepare_cached("SELECT id FROM scans WHERE key = ?")?.query_row([key], |row| row.get(0))
}
