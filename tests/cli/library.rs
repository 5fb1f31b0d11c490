//! The library's catalogue, candidates and reports give what the commands give.

use std::ops::ControlFlow::{Break, Continue};

use multibeam::{
    Backend, Catalogue, CollectOptions, Error, Filter, FluxScale, Hints, HitKind, Observations, Options,
    RankOptions, Ranking, ReadOptions, Recording, Report, ReportFormat, ReportOptions, SearchResult,
    Searcher, ToneOptions,
};
use serde_json::json;

use crate::support::{Folder, in_repository};

fn demo() -> SearchResult {
    SearchResult::read(in_repository("workunits/demo.result")).unwrap()
}

#[test]
fn a_catalogue_in_memory_gives_the_commands_rows_and_files() {
    let folder = Folder::with(&[]);
    let samples = in_repository("workunits");
    let mut catalogue = Catalogue::in_memory().unwrap();
    let collected = catalogue.collect(&[&samples], &CollectOptions::default(), |_| Continue(())).unwrap();
    assert!(collected.added == 4 && collected.errors.is_empty(), "{collected:?}");
    assert!(!catalogue.add_result(&demo()).unwrap());
    let ranking = catalogue.ranking().unwrap();
    // The ranking owns what it needs.
    drop(catalogue);

    let command = |options: &str| folder.run(&format!("report {} {options}", samples.display())).exits(0);
    let mut filter = Filter::default();
    filter.kinds = vec![HitKind::Spike, HitKind::Pulse];
    assert_eq!(json!(ranking.hits(&filter).unwrap()), command("--kind spike,pulse --json").json());
    assert_eq!(
        json!(ranking.candidates(&filter).unwrap()),
        command("--kind spike,pulse --json --candidates").json()
    );

    let report = Report::new(ranking, &filter).unwrap();
    let mut options = ReportOptions::default();
    options.workunits = vec![samples.clone()];
    options.pictures = 2;
    for &format in ReportFormat::ALL {
        let name = format!("report.{}", format.name());
        command(&format!("--kind spike,pulse --workunits {} --pictures 2 -o {name}", samples.display()));
        let mut bytes = Vec::new();
        report.write(&mut bytes, format, &options, |_| Continue(())).unwrap();
        // The page's advice names options where the command's names flags.
        let expected = folder.read(&name).replace("<code>--", "<code>").replace("run --survey", "a survey");
        assert!(String::from_utf8(bytes).unwrap() == expected, "{name}");
    }
}

#[test]
fn what_is_added_is_in_the_file_at_once_and_a_read_only_catalogue_takes_nothing() {
    let folder = Folder::with(&[]);
    let mut catalogue = Catalogue::open(folder.path("sky.db")).unwrap();
    assert!(catalogue.add_result(&demo()).unwrap());
    assert_eq!(folder.query("sky.db", "SELECT name FROM searches"), json!([["demo"]]));
    for path in [folder.path("sky.db"), in_repository("tests/stored/3/sky.db")] {
        let mut catalogue = Catalogue::open_read_only(path).unwrap();
        assert!(matches!(catalogue.add_result(&demo()), Err(Error::Write { .. })));
        assert!(!catalogue.ranking().unwrap().hits(&Filter::default()).unwrap().is_empty());
    }
    assert!(matches!(Catalogue::open_read_only(folder.path("absent.db")), Err(Error::Read { .. })));
}

#[test]
fn bad_inputs_and_a_cancel_come_back_as_errors() {
    let folder = Folder::with(&["demo"]);
    folder.write("cut.result", &folder.read("demo.expected")[..3000]);
    let inputs = ["cut.result", "absent.result", "demo.expected"].map(|name| folder.path(name));
    let read = || Observations::read(&inputs, &ReadOptions::default(), |_| Continue(())).unwrap();
    assert!(matches!(read().errors(), [Error::Invalid { .. }, Error::Read { .. }]));
    assert!(matches!(Ranking::new(read(), &RankOptions::default(), |_| Break(())), Err(Error::Interrupted)));

    let ranking = Ranking::new(read(), &RankOptions::default(), |_| Continue(())).unwrap();
    let mut filter = Filter::default();
    filter.targets.push("nowhere".to_owned());
    assert!(matches!(ranking.candidates(&filter), Err(Error::Argument(_))));

    let report = Report::new(ranking, &Filter::default()).unwrap();
    let options = ReportOptions::default();
    for format in [ReportFormat::Html, ReportFormat::Csv] {
        let saved = report.save(folder.path("out"), format, &options, |_| Break(()));
        assert!(matches!(saved, Err(Error::Interrupted)) && !folder.path("out").exists());
    }
    let saved = report.save(folder.path("demo.wu"), ReportFormat::Csv, &options, |_| Continue(()));
    assert!(matches!(saved, Err(Error::Invalid { .. })));
}

#[test]
fn a_flux_scale_goes_from_a_tone_searchs_options_to_its_hits_rows() {
    let recording = Recording::open(in_repository("tests/stored/3/scan.wav"), &Hints::default()).unwrap();
    let mut tone_options = ToneOptions::default();
    tone_options.flux_scale = Some(FluxScale::new(-1.0, None));
    assert!(matches!(recording.tones(&tone_options), Err(Error::Invalid { .. })));

    let scale = FluxScale::new(10.0, Some(1e17));
    tone_options.flux_scale = Some(scale);
    let search = recording.tones(&tone_options).unwrap();
    let mut options = Options::default();
    options.backend = Backend::Cpu;
    let mut catalogue = Catalogue::in_memory().unwrap();
    let found = catalogue.find_tones(&Searcher::new(&options).unwrap(), &search, |_| Continue(())).unwrap();
    let row = &catalogue.ranking().unwrap().hits(&Filter::default()).unwrap()[0];
    assert_eq!(row.flux_w_per_m2, Some(found.hits[0].cn0_hz * 10.0 * 1e-26));
    assert_eq!(row.eirp_w, scale.eirp_w(found.hits[0].cn0_hz));
    assert_eq!(row.knots_hz.as_deref(), Some(found.hits[0].track.knots()));
}

#[test]
fn the_handles_can_go_to_other_threads() {
    fn can_be_sent<T: Send + 'static>() {}
    fn can_be_shared<T: Send + Sync + 'static>() {}
    can_be_sent::<Catalogue>();
    can_be_shared::<Observations>();
    can_be_shared::<Ranking>();
    can_be_shared::<Report>();
}
