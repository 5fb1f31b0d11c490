//! A file of another format is called what it is.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::writers::{iq, noise};
use crate::support::Folder;

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn nobody_is_told_to_read_a_known_format_as_headerless_samples() {
    let folder = Folder::with(&[]);
    let samples = iq(&noise(1)[..4000], "u8");
    let after = |start: &[u8]| [start, &samples].concat();
    let cases = [
        ("x.sigmf.gz", gzipped(&samples), "gzip"),
        ("x.cu8", gzipped(&samples), "gzip"),
        ("x.xz", after(b"\xfd7zXZ\0"), "xz"),
        ("x.zst", after(b"\x28\xb5\x2f\xfd"), "zstd"),
        ("x.zip", after(b"PK\x03\x04"), "zip archive"),
        ("x.tar", after(&[&[0; 257][..], b"ustar"].concat()), "tar archive"),
        ("x.fits", after(format!("{:80}", "SIMPLE  =                    T").as_bytes()), "FITS"),
        ("x.db", after(b"SQLite format 3\0"), "SQLite"),
        ("x.m5b", after(b"\xed\xde\xad\xab"), "Mark 5B"),
        ("x.txt", b"Observed from the garden.\n".to_vec(), "is text"),
    ];
    for (name, content, kind) in cases {
        folder.write(name, content);
        for command in ["tones", "split --dry-run", "inspect"] {
            let ran = folder.run(&format!("{command} {name}")).exits(2).complains(kind);
            assert!(ran.stderr.contains("VDIF, DADA or a filterbank (.fil, .h5)"), "{}", ran.stderr);
            assert!(!ran.stderr.contains("--format"), "{}", ran.stderr);
        }
    }
    folder.run("inspect x.m5b --format cu8").exits(0).prints("4002 in each channel");
}

#[test]
fn a_workunit_or_a_result_is_sent_to_its_command() {
    let folder = Folder::with(&["quiet"]);
    folder.write("quiet.gz", gzipped(folder.read("quiet.wu").as_bytes()));
    for (name, command) in [("quiet.wu", "`run`"), ("quiet.gz", "`run`"), ("quiet.expected", "`report`")] {
        folder.run(&format!("tones {name}")).exits(2).complains(command);
        folder.run(&format!("inspect {name}")).exits(0);
    }
}
