//! The search of SETI@home version 8, from a workunit to a result.
//!
//! ```text
//! workunit → plan → screen → candidates → confirm → ledger → result
//! ```
//!
//! [`search`] drives these steps. `docs/architecture.md` explains them, and has a glossary.

pub(crate) mod audit;
mod bursts;
mod carriers;
pub(crate) mod checkpoint;
mod confirm;
pub(crate) mod detect;
#[cfg(test)]
mod fixtures;
pub(crate) mod footprint;
mod ledger;
pub(crate) mod plan;
pub(crate) mod same_source;
pub(crate) mod schedule;
pub(crate) mod screen;
pub(crate) mod search;
pub(crate) mod settings;
mod sink;
pub(crate) mod strength;
pub(crate) mod survey;
pub(crate) mod task;
