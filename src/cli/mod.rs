//! The command line: arguments in, text and an exit status out.

mod advice;
mod antenna_args;
mod backend_args;
mod bench;
pub(crate) mod boinc;
#[cfg(feature = "report")]
pub mod calls;
mod collect;
mod compare;
mod cores;
mod demo;
mod devices;
mod driver;
#[cfg(feature = "report")]
mod filter_args;
mod inspect;
mod interrupt;
mod masks;
mod output;
mod output_check;
mod profile;
mod progress;
mod recording_args;
#[cfg(feature = "report")]
mod report;
mod result_display;
mod run;
mod search_args;
mod searchers;
mod split;
mod stage_checks;
mod survey_args;
mod synth;
mod tones;
mod validate;
mod values;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::{self, ExitCode};
use std::time::Instant;

use clap::{CommandFactory, Parser, Subcommand};

use crate::Error;
use crate::formats::file::paths;

#[derive(Parser)]
#[command(version, about, after_help = STATUS_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Print JSON instead of text
    #[arg(long, global = true)]
    json: bool,
    /// Log details to standard error
    #[arg(short, long, global = true)]
    verbose: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Search workunits, and write their results
    Run(run::Arguments),
    /// Write demo.wu, which holds all five kinds of signal, and search it
    Demo(search_args::SearchArgs),
    /// Say whether two results agree, and where they do not
    Compare(compare::Arguments),
    /// Check an OpenCL device against the CPU, stage by stage
    Validate(validate::Arguments),
    /// Time workunits, alone or beside another application
    Bench(bench::Arguments),
    /// Describe a workunit and its plan, a result, or a recording
    Inspect(inspect::Arguments),
    /// List the OpenCL devices and the CPU path, or test the devices
    Devices(devices::Arguments),
    /// Make a workunit or a recording of noise with chosen signals in it
    Synth(synth::Arguments),
    /// Cut recordings into workunits
    Split(split::Arguments),
    /// Search recordings for faint tones that drift
    Tones(Box<tones::Arguments>),
    /// Gather results and catalogues into one catalogue
    Collect(collect::Arguments),
    /// Tabulate and plot what was found, and rank the candidates
    #[cfg(feature = "report")]
    Report(Box<report::Arguments>),
}

const STATUS_HELP: &str = "\
With no command, it is a BOINC worker: it searches work_unit.sah into result.sah, in the current folder.

Exit status: 0 success, 1 results disagree, 2 bad input or usage, 3 device or system failure, 130 interrupted.";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Success = 0,
    Disagreement = 1,
    BadInput = 2,
    Failure = 3,
    Interrupted = 130,
    /// What a BOINC client expects of a task that it has aborted.
    Aborted = 194,
}

/// An error in arguments that clap accepts, such as two that contradict each other.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct UsageError(String);

/// Makes the command line that starts this program again, with no arguments yet.
pub type Launcher<'a> = &'a dyn Fn() -> io::Result<process::Command>;

/// Runs the command that the process was started with.
pub fn main() -> ExitCode {
    // A Windows shell leaves `*.wu` for the program to expand.
    let arguments: Vec<OsString> = wild::args_os().collect();
    // SAFETY: only the arguments have been read so far.
    unsafe { main_with(&arguments, &|| env::current_exe().map(process::Command::new)) }.into()
}

/// Runs a command line, whose first word is the program's name, and gives the exit status.
///
/// # Safety
///
/// No other thread may have started, because it sets a variable of the environment.
pub unsafe fn main_with(words: &[OsString], launcher: Launcher) -> u8 {
    let arguments = words.get(1..).unwrap_or_default();
    let parsed = (!is_for_worker(arguments)).then(|| Arguments::parse_from(words));
    // An application that `bench` times must not inherit our driver setting.
    if !matches!(parsed, Some(Arguments { command: Command::Bench(_), .. })) {
        // SAFETY: the caller has started no thread.
        unsafe { driver::limit_cuda_connections() };
    }
    let Some(parsed) = parsed else { return boinc::main(arguments) };
    command(parsed, launcher).unwrap_or_else(|error| print_error(&error)) as u8
}

/// Every command and flag, for the man pages and shell completions.
pub fn definition() -> clap::Command {
    Arguments::command()
}

/// Whether the arguments are for the BOINC worker: they have a flag, or nothing, where a command would be.
fn is_for_worker(arguments: &[OsString]) -> bool {
    let is_among = |argument: &OsString, flags: &[&str]| flags.iter().any(|flag| argument == flag);
    let first = arguments.iter().find(|argument| !is_among(argument, &["--json", "-v", "--verbose"]));
    // The older applications' `-v` takes a level.
    let is_flag = |text: &str| text.starts_with('-') || text.parse::<u32>().is_ok();
    first.is_none_or(|first| is_flag(&first.to_string_lossy()) && !is_among(first, &["-h", "--help", "-V"]))
}

fn command(Arguments { command, json, verbose }: Arguments, launcher: Launcher) -> anyhow::Result<Status> {
    start_logging(verbose);
    match command {
        Command::Run(arguments) => run::main(arguments, json),
        Command::Demo(search) => demo::main(search, json),
        Command::Compare(arguments) => compare::main(&arguments, json),
        Command::Validate(arguments) => validate::main(&arguments, json),
        Command::Bench(arguments) => bench::main(&arguments, launcher, json),
        Command::Inspect(arguments) => inspect::main(&arguments, json),
        Command::Devices(arguments) => devices::main(&arguments, json),
        Command::Synth(arguments) => synth::main(arguments, json),
        Command::Split(arguments) => split::main(&arguments, json),
        Command::Tones(arguments) => tones::main(&arguments, json),
        Command::Collect(arguments) => collect::main(&arguments, json),
        #[cfg(feature = "report")]
        Command::Report(arguments) => report::main(&arguments, json),
    }
}

fn start_logging(verbose: bool) {
    let level = if verbose { log::LevelFilter::Debug } else { log::LevelFilter::Info };
    let start = Instant::now();
    env_logger::Builder::new()
        .filter_module("multibeam", level)
        .format(move |out, record| {
            writeln!(
                out,
                "[{:7.3} s] {}",
                start.elapsed().as_secs_f64(),
                output::sanitise(&record.args().to_string())
            )
        })
        .init();
}

/// Prints an error, and returns the exit status that it calls for.
fn print_error(error: &anyhow::Error) -> Status {
    output::note(&error_message(error));
    match error.downcast_ref() {
        Some(Error::Read { .. } | Error::Invalid { .. } | Error::Argument(_)) => Status::BadInput,
        Some(Error::Interrupted) => Status::Interrupted,
        None if error.is::<UsageError>() => Status::BadInput,
        _ => Status::Failure,
    }
}

/// Prints why some inputs were left out, and returns the exit status that they call for.
fn print_errors(errors: Vec<Error>) -> Status {
    errors.into_iter().map(|error| print_error(&error.into())).max().unwrap_or(Status::Success)
}

/// An error with its causes, and any advice on a line of its own.
fn error_message(error: &anyhow::Error) -> String {
    match error.downcast_ref().and_then(advice::for_missing_device) {
        Some(advice) => format!("multibeam: {error:#}\n{advice}"),
        None => format!("multibeam: {error:#}"),
    }
}

impl Status {
    fn of_agreement(agrees: bool) -> Self {
        if agrees { Self::Success } else { Self::Disagreement }
    }
}
