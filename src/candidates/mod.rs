//! Candidates: the sources that many searches found, compared between their scans and ranked.
//!
//! The [parts](crate::catalogue::parts) of one source in one scan become one listed hit. Each is [compared](comparison) with
//! the hits of the other scans, which tells whether it is also seen off target, and joins it with its matches on target.
//! The groups that are never seen off target are ranked as [candidates](candidate).

mod candidate;
mod candidate_row;
mod comparison;
mod coverage;
mod filter;
mod hit_row;
mod judging;
mod matching;
mod observations;
mod places;
mod ranking;
mod rarity;
mod reading;
mod rows;

pub use candidate_row::CandidateRow;
pub(crate) use coverage::Visit;
pub use filter::Filter;
pub use hit_row::HitRow;
pub(crate) use matching::MAX_CARRY_S;
pub use matching::Tolerances;
pub use observations::Observations;
pub(crate) use observations::{HitInContext, SearchContext};
pub(crate) use places::Relation;
pub(crate) use ranking::OffTarget;
pub use ranking::{RankOptions, Ranking};
pub use reading::ReadOptions;
pub(crate) use rows::ROWS_AT_ONCE;
