//! Adds searches to a catalogue.

use rusqlite::{Connection, Row, ToSql, params, params_from_iter};

use super::columns::Columns;
use super::database::{Catalogue, Json};
use super::parts::{self, NEIGHBOURS_WIDTHS};
use super::reading::{all, head, id_of, whole};
use super::search::{Failure, Scan, Search};
use crate::error::Error;
use crate::sky::astrometry::Velocities;

impl Catalogue {
    /// Adds a search, unless a copy that tells as much is there. Says whether it did.
    pub fn add(&mut self, search: &Search) -> Result<bool, Error> {
        self.change(|connection, velocities| add(connection, search, velocities))
    }

    /// Adds a search in the place of any copy.
    pub fn replace(&mut self, search: &Search) -> Result<(), Error> {
        self.change(|connection, velocities| {
            forget_failure(connection, search)?;
            remove(connection, &search.key)?;
            insert(connection, search, velocities)
        })
    }

    /// It is forgotten when a search of that file is added.
    pub fn add_failure(&mut self, Failure { name, cause }: &Failure) -> Result<(), Error> {
        self.change(|connection, _| {
            connection.execute("REPLACE INTO failures VALUES (?, ?)", [name, cause]).map(drop)
        })
    }

    pub fn forget_failure(&mut self, search: &Search) -> Result<(), Error> {
        self.change(|connection, _| forget_failure(connection, search))
    }

    /// Sets `part_of` around all the searches that have been added since this last ran, and commits.
    pub fn link_parts(&mut self, check_cancel: impl Fn() -> Result<(), Error>) -> Result<(), Error> {
        let query = "SELECT DISTINCT scan_id FROM searches WHERE NOT is_linked";
        for scan_id in self.change(|connection, _| all(connection, query, [], |row| row.get(0)))? {
            if check_cancel().is_err() {
                return self.commit().and_then(|()| check_cancel());
            }
            self.change(|connection, _| link_scan(connection, scan_id))?;
        }
        self.commit()
    }
}

pub(super) fn add(
    connection: &Connection,
    search: &Search,
    velocities: &mut Velocities,
) -> rusqlite::Result<bool> {
    forget_failure(connection, search)?;
    let earlier = id_of(connection, &search.key)?.map(|id| head(connection, id, false)).transpose()?;
    if earlier.is_some_and(|earlier| !search.improves_on(&earlier)) {
        return Ok(false);
    }
    remove(connection, &search.key)?;
    insert(connection, search, velocities).map(|()| true)
}

fn forget_failure(connection: &Connection, search: &Search) -> rusqlite::Result<()> {
    connection.prepare_cached("DELETE FROM failures WHERE name = ?")?.execute([&search.file]).map(drop)
}

/// Removes a search, with its bands and its hits. Its scan goes too if no other search is of it.
pub(super) fn remove(connection: &Connection, key: &str) -> rusqlite::Result<()> {
    for scan_id in all(connection, "DELETE FROM searches WHERE key = ? RETURNING scan_id", [key], |row| {
        row.get::<_, i64>(0)
    })? {
        // Other searches' hits may have been parts of its own.
        connection.execute("UPDATE searches SET is_linked = 0 WHERE scan_id = ? AND is_linked", [scan_id])?;
        connection.execute(
            "DELETE FROM scans WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM searches WHERE scan_id = ?1)",
            [scan_id],
        )?;
    }
    Ok(())
}

fn insert(connection: &Connection, search: &Search, velocities: &mut Velocities) -> rusqlite::Result<()> {
    let (Search { limits, subband_hz, .. }, scan_id) = (search, scan_id(connection, &search.scan)?);
    let cells: [(&str, &dyn ToSql); 23] = [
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
    ];
    let statement = insertion("searches", &cells.map(|(name, _)| name));
    let id = connection.prepare_cached(&statement)?.insert(cells.map(|(_, value)| value).as_slice())?;
    let mut statement = connection.prepare_cached("INSERT INTO bands VALUES (?, ?, ?, ?, ?)")?;
    for band in &search.bands {
        statement.execute(params![id, band.low_hz, band.high_hz, band.start_s, band.end_s])?;
    }
    let mut statement =
        connection.prepare_cached(&insertion("signals", &[Columns::NAMES, &["search_id"]].concat()))?;
    for hit in &search.hits {
        let columns = Columns::new(hit, search, velocities);
        statement.execute(params_from_iter(columns.values().into_iter().chain([&id as &dyn ToSql])))?;
    }
    Ok(())
}

pub(super) fn insertion(table: &str, names: &[&str]) -> String {
    format!("INSERT INTO {table} ({}) VALUES ({})", names.join(", "), vec!["?"; names.len()].join(", "))
}

fn scan_id(connection: &Connection, scan: &Scan) -> rusqlite::Result<i64> {
    let (Scan { name, target, start_jd, pointing, site, folder }, key) = (scan, scan.key());
    connection
        .prepare_cached("INSERT OR IGNORE INTO scans VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?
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
            folder
        ])?;
    connection.prepare_cached("SELECT id FROM scans WHERE key = ?")?.query_row([key], |row| row.get(0))
}

/// A BOINC project adds one result at a time to a scan of many thousands. So only the new workunits' neighbours are linked
/// again, and only the neighbours of those are read.
fn link_scan(connection: &Connection, scan_id: i64) -> rusqlite::Result<()> {
    let near = "SELECT id, abs(base_hz - middle) <= reach + ?2 * rate FROM searches, (
            SELECT (min(base_hz) + max(base_hz)) / 2 AS middle, (max(base_hz) - min(base_hz)) / 2 AS reach,
                max(sample_rate_hz) AS rate
            FROM searches WHERE scan_id = ?1 AND NOT is_linked
        )
        WHERE scan_id = ?1 AND (base_hz IS NULL OR abs(base_hz - middle) <= reach + 2 * ?2 * rate) ORDER BY id";
    let choice = |row: &Row| Ok((row.get::<_, i64>(0)?, row.get::<_, Option<bool>>(1)? != Some(false)));
    let chosen = all(connection, near, params![scan_id, NEIGHBOURS_WIDTHS], choice)?;
    if chosen.len() > 1 {
        let read = chosen.iter().map(|&(id, _)| whole(connection, id, false));
        let (searches, links): (Vec<_>, Vec<_>) = read.collect::<Result<_, _>>()?;
        let ranked = parts::ranked(&searches, |hit| !hit.is_best);
        let link_of = |part: &parts::Part| links[part.search as usize][part.index as usize];
        let mut update = connection.prepare_cached("UPDATE signals SET part_of = ? WHERE id = ?")?;
        let mut changes = Vec::new();
        for (part, whole) in ranked.iter().zip(parts::wholes(&searches, &ranked, |_| 0)) {
            let ((id, stored), (whole_id, _)) = (link_of(part), link_of(&ranked[whole as usize]));
            let part_of = (whole_id != id).then_some(whole_id);
            changes.extend((chosen[part.search as usize].1 && part_of != stored).then_some((id, part_of)));
        }
        changes.sort_unstable();
        changes.into_iter().try_for_each(|(id, part_of)| update.execute((part_of, id)).map(drop))?;
    } else {
        let alone = "UPDATE signals SET part_of = NULL WHERE search_id = ? AND part_of IS NOT NULL";
        chosen.iter().try_for_each(|(id, _)| connection.prepare_cached(alone)?.execute([id]).map(drop))?;
    }
    connection
        .prepare_cached("UPDATE searches SET is_linked = 1 WHERE scan_id = ? AND NOT is_linked")?
        .execute([scan_id])
        .map(drop)
}
