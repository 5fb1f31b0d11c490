//! The SETI@home v8 signal search, on the CPU and on OpenCL devices.
//!
//! # Searching a workunit
//!
//! A [`Task`] is a [`Workunit`] made ready, and a [`Searcher`] takes any number of them.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use multibeam::{Options, SearchResult, Searcher, Task, Verdict, Workunit, compare};
//!
//! let task = Task::new(&Workunit::read("workunits/demo.wu")?)?;
//! let searcher = Searcher::new(&Options::default())?;
//! let result = searcher.search(&task, |_progress| ControlFlow::Continue(()))?.result;
//! for signal in result.signals() {
//!     println!("a {} at {} Hz", signal.kind(), signal.freq_hz);
//! }
//!
//! let expected = SearchResult::read("workunits/demo.result")?;
//! assert_eq!(compare(&result, &expected).verdict, Verdict::StronglySimilar);
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("demo.result");
//! result.write(path)?;
//! # Ok::<(), multibeam::Error>(())
//! ```
//!
//! # Options, progress and cancelling
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use multibeam::{Backend, Error, Options, Searcher, Survey, Task, Workunit};
//!
//! let mut options = Options::default();
//! options.backend = Backend::Cpu;
//! options.threads = 1.try_into().ok();
//! let mut survey = Survey::default();
//! survey.masks_hz.push(1420.001e6..=1420.002e6);
//!
//! let task = Task::survey(&Workunit::read("workunits/demo.wu")?, &survey)?;
//! let ending = Searcher::new(&options)?.search(&task, |progress| match progress.pairs_done {
//!     0..10 => ControlFlow::Continue(()),
//!     _ => ControlFlow::Break(()),
//! });
//! assert!(matches!(ending, Err(Error::Interrupted)));
//! # Ok::<(), multibeam::Error>(())
//! ```
//!
//! # Splitting a recording
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use multibeam::{Hints, Recording, SplitOptions};
//!
//! # let temporary = tempfile::tempdir().unwrap();
//! # let (path, folder) = (temporary.path().join("sky.cu8"), temporary.path().join("workunits"));
//! # std::fs::write(&path, (0..1u32 << 15).map(|at| (at * at >> 7) as u8).collect::<Vec<_>>()).unwrap();
//! let mut hints = Hints::default();
//! hints.sample_rate_hz = Some(40e3);
//! hints.center_hz = Some(1420e6);
//!
//! let (recording, options) = (Recording::open(path, &hints)?, SplitOptions::default());
//! let split = recording.split(&options)?;
//! assert_eq!(split.workunits(), 4);
//! split.write(folder, |_fraction_done| ControlFlow::Continue(()))?;
//! # Ok::<(), multibeam::Error>(())
//! ```
//!
//! The library never prints. It tells of retries and the like through the [`log`] crate.

mod band;
// Only our own binary and tools may call this. It is no part of the library's promise.
#[doc(hidden)]
pub mod cli;
mod compute;
mod error;
mod formats;
#[cfg(all(unix, any(test, fuzzing)))]
pub mod fuzzing;
mod report;
mod split;
mod synth;
mod v8;

pub use compute::opencl::{DeviceChoice, OpenClOptions};
pub use error::Error;
pub use formats::recording::{Hints, IqFormat, Recording};
pub use formats::result::{Comparison, Outcome, SearchResult, Unmatched, Verdict, compare};
pub use formats::signal::{Detail, Kind, Signal};
pub use formats::survey::Survey;
pub use formats::workunit::Workunit;
pub use split::{Split, SplitOptions};
pub use v8::schedule::Progress;
pub use v8::search::{Backend, Checkpoints, Finished, Options, Searcher};
pub use v8::task::Task;
