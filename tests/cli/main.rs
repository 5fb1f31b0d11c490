//! Tests through the real binary.

mod advice;
mod bad_input;
mod batch;
#[cfg(unix)]
mod bench;
#[cfg(target_os = "linux")]
mod boinc_project;
mod boinc_server;
mod candidates;
#[cfg(target_os = "linux")]
mod catalogue;
#[cfg(target_os = "linux")]
mod checkpoint;
mod compare;
mod corpus;
mod describe;
#[cfg(target_os = "linux")]
mod drivers;
#[cfg(target_os = "linux")]
mod faults;
mod hit_tables;
mod library;
mod opencl;
#[cfg(target_os = "linux")]
mod outputs;
mod pictures;
#[cfg(target_os = "linux")]
mod pipes;
#[cfg(target_os = "linux")]
mod platforms;
mod recordings;
mod report;
mod run;
mod saved;
#[cfg(target_os = "linux")]
mod scans;
mod slot;
#[cfg(target_os = "linux")]
mod slurm;
#[cfg(target_os = "linux")]
mod spectra;
mod stored;
mod support;
mod survey;
mod synth;
mod tone_limits;
mod tones;
mod tutorial;
mod validate;
#[cfg(target_os = "linux")]
mod worker;
