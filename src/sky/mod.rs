//! Where and when: what an antenna pointed at, how fast it moved that way, and the track of a signal.

mod antenna;
pub(crate) mod astrometry;
mod beam;
mod curve;
mod track;

pub use antenna::Antenna;
pub(crate) use beam::{ASSUMED_START_JD, Beam, SIDEREAL_DEGREES_PER_S};
pub use curve::Curve;
pub(crate) use track::{Bins, Hertz, Track};
