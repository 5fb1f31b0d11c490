//! A drifting tone through every format. A sign error has no other symptom.

use serde_json::{Value, json};

use super::writers::*;
use crate::support::{Folder, Ran, number};

const STATED: &str = "--rate 32k --center 1420M --start 2020-01-02T03:04:05Z";
const GUPPI_TONE: &str = "--channels 2 --polarisation 1";

/// Splits out the tone's subband, and gives the strongest hit of its survey.
fn strongest_hit(folder: &Folder, recording: &str) -> Value {
    let out = tempfile::tempdir_in(folder.path("")).unwrap();
    let out = out.path().file_name().unwrap().display();
    folder
        .run(&format!("split {recording} -o {out} --frequencies 1419993400-1419993500"))
        .exits(0)
        .prints("1 workunit,");
    let result = folder.run(&format!("run {out} -o {out} --survey --backend cpu --chirp-limits 2,0 --json"));
    result.exits(0).json()["signals"][0].clone()
}

#[track_caller]
fn assert_tone_comes_back(folder: &Folder, recording: &str) {
    let hit = strongest_hit(folder, recording);
    let time_s = (number(&hit["time_jd"]) - START_JD) * 86400.0;
    let expected_hz = CENTER_HZ + OFFSET_HZ + DRIFT_HZ_PER_S * time_s;
    assert!((time_s - 0.5 * (ON_S.start + ON_S.end)).abs() < 0.01, "{recording}: {hit}");
    assert!((number(&hit["detection_freq_hz"]) - expected_hz).abs() < 0.2, "{recording}: {hit}");
    assert!((number(&hit["chirp_hz_per_s"]) - DRIFT_HZ_PER_S).abs() < 0.05, "{recording}: {hit}");
}

#[test]
fn headerless_iq_of_each_type_either_way_round() {
    let folder = Folder::with(&[]);
    let samples = tone_in_noise();
    for (format, number) in [("cu8", "u8"), ("cs8", "i8"), ("cs16", "i16"), ("cf32", "f32")] {
        folder.write("x.bin", iq(&samples, number));
        assert_tone_comes_back(&folder, &format!("x.bin --format {format} {STATED}"));
        let swapped: Vec<_> = samples.iter().map(|sample| num_complex::c64(sample.im, sample.re)).collect();
        folder.write(&format!("x.{format}"), iq(&swapped, number));
        assert_tone_comes_back(&folder, &format!("x.{format} --mirrored {STATED}"));
    }
    folder.write("gqrx_20200102_030405_1420000000_32000_fc.raw", iq(&samples, "f32"));
    assert_tone_comes_back(&folder, "gqrx_20200102_030405_1420000000_32000_fc.raw");
}

#[test]
fn sigmf_of_each_type() {
    let folder = Folder::with(&[]);
    let samples = tone_in_noise();
    for number in ["u8", "i8", "u16_le", "i16_be", "u32_be", "i32_le", "f32_be", "f64_le"] {
        folder.write("x.sigmf-data", iq(&samples, number));
        folder.write("x.sigmf-meta", sigmf_meta(&format!("c{number}")).to_string());
        assert_tone_comes_back(&folder, "x.sigmf-meta");
    }
    folder.write("x.sigmf-data", iq(&conjugated(&samples), "f64"));
    let mut tar = std::process::Command::new("tar");
    Ran::of(tar.args(["-cf", "x.sigmf", "x.sigmf-data", "x.sigmf-meta"]).current_dir(folder.path("")))
        .exits(0);
    assert_tone_comes_back(&folder, "x.sigmf --mirrored");
}

#[test]
fn sigmf_with_two_channels_in_a_foreign_file_as_windows_saves_it() {
    let folder = Folder::with(&[]);
    let mut meta = sigmf_meta("ci16_le");
    let both: Vec<_> = noise(3).into_iter().zip(tone_in_noise()).flat_map(<[_; 2]>::from).collect();
    folder.write("other.dat", [&[9; 7][..], &iq(&both, "i16"), &[9; 5]].concat());
    meta["global"]["core:dataset"] = json!("other.dat");
    meta["global"]["core:num_channels"] = json!(2);
    meta["global"]["core:trailing_bytes"] = json!(5);
    meta["captures"][0]["core:header_bytes"] = json!(7);
    folder.write("x.sigmf-meta", format!("\u{feff}{meta:#}").replace('\n', "\r\n"));
    assert_tone_comes_back(&folder, "x.sigmf-meta --channels 1");
}

#[test]
fn real_samples_give_only_the_upper_half() {
    let folder = Folder::with(&[]);
    let bytes = iq(&tone_in_noise(), "i8");
    folder.write("x.sigmf-data", bytes.into_iter().step_by(2).collect::<Vec<_>>());
    folder.write("x.sigmf-meta", sigmf_meta("ri8").to_string());
    folder.run("split x.sigmf-data -o out").exits(0).prints("2 workunits");
    folder.run("run out/x.t000.c000.p0.s002.vlar.wu -o found --survey --chirp-limits 2,0").exits(0);
    let hit = &folder.run("inspect found --json").json()["signals"][0];
    assert!(
        (number(&hit["detection_freq_hz"]) - CENTER_HZ + OFFSET_HZ + DRIFT_HZ_PER_S * 9.6).abs() < 0.2,
        "{hit}"
    );
}

#[test]
fn wav_of_each_type_and_form() {
    let folder = Folder::with(&[]);
    let samples = tone_in_noise();
    for (tag, bits, number) in [(1, 8, "u8"), (1, 16, "i16"), (1, 24, "i24"), (3, 32, "f32")] {
        let data = chunk("data", &iq(&samples, number));
        folder.write("x.wav", riff(&[fmt_chunk(tag, bits), chunk("LIST", b"odd"), auxi_chunk(), data]));
        assert_tone_comes_back(&folder, "x.wav");
    }
    let bytes = iq(&samples, "i16");
    let format = fmt_chunk(1, 16);
    let sizes = chunk("ds64", &[0, bytes.len() as u64, 0].map(u64::to_le_bytes).concat());
    let rf64 =
        [&b"RF64\xff\xff\xff\xffWAVE"[..], &sizes, &format, &auxi_chunk(), b"data\xff\xff\xff\xff", &bytes];
    folder.write("x.wav", rf64.concat());
    assert_tone_comes_back(&folder, "x.wav");

    let interrupted = [riff(&[format.clone(), chunk("data", &[])]), iq(&conjugated(&samples), "i16")];
    folder.write("SDRSharp_20200102_030405Z_1420000000Hz_IQ.wav", interrupted.concat());
    assert_tone_comes_back(&folder, "SDRSharp_20200102_030405Z_1420000000Hz_IQ.wav --mirrored");

    let pieces = bytes.chunks(2048).flat_map(|piece| [chunk("kiwi", &[0; 10]), chunk("data", piece)]);
    folder.write(
        "20200102T030405Z_1420000000_site_iq.wav",
        riff(&[format].into_iter().chain(pieces).collect::<Vec<_>>()),
    );
    assert_tone_comes_back(&folder, "20200102T030405Z_1420000000_site_iq.wav");
}

#[test]
#[ignore = "slow"]
fn guppi_at_each_width_and_with_either_sign() {
    let folder = Folder::with(&[]);
    for (bits, high_bits_first) in [(2, false), (2, true), (4, false), (8, false), (16, false)] {
        for descending in [false, true] {
            let guppi =
                Guppi { bits, high_bits_first, descending, direct_io: descending, ..Guppi::default() };
            folder.write("x.raw", guppi.blocks().concat());
            let order = if high_bits_first { "--high-bits-first" } else { "" };
            println!("{guppi:?}");
            assert_tone_comes_back(&folder, &format!("x.raw {GUPPI_TONE} {order}"));
        }
    }
}

#[test]
fn a_guppi_scan_over_several_files_with_overlap_and_lost_blocks() {
    for time_major in [false, true] {
        let folder = Folder::with(&[]);
        let mut blocks = Guppi { bits: 8, overlap: 96, time_major, ..Guppi::default() }.blocks();
        blocks.push(blocks[0][..5000].to_vec());
        blocks.drain(10..13);
        for (number, blocks) in (2..).zip(blocks.chunks(25)) {
            folder.write(&format!("x.{number:04}.raw"), blocks.concat());
        }
        assert_tone_comes_back(&folder, &format!("x.0002.raw {GUPPI_TONE}"));
        let ran = folder.run("split x.0002.raw --dry-run").exits(0).prints("24 workunits");
        ran.complains("lost blocks: 3").complains("last block of x.0004.raw is cut short");
        let facts = folder.run("inspect x.0002.raw --json").json();
        assert_eq!(
            [&facts["ra_hours"], &facts["decl_degrees"], &facts["files"]].map(number),
            [5.5, -0.5, 3.0]
        );
    }
}

#[test]
fn what_synth_writes_comes_back_in_every_container() {
    let folder = Folder::with(&[]);
    for name in ["x.sigmf-meta", "x.wav", "x.raw", "x.cu8", "x.cs8", "x.cs16", "x.cf32"] {
        let spike = format!("spike:offset={OFFSET_HZ},drift={DRIFT_HZ_PER_S},time=10,fft=32768,power=600");
        folder.run(&format!("synth -o {name} --rate 32k --seconds 15.36 --inject {spike}")).exits(0);
        let hints = if name.starts_with("x.c") { "--rate 32k --center 1420M --start 2023-02-25" } else { "" };
        let hit = strongest_hit(&folder, &format!("{name} {hints} --times 0-15.36"));
        assert!((number(&hit["time_jd"]) - 2_460_000.5 - 9.6 / 86400.0).abs() < 1e-7, "{name}: {hit}");
        let expected_hz = CENTER_HZ + OFFSET_HZ + DRIFT_HZ_PER_S * 9.6;
        assert!((number(&hit["detection_freq_hz"]) - expected_hz).abs() < 0.2, "{name}: {hit}");
    }
}
