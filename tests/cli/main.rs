//! Tests through the real binary.

mod bad_input;
mod bench;
mod boinc_server;
#[cfg(target_os = "linux")]
mod checkpoint;
mod compare;
mod corpus;
mod describe;
#[cfg(target_os = "linux")]
mod faults;
mod opencl;
mod run;
mod support;
mod synth;
mod validate;
#[cfg(target_os = "linux")]
mod worker;
