//! What one subband has seen of a signal.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::tones::tone::Tone;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(in crate::tones) struct Sighting {
    pub tone: Tone,
    /// The centre of its channel.
    pub center_hz: f64,
    /// The time for which its track was in the subband, whether it was on or not. Its C/N0 is the mean over that.
    pub watched_s: Range<f64>,
    /// Whether it looks like the receiver's offset. Then it is a tone only if other subbands have its sidebands.
    pub may_be_offset: bool,
}

impl Sighting {
    /// Its C/N0 times that time.
    pub(super) fn energy(&self) -> f64 {
        self.tone.cn0_hz * (self.watched_s.end - self.watched_s.start)
    }
}
