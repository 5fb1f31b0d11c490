//! The search for faint tones that drift, over a whole band and a whole scan.
//!
//! ```text
//! recording → voltages → maps of cells → stack → confirm → tones
//!                 ↑                                 |
//!                 └──────── tracks to take out ─────┘
//! ```
//!
//! [`voltages`] cuts each channel into subbands, and makes *maps* of their powers in time and frequency, on a coarse
//! [`grid`] of chirp rates. The [`stack`] adds up a map along every straight track. Where a sum is high, the host
//! [confirms](confirm) it, so the hits are the same on every back end. Then they are taken out, and the next of the
//! [`rounds`] looks at what they hid. Only `voltages` knows of samples.
//!
//! A [`search`] is the public handle on all that, and [`run`] runs it. A [`journal`] keeps its progress, and a [`stream`]
//! is searched one integration at a time.

mod confirm;
mod curve_fit;
mod family;
mod flux;
mod found;
mod grid;
mod identity;
mod injection;
mod journal;
mod limits;
mod map_summary;
mod options;
mod parts;
mod relations;
mod rounds;
mod run;
mod scores;
mod search;
mod sources;
mod stack;
mod stream;
#[cfg(test)]
mod tests;
mod tone;
mod voltages;
mod watch;
mod waterfall;
pub(crate) mod words;

pub(crate) use flux::DISTANCE_UNITS;
pub use flux::FluxScale;
pub use found::FoundTones;
pub(crate) use identity::{Settings, key_of_settings};
pub(crate) use injection::{InjectedTone, InjectionRequest, PopulationRequest, Recovery, Share, ToneRequest};
pub(crate) use journal::Journal;
pub use limits::{Limit, Zone, ZoneKind};
pub(crate) use map_summary::MapSummary;
pub use options::ToneOptions;
pub(crate) use run::{check_device, forecast, run, run_with_journal};
pub use search::ToneSearch;
pub(crate) use stream::{StreamedTones, ToneStream};
pub use tone::{Searched, Sideband, Tone};
pub(crate) use voltages::{Forecast, KernelShape, StripRequest, Tally};
pub(crate) use waterfall::{Strip, Waterfall};
