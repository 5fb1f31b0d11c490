//! Damaged workunits, and headers that define no search.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};

use crate::support::{Folder, with_field};

#[track_caller]
fn assert_refused(folder: &Folder, content: impl AsRef<[u8]>, field: &str, cause: &str) {
    folder.write("bad.wu", content);
    folder.run("run bad.wu").exits(2).complains("bad.wu").complains(field).complains(cause);
    assert!(!folder.path("bad.result").exists());
}

#[test]
fn a_bad_field_is_refused_by_name() {
    let folder = Folder::with(&["quiet"]);
    let cases = [
        ("nsamples", "0", "must be from 64"),
        ("nsamples", "65536.5", "not a whole number"),
        ("nsamples", "1073741824", "to 16777216"),
        ("sample_rate", "-1", "must be above 0"),
        ("sample_rate", "9765,625", "decimal point"),
        ("spike_thresh", "NaN", "not a finite number"),
        ("beam_width", "", "not a finite number"),
        ("max_signals", "0", "must be from 1"),
        ("wu_bits_per_sample", "3", "2, 4, 8 or 16"),
        ("data_type", "ascii", "neither"),
        ("analysis_fft_lengths", "131072", "does not divide nsamples"),
        ("analysis_fft_lengths", "12", "lengths run from 8"),
        ("bsmooth_boxcar_length", "2000", "to 1024"),
        ("pot_overlap_factor", "1", "never advance"),
        ("pot_t_offset", "0.1", "too near an end"),
        ("pot_t_offset", "1e30", "too near an end"),
        ("chirp_resolution", "1e-9", "the limit is"),
        ("time_recorded_jd", "1e308", "the limit is"),
        ("center", "1e-308", "too small"),
        ("chirp_limit", "-3", "must not be negative"),
    ];
    for (field, value, cause) in cases {
        assert_refused(&folder, with_field(&folder.read("quiet.wu"), field, value), field, cause);
    }
}

#[test]
fn a_missing_or_doubled_field_is_refused() {
    let folder = Folder::with(&["quiet"]);
    let text = folder.read("quiet.wu");
    assert_refused(&folder, text.replace("pulse_thresh>", "other>"), "analysis_cfg/pulse_thresh", "missing");
    assert_refused(&folder, text.replace("<base>", "<base>1</base><base>"), "subband_desc/base", "twice");
    assert_refused(&folder, text.replace("</chirps>", ""), "chirps", "still open at </analysis_cfg>");
}

#[test]
fn a_beam_too_wide_for_a_gaussian_is_refused() {
    let folder = Folder::with(&["quiet"]);
    let wide = with_field(&folder.read("quiet.wu"), "beam_width", "0.05");
    assert_refused(&folder, wide, "gauss_pot_length", "no background");
}

#[test]
fn a_damaged_payload_is_refused() {
    let folder = Folder::with(&["quiet"]);
    let text = folder.read("quiet.wu");
    let lines: Vec<&str> = text.lines().collect();
    let with_line =
        |line: &[&str]| [&lines[..lines.len() - 20], line, &lines[lines.len() - 19..]].concat().join("\n");
    assert_refused(&folder, with_line(&[]), "data", "but 65536 samples of 2 bits need 16384");
    assert_refused(&folder, with_line(&[&"A".repeat(63)]), "data", "spaces stripped");
    assert_refused(&folder, with_line(&[&"a".repeat(64)]), "data", "holds 'a'");
    assert_refused(&folder, text.replace("x-setiathome", "base64"), "data", "encoding");
    assert_refused(&folder, &text[..text.len() / 2], "data", "cut short");
    assert_refused(&folder, folder.read("quiet.expected"), "data", "not a workunit");
    assert_refused(&folder, [0x1f, 0x8b, 8, 0], "cannot read", "end of file");
}

#[test]
fn a_binary_payload_is_read_by_its_length() {
    let folder = Folder::with(&["quiet"]);
    let text = folder.read("quiet.wu");
    let header = &text[..text.find("<data ").unwrap()];
    let binary = |length: usize| {
        // The closing tag among the bytes must not end them.
        let bytes: Vec<u8> =
            b"</data>".iter().copied().chain((7..length).map(|at| (at * at / 7) as u8)).collect();
        [
            format!("{header}<data length={length} encoding=\"binary\">").as_bytes(),
            &bytes,
            b"</data></workunit>",
        ]
        .concat()
    };
    folder.write("whole.wu", binary(16384));
    folder.run("run whole.wu --max-icfft 3").exits(0);
    assert_refused(&folder, binary(16383), "data", "holds 16383 bytes");
}

#[test]
fn constant_samples_finish_with_finite_numbers() {
    let folder = Folder::with(&["quiet"]);
    let text = with_field(&folder.read("quiet.wu"), "wu_bits_per_sample", "16");
    let header = &text[..text.find("<data ").unwrap()];
    for byte in ["\0", "\x05"] {
        folder.write(
            "flat.wu",
            format!("{header}<data length=131072 encoding=binary>{}</data></workunit>", byte.repeat(131072)),
        );
        folder.run("run flat.wu").exits(0);
        // Reading refuses any number that is not finite.
        folder.run("inspect flat.result").exits(0);
    }
}

#[test]
fn input_past_a_limit_is_refused_with_that_limit() {
    let folder = Folder::with(&["quiet", "demo"]);
    let text = folder.read("quiet.wu");
    let with_extra = |extra: String| text.replace("<group_info>", &(extra + "<group_info>"));
    assert_refused(&folder, with_extra("<a>".repeat(40)), "a", "nest over 32");
    assert_refused(&folder, with_extra("<a/>".repeat(1 << 18)), "header", "limit of 1 MiB");
    let attributes: String = (0..40).map(|number| format!(" a{number}=1")).collect();
    assert_refused(&folder, with_extra(format!("<a{attributes}/>")), "workunit_header", "over 32 attributes");
    let mut zeros = GzEncoder::new(Vec::new(), Compression::fast());
    zeros.write_all(&vec![0; 1 << 20]).unwrap();
    assert_refused(&folder, zeros.finish().unwrap().repeat(1000), "file size", "limit of 128 MiB");

    let result = folder.read("demo.expected");
    let spike = &result[result.find("<spike>").unwrap()..result.find("</spike>").unwrap()];
    for (extra, limit) in [
        ("<a/>".repeat(3_000_000), "3000000 elements"),
        ("<a b c d/>".repeat(750_000), "3000000 elements"),
        (format!("{spike}</spike>").repeat(100_000), "100000 signals"),
    ] {
        folder.write("bad.result", result.replacen("<spike>", &(extra + "<spike>"), 1));
        folder.run("inspect bad.result").exits(2).complains(limit);
    }
    let head = result.split_inclusive("</workunit_header>").next().unwrap();
    let signals = 100_001;
    folder.write("bad.result", format!("{head}{}</result>", format!("{spike}</spike>").repeat(signals)));
    folder.run("inspect bad.result").exits(2).complains("100000 signals");
}
