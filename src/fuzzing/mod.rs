//! The properties that each parser must have, whatever bytes it is given. The property tests and the fuzzer
//! both start from the same samples, and make the same checks.

mod samples;
#[cfg(test)]
mod tests;

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;

use crate::candidates::{Filter, Observations, RankOptions, Ranking};
use crate::catalogue::Search;
use crate::cli::boinc::init_data::InitData;
use crate::formats::result;
use crate::formats::workunit::compose;
use crate::report::{Report, ReportFormat, ReportOptions};
use crate::v8::checkpoint::{self, Identity};
use crate::v8::plan::Plan;
use crate::{
    Backend, Hints, Options, Recording, Searcher, SplitOptions, Task, ToneOptions, Workunit, compare,
};

/// Larger inputs are read, but not searched or split.
const MAX_SAMPLES: usize = 1 << 13;
const MAX_BYTES: u64 = 1 << 16;

/// The parser of one kind of file.
pub struct Parser {
    /// The name by which the fuzzer selects this parser.
    pub name: &'static str,
    /// Makes some valid files.
    pub samples: fn() -> Vec<Vec<u8>>,
    /// Returns whether the parser accepts the bytes. Panics if it does, and one of its properties fails.
    pub check: fn(&[u8]) -> bool,
}

/// Every parser.
pub const PARSERS: &[Parser] = &[
    Parser { name: "workunit", samples: samples::workunits, check: workunit },
    Parser { name: "result", samples: samples::results, check: result },
    Parser { name: "checkpoint", samples: samples::checkpoints, check: checkpoint },
    Parser { name: "init-data", samples: samples::init_data, check: init_data },
    Parser { name: "marks", samples: samples::marks, check: marks },
    Parser { name: "hit-table", samples: samples::hit_tables, check: hit_tables },
    Parser { name: "guppi", samples: samples::guppi, check: |bytes| recording("x.raw", bytes) },
    Parser { name: "sigmf", samples: samples::sigmf, check: |bytes| recording("x.sigmf-meta", bytes) },
    Parser { name: "sigmf-archive", samples: samples::archives, check: |bytes| recording("x.sigmf", bytes) },
    Parser { name: "wav", samples: samples::wav, check: |bytes| recording("x.wav", bytes) },
    Parser { name: "vdif", samples: samples::vdif, check: |bytes| recording("x.vdif", bytes) },
    Parser { name: "dada", samples: samples::dada, check: |bytes| recording("x.dada", bytes) },
    Parser { name: "iq", samples: samples::iq, check: |bytes| recording("x.cf32", bytes) },
    Parser { name: "sigproc", samples: samples::sigproc, check: filterbank },
    #[cfg(feature = "hdf5")]
    Parser { name: "hdf5", samples: samples::hdf5, check: filterbank },
];

/// A workunit survives being written, and its search gives a result that can be read.
fn workunit(bytes: &[u8]) -> bool {
    let Ok(workunit) = Workunit::parse(bytes, Path::new("")) else { return false };
    let text = compose(&workunit.element, &workunit.payload);
    let again = Workunit::parse(text.as_bytes(), Path::new("")).expect("what we write can be read");
    assert_eq!(compose(&again.element, &again.payload), text);
    let Ok(plan) = Plan::of(&workunit) else { return false };
    if plan.header.sample_count <= MAX_SAMPLES {
        let options = Options {
            backend: Backend::Cpu,
            threads: 1.try_into().ok(),
            max_pairs: Some(10),
            ..Options::default()
        };
        let searcher = Searcher::new(&options).unwrap();
        let task = Task::new(&workunit).unwrap();
        let finished = searcher.search(&task, |_| ControlFlow::Continue(())).unwrap();
        assert_eq!(finished.faults, 0);
        result::parse(finished.result.text().as_bytes()).expect("every number in a result is finite");
    }
    true
}

/// A result survives being written, matches itself, and can be reported.
fn result(bytes: &[u8]) -> bool {
    let Ok(read) = result::parse(bytes) else { return false };
    let again = result::parse(read.text().as_bytes()).expect("what we write can be read");
    assert_eq!(again.text(), read.text());
    assert_eq!(again.signals.len(), read.signals.len());
    assert!(compare(&read, &read).unmatched.iter().all(Vec::is_empty));
    if let Ok(search) = Search::of_result(Path::new(""), read) {
        report(vec![search.clone()], vec![search]);
    }
    true
}

/// Tables of hits can be reported, and give no figure that they do not hold.
fn hit_tables(bytes: &[u8]) -> bool {
    let Ok(searches) = Search::of_tables(Path::new("x.dat"), bytes) else { return false };
    assert!(!searches.is_empty() && searches.iter().all(Search::is_table));
    let report = report(searches, Vec::new());
    assert!(report.ranking().candidates.iter().all(|candidate| candidate.false_alarms().is_none()));
    true
}

/// Ranks the searches, and checks that they can be written as a table and as a page.
fn report(on: Vec<Search>, off: Vec<Search>) -> Report {
    let go_on = |_| ControlFlow::Continue(());
    let observations = Observations::new(on, off);
    let with_bests = RankOptions { with_bests: true, ..RankOptions::default() };
    let report =
        Report::new(Ranking::new(observations, &with_bests, go_on).unwrap(), &Filter::default()).unwrap();
    let options = ReportOptions { pictures: usize::MAX, ..ReportOptions::default() };
    let mut table = Vec::new();
    report.write(&mut table, ReportFormat::Csv, &options, go_on).unwrap();
    assert_eq!(csv::Reader::from_reader(table.as_slice()).records().count(), report.hit_count());
    report.write(std::io::sink(), ReportFormat::Html, &options, go_on).unwrap();
    report
}

/// A checkpoint survives being written. The bytes are its JSON, and are given a valid checksum, because
/// otherwise the checksum would refuse them all.
fn checkpoint(bytes: &[u8]) -> bool {
    let json = String::from_utf8_lossy(bytes);
    let identity = Identity::new(&[], samples::CHECKPOINT_PAIRS);
    assert!(checkpoint::parse(&json, &identity).is_err() || json.starts_with("multibeam"));
    let Ok(content) = checkpoint::parse(&crate::formats::checkpoint::sealed(&json), &identity) else {
        return false;
    };
    assert!(content.pairs_done <= samples::CHECKPOINT_PAIRS);
    let again = checkpoint::parse(&checkpoint::compose(&content), &identity);
    // JSON can hold a number that is too large for single precision, but not the infinity that it becomes.
    assert!(again.as_ref() == Ok(&content) || format!("{content:?}").contains("inf"));
    true
}

/// Every value is in range. This parser refuses nothing, so "accepted" means that it found the GPU's type.
fn init_data(bytes: &[u8]) -> bool {
    let init = InitData::parse(&String::from_utf8_lossy(bytes));
    let span = &init.fraction_span;
    let numbers = [init.earlier_cpu_s, span.start, span.end, init.cpus.unwrap_or(1.0)];
    assert!(numbers.iter().all(|number| (0.0..=f64::MAX).contains(number)));
    assert!(init.client_pid.is_none_or(|pid| pid > 0));
    init.gpu_type.is_some()
}

/// Marks survive being written.
fn marks(bytes: &[u8]) -> bool {
    let Ok(read) = crate::catalogue::marks::parse(bytes) else { return false };
    let text = serde_json::json!({ "format": "multibeam marks", "version": 1, "marks": read }).to_string();
    assert_eq!(crate::catalogue::marks::parse(text.as_bytes()), Ok(read));
    true
}

/// A recording gives the workunits that it promised, and each defines a search.
fn recording(name: &str, bytes: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    fs::write(&path, bytes).unwrap();
    fs::write(folder.path().join("x.sigmf-data"), samples::iq().concat()).unwrap();
    let is_bare = name.ends_with("cf32");
    let hints = Hints {
        sample_rate_hz: is_bare.then_some(1e4),
        center_hz: (is_bare || name.ends_with("vdif")).then_some(1e9),
        ..Hints::default()
    };
    let Ok(recording) = Recording::open(&path, &hints) else { return false };
    serde_json::to_string(&recording.summary()).unwrap();
    let options = SplitOptions::default();
    let Ok(split) = recording.split(&options) else { return false };
    if split.bytes() > MAX_BYTES {
        return true;
    }
    let out = folder.path().join("out");
    match split.write(&out, |_| ControlFlow::Continue(())) {
        Err(crate::Error::Invalid { .. }) => return false,
        written => written.unwrap(),
    }
    let plan = |entry: std::io::Result<fs::DirEntry>| Plan::of(&Workunit::read(entry.unwrap().path())?);
    let plans: Result<Vec<Plan>, _> = out.read_dir().unwrap().map(plan).collect();
    assert_eq!(plans.unwrap().len(), split.workunits());
    true
}

/// A filterbank can be described, and its search gives hits whose figures are finite.
fn filterbank(bytes: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.fil");
    fs::write(&path, bytes).unwrap();
    let Ok(recording) = Recording::open(&path, &Hints::default()) else { return false };
    let Some(Ok(summary)) = recording.filterbank().map(|filterbank| filterbank.summary()) else {
        return false;
    };
    let Ok(search) = recording.tones(&ToneOptions::default()) else { return false };
    if summary.spectra.saturating_mul(summary.bins) > MAX_SAMPLES {
        return true;
    }
    let options = Options { backend: Backend::Cpu, threads: 1.try_into().ok(), ..Options::default() };
    let found = match Searcher::new(&options).unwrap().find_tones(&search, |_| ControlFlow::Continue(())) {
        Err(crate::Error::Invalid { .. }) => return false,
        found => found.unwrap(),
    };
    for hit in found.hits {
        let figures = [
            hit.freq_hz,
            hit.freq_error_hz,
            hit.chirp_hz_per_s,
            hit.cn0_hz,
            hit.log10_false_alarms,
            hit.duty,
        ];
        assert!(figures.iter().all(|figure| figure.is_finite()), "{figures:?}");
    }
    true
}
