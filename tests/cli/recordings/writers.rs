//! Recordings written from each format's description, with no code of the product's.

use std::f64::consts::TAU;

use num_complex::Complex64;
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde_json::json;

pub const RATE_HZ: f64 = 32000.0;
/// Each of four subbands gets 2¹⁷ samples from these.
pub const SAMPLES: usize = 15 << 15;
pub const CENTER_HZ: f64 = 1420e6;
/// 2020-01-02T03:04:05Z.
pub const START_JD: f64 = 2_458_850.5 + START_S / 86400.0;
const START_S: f64 = 11045.0;

/// The tone is in a subband below the middle, drifts, and is on for the third quarter only.
pub const OFFSET_HZ: f64 = -6543.21;
pub const DRIFT_HZ_PER_S: f64 = 1.3;
pub const ON_S: std::ops::Range<f64> = 7.68..11.52;

/// A gap that was passed over would break a track with this drift.
pub const FAST_DRIFT_HZ_PER_S: f64 = 3.5;

/// Gaussian noise in which the real and imaginary parts each have a standard deviation of 1.
pub fn noise(seed: u64) -> Vec<Complex64> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut uniform = || (f64::from(random.next_u32()) + 0.5) / 2f64.powi(32);
    (0..SAMPLES).map(|_| Complex64::from_polar((-2.0 * uniform().ln()).sqrt(), TAU * uniform())).collect()
}

/// The drifting tone in noise. A rising phase is a frequency above the centre.
pub fn tone_in_noise() -> Vec<Complex64> {
    let tone = |time_s: f64| {
        let turns = (OFFSET_HZ + 0.5 * DRIFT_HZ_PER_S * time_s) * time_s;
        Complex64::from_polar(if ON_S.contains(&time_s) { 0.1 } else { 0.0 }, TAU * turns)
    };
    noise(1).into_iter().enumerate().map(|(at, noise)| noise + tone(at as f64 / RATE_HZ)).collect()
}

/// Noise with a tone that drifts fast and is on throughout. `cn0_hz` gives its strength at each time.
pub fn lasting_tone(cn0_hz: impl Fn(f64) -> f64) -> Vec<Complex64> {
    let tone = |time_s: f64| {
        let turns = (OFFSET_HZ + 0.5 * FAST_DRIFT_HZ_PER_S * time_s) * time_s;
        Complex64::from_polar((2.0 * cn0_hz(time_s) / RATE_HZ).sqrt(), TAU * turns)
    };
    noise(1).into_iter().enumerate().map(|(at, noise)| noise + tone(at as f64 / RATE_HZ)).collect()
}

/// The time that lies this long after [`START_JD`], as SigMF states it.
pub fn datetime(seconds: f64) -> String {
    let in_day_s = START_S + seconds;
    let minutes = (in_day_s / 60.0) as u32;
    format!("2020-01-02T{:02}:{:02}:{:09.6}Z", minutes / 60, minutes % 60, in_day_s % 60.0)
}

pub fn conjugated(samples: &[Complex64]) -> Vec<Complex64> {
    samples.iter().map(Complex64::conj).collect()
}

/// The samples as bytes, I then Q, in a number type as SigMF names it.
pub fn iq(samples: &[Complex64], number: &str) -> Vec<u8> {
    let part = |value: f64| {
        let mut bytes = match number.split('_').next().unwrap() {
            "u8" => vec![(20.0 * value + 128.0) as u8],
            "i8" => vec![(20.0 * value).round() as i8 as u8],
            "u16" => ((3e3 * value + 32768.0) as u16).to_le_bytes().into(),
            "i16" => ((3e3 * value) as i16).to_le_bytes().into(),
            "i24" => ((1e6 * value) as i32).to_le_bytes()[..3].into(),
            "u32" => ((1e8 * value + 2f64.powi(31)) as u32).to_le_bytes().into(),
            "i32" => ((1e8 * value) as i32).to_le_bytes().into(),
            "f32" => (1e-4 * value as f32).to_le_bytes().into(),
            _ => value.to_le_bytes().to_vec(),
        };
        if number.ends_with("_be") {
            bytes.reverse();
        }
        bytes
    };
    samples.iter().flat_map(|sample| [sample.re, sample.im]).flat_map(part).collect()
}

pub fn sigmf_meta(datatype: &str) -> serde_json::Value {
    json!({
        "global": { "core:datatype": datatype, "core:sample_rate": RATE_HZ, "other:key": 1 },
        "captures": [{ "core:frequency": CENTER_HZ, "core:datetime": "2020-01-02T03:04:05Z" }],
    })
}

pub fn chunk(name: &str, body: &[u8]) -> Vec<u8> {
    [name.as_bytes(), &(body.len() as u32).to_le_bytes(), body, &[0][..body.len() % 2]].concat()
}

pub fn fmt_chunk(tag: u16, bits: u16) -> Vec<u8> {
    let rate = RATE_HZ as u32;
    let frame = bits / 4;
    let halves = |number: u32| [number as u16, (number >> 16) as u16];
    let words = [[tag, 2], halves(rate), halves(rate * u32::from(frame)), [frame, bits]];
    chunk("fmt ", &words.concat().into_iter().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
}

pub fn auxi_chunk() -> Vec<u8> {
    let time: Vec<u8> = [2020u16, 1, 4, 2, 3, 4, 5, 0].into_iter().flat_map(u16::to_le_bytes).collect();
    chunk("auxi", &[&time, &time, &(CENTER_HZ as u32).to_le_bytes()[..], &[0; 32]].concat())
}

pub fn riff(chunks: &[Vec<u8>]) -> Vec<u8> {
    chunk("RIFF", &[b"WAVE", &chunks.concat()[..]].concat())
}

/// A GUPPI scan of three channels and two polarisations. The tone is in the last of each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Guppi {
    pub bits: usize,
    pub descending: bool,
    pub high_bits_first: bool,
    pub direct_io: bool,
    pub time_major: bool,
    pub overlap: usize,
}

impl Guppi {
    pub const BLOCKS: usize = 64;
    const KEPT: usize = SAMPLES / Self::BLOCKS;
    /// The scan began this many blocks before the first that is written.
    const EARLIER: usize = 125;

    pub fn blocks(self) -> Vec<Vec<u8>> {
        let tone = if self.descending { conjugated(&tone_in_noise()) } else { tone_in_noise() };
        let noise = noise(2);
        let times = Self::KEPT + self.overlap;
        let block = |block: usize| {
            let both = |index: usize| {
                let channel = if self.time_major { index % 3 } else { index / times };
                let time = if self.time_major { index / 3 } else { index % times };
                // What overlaps is never used, so it need not be right.
                let at = if time < Self::KEPT { block * Self::KEPT + time } else { 0 };
                self.pack([noise[at], if channel == 2 { tone[at] } else { noise[SAMPLES - 1 - at] }])
            };
            let data: Vec<u8> = (0..3 * times).flat_map(both).collect();
            [self.header(block, data.len()), data].concat()
        };
        (0..Self::BLOCKS).map(block).collect()
    }

    fn pack(self, both: [Complex64; 2]) -> Vec<u8> {
        let nibble = |value: f64| (2.5 * value).round().clamp(-8.0, 7.0) as i8 as u8 & 15;
        let code = |value: f64| [0.98, 0.0, -0.98].iter().filter(|&&edge| value < edge).count() as u8;
        match self.bits {
            2 => {
                let mut codes = [both[0].re, both[0].im, both[1].re, both[1].im].map(code);
                if !self.high_bits_first {
                    codes.reverse();
                }
                vec![codes.into_iter().fold(0, |byte, code| byte << 2 | code)]
            }
            4 => both.map(|sample| nibble(sample.re) << 4 | nibble(sample.im)).into(),
            8 => iq(&both, "i8"),
            _ => iq(&both, "i16"),
        }
    }

    fn header(self, block: usize, size: usize) -> Vec<u8> {
        let channel_mhz = if self.descending { -RATE_HZ } else { RATE_HZ } / 1e6;
        let cards = [
            "BACKEND = 'GUPPI   '".to_owned(),
            format!("PKTFMT  = '{}'", if self.time_major { "SIMPLE" } else { "1SFA" }),
            format!("NBITS   = {:20}", self.bits),
            "NPOL    = '4       '".to_owned(),
            "OBSNCHAN= 3".to_owned(),
            format!("OBSFREQ = {}", CENTER_HZ / 1e6 - channel_mhz),
            format!("OBSBW   = '{}'", 3.0 * channel_mhz),
            format!("TBIN    = {:E}", 1.0 / RATE_HZ),
            format!("OVERLAP = {}", self.overlap),
            format!("DIRECTIO= '{} '", u8::from(self.direct_io)),
            "RA_STR  = '05:30:00.0'".to_owned(),
            "DEC_STR = '-00:30:00.0'".to_owned(),
            "STT_IMJD= 58850".to_owned(),
            format!("STT_SMJD= {}", START_S - (Self::EARLIER * Self::KEPT) as f64 / RATE_HZ),
            format!("PKTIDX  = {}", 256 * (Self::EARLIER + block)),
            format!("BLOCSIZE= {size}"),
            "END".to_owned(),
        ];
        let mut header: Vec<u8> = cards.iter().flat_map(|card| format!("{card:80}").into_bytes()).collect();
        header.resize(header.len().next_multiple_of(if self.direct_io { 512 } else { 1 }), 0);
        header
    }
}

/// One channel of 20 kHz, which starts at 2023-11-14T22:13:20Z. Later cards override these.
pub const CARDS: &str = "OBSFREQ=1420 OBSBW=0.02 OBSNCHAN=1 NPOL=1 NBITS=8 STT_IMJD=60262 STT_SMJD=80000";

/// A GUPPI block for each of these values of `PKTIDX`. Header and data are padded to these multiples.
pub fn guppi(cards: &str, packets: &[u64], data: &[u8], padding: [usize; 2]) -> Vec<u8> {
    let block = |packet: &u64| {
        let cards = format!("{cards} BLOCSIZE={} PKTIDX={packet}", data.len());
        let cards = cards.split_whitespace().map(|card| card.split_once('=').unwrap());
        let header: String = cards.map(|(key, value)| format!("{key:8}= {value:70}")).collect();
        let mut parts = [format!("{header}{:80}", "END").into_bytes(), data.to_vec()];
        for (part, size) in parts.iter_mut().zip(padding) {
            part.resize(part.len().next_multiple_of(size), 0);
        }
        parts.concat()
    };
    packets.iter().flat_map(block).collect()
}
