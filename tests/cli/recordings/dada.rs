//! DADA, written from its description.

use num_complex::Complex64;
use serde_json::json;

use super::channel::{Channel, LOST};
use super::writers::{RATE_HZ, conjugated, iq, lasting_tone, noise};
use super::{NEAR_TONE, STRICT, assert_describes, assert_has_lasting_tone, assert_warns};
use crate::support::Folder;

const USUAL_KEYS: &str = "HEADER=DADA HDR_SIZE=4096 FREQ=1420 BW=0.032 TSAMP=31.25 NBIT=8 NDIM=2 NPOL=1 NCHAN=1 \
                          UTC_START=2020-01-02-03:04:05 OBS_OFFSET=0 SOURCE=unset";

/// A header and these bytes. `keys` are words such as `NPOL=2`, and come before the usual ones.
fn block(keys: &str, samples: &[u8]) -> Vec<u8> {
    let words = keys.split_whitespace().chain(USUAL_KEYS.split_whitespace());
    let lines = words.map(|word| word.replace('=', "  ") + "  # a comment\n");
    let mut bytes = lines.collect::<String>().into_bytes();
    bytes.resize(4096, 0);
    [&bytes, samples].concat()
}

fn from_signed_bytes(bytes: &[u8]) -> Vec<Complex64> {
    let part = |byte: u8| f64::from(byte as i8);
    bytes.chunks(2).map(|parts| Complex64::new(part(parts[0]), part(parts[1]))).collect()
}

#[test]
fn each_order_gives_the_right_channel_and_polarisation() {
    let folder = Folder::with(&[]);
    let bytes = iq(&noise(1)[..3000 * 24], "i8");
    for (order, place) in [("", 12 + 2), ("ORDER=TFP", 2 * 2 + 1)] {
        folder.write("x.dada", block(&format!("NPOL=2 NCHAN=12 BW=0.384 {order}"), &bytes));
        let wanted = Vec::from_iter(from_signed_bytes(&bytes).into_iter().skip(place).step_by(24));
        let channel =
            Channel { offset_hz: -3.5 * RATE_HZ, number: 2, polarisation: 1, ..Channel::only(wanted) };
        channel.assert_is_in(&folder, "x.dada");
    }
}

#[test]
fn a_tone_comes_back_from_a_negative_bandwidth_of_complex_or_real_samples() {
    let folder = Folder::with(&[]);
    let tone = lasting_tone(|_| 100.0);
    // The first of two descending channels is the upper one, and the observation began 5 s before this file.
    let both = conjugated(&tone).into_iter().zip(noise(2)).flat_map(<[Complex64; 2]>::from);
    let keys = "NCHAN=2 BW=-0.064 FREQ=1419.984 UTC_START=2020-01-02-03:04:00 OBS_OFFSET=640000";
    folder.write("complex.dada", block(keys, &iq(&Vec::from_iter(both), "i8")));
    // The real part alone holds the band below the centre, upside down.
    let real = Vec::from_iter(iq(&tone, "i8").into_iter().step_by(2));
    folder.write("real.000", block("NDIM=1 BW=-0.016 FREQ=1419.992", &real));
    for name in ["complex.dada", "real.000"] {
        assert_has_lasting_tone(&folder.run(&format!("tones {name} {NEAR_TONE}")).exits(0).json());
    }
}

#[test]
fn a_receivers_offset_is_no_tone_at_the_top_of_an_inverted_band_of_real_samples() {
    let folder = Folder::with(&[]);
    let samples =
        Vec::from_iter(noise(1)[..1 << 16].iter().map(|sample| (15.0 * sample.re + 12.0) as i8 as u8));
    folder.write("x.dada", block("NDIM=1 BW=-0.016", &samples));
    let found = folder.run(&format!("tones x.dada --max-drift 1 {STRICT}")).exits(0).json();
    assert_eq!(found["hits"], json!([]));
}

#[test]
fn blocks_are_joined_to_the_sample_in_one_file_or_in_several() {
    let folder = Folder::with(&[]);
    let bytes = iq(&noise(1)[..6000], "i8");
    // The second overlaps the first, and the third follows a gap.
    let blocks = [0..4000, 3900..7900, 8000..12000]
        .map(|range| block(&format!("FILE_SIZE=4000 OBS_OFFSET={}", range.start), &bytes[range]));
    folder.write("whole.dada", blocks.concat());
    for (name, block) in ["c.dada", "a.dada", "b.dada"].into_iter().zip(blocks) {
        folder.write(name, block);
    }
    let mut wanted = from_signed_bytes(&bytes);
    wanted[3950..4000].fill(LOST);
    let channel = Channel::only(wanted);
    channel.assert_is_in(&folder, "whole.dada");
    channel.assert_is_in(&folder, "a.dada b.dada c.dada");
}

#[test]
fn a_file_that_is_cut_short_is_used_and_a_damaged_one_is_refused_with_its_key() {
    let folder = Folder::with(&[]);
    let samples = iq(&noise(1)[..2000], "i8");
    folder.write("x.dada", block("FILE_SIZE=8000", &samples[..3999]));
    let facts =
        assert_describes(folder.run("inspect x.dada --json"), &json!({ "samples": 1999, "target": null }));
    assert_warns(&facts, "cut short: 3999 of FILE_SIZE 8000");

    let assert_refused = |content: &[u8], cause: &str| {
        folder.write("x.dada", content);
        folder.run("split x.dada --dry-run").exits(2).complains(cause);
    };
    let damaged = "HDR_SIZE=99999999999 HDR_SIZE=20000 NBIT=2 NDIM=3 NPOL=4 NCHAN=1e12 TSAMP=0 FREQ=high OBS_OFFSET=3 \
                   UTC_START=today INSTRUMENT=MKBF STATE=Intensity";
    for key in damaged.split_whitespace() {
        assert_refused(&block(key, &samples), &format!("{}: ", key.split('=').next().unwrap()));
    }
    assert_refused(&block("NCHAN=2 BW=0.064 ORDER=FTP", &samples), "ORDER: ");
    assert_refused(&block("BW=1", &samples), "BW and NCHAN make it 1000000 Hz, so it must be given (--rate)");
    assert_refused(&block("", &[])[..1000], "header is cut short");
    let first = block("FILE_SIZE=4000", &samples);
    assert_refused(
        &[first.clone(), block("FILE_SIZE=4000 FREQ=1", &samples)].concat(),
        "FREQ: changes in block 2",
    );
    assert_refused(&first.repeat(2), "OBS_OFFSET: does not rise");
}
