//! Finds the samples at the end of one file with which the next one begins.

use std::ops::Range;

use num_complex::Complex32;

use crate::formats::recording::Recording;
use crate::formats::recording::reader::Reader;

/// Noise does not repeat this many samples by chance, even if each has only four bits.
const COMPARED: usize = 64;
/// How many places are tried with one read.
const PLACES_AT_ONCE: usize = 1 << 16;

/// How many of one recording's last samples a later one begins with, if that is an overlap within this range.
///
/// It gives `None` also if a file cannot be read. Whatever reads the samples later will say why.
pub(super) fn repeated_samples(earlier: &Recording, later: &Recording, overlap_s: Range<f64>) -> Option<u64> {
    let rate_hz = earlier.sample_rate_hz?;
    let last = earlier.segments.last()?;
    let next = later.segments.first()?;
    let mut opening = [Complex32::ZERO; COMPARED];
    Reader::new(later, next, 0, 0).read(0, &mut opening).ok()?;
    if opening.iter().all(|&sample| sample == opening[0]) {
        // A receiver that is stuck says nothing about the time.
        return None;
    }

    // Each of the two must have samples of its own.
    let most = ((overlap_s.end * rate_hz) as u64).min(last.samples().min(next.samples()).checked_sub(1)?);
    let fewest = ((overlap_s.start * rate_hz) as u64).max(COMPARED as u64);
    let places = last.samples() - most..(last.samples() + 1).checked_sub(fewest)?;
    let mut reader = Reader::new(earlier, last, 0, 0);
    let mut samples = Vec::new();
    for first in places.clone().step_by(PLACES_AT_ONCE) {
        let count = (places.end - first).min(PLACES_AT_ONCE as u64) as usize;
        samples.resize(count + COMPARED - 1, Complex32::ZERO);
        reader.read(i64::try_from(first).ok()?, &mut samples).ok()?;
        if let Some(place) = samples.windows(COMPARED).position(|window| window == opening) {
            return Some(last.samples() - first - place as u64);
        }
    }
    None
}
