//! A signal's *strength*: the value by which its kind is judged, over that kind's threshold. It is 1 for a
//! signal that is only just reported, so it can rank signals of different kinds.

use crate::formats::signal::{Detail, Kind, Signal};
use crate::formats::workunit::header::Header;

/// The value from which a kind is reported: `peak_power` for spikes, autocorrelations and triplets,
/// `null_chisqr` for Gaussians, and `snr / thresh` for pulses. It is 0 for a search that the header lacks.
pub(crate) fn threshold(header: &Header, kind: Kind) -> f64 {
    match kind {
        Kind::Spike => header.spike.thresh,
        Kind::Autocorr => header.autocorr.map_or(0.0, |(_, rules)| rules.thresh),
        Kind::Gaussian => header.gaussian.null_chisqr_thresh,
        Kind::Pulse => 1.0,
        Kind::Triplet => header.triplet.thresh,
    }
}

/// The strength of a value that is in the units of [`threshold`].
pub(crate) fn of_value(header: &Header, kind: Kind, value: f64) -> f64 {
    let strength = value / threshold(header, kind);
    if strength.is_finite() { strength } else { 0.0 }
}

/// The strength of a signal that was found under this header.
pub(crate) fn of_signal(header: &Header, signal: &Signal) -> f64 {
    let value = match signal.detail {
        Detail::Spike | Detail::Autocorr { .. } | Detail::Triplet { .. } => signal.peak_power,
        Detail::Gaussian { null_chisqr, .. } => null_chisqr,
        Detail::Pulse { snr, thresh, .. } => snr / thresh,
    };
    of_value(header, signal.kind(), value)
}
