//! The options of every command that searches workunits.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use clap::Args;

use super::backend_args::BackendArgs;
use super::values;
use crate::{Options, Workunit};

#[derive(Args, Default)]
#[command(next_help_heading = "Search options")]
pub struct SearchArgs {
    #[command(flatten)]
    pub backend: BackendArgs,
    /// Replace the workunit's chirp limits, in Hz/s; 3,10 is the usual benchmark
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = values::non_negative, action = clap::ArgAction::Set)]
    pub chirp_limits: Vec<f64>,
    /// Search only the first N pairs of chirp rate and FFT length, for profiling; the result is marked as partial
    #[arg(long, value_name = "N")]
    pub max_icfft: Option<usize>,
    /// Transform every chirp rate, and not a coarse grid of them first; slower, with the same result
    #[arg(long)]
    dense: bool,
}

impl SearchArgs {
    /// As [`BackendArgs::apply`].
    pub fn apply(&self) -> Result<Options> {
        Ok(Options { max_pairs: self.max_icfft, dense: self.dense, ..self.backend.apply()? })
    }

    /// Reads a workunit, with the chirp limits that were asked for.
    pub fn workunit(&self, path: &Path) -> Result<Workunit> {
        self.with_chirp_limits(Workunit::read(path)?)
    }

    pub fn with_chirp_limits(&self, mut workunit: Workunit) -> Result<Workunit> {
        if !self.chirp_limits.is_empty() {
            workunit.set_chirp_limits(&self.chirp_limits)?;
        }
        Ok(workunit)
    }

    /// The same options for another `multibeam` process, except the chirp limits.
    pub fn to_arguments(&self) -> Vec<OsString> {
        let mut arguments = self.backend.to_arguments();
        if let Some(pairs) = self.max_icfft {
            arguments.push(format!("--max-icfft={pairs}").into());
        }
        if self.dense {
            arguments.push("--dense".into());
        }
        arguments
    }
}
