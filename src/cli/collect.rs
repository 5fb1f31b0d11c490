//! `multibeam collect`

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use clap::Args;
use serde_json::json;

use super::antenna_args::SiteArg;
use super::interrupt::Interrupt;
use super::output::{self, counted};
use super::output_check::open_catalogue;
use super::progress::Bar;
use super::{Status, UsageError, paths, print_errors};
use crate::{CollectOptions, Collected, SearchResult};

#[derive(Args)]
pub struct Arguments {
    /// Results, turboSETI's hit tables (*.dat), catalogues, marks that a report's page has saved (*.json), or folders of *.result, *.dat, *.db and *.sqlite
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

pub fn main(arguments: &Arguments, json: bool) -> Result<Status> {
    let options = CollectOptions { site: arguments.site.site };
    let collected = match (arguments.workunit_id, arguments.inputs.as_slice()) {
        (None, _) => collect(arguments, &options)?,
        (Some(id), [input]) => assimilate(arguments, &options, id, input)?,
        (Some(_), _) => bail!(UsageError("--workunit-id is for one input".into())),
    };
    let Collected { added, hits, skipped, marks, failed, errors } = collected;
    let status = print_errors(errors);
    let path = &arguments.output;
    let value = || {
        let catalogue = path.to_string_lossy();
        json!({ "catalogue": catalogue, "added": added, "hits": hits, "skipped": skipped, "marks": marks, "failed": failed })
    };
    let text = || {
        let mut text = format!(
            "Added {} with {} to {}.",
            counted(added, "search"),
            counted(hits, "hit"),
            path.display()
        );
        if marks > 0 {
            text += &format!(" Marks that are new or changed: {marks}.");
        }
        if skipped > 0 {
            text += &format!(" Skipped, as there already: {skipped}.");
        }
        if failed > 0 {
            text += &format!(" Damaged or unread: {failed}.");
        }
        text
    };
    output::report(json, value, text)?;
    Ok(status)
}

fn collect(arguments: &Arguments, options: &CollectOptions) -> Result<Collected> {
    // A slip in the inputs must not leave a new, empty catalogue behind.
    let files = paths::result_and_catalogue_files(&arguments.inputs)?;
    let mut catalogue = open_catalogue(&arguments.output)?;
    // Until now Ctrl-C has ended the process, as it must if opening waits for another program.
    let interrupt = Interrupt::install()?;
    let bar = Bar::new(1);
    let watch = |fraction: f64| {
        bar.show(fraction, "reading");
        interrupt.control_flow()
    };
    Ok(interrupt.wait_on(&files, || catalogue.collect(&files, options, watch))?)
}

fn assimilate(arguments: &Arguments, options: &CollectOptions, id: i64, input: &Path) -> Result<Collected> {
    if let Some(mask) = arguments.workunit_error {
        return Ok(open_catalogue(&arguments.output)?.assimilate_error(
            id,
            &input.to_string_lossy(),
            mask,
        )?);
    }
    let result = SearchResult::read(input)?;
    Ok(open_catalogue(&arguments.output)?.assimilate(id, input, result, options)?)
}
