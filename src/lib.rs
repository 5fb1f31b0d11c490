//! The SETI@home v8 signal search, on the CPU and on OpenCL devices.
//!
//! # Searching a workunit
//!
//! A [`Workunit`] holds a narrow band of samples and the settings to search them with. A [`Task`] is a
//! workunit that has been prepared for searching, and one [`Searcher`] runs any number of tasks.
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
//! # From samples in memory to signals
//!
//! Nothing here touches a file. [`Workunit`] and [`SearchResult`] also have `from_bytes` and `to_bytes`.
//!
//! ```
//! use std::f64::consts::TAU;
//! use std::ops::ControlFlow;
//!
//! use multibeam::{Backend, Complex32, Options, Recording, Searcher, SplitOptions, Survey, Task};
//!
//! # use rand_chacha::rand_core::{RngCore, SeedableRng};
//! # let mut generator = rand_chacha::ChaCha8Rng::seed_from_u64(1);
//! # let mut random = || generator.next_u32() as f32 / u32::MAX as f32 - 0.5;
//! // A weak tone in noise. It starts 1 kHz above the centre, and rises by 2 Hz each second.
//! let (rate_hz, center_hz, offset_hz, drift_hz_per_s) = (8e3, 1420e6, 1e3, 2.0);
//! let samples: Vec<Complex32> = (0..1 << 15)
//!     .map(|index| {
//!         let time_s = f64::from(index) / rate_hz;
//!         let turns = (offset_hz + 0.5 * drift_hz_per_s * time_s) * time_s;
//!         Complex32::new(random(), random()) + Complex32::from_polar(0.04, (TAU * turns.fract()) as f32)
//!     })
//!     .collect();
//!
//! let recording = Recording::from_samples(samples, rate_hz, center_hz)?;
//! let workunits = recording.split(&SplitOptions::default())?.to_workunits(|_| ControlFlow::Continue(()))?;
//!
//! let mut options = Options::default();
//! options.backend = Backend::Cpu;
//! let (searcher, mut signals) = (Searcher::new(&options)?, Vec::new());
//! for mut workunit in workunits {
//!     workunit.set_chirp_limits(&[2.5, 2.5])?;
//!     // A survey gives one signal for each source, the strongest first.
//!     let task = Task::survey(&workunit, &Survey::default())?;
//!     signals.extend_from_slice(searcher.search(&task, |_| ControlFlow::Continue(()))?.result.signals());
//! }
//!
//! assert!((signals[0].freq_hz - (center_hz + offset_hz)).abs() < 0.5);
//! assert!((signals[0].chirp_hz_per_s - drift_hz_per_s).abs() < 0.2);
//! # Ok::<(), multibeam::Error>(())
//! ```
//!
//! # Finding faint tones
//!
//! A tone search needs no workunits. It takes a recording from [`Recording::open`] or, as here, from memory.
//!
//! ```
//! use std::ops::ControlFlow;
//!
//! use multibeam::{Options, Recording, Searcher, ToneOptions};
//!
//! # use rand_chacha::rand_core::{RngCore, SeedableRng};
//! # let mut generator = rand_chacha::ChaCha8Rng::seed_from_u64(1);
//! # let mut random = || generator.next_u32() as f32 / u32::MAX as f32 - 0.5;
//! # let tone = |time_s: f64| (std::f64::consts::TAU * ((1e3 + 0.25 * time_s) * time_s).fract()) as f32;
//! # let sample = |index: u32| {
//! #     multibeam::Complex32::new(random(), random()) + multibeam::Complex32::cis(tone(f64::from(index) / 8e3)) * 0.02
//! # };
//! # let samples = (0..160_000).map(sample).collect();
//! // The samples hold a tone that starts 1 kHz above the centre, and rises by 0.5 Hz each second.
//! let recording = Recording::from_samples(samples, 8e3, 1420e6)?;
//! let mut options = ToneOptions::default();
//! options.max_drift_hz_per_s = 1.0;
//! let search = recording.tones(&options)?;
//! println!("it finds tones down to a C/N0 of {:.1} Hz", search.faintest_cn0_hz());
//!
//! let found = Searcher::new(&Options::default())?.find_tones(&search, |_| ControlFlow::Continue(()))?;
//! assert!((found.hits[0].freq_hz - 1420.001e6).abs() < 0.5);
//! assert!((found.hits[0].chirp_hz_per_s - 0.5).abs() < 0.05);
//! # Ok::<(), multibeam::Error>(())
//! ```
//!
//! # From samples in memory to ranked candidates
//!
//! A catalogue gathers the searches of scans on a target and off it. Its ranking lists what is seen only on target. This
//! needs the feature `catalogue`.
//!
//! ```
//! # #[cfg(feature = "catalogue")] {
//! use std::f64::consts::TAU;
//! use std::ops::ControlFlow;
//!
//! use multibeam::{Antenna, Catalogue, Complex32, Filter, Options, Recording, Searcher, ToneOptions};
//!
//! # use rand_chacha::rand_core::{RngCore, SeedableRng};
//! # let mut generator = rand_chacha::ChaCha8Rng::seed_from_u64(1);
//! # let mut random = || generator.next_u32() as f32 / u32::MAX as f32 - 0.5;
//! let rate_hz = 8e3;
//! let tone = |turns: f64| Complex32::cis((TAU * turns.fract()) as f32);
//! let searcher = Searcher::new(&Options::default())?;
//! let mut catalogue = Catalogue::in_memory()?;
//!
//! // Three scans of 20 s. A strong carrier is in all of them, and a faint, drifting tone only in those of the star.
//! for (scan, target) in ["star", "beside it", "star"].into_iter().enumerate() {
//!     let start_s = 30.0 * scan as f64;
//!     let amplitude = if target == "star" { 0.02 } else { 0.0 };
//!     let samples = (0..160_000).map(|index| {
//!         let time_s = start_s + f64::from(index) / rate_hz;
//!         let noise = Complex32::new(random(), random());
//!         noise + tone(-2e3 * time_s) * 0.2 + tone((1e3 + 0.25 * time_s) * time_s) * amplitude
//!     });
//!     let mut recording = Recording::from_samples(samples.collect(), rate_hz, 1420e6)?;
//!     recording.set_name(&format!("scan {scan}"))?;
//!     recording.set_start_jd(2_460_000.5 + start_s / 86400.0)?;
//!     let mut antenna = Antenna::default();
//!     antenna.target = Some(target.to_owned());
//!     recording.set_antenna(&antenna)?;
//!
//!     let search = recording.tones(&ToneOptions::default())?;
//!     let found = searcher.find_tones(&search, |_| ControlFlow::Continue(()))?;
//!     catalogue.add_tones(&search, &found)?;
//! }
//!
//! let candidates = catalogue.ranking()?.candidates(&Filter::default())?;
//! assert!((candidates[0].freq_hz - 1420.001e6).abs() < 0.5);
//! assert_eq!(candidates[0].seen_in, ["scan 0", "scan 2"]);
//! assert!(candidates.iter().all(|candidate| (candidate.freq_hz - 1419.998e6).abs() > 5.0));
//! # }
//! # Ok::<(), multibeam::Error>(())
//! ```
//!
//! # Logging and features
//!
//! The library never prints. It reports retries and warnings through the [`log`] crate.
//!
//! All four Cargo features are on by default. With `default-features = false`, name those that you need.
//!
//! | Feature | Gives |
//! | --- | --- |
//! | `catalogue` | `Catalogue`, `Observations` and `Ranking`. It builds SQLite in, and so needs a C compiler. |
//! | `report` | `Report`, which makes pages and tables. It turns on `catalogue`. |
//! | `hdf5` | Filterbank files in HDF5, for [`Recording::open`]. Those in SIGPROC need no feature. |
//! | `cli` | The `multibeam` command. It turns on `catalogue`. |

// Some internals serve only a feature. The build with every feature is the one that finds unused code.
#![cfg_attr(not(all(feature = "cli", feature = "report")), allow(dead_code, unused_imports))]

mod band;
#[cfg(feature = "catalogue")]
mod candidates;
#[cfg(feature = "catalogue")]
mod catalogue;
// Only our own binary and tools may call this module. It is not part of the library's stable API.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod compute;
mod error;
mod formats;
#[cfg(all(unix, feature = "cli", feature = "report", any(test, fuzzing)))]
pub mod fuzzing;
#[cfg(feature = "report")]
mod report;
mod searcher;
mod sky;
mod split;
#[cfg(any(feature = "cli", test))]
mod synth;
mod tones;
mod v8;

#[cfg(feature = "catalogue")]
pub use candidates::{
    CandidateRow, Filter, HitRow, Observations, RankOptions, Ranking, ReadOptions, Tolerances,
};
#[cfg(feature = "catalogue")]
pub use catalogue::{Catalogue, CollectOptions, Collected, Decision, HitKind};
pub use compute::backend::{Backend, Checkpoints, Options};
pub use compute::opencl::{DeviceChoice, OpenClOptions};
pub use error::Error;
pub use formats::origin::Site;
pub use formats::recording::{Hints, IqFormat, Recording};
pub use formats::result::{Comparison, Outcome, SearchResult, Unmatched, Verdict, compare};
pub use formats::signal::{Detail, Kind, Signal};
pub use formats::survey::Survey;
pub use formats::workunit::Workunit;
pub use num_complex::Complex32;
#[cfg(feature = "report")]
pub use report::{Report, ReportFormat, ReportOptions};
pub use searcher::Searcher;
pub use sky::{Antenna, Curve};
pub use split::{Split, SplitOptions};
pub use tones::{
    FluxScale, FoundTones, Limit, Searched, Sideband, Tone, ToneOptions, ToneSearch, Zone, ZoneKind,
};
pub use v8::schedule::Progress;
pub use v8::search::Finished;
pub use v8::task::Task;
