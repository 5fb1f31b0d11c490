//! `multibeam demo`

use std::path::Path;

use anyhow::{Result, ensure};

use super::search_args::SearchArgs;
use super::{Status, UsageError, run};
use crate::formats::file;

const WORKUNIT: &[u8] = include_bytes!("../../workunits/demo.wu");

pub fn main(search: SearchArgs, json: bool) -> Result<Status> {
    let path = Path::new("demo.wu");
    ensure!(
        !path.exists() || file::read(path)? == WORKUNIT,
        UsageError("demo.wu is here already, and is not ours: move it, or go to another folder".into())
    );
    if !path.exists() {
        file::replace(path, WORKUNIT)?;
    }
    run::main(run::Arguments::for_one(path, search), json)
}
