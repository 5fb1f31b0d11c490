//! The scripts in `tools/boinc/server`, called as a project's daemons call them.

use std::fs;
use std::process::Command;

use serde_json::json;

use crate::support::{Folder, Ran, in_repository, with_field};

/// A project whose `bin` holds the scripts and the binary.
fn project() -> Folder {
    let folder = Folder::with(&["demo", "quiet", "overflow"]);
    let mut copy = Command::new("cp");
    Ran::of(copy.arg("-R").arg(in_repository("tools/boinc/server/bin")).arg(folder.path("bin"))).exits(0);
    Ran::of(Command::new("cp").arg(env!("CARGO_BIN_EXE_multibeam")).arg(folder.path("bin"))).exits(0);
    folder
}

fn call(folder: &Folder, line: &str) -> Ran {
    Ran::of(Command::new("sh").args(["-c", line]).current_dir(folder.path("")))
}

#[test]
fn the_validator_takes_only_whole_results_that_agree() {
    let folder = project();
    folder.run("run demo.wu --max-icfft 3 -o partial").exits(0);
    folder.write("cut", &folder.read("demo.expected")[..9000]);
    let cases = [("demo.expected", 0), ("overflow.expected", 0), ("partial", 1), ("cut", 1), ("demo.wu", 1)];
    let pairs = [("demo.expected demo.expected", 0), ("demo.expected quiet.expected", 1)];
    for (files, status) in cases.into_iter().chain(pairs) {
        call(&folder, &format!("bin/multibeam_compare {files}")).exits(status);
    }
    call(&folder, "bin/multibeam_compare absent").exits(1);
    call(&folder, "bin/multibeam_compare demo.expected absent").exits(1);
    // A disk that is not mounted, or a broken installation, is no fault of the volunteer's.
    call(&folder, "bin/multibeam_compare unmounted/absent").exits(3);
    call(&folder, "bin/multibeam_compare").exits(3).complains("config.xml");
    fs::remove_file(folder.path("bin/multibeam")).unwrap();
    call(&folder, "bin/multibeam_compare demo.expected").exits(3);
}

#[test]
fn the_assimilator_stores_each_signal_once() {
    let folder = project();
    folder.write("odd", with_field(&folder.read("demo.expected"), "name", "it's; DROP TABLE hits"));
    for arguments in ["7 odd", "7 odd", "--error 4 failed 8 0", "--error 2 10"] {
        call(&folder, &format!("bin/multibeam_assimilate {arguments}")).exits(0);
    }
    call(&folder, "bin/multibeam_assimilate 9 absent").exits(1);
    let query = "SELECT workunit_id, name, outcome, count(*) + sum(also_best), sum(best + also_best)
        FROM assimilated JOIN searches ON key = search_key JOIN signals ON search_id = searches.id";
    let signals = folder.read("odd").matches("<peak_power>").count();
    assert_eq!(
        folder.query("hits.sqlite", query),
        json!([[7, "it's; DROP TABLE hits", "complete", signals, 5]])
    );
    let given_up = || folder.query("hits.sqlite", "SELECT * FROM given_up");
    assert_eq!(given_up(), json!([[8, "failed", 4], [10, "workunit 10", 2]]));
    assert_eq!(folder.query("hits.sqlite", "SELECT 1 FROM sqlite_master WHERE name = 'hits'"), json!([]));
    let listed =
        |input: &str| folder.run(&format!("report {input} --json")).exits(0).json().as_array().unwrap().len();
    assert_eq!(listed("hits.sqlite"), listed("odd"));
    // A workunit that is taken in again with another result keeps only that.
    call(&folder, "bin/multibeam_assimilate 7 quiet.expected").exits(0);
    assert_eq!(listed("hits.sqlite"), 0);
    // So does one that was given up before, or is given up now.
    for arguments in ["8 odd", "--error 1 quiet 7 0"] {
        call(&folder, &format!("bin/multibeam_assimilate {arguments}")).exits(0);
    }
    assert_eq!(given_up(), json!([[7, "quiet", 1], [10, "workunit 10", 2]]));
    assert_eq!(folder.query("hits.sqlite", "SELECT name FROM searches"), json!([["it's; DROP TABLE hits"]]));
}

/// A number in the input template.
fn setting(tag: &str) -> f64 {
    let template =
        fs::read_to_string(in_repository("tools/boinc/server/templates/setiathome_v8_in")).unwrap();
    template.split(&format!("<{tag}>")).nth(1).expect(tag).split('<').next().unwrap().parse().unwrap()
}

#[test]
fn a_workunit_outlives_a_few_failed_tasks() {
    // By default, server 1.6 allows no task beyond the quorum.
    let quorum = setting("min_quorum");
    let errors = setting("max_error_results");
    assert!(errors >= 3.0 && setting("max_total_results") >= quorum + errors);
    assert!(setting("max_success_results") > quorum);
}

#[test]
fn a_host_that_has_had_only_overflows_still_has_time_for_a_full_task() {
    // The server allows a host its mean time, times the bound over the estimate. An overflow can end in the first pair.
    let pairs = 150_000.0;
    assert!(setting("rsc_fpops_bound") / setting("rsc_fpops_est") >= pairs / 2.0);
}

#[test]
fn the_validator_takes_only_the_survey_that_a_workunit_asks_for() {
    let folder = project();
    let ask = |text: String| {
        text.replace("</workunit_header>", "<survey><min_drift>0</min_drift></survey></workunit_header>")
    };
    for name in ["demo", "quiet"] {
        folder.write("asks.wu", ask(folder.read(&format!("{name}.wu"))));
        folder.run(&format!("run asks.wu -o {name}.survey")).exits(0);
    }
    folder.run("run asks.wu --survey --min-drift 1 -o filtered").exits(0);
    // What an application that knows nothing of surveys would upload.
    folder.write("plain", ask(folder.read("demo.expected")));
    let survey = folder.read("demo.survey");
    let (before, rest) = survey.split_once("<spike>").unwrap();
    folder.write("lacking", format!("{before}{}", rest.split_once("</spike>").unwrap().1));
    folder.write("another", with_field(&folder.read("quiet.survey"), "name", "another"));
    let valid = ["demo.survey", "quiet.survey", "demo.survey demo.survey"];
    let invalid =
        ["plain", "plain plain", "demo.survey lacking", "quiet.survey filtered", "quiet.survey another"];
    for (files, status) in valid.map(|files| (files, 0)).into_iter().chain(invalid.map(|files| (files, 1))) {
        call(&folder, &format!("bin/multibeam_compare {files}")).exits(status);
    }
}

#[test]
fn the_output_template_has_room_for_the_fullest_survey() {
    let folder = Folder::with(&["demo"]);
    let low = [("spike_thresh", "8"), ("gauss_null_chi_sq_thresh", "1.5"), ("gauss_peak_power_thresh", "2")];
    let text =
        low.iter().fold(folder.read("demo.wu"), |text, (field, value)| with_field(&text, field, value));
    folder.write("full.wu", text);
    folder.run("run full.wu --survey --chirp-limits 1,1 --backend cpu -o full").exits(0).complains("1000");
    let template =
        fs::read_to_string(in_repository("tools/boinc/server/templates/setiathome_v8_out")).unwrap();
    let room: usize =
        template.split("<max_nbytes>").nth(1).unwrap().split('<').next().unwrap().parse().unwrap();
    // A hit with a profile is up to three times as long as a spike.
    let result = folder.read("full");
    assert!(result.matches("<peak_power>").count() >= 1000 && 4 * result.len() < room, "{}", result.len());
}
