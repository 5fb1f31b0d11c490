//! Small searches that between them use each shape of kernel that a full drift scan and a full stare do not.
//!
//! A compiler can be wrong at one FFT length and right at all others, so no shape stands for another.

use crate::formats::workunit::header::{ChirpRange, FFT_LENGTHS, Header};
use crate::v8::task::Task;

/// With this many samples, noise has a spike that is high enough for the coarse grid.
const LEAST_SAMPLES: usize = 1 << 17;
/// The chirp rates on each side of 0, which are enough for the coarse grid.
const RATES: f64 = 64.0;

/// The headers of those searches, made from that of a full stare.
pub(crate) fn rare_shapes(stare: &Task) -> Vec<Header> {
    let usual = &stare.plan.header;
    let header_for = |length: usize, autocorr| {
        let mut header = Header { lengths: vec![length], autocorr, ..usual.clone() };
        let step_hz_per_s = header.chirp_resolution * (header.band.sample_rate_hz / length as f64).powi(2);
        header.chirps = vec![ChirpRange { limit_hz_per_s: RATES * step_hz_per_s, lengths: length }];
        header.sample_count = LEAST_SAMPLES.max(length);
        // The coarse grid serves autocorrelations only where there is no search over time.
        header.triplet.max_window = 0;
        header.pulse.max_length = 0;
        header
    };
    let mut headers = Vec::new();
    for length in (FFT_LENGTHS.start().ilog2()..=FFT_LENGTHS.end().ilog2()).map(|bits| 1 << bits) {
        let autocorr = usual.autocorr.map(|(_, rules)| (length, rules));
        headers.push(header_for(length, autocorr));
        if usual.lengths.last().is_none_or(|&longest| length >= longest) {
            headers.push(header_for(length, None));
        }
    }
    // A window this long does not fit in any device's local memory.
    let length = *FFT_LENGTHS.start();
    let pulse = usual.pulse.clone();
    let chirps = vec![ChirpRange { limit_hz_per_s: 0.0, lengths: length }];
    headers.push(Header {
        sample_count: length * pulse.max_window,
        pulse,
        chirps,
        ..header_for(length, None)
    });
    headers
}
