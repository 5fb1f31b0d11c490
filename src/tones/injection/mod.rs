//! Tones that are added to a recording, to see whether the search finds them.
//!
//! A [`request`] gives one [`tone`] or a random [`population`]. Afterwards, [`recovery`] says what came back.

mod population;
mod recovery;
mod request;
mod scope;
mod tone;

pub(crate) use population::PopulationRequest;
pub(super) use population::density_warning;
pub(crate) use recovery::{Recovery, Share};
pub(super) use request::tones_for;
pub(crate) use request::{InjectionRequest, ToneRequest};
pub(super) use scope::Scope;
pub(crate) use tone::InjectedTone;
