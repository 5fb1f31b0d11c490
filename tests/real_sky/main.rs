//! The tone search under made-up skies that are not steady noise with straight lines in it.
//!
//! One transmitter is one hit, with true figures. Noise is none, however it changes. The stated limit is the real one.

mod changing_noise;
mod interference;
mod mixtures;
mod sky;
mod transmitters;
