//! GUPPI scans that are damaged, incomplete or unusual.

use std::fs;

use serde_json::{Value, json};

use super::writers::*;
use super::{assert_warns, payloads};
use crate::support::{Folder, number};

/// Blocks of 1000 samples, which last 0.05 s.
fn blocks(more_cards: &str, packets: &[u64]) -> Vec<u8> {
    guppi(&format!("{CARDS} PIPERBLK=1 {more_cards}"), packets, &iq(&noise(1)[..1000], "i8"), [1, 1])
}

fn inspect(folder: &Folder, arguments: &str) -> Value {
    folder.run(&format!("inspect {arguments} --json")).exits(0).json()
}

#[test]
fn the_good_blocks_around_rubbish_are_kept() {
    let folder = Folder::with(&[]);
    let good = blocks("", &[0, 1, 2]);
    let half_a_header = [&good[..400], &[7; 300_000]].concat();
    for rubbish in [iq(&noise(2)[..9000], "i8"), vec![0; 5000], half_a_header] {
        folder.write("x.raw", [&good[..], &rubbish].concat());
        let facts = inspect(&folder, "x.raw");
        assert_eq!(facts["samples"], 3000);
        assert_warns(&facts, &format!("{} bytes of x.raw", rubbish.len()));
    }
    folder.write("x.raw", [&good[..], &vec![0; good.len() / 3], &blocks("", &[4, 5])].concat());
    let facts = inspect(&folder, "x.raw");
    assert_eq!(facts["samples"], 6000);
    assert_warns(&facts, "lost blocks: 1");
}

#[test]
fn a_scan_goes_on_past_missing_files_and_names_them() {
    let folder = Folder::with(&[]);
    for file in [0, 2, 5] {
        folder.write(&format!("x.{file:04}.raw"), blocks("", &[2 * file, 2 * file + 1]));
    }
    let facts = inspect(&folder, "x.0000.raw");
    assert_eq!([&facts["samples"], &facts["files"]], [12_000, 3]);
    assert_warns(&facts, "the file x.0001.raw is missing");
    assert_warns(&facts, "the files x.0003.raw to x.0004.raw are missing");
    let plan = folder.run("split x.0005.raw ./x.0002.raw x.0000.raw --dry-run --json").exits(0).json();
    assert_eq!([&plan["recording"], &plan["files"]], [&json!("x.0000.raw"), &json!(3)]);
}

#[test]
fn a_numbered_file_of_another_scan_is_a_recording_of_its_own() {
    let folder = Folder::with(&[]);
    folder.write("x.0000.raw", blocks("", &[0, 1]));
    for other in
        [blocks("SRC_NAME='B'", &[2, 3]), blocks("OBSFREQ=1500", &[2, 3]), blocks("STT_SMJD=80300", &[0, 1])]
    {
        folder.write("x.0001.raw", other);
        let plans = folder.run("split . --dry-run --json").exits(0).json_lines();
        assert_eq!(Vec::from_iter(plans.iter().map(|plan| &plan["files"])), [1, 1]);
        assert_warns(&plans[0], "x.0001.raw does not go on with this scan");
    }
}

#[test]
fn single_floats_give_the_same_workunits_as_integers_of_their_values() {
    let folder = Folder::with(&[]);
    let integers = iq(&noise(1)[..4096], "i8");
    let floats = Vec::from_iter(integers.iter().flat_map(|&byte| f32::from(byte as i8).to_le_bytes()));
    folder.write("a.raw", guppi(CARDS, &[0], &integers, [1, 1]));
    folder.write("b.raw", guppi(&format!("{CARDS} NBITS=32 DATATYPE='FLOAT'"), &[0], &floats, [1, 1]));
    assert!(payloads(&folder, "a.raw") == payloads(&folder, "b.raw"));
    folder.write("b.raw", guppi(&format!("{CARDS} NBITS=32"), &[0], &floats, [1, 1]));
    folder.run("inspect b.raw").exits(2).complains("DATATYPE");
}

#[test]
fn a_drift_scan_has_a_fixed_antenna_and_is_searched_with_or_without_its_beam() {
    let folder = Folder::with(&[]);
    let packets = Vec::from_iter(0..200);
    let forecast = |options: &str| {
        folder.run(&format!("tones x.raw --backend cpu --dry-run --json {options}")).exits(0).json()
    };
    // A source crosses this beam in 4.8 s.
    folder.write("x.raw", blocks("TRK_MODE='DRIFT' RA=45 DEC=0 BMAJ=0.02", &packets));
    assert!((4.0..4.8).contains(&number(&forecast("")["integration_s"])));
    folder.run("split x.raw -o out --subbands 1 --times 0-7").exits(0);
    let first = fs::read_dir(folder.path("out")).unwrap().next().unwrap().unwrap().file_name();
    assert!(number(&inspect(&folder, &format!("out/{}", first.display()))["angle_range_degrees"]) > 0.003);

    folder.write("x.raw", blocks("TRK_MODE='DRIFT' BMAJ=0", &packets));
    assert_eq!(inspect(&folder, "x.raw")["fixed_antenna"], true);
    assert_warns(&forecast(""), "no card gives its beam's width");
    assert_eq!(forecast("--beam-width 0.02")["warnings"], json!([]));
    folder.run("split x.raw --dry-run").exits(0).prints("--beam-width");
}

#[test]
fn a_given_rate_settles_cards_that_contradict_each_other() {
    let folder = Folder::with(&[]);
    let band_hz = |options: &str| {
        let forecast =
            folder.run(&format!("tones x.raw --backend cpu --dry-run --json {options}")).exits(0).json();
        let edges = forecast["searched"][0]["frequencies_hz"].as_array().unwrap().clone();
        Vec::from_iter(edges.iter().map(|hz| (number(hz) - CENTER_HZ).round()))
    };
    let packets = Vec::from_iter(0..40);
    folder.write("x.raw", blocks("OBSNCHAN=2 OBSBW=-5 TBIN=1e-4", &packets));
    folder
        .run("inspect x.raw")
        .exits(2)
        .complains("TBIN makes a channel 10000 Hz wide")
        .complains("(--rate)");
    assert_eq!(band_hz("--rate 10k --channels 0"), [0.0, 10_000.0]);
    assert_eq!(inspect(&folder, "x.raw --rate 10k")["inverted"], true);
    // These channels are 8 kHz apart, and overlap.
    folder.write("x.raw", blocks("OBSNCHAN=2 OBSBW=0.016 CHAN_BW=0.008 TBIN=1e-4", &packets));
    assert_eq!(band_hz("--rate 10k --channels 0"), [-9000.0, 1000.0]);
}

#[test]
fn each_antenna_has_its_name_or_else_its_number() {
    let folder = Folder::with(&[]);
    folder.write("x.raw", blocks("OBSNCHAN=8 NANTS=4 ANTNMS00='1cB,1eB' ANTNMS01='2aB'", &[0]));
    let named = |name: &str, first: u32| json!({ "name": name, "channels": [first, first + 1] });
    let expected = json!([named("1cB", 0), named("1eB", 2), named("2aB", 4), named("3", 6)]);
    assert_eq!(inspect(&folder, "x.raw")["antennas"], expected);
    folder.run("inspect x.raw").exits(0).prints("1eB, in channels 2-3");
    folder.write("x.raw", blocks("ANTNMS00='1cB'", &[0]));
    assert_eq!(inspect(&folder, "x.raw")["antennas"], json!([]));
}
