//! The SETI@home v8 signal search, on the CPU and on OpenCL devices.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use multibeam::{Options, Searcher, Task, Workunit};
//!
//! let task = Task::new(&Workunit::read("workunits/quiet.wu")?)?;
//! let searcher = Searcher::new(&Options::default())?;
//! let result = searcher.search(&task, |_progress| ControlFlow::Continue(()))?.result;
//! for best in result.bests() {
//!     println!("the best {} is at {} Hz", best.kind(), best.freq_hz);
//! }
//! # Ok::<(), multibeam::Error>(())
//! ```

mod audit;
mod backend;
mod checkpoint;
mod confirm;
mod detect;
mod error;
mod file;
mod inspect;
mod ledger;
mod plan;
mod profile;
mod result;
mod search;
mod signal;
mod synth;
mod task;
mod workunit;
mod xml;

pub use audit::{StageCheck, check_stages};
pub use backend::cpu::InstructionSet;
pub use backend::opencl::{DeviceChoice, DeviceInfo, DeviceKind, OpenClOptions, opencl_devices};
pub use error::Error;
pub use inspect::Contents;
pub use plan::{LengthSummary, PlanSummary};
pub use profile::{Confirmations, Profile, Profiling, StageTime};
pub use result::{Comparison, Outcome, SearchResult, Unmatched, Verdict, compare};
pub use search::{Backend, Checkpoints, Finished, Options, Progress, Searcher};
pub use signal::{Detail, Kind, Signal};
pub use synth::{Injection, Recipe};
pub use task::Task;
pub use workunit::Workunit;
