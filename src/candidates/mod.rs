//! Candidates: the sources that many searches found, compared between their scans and ranked.
//!
//! ```text
//! parts → hits → sightings → chains → verdicts → candidates
//! ```
//!
//! The [parts](crate::catalogue::parts) of one source in one scan become one hit. A hit and its [repeats](repeats) are one
//! *sighting*. [Linking](linking) joins the sightings of successive scans into chains, each of which is one transmitter.
//! It asks whether two [match](matching), and how often the [crowding](crowding) would give that by chance.
//!
//! Each chain is then [judged](judging). Its [course](course) says where it should be in the other scans, and the
//! [coverage](coverage) whether those would have found it. The chains that were never seen off target are linked across
//! nights, and ranked as [candidates](candidate).

mod candidate;
mod candidate_row;
mod chains;
mod course;
mod coverage;
mod crowding;
mod filter;
mod fit;
mod gathering;
mod hit_row;
mod judging;
mod likeness;
mod linking;
mod marking;
mod matching;
mod observations;
mod places;
mod prediction;
mod ranking;
mod rarity;
mod reading;
mod repeats;
mod rows;
mod scans;
#[cfg(test)]
mod tests;
mod track_end;
mod transit;
mod trimming;
mod verdict;
mod visibility;

pub use candidate_row::CandidateRow;
pub(crate) use coverage::Visit;
pub use filter::Filter;
pub use hit_row::HitRow;
pub use likeness::Tolerances;
pub use observations::Observations;
pub(crate) use observations::{HitInContext, SearchContext};
pub(crate) use places::Relation;
pub use ranking::{RankOptions, Ranking};
pub use reading::ReadOptions;
pub(crate) use rows::ROWS_AT_ONCE;
pub(crate) use track_end::MAX_CARRY_S;
