//! Keeps the column `part_of` up to date, by which the [parts](parts) of one source point to the strongest.

use rusqlite::{Connection, Row, params};

use super::parts::{self, HitPart};
use super::reading::Extent;
use super::same_source::NEIGHBOURS_WIDTHS;
use super::{reading, sql};

/// A BOINC project adds one result at a time to a scan of many thousands. So only the new workunits' neighbours are linked
/// again, and only the neighbours of those are read. The neighbours include those one channel away, which may hold aliases.
const NEAR_NEW_SEARCHES: &str = "
    WITH new AS (
        SELECT (min(base_hz) + max(base_hz)) / 2 AS middle, (max(base_hz) - min(base_hz)) / 2 AS reach,
            max(sample_rate_hz) AS rate, coalesce(max(channel_rate_hz), 1e30) AS channel
        FROM searches WHERE scan_id = ?1 AND NOT is_linked
    ), every AS (
        SELECT id, base_hz, base_hz - middle AS above, round((base_hz - middle) / channel) AS channels, new.*
        FROM searches, new WHERE scan_id = ?1
    )
    SELECT id, coalesce(abs(above - channel * max(-1, min(channels, 1))) <= reach + ?2 * rate, 1) FROM every
    WHERE base_hz IS NULL OR abs(above - channel * max(-2, min(channels, 2))) <= reach + 2 * ?2 * rate ORDER BY id";

struct NearSearch {
    id: i64,
    /// It is false for one that is only read, as a neighbour of those that are linked again.
    is_relinked: bool,
}

/// The scans that have gained or lost a search since they were linked.
pub(super) fn unlinked_scans(connection: &Connection) -> rusqlite::Result<Vec<i64>> {
    sql::column(connection, "SELECT DISTINCT scan_id FROM searches WHERE NOT is_linked", [])
}

pub(super) fn link_scan(connection: &Connection, scan_id: i64) -> rusqlite::Result<()> {
    let read = |row: &Row| Ok(NearSearch { id: row.get(0)?, is_relinked: row.get(1)? });
    let near = sql::rows(connection, NEAR_NEW_SEARCHES, params![scan_id, NEIGHBOURS_WIDTHS], read)?;
    if let [only] = near.as_slice() {
        let unlink = "UPDATE signals SET part_of = NULL WHERE search_id = ? AND part_of IS NOT NULL";
        sql::execute(connection, unlink, [only.id])?;
    } else {
        link_searches(connection, &near)?;
    }
    sql::execute(
        connection,
        "UPDATE searches SET is_linked = 1 WHERE scan_id = ? AND NOT is_linked",
        [scan_id],
    )
}

fn link_searches(connection: &Connection, near: &[NearSearch]) -> rusqlite::Result<()> {
    let mut searches = Vec::new();
    let mut links = Vec::new();
    for search in near {
        let stored = reading::with_hits(connection, search.id, Extent::Figures)?;
        searches.push(stored.search);
        links.push(stored.links);
    }
    let link_of = |part: &HitPart| links[part.search as usize][part.index as usize];
    let ranked = parts::ranked(&searches, |hit| !hit.is_best);
    let mut changes = Vec::new();
    for (part, strongest) in ranked.iter().zip(parts::strongest_parts(&searches, &ranked, |_| 0)) {
        let link = link_of(part);
        let strongest_id = link_of(&ranked[strongest as usize]).id;
        let part_of = (strongest_id != link.id).then_some(strongest_id);
        if near[part.search as usize].is_relinked && part_of != link.part_of {
            changes.push((link.id, part_of));
        }
    }
    // Rows are updated faster in their own order.
    changes.sort_unstable();
    let mut update = connection.prepare_cached("UPDATE signals SET part_of = ? WHERE id = ?")?;
    for (id, part_of) in changes {
        update.execute(params![part_of, id])?;
    }
    Ok(())
}
