//! Fuzzes the parser that `MULTIBEAM_PARSER` names. `tools/fuzz` runs it.

#![no_main]

use std::sync::LazyLock;

use multibeam::fuzzing::{PARSERS, Parser};

static PARSER: LazyLock<&Parser> = LazyLock::new(|| {
    let name = std::env::var("MULTIBEAM_PARSER").unwrap_or_default();
    let found = PARSERS.iter().find(|parser| parser.name == name);
    found.unwrap_or_else(|| {
        panic!("the parsers are {:?}", Vec::from_iter(PARSERS.iter().map(|parser| parser.name)))
    })
});

fn write_samples() {
    for (number, sample) in (PARSER.samples)().into_iter().enumerate() {
        std::fs::write(format!("fuzz/corpus/{}/sample-{number}", PARSER.name), sample).unwrap();
    }
}

libfuzzer_sys::fuzz_target!(init: write_samples(), |bytes: &[u8]| {
    (PARSER.check)(bytes);
});
