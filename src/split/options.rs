//! The caller's choices for splitting a recording.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;

use crate::formats::survey::Survey;

/// What to cut from a recording, and how. Start from the default and change what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplitOptions {
    /// Make only the workunits that hold some of these frequencies.
    pub frequencies_hz: Option<RangeInclusive<f64>>,
    /// Use only these channels, counted from 0.
    pub channels: Option<Vec<usize>>,
    /// Use only this polarisation, 0 or 1.
    pub polarisation: Option<usize>,
    /// Use only this span of time, counted from the recording's start.
    pub times_s: Option<RangeInclusive<f64>>,
    /// How many subbands a channel is cut into: a power of two. By default each is near 10 kHz wide.
    pub subbands: Option<usize>,
    /// The bits in each sample of a workunit: 2, 4 or 8. The default is 4.
    pub bits_per_sample: usize,
    /// Use 8 bits in place of 4 in a subband whose carriers would have harmonics. This is the default.
    pub more_bits_for_carriers: bool,
    /// Right ascension in hours and declination in degrees, at the recording's start.
    pub pointing: Option<[f64; 2]>,
    /// The beam's half-power width, in the middle of the band.
    pub beam_width_degrees: Option<f64>,
    /// The antenna stood still while the sky drifted past. By default it tracked one point in the sky.
    pub fixed_antenna: bool,
    /// Each header asks for this survey, in place of version 8's search.
    pub survey: Option<Survey>,
    /// Each header's chirp limit for all FFT lengths, and its limit for all but the longest two. By default they are
    /// version 8's, or lower in a very narrow band.
    pub chirp_limits_hz_per_s: Option<[f64; 2]>,
    /// The most threads to use. By default there is one for each core. Any number gives the same workunits.
    pub threads: Option<NonZeroUsize>,
}

impl Default for SplitOptions {
    fn default() -> Self {
        Self {
            frequencies_hz: None,
            channels: None,
            polarisation: None,
            times_s: None,
            subbands: None,
            bits_per_sample: 4,
            more_bits_for_carriers: true,
            pointing: None,
            beam_width_degrees: None,
            fixed_antenna: false,
            survey: None,
            chirp_limits_hz_per_s: None,
            threads: None,
        }
    }
}
