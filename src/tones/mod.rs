//! The search for faint tones that drift, over a whole band and a whole scan.
//!
//! ```text
//! recording → voltages or spectra → maps of cells → stack → confirm → tones
//!                     ↑                                        |
//!                     └─────────── tracks to take out ─────────┘
//! ```
//!
//! The [`plan`] divides a recording into subbands, and each gets *maps* of its powers in time and frequency, on a
//! [`grid`]. [`voltages`] makes one for each of a few chirp rates. [`spectra`] makes one from a filterbank, at a ladder of
//! widths. The [`stack`] adds up a map along every straight track. Where a sum is high, the host [confirms](confirm) it.
//! Then the hits are taken out, and the next of the [`rounds`] looks at what they hid. Last, the [`leads`], which are
//! tracks well under the threshold, get a [`follow_up`] with longer spectra. The [`tally`] gathers each subband's
//! [`outcome`].
//!
//! A [`search`] is the public handle on all that, and [`run`] runs it. A [`journal`] keeps its progress, and a [`stream`]
//! is searched one integration at a time.

mod confirm;
mod curve_fit;
mod family;
mod flux;
mod follow_up;
mod forecast;
mod found;
mod geometry;
mod grid;
mod identity;
mod injection;
mod journal;
mod leads;
mod limits;
mod map_summary;
mod options;
mod outcome;
mod parts;
mod plan;
mod relations;
mod rounds;
mod run;
mod scores;
mod search;
mod sources;
mod spectra;
mod stack;
mod stream;
mod subband_map;
mod tally;
#[cfg(test)]
mod tests;
mod tone;
mod voltages;
mod watch;
mod waterfall;
pub(crate) mod words;
mod zone_joining;

pub(crate) use confirm::StripRequest;
pub(crate) use flux::DISTANCE_UNITS;
pub use flux::FluxScale;
pub(crate) use forecast::Forecast;
pub use found::FoundTones;
pub(crate) use identity::{Settings, key_of_settings};
pub(crate) use injection::{InjectedTone, InjectionRequest, PopulationRequest, Recovery, Share, ToneRequest};
pub(crate) use journal::Journal;
pub use limits::{Limit, Zone, ZoneKind};
pub(crate) use map_summary::MapSummary;
pub use options::ToneOptions;
pub(crate) use run::{check_device, forecast, run, run_with_journal};
pub use search::ToneSearch;
pub(crate) use spectra::SmearedTone;
pub(crate) use stream::{StreamedTones, ToneStream};
pub(crate) use tally::Tally;
pub use tone::{Searched, Sideband, Tone};
pub(crate) use voltages::KernelShape;
pub(crate) use waterfall::{Strip, Waterfall};
