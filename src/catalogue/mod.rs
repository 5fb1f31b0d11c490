//! What was searched and what was found, in one form for version 8's results, surveys, tone searches and
//! other programs' tables of hits alike.
//!
//! A [`Scan`] is one recording. A [`Search`] covers some of it, and holds [`Hit`]s. A source that several searches of
//! one scan saw has a [part](parts) in each. A [`Catalogue`] keeps all this in an SQLite file.

mod assimilate;
pub(crate) mod box_tree;
mod collect;
mod columns;
mod database;
mod facts;
mod fetching;
mod first_release;
mod from_result;
mod from_table;
mod from_tones;
mod hit;
pub(crate) mod inputs;
mod linking;
mod mark_table;
pub(crate) mod marks;
mod packing;
pub(crate) mod parts;
mod period;
mod reading;
mod same_source;
mod search;
mod sql;
mod tone_search;
mod versions;
pub(crate) mod watch;
mod waterfalls;
mod writing;

pub use collect::{CollectOptions, Collected};
pub(crate) use columns::Columns;
pub use database::Catalogue;
pub(crate) use hit::Hit;
pub use hit::HitKind;
pub use marks::Decision;
pub(crate) use reading::Extent;
pub(crate) use search::{Band, Ending, Failure, Method, Search};
#[cfg(test)]
pub(crate) use search::{Limits, Scan};
