//! What a search would take.

/// The program, its threads' stacks and its tables.
pub(super) const PROGRAM_BYTES: u64 = 40 << 20;

pub(crate) struct Forecast {
    pub memory_bytes: u64,
    pub temporary_file_bytes: u64,
    /// The time for a recording without interference. Each subband that has hits takes a few times as long.
    pub seconds: f64,
}
