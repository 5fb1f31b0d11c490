//! The header of one VDIF frame. It is eight little-endian words of 32 bits, or four if it is a *legacy* one.

use jiff::civil::{Date, Time};
use jiff::{SignedDuration, Span};

use crate::error::InputError;
use crate::formats::recording::{Encoding, Layout, NumberType};
use crate::formats::time;

/// The bytes that hold all the fields that we use.
pub(super) const READ_BYTES: usize = 20;
/// A frame's number within its second is under this.
pub(super) const FRAME_NUMBERS: u64 = 1 << 24;
pub(super) const MAX_CHANNELS: u64 = 1 << 16;
/// The extension of frames that were made from Mark 5B, and keep its other coding of samples.
const MARK_5B_EXTENSION: u32 = 0xab;

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    words: [u32; READ_BYTES / 4],
}

impl Header {
    pub fn new(bytes: [u8; READ_BYTES]) -> Self {
        let words = bytes.as_chunks().0;
        Self { words: std::array::from_fn(|index| u32::from_le_bytes(words[index])) }
    }

    fn field(self, word: usize, lowest_bit: u32, bits: u32) -> u32 {
        (self.words[word] >> lowest_bit) & ((1 << bits) - 1)
    }

    /// Whether the recorder says that the frame's samples are of no use.
    pub fn is_invalid(self) -> bool {
        self.field(0, 31, 1) == 1
    }

    fn is_legacy(self) -> bool {
        self.field(0, 30, 1) == 1
    }

    /// The whole seconds since the epoch.
    pub fn seconds(self) -> u64 {
        self.field(0, 0, 30).into()
    }

    /// In half-years since the start of 2000.
    fn epoch(self) -> u32 {
        self.field(1, 24, 6)
    }

    /// The frame's number within its second.
    pub fn number(self) -> u64 {
        self.field(1, 0, 24).into()
    }

    pub fn channels(self) -> u64 {
        1 << self.field(2, 24, 5)
    }

    /// The frame's length, with its header.
    pub fn frame_bytes(self) -> u64 {
        8 * u64::from(self.field(2, 0, 24))
    }

    fn is_complex(self) -> bool {
        self.field(3, 31, 1) == 1
    }

    fn part_bits(self) -> u64 {
        u64::from(self.field(3, 26, 5)) + 1
    }

    pub fn thread(self) -> u32 {
        self.field(3, 16, 10)
    }

    /// Says what the last four words mean.
    fn extension(self) -> u32 {
        if self.is_legacy() { 0 } else { self.field(4, 24, 8) }
    }

    pub fn header_bytes(self) -> u64 {
        if self.is_legacy() { 16 } else { 32 }
    }

    pub fn payload_bytes(self) -> u64 {
        self.frame_bytes().saturating_sub(self.header_bytes())
    }

    /// The sample rate of a channel, which only extensions 1 and 3 state.
    pub fn rate_hz(self) -> Option<f64> {
        let unit_hz = if self.field(4, 23, 1) == 1 { 1e6 } else { 1e3 };
        let bandwidth_hz = unit_hz * f64::from(self.field(4, 0, 23));
        let is_stated = [1, 3].contains(&self.extension()) && bandwidth_hz > 0.0;
        is_stated.then_some(if self.is_complex() { bandwidth_hz } else { 2.0 * bandwidth_hz })
    }

    /// The fields that all frames of a file share, by the names that messages give them.
    fn shared_fields(self) -> [(&'static str, u64); 6] {
        [
            ("frame length", self.frame_bytes()),
            ("header length", self.header_bytes()),
            ("channels", self.channels()),
            ("bits in a sample", self.part_bits()),
            ("complex flag", self.is_complex().into()),
            ("epoch", self.epoch().into()),
        ]
    }

    /// Whether the two can be frames of one file.
    pub fn is_like(self, other: Self) -> bool {
        self.difference(other).is_none()
    }

    /// The first shared field in which the two differ, with its value in each.
    pub fn difference(self, other: Self) -> Option<(&'static str, [u64; 2])> {
        let mut pairs = self.shared_fields().into_iter().zip(other.shared_fields());
        let ((name, own), (_, others)) = pairs.find(|((_, own), (_, others))| own != others)?;
        Some((name, [own, others]))
    }

    /// Fails unless the frame has room for samples after its header.
    pub fn check_length(self) -> Result<(), InputError> {
        if self.payload_bytes() == 0 {
            let cause = format!("is {} bytes, which leaves no room for samples", self.frame_bytes());
            return Err(InputError::new("frame length", cause));
        }
        Ok(())
    }

    /// How the samples lie in a frame: `[time][channel][part]`, from the lowest bit of each byte up.
    pub fn layout(self) -> Result<Layout, InputError> {
        if self.extension() == MARK_5B_EXTENSION {
            return Err(InputError::new("extension", "is 0xab, for Mark 5B's samples, which cannot be read"));
        }
        let part_bits = self.part_bits();
        if !part_bits.is_power_of_two() {
            let cause = format!("are {part_bits}, but must be 1, 2, 4, 8, 16 or 32");
            return Err(InputError::new("bits in a sample", cause));
        }
        let encoding =
            Encoding { complex: self.is_complex(), ..Encoding::complex(NumberType::Unsigned, part_bits) };
        let layout = Layout::interleaved(encoding, self.channels(), 1);
        if !(8 * self.payload_bytes()).is_multiple_of(layout.time_bits) {
            let cause = format!(
                "is {} bytes, which hold no whole number of samples with {} channels of {part_bits} bits",
                self.frame_bytes(),
                self.channels()
            );
            return Err(InputError::new("frame length", cause));
        }
        Ok(layout)
    }

    /// The Julian date, in UTC, of this many seconds after the epoch. VDIF counts leap seconds, and a Julian date does not.
    pub fn jd_after_epoch(self, seconds: u64) -> Option<f64> {
        let months = Span::new().months(6 * i64::from(self.epoch()));
        let epoch = Date::constant(2000, 1, 1).checked_add(months).ok()?;
        let counted =
            epoch.to_datetime(Time::MIN).checked_add(SignedDuration::from_secs(seconds as i64)).ok()?;
        let leaps_until = |date: Date| {
            sofars::ts::dat(date.year().into(), date.month().into(), date.day().into(), 0.0).ok()
        };
        let utc_by = |date: Date| {
            let leaps = leaps_until(date)? - leaps_until(epoch)?;
            counted.checked_sub(SignedDuration::from_secs(leaps as i64)).ok()
        };
        // Just before a leap second the count has reached the next day already, so the date is found first.
        let date = utc_by(counted.date())?.date();
        time::jd_of_utc(utc_by(date)?)
    }
}
