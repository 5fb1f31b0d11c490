//! Decodes a filterbank's bits into values.

use std::fmt;

/// How one value is stored. It is little-endian, and of several in one byte the first is in the lowest bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ValueType {
    /// It has 1, 2, 4, 8, 16 or 32 bits.
    Unsigned(usize),
    /// It has 8, 16 or 32 bits.
    Signed(usize),
    /// It has 32 or 64 bits.
    Float(usize),
}

impl ValueType {
    pub fn bits(self) -> usize {
        match self {
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits) => bits,
        }
    }

    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::Signed(_))
    }

    /// Fills `out` with the values that start at this bit of the first byte.
    pub fn decode(self, bytes: &[u8], first_bit: usize, out: &mut [f32]) {
        match self {
            Self::Float(32) => decode_whole(bytes, out, f32::from_le_bytes),
            Self::Float(_) => decode_whole(bytes, out, |value| f64::from_le_bytes(value) as f32),
            Self::Signed(8) => decode_whole(bytes, out, |value| i8::from_le_bytes(value).into()),
            Self::Signed(16) => decode_whole(bytes, out, |value| i16::from_le_bytes(value).into()),
            Self::Signed(_) => decode_whole(bytes, out, |value| i32::from_le_bytes(value) as f32),
            Self::Unsigned(8) => decode_whole(bytes, out, |[value]| value.into()),
            Self::Unsigned(16) => decode_whole(bytes, out, |value| u16::from_le_bytes(value).into()),
            Self::Unsigned(32) => decode_whole(bytes, out, |value| u32::from_le_bytes(value) as f32),
            Self::Unsigned(bits) => {
                for (out, bit) in out.iter_mut().zip((first_bit..).step_by(bits)) {
                    *out = (bytes[bit / 8] >> (bit % 8) & ((1 << bits) - 1)).into();
                }
            }
        }
    }
}

fn decode_whole<const BYTES: usize>(bytes: &[u8], out: &mut [f32], value: impl Fn([u8; BYTES]) -> f32) {
    for (out, &bytes) in out.iter_mut().zip(bytes.as_chunks().0) {
        *out = value(bytes);
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let kind = match self {
            Self::Unsigned(_) => "unsigned",
            Self::Signed(_) => "signed",
            Self::Float(_) => "float",
        };
        write!(out, "{}-bit {kind}", self.bits())
    }
}
