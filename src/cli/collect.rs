//! `multibeam collect`

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use super::antenna_args::SiteArg;
use super::inputs::{self, Input};
use super::interrupt::Interrupt;
use super::output::{self, counted};
use super::output_check::{is_same_file, open_catalogue};
use super::{Status, UsageError, paths};
use crate::SearchResult;
use crate::catalogue::{Catalogue, Search, absolute};

/// A kill loses at most about this much work.
const COMMIT_PERIOD: Duration = Duration::from_millis(500);

#[derive(Args)]
pub struct Arguments {
    /// Results, catalogues, or folders of *.result, *.db and *.sqlite
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The catalogue to add to; it is made if it is not there
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    site: SiteArg,
    /// For BOINC's assimilator: the one input is the result of the workunit with this number
    #[arg(long, value_name = "ID")]
    workunit_id: Option<i64>,
    /// That workunit has this error mask and no result, and the input is its name
    #[arg(long, value_name = "MASK", requires = "workunit_id")]
    workunit_error: Option<i64>,
}

#[derive(Default)]
struct Counts {
    added: usize,
    hits: usize,
    skipped: usize,
    failed: usize,
}

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let (interrupt, mut counts, path) = (Interrupt::install()?, Counts::default(), &arguments.output);
    let (mut catalogue, status) = match (arguments.workunit_id, arguments.inputs.as_slice()) {
        (None, _) => collect(arguments, &interrupt, &mut counts)?,
        (Some(id), [input]) => (assimilate(arguments, id, input, &mut counts)?, Status::Success),
        (Some(_), _) => bail!(UsageError("--workunit-id is for one input".into())),
    };
    catalogue.link_parts(|| interrupt.check())?;
    let Counts { added, hits, skipped, failed } = counts;
    output::report(
        json,
        || json!({ "catalogue": path.to_string_lossy(), "added": added, "hits": hits, "skipped": skipped, "failed": failed }),
        || {
            let searches = counted(added, "search");
            let others = [(skipped, "Skipped, as there already"), (failed, "Damaged or unread")];
            let others = others
                .iter()
                .filter(|(count, _)| *count > 0)
                .map(|(count, what)| format!(" {what}: {count}."));
            format!(
                "Added {searches} with {} to {}.{}",
                counted(hits, "hit"),
                path.display(),
                String::from_iter(others)
            )
        },
    )?;
    Ok(status)
}

fn collect(arguments: &Arguments, interrupt: &Interrupt, counts: &mut Counts) -> Result<(Catalogue, Status)> {
    let mut files = paths::result_and_catalogue_files(&arguments.inputs)?;
    let mut catalogue = open_catalogue(&arguments.output)?;
    files.retain(|file| !is_same_file(file, &arguments.output));
    let mut committed = Instant::now();
    let status = inputs::read_all(&files, true, interrupt, |input| {
        match input {
            Input::Result(search) => {
                let search = arguments.with_site(Search { file: absolute(&search.file), ..search });
                counts.note(&search, catalogue.add(&search)?);
            }
            Input::Stored(search) => {
                let search = arguments.with_site(search);
                counts.note(&search, catalogue.add(&search)?);
            }
            Input::Damaged(failure) => {
                catalogue.add_failure(&failure)?;
                counts.failed += 1;
            }
            Input::Unread(_) => counts.failed += 1,
        }
        if committed.elapsed() >= COMMIT_PERIOD {
            catalogue.commit()?;
            committed = Instant::now();
        }
        Ok(())
    });
    // What was read before Ctrl-C is kept.
    catalogue.commit()?;
    Ok((catalogue, status?))
}

fn assimilate(arguments: &Arguments, id: i64, input: &Path, counts: &mut Counts) -> Result<Catalogue> {
    if let Some(mask) = arguments.workunit_error {
        let mut catalogue = open_catalogue(&arguments.output)?;
        catalogue.assimilate_error(id, &input.to_string_lossy(), mask)?;
        counts.failed = 1;
        return Ok(catalogue);
    }
    let result = SearchResult::read(input)?;
    let (bests, search) = (result.bests().to_vec(), Search::of_result(input, result)?);
    let search = arguments.with_site(Search { file: absolute(input), ..search });
    let mut catalogue = open_catalogue(&arguments.output)?;
    counts.note(&search, catalogue.assimilate(id, &search, &bests)?);
    Ok(catalogue)
}

impl Arguments {
    fn with_site(&self, mut search: Search) -> Search {
        search.scan.site = self.site.site.or(search.scan.site);
        search
    }
}

impl Counts {
    fn note(&mut self, search: &Search, is_added: bool) {
        if is_added {
            self.added += 1;
            self.hits += search.hits.iter().filter(|hit| !hit.is_best).count();
        } else {
            self.skipped += 1;
        }
    }
}
