//! Tests through the real binary.

mod bad_input;
mod bench;
mod compare;
mod corpus;
mod describe;
mod opencl;
mod run;
mod support;
mod synth;
mod validate;
