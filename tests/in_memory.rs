//! The library's ways in from memory give the same as its ways in from files.

use std::fs;
use std::io::Write;
use std::ops::ControlFlow::{Break, Continue};
use std::panic::{RefUnwindSafe, UnwindSafe};

use flate2::{Compression, write::GzEncoder};
use multibeam::{
    Complex32, Error, Hints, Recording, SearchResult, Split, SplitOptions, ToneSearch, Workunit,
};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};

const WORKUNIT: &[u8] = include_bytes!("../workunits/demo.wu");
const RESULT: &[u8] = include_bytes!("../workunits/demo.result");

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn noise(count: usize) -> Vec<Complex32> {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let mut part = || random.next_u32() as i32 as f32;
    (0..count).map(|_| Complex32::new(part(), part())).collect()
}

fn split_in_memory(samples: Vec<Complex32>, rate_hz: f64, center_hz: f64) -> Result<Vec<Workunit>, Error> {
    let recording = Recording::from_samples(samples, rate_hz, center_hz)?;
    recording.split(&SplitOptions::default())?.to_workunits(|_| Continue(()))
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, expected: &str) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(message.contains(expected), "{message}");
}

#[test]
fn bytes_come_back_unchanged_whether_or_not_they_were_gzipped() {
    for bytes in [WORKUNIT, &gzipped(WORKUNIT)] {
        assert!(Workunit::from_bytes(bytes).unwrap().to_bytes() == WORKUNIT);
    }
    for bytes in [RESULT, &gzipped(RESULT)] {
        assert!(SearchResult::from_bytes(bytes).unwrap().to_bytes() == RESULT);
    }
}

#[test]
fn bad_bytes_are_refused_as_a_bad_file_is() {
    let too_large = gzipped(&vec![0; 1 << 20]).repeat(129);
    let cases =
        [(&[][..], "is empty"), (&too_large, "limit of 128 MiB"), (&gzipped(RESULT)[..99], "cannot read")];
    for (bytes, cause) in cases {
        assert_refused(Workunit::from_bytes(bytes), cause);
        assert_refused(SearchResult::from_bytes(bytes), cause);
    }
    assert_refused(Workunit::from_bytes(RESULT), "not a workunit");
    assert_refused(SearchResult::from_bytes(WORKUNIT), "not a result");
}

#[test]
fn samples_in_memory_give_the_workunits_that_a_file_of_them_does() {
    // There are two overlapping stretches of four subbands, and each is read in several pieces.
    let samples = noise(100_000);
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("samples.cf32");
    let out = folder.path().join("out");
    let parts = samples.iter().flat_map(|sample| [sample.re, sample.im]);
    fs::write(&path, parts.flat_map(f32::to_le_bytes).collect::<Vec<u8>>()).unwrap();
    let mut hints = Hints::default();
    hints.sample_rate_hz = Some(40e3);
    hints.center_hz = Some(1420e6);
    let recording = Recording::open(path, &hints).unwrap();
    recording.split(&SplitOptions::default()).unwrap().write(&out, |_| Continue(())).unwrap();

    let workunits = split_in_memory(samples, 40e3, 1420e6).unwrap();
    assert_eq!((workunits.len(), out.read_dir().unwrap().count()), (8, 8));
    for workunit in workunits {
        let written = fs::read(out.join(format!("{}.wu", workunit.name()))).unwrap();
        assert!(workunit.to_bytes() == written, "{}", workunit.name());
    }
}

#[test]
fn unusable_samples_are_refused_with_the_cause() {
    assert_refused(split_in_memory(noise(4096), f64::NAN, 1e9), "sample rate");
    assert_refused(split_in_memory(noise(4096), 1e4, -1.0), "centre frequency");
    assert_refused(split_in_memory(Vec::new(), 1e4, 1e9), "there are 0");
}

#[test]
fn a_sample_that_is_not_finite_counts_as_lost() {
    let split_with = |value: f32| {
        let mut samples = noise(4096);
        samples[3000].im = value;
        let mut bytes = split_in_memory(samples, 1e4, 1e9).unwrap()[0].to_bytes();
        // The header has a checksum of the recording, which differs.
        bytes.split_off(bytes.windows(12).position(|tag| tag == b"<data length").unwrap())
    };
    assert!(split_with(f32::INFINITY) == split_with(f32::NAN));
}

#[test]
fn splitting_in_memory_can_be_cancelled() {
    let recording = Recording::from_samples(noise(4096), 1e4, 1e9).unwrap();
    let split = recording.split(&SplitOptions::default()).unwrap();
    assert!(matches!(split.to_workunits(|_| Break(())), Err(Error::Interrupted)));
}

#[test]
fn a_name_or_a_start_that_cannot_be_used_is_refused() {
    let mut recording = Recording::from_samples(noise(4096), 1e4, 1e9).unwrap();
    for name in ["", "..", "../scan", "scans/", "two\nlines"] {
        assert_refused(recording.set_name(name), "must suit a file");
    }
    assert_refused(recording.set_start_jd(f64::NAN), "start time");
    recording.set_name("Vega 1").unwrap();
    let workunits =
        recording.split(&SplitOptions::default()).unwrap().to_workunits(|_| Continue(())).unwrap();
    assert!(workunits[0].name().starts_with("Vega"), "{}", workunits[0].name());
}

#[cfg(feature = "catalogue")]
#[test]
fn a_catalogue_knows_samples_again_and_tells_others_of_their_name_apart() {
    use multibeam::{Backend, Catalogue, Filter, Options, Searcher, ToneOptions};

    let mut options = Options::default();
    options.backend = Backend::Cpu;
    let searcher = Searcher::new(&options).unwrap();
    let mut strict = ToneOptions::default();
    strict.false_alarms = 1e-4;
    let search_with_tone = |amplitude: f32| {
        let mut samples = noise(80_000);
        for (index, sample) in samples.iter_mut().enumerate() {
            *sample += Complex32::I.powu(index as u32 % 4) * amplitude;
        }
        Recording::from_samples(samples, 8e3, 1e9).unwrap().tones(&strict).unwrap()
    };
    let mut catalogue = Catalogue::in_memory().unwrap();
    let mut is_skipped = |amplitude| {
        catalogue.find_tones(&searcher, &search_with_tone(amplitude), |_| Continue(())).unwrap().was_skipped
    };
    assert_eq!([1e8, 2e8, 1e8].map(&mut is_skipped), [false, false, true]);
    // In one scan, the two would be parts of one hit.
    assert_eq!(catalogue.ranking().unwrap().hits(&Filter::default()).unwrap().len(), 2);
}

/// These types must be able to cross threads and `catch_unwind`, or this file does not compile.
const _: () = {
    const fn has_auto_traits<T: Send + Sync + Unpin + UnwindSafe + RefUnwindSafe>() {}
    has_auto_traits::<(Recording, Split, ToneSearch, Workunit, SearchResult)>();
};
