//! What was searched and what was found, in one form for version 8's results, surveys and tone searches alike.
//!
//! A [`Scan`] is one recording. A [`Search`] covers some of it, and holds [`Hit`]s. A source that several searches of
//! one scan saw has a [part](parts) in each. A [`Catalogue`] keeps all this in an SQLite file.

pub(crate) mod box_tree;
mod columns;
mod database;
mod first_release;
mod from_result;
mod from_tones;
mod hit;
mod inputs;
pub(crate) mod parts;
mod reading;
mod search;
mod writing;

pub(crate) use columns::Columns;
pub(crate) use database::Catalogue;
pub(crate) use from_tones::ToneJob;
#[cfg(all(test, feature = "report"))]
pub(crate) use hit::{Found, ToneHit};
pub(crate) use hit::{Hit, HitKind};
pub(crate) use inputs::absolute;
pub(crate) use search::{Band, Ending, Failure, Method, Scan, Search};
