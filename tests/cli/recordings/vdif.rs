//! VDIF, written from its description.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};

use num_complex::Complex64;
use serde_json::json;

use super::channel::{Channel, LOST};
use super::writers::{CENTER_HZ, RATE_HZ, lasting_tone, noise};
use super::{NEAR_TONE, assert_describes, assert_has_lasting_tone, assert_warns};
use crate::support::Folder;

/// The seconds from the epoch 2020-01-01 to `START_JD`.
const START_S: u32 = 86400 + 11045;
const EPOCH: u32 = 40;
const FRAME_SAMPLES: usize = 320;
const FRAMES_PER_S: u32 = 100;

#[derive(Clone, Copy)]
struct Vdif {
    bits: u32,
    is_complex: bool,
    channels: usize,
    is_legacy: bool,
    states_rate: bool,
}

const PLAIN: Vdif = Vdif { bits: 8, is_complex: true, channels: 1, is_legacy: false, states_rate: true };

/// The value that a code stands for.
pub fn level(code: u8, bits: u32) -> f64 {
    match bits {
        1 => [-1.0, 1.0][usize::from(code)],
        2 => [-3.316505, -1.0, 1.0, 3.316505][usize::from(code)],
        4 => f64::from(code) - 8.0,
        _ => f64::from(code) - 127.5,
    }
}

impl Vdif {
    fn code(self, value: f64) -> u8 {
        let half = f64::from(1 << (self.bits - 1));
        let gain = (half / 6.0).max(1.0);
        (gain * value + half).clamp(0.0, 2.0 * half - 1.0) as u8
    }

    /// The samples as they come back from the file.
    fn rounded(self, samples: &[Complex64]) -> Vec<Complex64> {
        let part = |value: f64| level(self.code(value), self.bits);
        samples.iter().map(|sample| Complex64::new(part(sample.re), part(sample.im))).collect()
    }

    /// `samples` are `[time][channel]`, and `tick` counts frames from the start.
    fn frame(self, tick: u32, thread: u32, samples: &[Complex64]) -> Vec<u8> {
        let parts_in_sample = 1 + usize::from(self.is_complex);
        let parts =
            samples.iter().flat_map(|sample| [sample.re, sample.im].into_iter().take(parts_in_sample));
        let codes = Vec::from_iter(parts.map(|value| self.code(value)));
        let byte =
            |codes: &[u8]| (0..).zip(codes).map(|(index, code)| code << (index * self.bits)).sum::<u8>();
        let payload = Vec::from_iter(codes.chunks(8 / self.bits as usize).map(byte));

        let header_words = if self.is_legacy { 4 } else { 8 };
        let bandwidth_khz = RATE_HZ as u32 / if self.is_complex { 1000 } else { 2000 };
        let mut words = [0; 8];
        words[0] = u32::from(self.is_legacy) << 30 | (START_S + tick / FRAMES_PER_S);
        words[1] = EPOCH << 24 | (tick % FRAMES_PER_S);
        words[2] = self.channels.ilog2() << 24 | ((4 * header_words + payload.len()) / 8) as u32;
        words[3] = u32::from(self.is_complex) << 31 | (self.bits - 1) << 26 | thread << 16;
        words[4] = if self.states_rate { 1 << 24 | bandwidth_khz } else { 0 };
        words[..header_words].iter().flat_map(|word| word.to_le_bytes()).chain(payload).collect()
    }

    /// The frames of these threads, which take turns. Their numbers are 1, 3, 5 and so on.
    fn frames(self, threads: &[&[Complex64]]) -> Vec<Vec<u8>> {
        let count = FRAME_SAMPLES * self.channels;
        let mut frames = Vec::new();
        for tick in 0..threads[0].len() / count {
            for (thread, samples) in (1..).step_by(2).zip(threads) {
                frames.push(self.frame(tick as u32, thread, &samples[tick * count..][..count]));
            }
        }
        frames
    }
}

#[test]
fn every_sample_type_gives_its_levels_from_the_right_thread_and_channel() {
    let folder = Folder::with(&[]);
    let samples = noise(1);
    for (bits, is_complex, channels) in [
        (1, false, 4),
        (1, true, 2),
        (2, false, 2),
        (2, true, 4),
        (4, false, 2),
        (4, true, 16),
        (8, false, 16),
    ] {
        let vdif = Vdif { bits, is_complex, channels, is_legacy: bits == 4, states_rate: true };
        let threads = Vec::from_iter(samples.chunks(10 * FRAME_SAMPLES * channels).take(3));
        folder.write("x.vdif", vdif.frames(&threads).concat());
        let wanted = Vec::from_iter(threads[1].iter().copied().skip(1).step_by(channels));
        let width_hz = if is_complex { RATE_HZ } else { RATE_HZ / 2.0 };
        let offset_hz = (1.5 - channels as f64 / 2.0) * width_hz;
        let channel =
            Channel { is_complex, offset_hz, number: channels + 1, ..Channel::only(vdif.rounded(&wanted)) };
        channel.assert_is_in(&folder, "x.vdif");
    }
}

#[test]
fn frames_that_are_missing_invalid_or_damaged_are_lost_and_the_others_keep_their_times() {
    let folder = Folder::with(&[]);
    let samples = noise(1);
    let threads = Vec::from_iter(samples.chunks(30 * FRAME_SAMPLES).take(2));
    let mut frames = PLAIN.frames(&threads);
    let of_second_thread = |tick: usize| 2 * tick + 1;
    frames[of_second_thread(4)][3] |= 0x80;
    frames[of_second_thread(9)][8] ^= 1;
    frames[of_second_thread(12)][2] ^= 0x40;
    frames.remove(of_second_thread(20));
    frames[..6].reverse();
    frames.swap(30, 50);
    folder.write("x.vdif", frames.concat());

    let mut wanted = PLAIN.rounded(threads[1]);
    for tick in [4, 9, 12, 20] {
        wanted[tick * FRAME_SAMPLES..][..FRAME_SAMPLES].fill(LOST);
    }
    Channel { polarisation: 1, ..Channel::only(wanted) }.assert_is_in(&folder, "x.vdif");
    let facts = folder.run("inspect x.vdif --json").exits(0).json();
    for warning in ["1 of 60 frames are missing", "marked invalid", "frame length: is 672", "polarisations"] {
        assert_warns(&facts, warning);
    }
}

#[test]
fn a_tone_comes_back_from_either_sideband_of_real_samples_with_a_counted_rate() {
    let folder = Folder::with(&[]);
    let vdif = Vdif { bits: 2, is_complex: false, states_rate: false, ..PLAIN };
    // The real part alone holds the band below the centre, upside down.
    let lower = lasting_tone(|_| 100.0);
    let upper =
        Vec::from_iter(lower.iter().zip([1.0, -1.0].iter().cycle()).map(|(sample, sign)| sample * sign));
    for (samples, flag) in [(upper, ""), (lower, "--mirrored")] {
        let mut frames = vdif.frames(&[&samples]);
        frames.drain(700..720);
        folder.write("x.bin", frames.concat());
        let center_hz = CENTER_HZ - RATE_HZ / 4.0;
        assert_has_lasting_tone(
            &folder.run(&format!("tones x.bin --center {center_hz} {flag} {NEAR_TONE}")).exits(0).json(),
        );
    }
}

#[test]
fn files_that_follow_each_other_are_joined_to_the_frame() {
    let folder = Folder::with(&[]);
    let samples = &noise(1)[..20 * FRAME_SAMPLES];
    let frames = PLAIN.frames(&[samples]);
    folder.write("b.vdif", frames[..9].concat());
    folder.write("a.vdif", frames[10..].concat());
    let mut wanted = PLAIN.rounded(samples);
    wanted[9 * FRAME_SAMPLES..][..FRAME_SAMPLES].fill(LOST);
    Channel::only(wanted).assert_is_in(&folder, "a.vdif b.vdif");
}

#[test]
fn a_long_gap_is_a_break_and_a_short_file_needs_its_rate() {
    let folder = Folder::with(&[]);
    let samples = &noise(1)[..FRAME_SAMPLES];
    let ticks = (30..3000).chain(100_050..101_000);
    folder.write("x.vdif", Vec::from_iter(ticks.flat_map(|tick| PLAIN.frame(tick, 0, samples))));
    let facts = json!({ "breaks": 1, "samples": 3920 * 320, "start_utc": "2020-01-02T03:04:05.300Z", "warnings": [] });
    assert_describes(folder.run("inspect x.vdif --json"), &facts);

    let unstated = Vdif { states_rate: false, ..PLAIN };
    folder.write("x.vdif", Vec::from_iter((30..60).flat_map(|tick| unstated.frame(tick, 0, samples))));
    assert_describes(
        folder.run("inspect x.vdif --json"),
        &json!({ "sample_rate_hz": null, "start_jd": null }),
    );
    folder.run("tones x.vdif --center 1G").exits(2).complains("must be given (--rate)");
    folder.run("tones x.vdif --rate 32k").exits(2).complains("must be given (--center)");
    folder.run("inspect x.vdif --rate 33k").exits(2).complains("whole frames of 320 samples (--rate)");
    folder.run("inspect x.vdif --rate 16k").exits(2).complains("a frame number is 59 (--rate)");
}

#[test]
fn a_file_that_is_cut_short_or_has_a_long_empty_end_is_used_as_far_as_it_goes() {
    let folder = Folder::with(&[]);
    let bytes = PLAIN.frames(&[&noise(1)[..10 * FRAME_SAMPLES]]).concat();
    folder.write("x.vdif", &bytes[..bytes.len() - 100]);
    let facts = assert_describes(folder.run("inspect x.vdif --json"), &json!({ "samples": 9 * 320 }));
    assert_warns(&facts, "the last frame is cut short");

    // Where a file system has holes this takes no room, but reading each of its 25 million headers would take minutes.
    let mut file = File::create(folder.path("x.vdif")).unwrap();
    file.write_all(&bytes).unwrap();
    file.seek(SeekFrom::Start(if cfg!(unix) { 16 << 30 } else { 16 << 20 })).unwrap();
    file.write_all(&[0]).unwrap();
    let facts = assert_describes(folder.run("inspect x.vdif --json"), &json!({ "samples": 10 * 320 }));
    assert_warns(&facts, "are no frames with a valid header");
}

#[test]
fn a_damaged_file_is_refused_with_its_field() {
    let folder = Folder::with(&[]);
    let frames = PLAIN.frames(&[&noise(1)[..10 * FRAME_SAMPLES]]);
    let assert_refused = |content: &[u8], cause: &str| {
        folder.write("x.vdif", content);
        folder.run("split x.vdif --center 1G --dry-run").exits(2).complains(cause);
    };
    let with_byte = |count: usize, offset: usize, byte: u8| {
        let mut frames = frames.clone();
        frames[..count].iter_mut().for_each(|frame| frame[offset] = byte);
        frames.concat()
    };
    assert_refused(&with_byte(1, 8, 4), "frame length: is 32 bytes, which leaves no room");
    assert_refused(&with_byte(1, 8, 80), "frame length: is 640 in the first valid frame");
    assert_refused(&with_byte(1, 10, 0xff), "frame length: is 133694112 bytes, but the file has only 6720");
    assert_refused(&with_byte(1, 11, 1), "channels: is 2 in the first valid frame, but 1 in another");
    assert_refused(&with_byte(10, 11, 31), "2147483648 channels");
    assert_refused(&with_byte(10, 15, 4 << 2), "bits in a sample: are 5");
    assert_refused(&with_byte(10, 19, 0xab), "Mark 5B");
    assert_refused(&frames[0][..10], "header: is cut short");

    let ticks = (0..3000).chain(0..3000);
    let samples = &noise(1)[..FRAME_SAMPLES];
    assert_refused(
        &Vec::from_iter(ticks.flat_map(|tick| PLAIN.frame(tick, 0, samples))),
        "seconds: run back",
    );
}
