//! Decodes a recording's bits into samples.

use std::fmt;

use half::f16;
use num_complex::Complex32;

use super::IqFormat;

const TWO_BIT_LEVELS: [f32; 4] = [3.335875, 1.0, -1.0, -3.335875];
/// Unsigned codes rise with their values, and VDIF gives the outer ones another level.
const UNSIGNED_TWO_BIT_LEVELS: [f32; 4] = [-3.316505, -1.0, 1.0, 3.316505];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NumberType {
    Unsigned,
    Signed,
    Float,
}

/// How one sample is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Encoding {
    pub number: NumberType,
    /// The bits of a real or an imaginary part: 1, 2, 4, 8, 16, 24, 32 or 64.
    pub part_bits: u64,
    pub complex: bool,
    /// The most significant byte comes first, or with two bits, the most significant field.
    pub big_endian: bool,
}

/// Where the samples of one channel and polarisation lie among some bytes.
#[derive(Clone, Copy)]
pub(crate) struct Spacing {
    pub first_bit: usize,
    /// The bits from one sample to the next.
    pub step_bits: usize,
}

impl Encoding {
    pub fn complex(number: NumberType, part_bits: u64) -> Self {
        Self { number, part_bits, complex: true, big_endian: false }
    }

    pub fn bits(self) -> u64 {
        if self.complex { 2 * self.part_bits } else { self.part_bits }
    }

    /// A channel's sample rate over its width.
    pub fn samples_per_hz(self) -> f64 {
        if self.complex { 1.0 } else { 2.0 }
    }

    /// The least magnitude that a part has at either end of its range. Floats have no such end.
    pub fn full_scale(self) -> f32 {
        match (self.number, self.part_bits) {
            (NumberType::Float, _) => f32::INFINITY,
            (_, 1) => 1.0,
            (NumberType::Unsigned, 2) => UNSIGNED_TWO_BIT_LEVELS[3],
            (_, 2) => TWO_BIT_LEVELS[0],
            // These are read into the high bytes of 32 bits.
            (_, 24) => (i32::MAX - 255) as f32,
            (_, bits) => ((1u64 << (bits - 1)) - 1) as f32,
        }
    }

    /// Fills `out` with samples.
    pub fn decode(self, bytes: &[u8], spacing: Spacing, out: &mut [Complex32]) {
        match (self.number, self.part_bits) {
            (NumberType::Unsigned, 1 | 2 | 4) => self.decode_unsigned_fields(bytes, spacing, out),
            (_, 2 | 4) => self.decode_fields(bytes, spacing, out),
            (NumberType::Unsigned, 8) => {
                self.decode_parts(bytes, spacing, out, |[byte]| f32::from(byte) - 127.5)
            }
            (_, 8) => self.decode_parts(bytes, spacing, out, |[byte]| (byte as i8).into()),
            (NumberType::Unsigned, 16) => {
                self.decode_parts(bytes, spacing, out, |part| f32::from(u16::from_le_bytes(part)) - 32767.5)
            }
            (NumberType::Float, 16) => {
                // Unlike `to_f32`, this is inlined, and does not ask for the processor's features at each call.
                self.decode_parts(bytes, spacing, out, |part| f16::from_le_bytes(part).to_f32_const())
            }
            (_, 16) => self.decode_parts(bytes, spacing, out, |part| i16::from_le_bytes(part).into()),
            (_, 24) => {
                self.decode_parts(bytes, spacing, out, |[a, b, c]| i32::from_le_bytes([0, a, b, c]) as f32)
            }
            (NumberType::Unsigned, _) => self
                .decode_parts(bytes, spacing, out, |part| (i32::from_le_bytes(part) ^ i32::MIN) as f32 + 0.5),
            (NumberType::Signed, _) => {
                self.decode_parts(bytes, spacing, out, |part| i32::from_le_bytes(part) as f32)
            }
            (NumberType::Float, 32) => self.decode_parts(bytes, spacing, out, f32::from_le_bytes),
            (NumberType::Float, _) => {
                self.decode_parts(bytes, spacing, out, |part| f64::from_le_bytes(part) as f32)
            }
        }
    }

    /// Decodes samples whose parts are whole bytes. `value` converts one part from little-endian bytes.
    fn decode_parts<const BYTES: usize>(
        self,
        bytes: &[u8],
        Spacing { first_bit, step_bits }: Spacing,
        out: &mut [Complex32],
        value: impl Fn([u8; BYTES]) -> f32,
    ) {
        let parts = bytes[first_bit / 8..].as_chunks::<BYTES>().0;
        let step = step_bits / 8 / BYTES;
        let part = |mut part: [u8; BYTES]| {
            if self.big_endian {
                part.reverse();
            }
            value(part)
        };
        if self.complex && step == 2 {
            // The usual case, in a form that vectorises.
            let out: &mut [f32] = bytemuck::cast_slice_mut(out);
            for (out, &bytes) in out.iter_mut().zip(parts) {
                *out = part(bytes);
            }
            return;
        }
        let mut parts = parts;
        let mut out = out;
        if self.complex && step == 4 && BYTES == 1 {
            // One of two 8-bit polarisations vectorises too, if the four bytes of each time are read as one word.
            let (words, rest) = parts.as_flattened().as_chunks::<4>();
            let (whole, last) = out.split_at_mut(words.len().min(out.len()));
            for (out, &word) in whole.iter_mut().zip(words) {
                let word = u32::from_le_bytes(word);
                *out = Complex32::new(value([word as u8; BYTES]), value([(word >> 8) as u8; BYTES]));
            }
            parts = rest.as_chunks().0;
            out = last;
        }
        for (out, parts) in out.iter_mut().zip(parts.chunks(step)) {
            let re = part(parts[0]);
            let im = if self.complex { part(parts[1]) } else { 0.0 };
            *out = Complex32::new(re, im);
        }
    }

    /// Decodes unsigned parts of under a byte. They fill each byte from its lowest bit up, and no sample spans two bytes.
    fn decode_unsigned_fields(
        self,
        bytes: &[u8],
        Spacing { first_bit, step_bits }: Spacing,
        out: &mut [Complex32],
    ) {
        let level = |bits: usize| {
            let code = bits & ((1 << self.part_bits) - 1);
            match self.part_bits {
                1 => 2.0 * code as f32 - 1.0,
                2 => UNSIGNED_TWO_BIT_LEVELS[code],
                _ => code as f32 - 8.0,
            }
        };
        let table: [Complex32; 256] = std::array::from_fn(|bits| {
            Complex32::new(level(bits), if self.complex { level(bits >> self.part_bits) } else { 0.0 })
        });
        for (out, bit) in out.iter_mut().zip((first_bit..).step_by(step_bits)) {
            *out = table[usize::from(bytes[bit / 8] >> (bit % 8))];
        }
    }

    /// Decodes signed samples of one byte or half a byte, through a look-up table for each half.
    fn decode_fields(self, bytes: &[u8], Spacing { first_bit, step_bits }: Spacing, out: &mut [Complex32]) {
        let sample = |half: usize, byte: usize| {
            let field = |index: usize| if self.big_endian { 3 - index } else { index };
            let level = |index: usize| TWO_BIT_LEVELS[byte >> (2 * field(2 * half + index)) & 3];
            match self.part_bits {
                2 => Complex32::new(level(0), level(1)),
                _ => Complex32::new((byte as i8 >> 4).into(), ((byte << 4) as i8 >> 4).into()),
            }
        };
        let tables: [[Complex32; 256]; 2] = [0, 1].map(|half| std::array::from_fn(|byte| sample(half, byte)));
        for (out, bit) in out.iter_mut().zip((first_bit..).step_by(step_bits)) {
            *out = tables[bit / 4 % 2][usize::from(bytes[bit / 8])];
        }
    }
}

impl From<IqFormat> for Encoding {
    fn from(format: IqFormat) -> Self {
        match format {
            IqFormat::Cu8 => Self::complex(NumberType::Unsigned, 8),
            IqFormat::Cs8 => Self::complex(NumberType::Signed, 8),
            IqFormat::Cs16 => Self::complex(NumberType::Signed, 16),
            IqFormat::Cf32 => Self::complex(NumberType::Float, 32),
        }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let number = format!("{:?}", self.number).to_lowercase();
        write!(out, "{} {}-bit {number}", if self.complex { "complex" } else { "real" }, self.part_bits)
    }
}
