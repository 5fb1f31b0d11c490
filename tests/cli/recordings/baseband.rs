//! The VDIF and DADA files in the corpus. The expected values are those that the Python package `baseband` reads.

use num_complex::Complex64;
use serde_json::json;

use super::assert_describes;
use super::channel::Channel;
use super::vdif::level;
use crate::support::{Folder, corpus, skip};

/// Copies a file of the corpus into the folder, and returns its bytes.
fn fetch(folder: &Folder, name: &str) -> Vec<u8> {
    let bytes = std::fs::read(corpus().unwrap().join("voltages").join(name)).unwrap();
    folder.write(name, &bytes);
    bytes
}

/// The values of one thread, in the order in which they are stored.
fn vdif_values(bytes: &[u8], frame_bytes: usize, thread: u8, bits: u32) -> Vec<f64> {
    let frames = bytes.chunks(frame_bytes).filter(|frame| frame[14] == thread);
    let codes_of =
        |&byte: &u8| (0..8 / bits).map(move |index| byte >> (index * bits) & (u8::MAX >> (8 - bits)));
    frames.flat_map(|frame| &frame[32..]).flat_map(codes_of).map(|code| level(code, bits)).collect()
}

fn dada_values(bytes: &[u8]) -> Vec<f64> {
    bytes[4096..].iter().map(|&byte| f64::from(byte as i8)).collect()
}

/// Real samples, each at this place among so many values.
fn real(values: &[f64], place: usize, per_time: usize) -> Channel {
    let samples = values.chunks(per_time).map(|time| time[place].into());
    Channel { is_complex: false, ..Channel::only(samples.collect()) }
}

/// The second of two complex samples at each time.
fn second_complex(values: &[f64]) -> Channel {
    Channel::only(values.chunks(4).map(|time| Complex64::new(time[2], time[3])).collect())
}

#[test]
fn each_is_described() {
    if corpus().is_none() {
        return skip("MULTIBEAM_CORPUS is not set");
    }
    let folder = Folder::with(&[]);
    let cases = [
        ("sample.vdif", "", "real 2-bit unsigned", [40000, 8, 1], 32e6, "2014-06-16T05:56:07.000Z"),
        (
            "sample_arochime.vdif",
            "--rate 390625",
            "complex 4-bit unsigned",
            [5, 1024, 2],
            390625.0,
            "2016-04-22T08:45:31.789Z",
        ),
        (
            "sample_bps1.vdif",
            "--rate 16M",
            "real 1-bit unsigned",
            [8000, 16, 1],
            16e6,
            "2018-09-24T13:11:21.284Z",
        ),
        (
            "sample_mwa.vdif",
            "--rate 1.28M",
            "complex 8-bit unsigned",
            [1280, 2, 1],
            1.28e6,
            "2015-10-03T20:49:45.000Z",
        ),
        ("sample.dada", "", "complex 8-bit signed", [16000, 1, 2], 16e6, "2013-07-02T01:39:20.000Z"),
        ("sample_meerkat.dada", "", "real 8-bit signed", [14336, 1, 2], 800e6, "2022-01-17T07:02:23.638Z"),
    ];
    for (name, options, sample_type, [samples, channels, polarisations], rate_hz, start_utc) in cases {
        fetch(&folder, name);
        let facts = json!({
            "sample_type": sample_type, "samples": samples, "channels": channels, "polarisations": polarisations,
            "sample_rate_hz": rate_hz, "start_utc": start_utc,
        });
        assert_describes(folder.run(&format!("inspect {name} {options} --json")), &facts);
    }
    let facts =
        json!({ "center_hz": 320e6, "target": "2016+28", "latitude_degrees": 50.5247, "warnings": [] });
    assert_describes(folder.run("inspect sample.dada --json"), &facts);
    folder.run("split sample_mwa.vdif --center 150M --dry-run").exits(2).complains("must be given (--rate)");
}

#[test]
fn one_channel_of_each_has_the_same_samples() {
    if corpus().is_none() {
        return skip("MULTIBEAM_CORPUS is not set");
    }
    let folder = Folder::with(&[]);
    let check = |name: &str, channel: Channel, sum: [f64; 2]| {
        let found: Complex64 = channel.samples.iter().sum();
        assert!((found - Complex64::new(sum[0], sum[1])).norm() < 0.01, "{name}: {found}");
        channel.assert_is_in(&folder, name);
    };

    let values = vdif_values(&fetch(&folder, "sample.vdif"), 5032, 5, 2);
    check("sample.vdif", Channel { rate_hz: 32e6, number: 5, ..real(&values, 0, 1) }, [-554.87, 0.0]);

    let values = vdif_values(&fetch(&folder, "sample_bps1.vdif"), 8032, 0, 1);
    let channel = Channel { rate_hz: 16e6, number: 11, offset_hz: 28e6, ..real(&values, 11, 16) };
    check("sample_bps1.vdif", channel, [-196.0, 0.0]);

    let values = vdif_values(&fetch(&folder, "sample_mwa.vdif"), 544, 0, 8);
    let channel = Channel { rate_hz: 1.28e6, number: 1, offset_hz: 0.64e6, ..second_complex(&values) };
    check("sample_mwa.vdif", channel, [-2156.0, -2945.0]);

    let values = dada_values(&fetch(&folder, "sample.dada"));
    check(
        "sample.dada",
        Channel { rate_hz: 16e6, polarisation: 1, ..second_complex(&values) },
        [-8375.0, -8343.0],
    );

    let values = dada_values(&fetch(&folder, "sample_meerkat.dada"));
    let channel = Channel { rate_hz: 800e6, polarisation: 1, ..real(&values, 1, 2) };
    check("sample_meerkat.dada", channel, [-7138.0, 0.0]);
}
