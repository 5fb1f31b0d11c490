//! The commands as calls, which return what they would print. The Python module is built on these.
//!
//! A call's [`Keyword`]s are parsed as the command's own flags. So each option, with its default, its checks and its help,
//! is written once.

mod catalogue;
mod controls;
mod failure;
mod keywords;
mod listing;
mod run;
mod source;
mod tones;

pub use catalogue::CatalogueHandle;
pub use controls::Controls;
pub use failure::Failure;
pub use keywords::{Call, Keyword, Value, without_flags};
pub use listing::{Listing, Table};
pub use run::{SearchedWorkunit, run, write_results};
pub use source::Source;
pub use tones::{SearchedRecording, tones};

pub use crate::formats::shared_slice::SharedSlice;
pub use crate::formats::spectra::Spectra;
pub use crate::report::{Column, ScanArray, WaterfallArray};

/// The frequency at each of these times, of the track that has these knots over this span.
pub fn track_at(span_s: [f64; 2], knots_hz: Vec<f64>, times_s: &[f64]) -> Option<Vec<f64>> {
    let curve = crate::Curve::new(span_s[0]..span_s[1], knots_hz)?;
    Some(times_s.iter().map(|&time_s| curve.at(time_s)).collect())
}
