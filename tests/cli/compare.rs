//! `multibeam compare`

use crate::support::{Folder, Ran, with_field};

/// Compares the demo's result with an edit of it.
fn compare_edited(edit: impl Fn(&str) -> String) -> Ran {
    let folder = Folder::with(&["demo"]);
    folder.write("edited", edit(&folder.read("demo.expected")));
    folder.run("compare demo.expected edited")
}

/// The result with one field scaled, in the first signal of a kind.
fn scaled(result: &str, kind: &str, field: &str, factor: f64) -> String {
    let (before, signal) = result.split_at(result.find(&format!("<{kind}>")).unwrap());
    let value: f64 =
        signal.split(&format!("<{field}>")).nth(1).unwrap().split('<').next().unwrap().parse().unwrap();
    before.to_owned() + &with_field(signal, field, &(value * factor).to_string())
}

#[test]
fn quality_is_the_worst_share_of_a_tolerance() {
    compare_edited(str::to_owned).exits(0).prints("strongly similar, Q = 100.00%");
    compare_edited(|result| scaled(result, "best_pulse", "snr", 0.9975)).exits(0).prints("Q = 75.00%");
}

#[test]
fn a_wrong_peak_power_fails_for_every_kind() {
    for kind in ["spike", "autocorr", "gaussian", "pulse", "triplet"] {
        let best = format!("best_{kind}");
        let ran = compare_edited(|result| scaled(result, &best, "peak_power", 1.02));
        ran.exits(1).prints("weakly similar").prints("Only in edited").prints(&format!("best {kind}"));
    }
}

#[test]
fn an_unmatched_signal_at_its_threshold_is_pointed_out() {
    let with_spike_at = |power: &'static str| {
        compare_edited(move |result| {
            let spike = &result[result.find("<spike>").unwrap()..result.find("</spike>").unwrap()];
            result.replacen("<spike>", &(with_field(spike, "peak_power", power) + "</spike><spike>"), 1)
        })
    };
    with_spike_at("24.001").exits(1).prints("at the threshold spike_thresh");
    assert!(!with_spike_at("99").exits(1).stdout.contains("threshold"));
}

#[test]
fn other_workunits_and_other_chirp_limits_disagree() {
    let folder = Folder::with(&["stare", "quiet"]);
    assert_eq!(
        folder.run("compare stare.expected quiet.expected --json").exits(1).json()["verdict"],
        "different"
    );
    compare_edited(|result| with_field(result, "chirp_limit", "30")).exits(1).prints("chirp limits differ");
}

#[test]
fn only_an_overflow_may_lack_its_closing_tag() {
    let folder = Folder::with(&["overflow"]);
    folder.write("open", folder.read("overflow.expected").replace("</result>", ""));
    folder.run("compare overflow.expected open").exits(0);
    compare_edited(|result| result[..result.find("<best_spike>").unwrap()].to_owned())
        .exits(2)
        .complains("cut short");
}

#[test]
fn what_is_no_result_exits_2() {
    let folder = Folder::with(&["quiet"]);
    folder.run("compare quiet.expected quiet.wu").exits(2).complains("quiet.wu").complains("not a result");
    folder.run("compare absent quiet.expected").exits(2).complains("cannot read absent");
    compare_edited(|result| with_field(result, "peak_power", "nan")).exits(2).complains("peak_power");
}
