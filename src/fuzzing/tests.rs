//! Gives each parser its samples with seeded damage.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use regex_lite::Regex;

use super::PARSERS;

const CASES: u64 = 500;
const AWKWARD_NUMBERS: &str = "0 1 2 3 -1 0.5 63 4096 65537 4294967295 18446744073709551615 1e9 1e-9 1e38 1e-38 1e308 -1e308 1e-308 NaN inf 1,5";

/// The byte range of each number in a sample, apart from a workunit's payload.
fn numbers(sample: &[u8]) -> Vec<std::ops::Range<usize>> {
    let text: String = sample.iter().map(|&byte| if byte.is_ascii() { byte.into() } else { '?' }).collect();
    let pattern = Regex::new(r"(?:[>=:] ?|\t)(-?[0-9][0-9.e]*)").unwrap();
    let markup = text.split("encoding=").next().filter(|_| text.starts_with("<workunit")).unwrap_or(&text);
    pattern.captures_iter(markup).map(|found| found.get(1).unwrap().range()).collect()
}

/// The sample with one number replaced. It keeps its length where spaces after the number allow.
fn with_number(sample: &[u8], span: &std::ops::Range<usize>, number: &str) -> Vec<u8> {
    let spaces = sample[span.end..].iter().take_while(|&&byte| byte == b' ').count();
    let padded = format!("{number:0$}", span.len() + spaces);
    [&sample[..span.start], padded.as_bytes(), &sample[span.end + spaces..]].concat()
}

fn damaged(sample: &[u8], seed: u64) -> Vec<u8> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut bytes = sample.to_vec();
    let mut below = |limit: usize| random.next_u32() as usize % limit.max(1);
    for _ in 0..=below(3) {
        // Headers come first, so most of the damage goes near the start.
        let reach = bytes.len() >> below(8);
        let start = below(reach);
        let span = start..bytes.len().min(start + (1 << below(6)));
        match below(8) {
            0 => bytes.truncate(start),
            1 => drop(bytes.drain(span)),
            2 => drop(bytes.splice(start..start, bytes[span].to_vec())),
            3 => bytes[span].fill([0, 0xff][below(2)]),
            _ if span.is_empty() => {}
            _ => bytes[start] ^= 1 << below(8),
        }
    }
    bytes
}

/// Runs a check, and says which input it was if that fails.
fn accepts(check: fn(&[u8]) -> bool, bytes: &[u8], what: impl Fn() -> String) -> bool {
    std::panic::catch_unwind(|| check(bytes)).unwrap_or_else(|_| panic!("{}", what()))
}

#[test]
fn random_damage_is_refused_or_handled() {
    for parser in PARSERS {
        let samples = (parser.samples)();
        assert!(!samples.is_empty(), "{} has no samples", parser.name);
        for sample in samples {
            assert!((parser.check)(&sample), "a valid {} is refused", parser.name);
            let check = |seed: &u64| {
                accepts(parser.check, &damaged(&sample, *seed), || format!("{}, seed {seed}", parser.name))
            };
            let accepted = (0..CASES).filter(check).count() as u64;
            assert!((1..CASES).contains(&accepted), "{}: {accepted} were accepted", parser.name);
        }
    }
}

#[test]
#[ignore = "slow"]
fn every_awkward_number_in_every_position_is_refused_or_handled() {
    let mut failures = Vec::new();
    for parser in PARSERS {
        let samples = (parser.samples)();
        let is_binary = ["wav", "vdif", "iq", "sigproc", "hdf5"].contains(&parser.name);
        assert!(
            is_binary || samples.iter().any(|sample| !numbers(sample).is_empty()),
            "{} has no numbers",
            parser.name
        );
        for sample in samples {
            for span in numbers(&sample) {
                for number in AWKWARD_NUMBERS.split(' ') {
                    let bytes = with_number(&sample, &span, number);
                    if std::panic::catch_unwind(|| (parser.check)(&bytes)).is_err() {
                        let before =
                            String::from_utf8_lossy(&sample[span.start.saturating_sub(24)..span.start]);
                        failures.push(format!("{}: {number} after {before:?}", parser.name));
                    }
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
