//! Takes in a BOINC project's workunits, each under the project's own number.

use std::path::Path;

use rusqlite::{Connection, params};

use super::collect::{CollectOptions, Collected};
use super::database::Catalogue;
use super::search::{Search, absolute};
use super::{sql, writing};
use crate::error::Error;
use crate::formats::result::SearchResult;

impl Catalogue {
    /// Stores a workunit's result, which was read from `path`, in the place of whatever that workunit had.
    pub(crate) fn assimilate(
        &mut self,
        workunit_id: i64,
        path: &Path,
        result: SearchResult,
        options: &CollectOptions,
    ) -> Result<Collected, Error> {
        let mut search = Search::of_result(path, result)?;
        search.file = absolute(path);
        search.scan.site = options.site.or(search.scan.site);
        let is_added = self.change(|connection, velocities| {
            forget_workunit(connection, workunit_id, Some(&search.key))?;
            sql::execute(
                connection,
                "INSERT INTO assimilated VALUES (?, ?)",
                params![workunit_id, search.key],
            )?;
            writing::add(connection, &search, velocities)
        })?;
        self.link_parts(|| Ok(()))?;
        let mut collected = Collected::default();
        collected.count(&search, is_added);
        Ok(collected)
    }

    /// Notes that a workunit has ended with this error mask, and no result.
    pub(crate) fn assimilate_error(
        &mut self,
        workunit_id: i64,
        name: &str,
        mask: i64,
    ) -> Result<Collected, Error> {
        self.change(|connection, _| {
            forget_workunit(connection, workunit_id, None)?;
            sql::execute(
                connection,
                "INSERT INTO given_up VALUES (?, ?, ?)",
                params![workunit_id, name, mask],
            )
        })?;
        self.link_parts(|| Ok(()))?;
        Ok(Collected { failed: 1, ..Collected::default() })
    }
}

/// Removes a workunit's row. Its search goes too, unless that has the `kept_key` or is another workunit's as well.
fn forget_workunit(
    connection: &Connection,
    workunit_id: i64,
    kept_key: Option<&str>,
) -> rusqlite::Result<()> {
    sql::execute(connection, "DELETE FROM given_up WHERE workunit_id = ?", [workunit_id])?;
    let deletion = "DELETE FROM assimilated WHERE workunit_id = ? RETURNING search_key";
    for key in sql::column::<String>(connection, deletion, [workunit_id])? {
        let is_shared =
            connection.prepare("SELECT 1 FROM assimilated WHERE search_key = ?")?.exists([&key])?;
        if !is_shared && kept_key != Some(&key) {
            writing::remove(connection, &key)?;
        }
    }
    Ok(())
}
