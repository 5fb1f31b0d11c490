//! `collect` and `report` on the tables of hits that turboSETI, seticore and BLISS write.

use serde_json::{Value, json};

use crate::support::{Folder, Ran, corpus, number, skip};

const SCAN_S: f64 = 292.0;
/// The time from the start of one scan of the cadence to that of the next.
const STEP_S: f64 = 320.0;
const COLUMNS: &str = "Top_Hit_# Drift_Rate SNR Uncorrected_Frequency Corrected_Frequency Index freq_start freq_end SEFD \
                       SEFD_freq Coarse_Channel_Number Full_number_of_hits";

/// A transmitter's frequency at the start of the cadence, its drift, its SNR, and the scans that have it.
type Transmitter = (f64, f64, f64, &'static [usize]);

const SOURCE: Transmitter = (1420.4e6, -0.35, 40.0, &[0, 2, 4]);
const SEEN_ONCE: Transmitter = (1500e6, 1.2, 500.0, &[2]);
const STEADY: Transmitter = (1381e6, 0.0, 900.0, &[0, 1, 2, 3, 4]);
const DRIFTING: Transmitter = (1600e6, 0.8, 70.0, &[0, 1, 2, 4]);
const ALL: [Transmitter; 4] = [SOURCE, SEEN_ONCE, STEADY, DRIFTING];

/// turboSETI's table of one scan of the cadence A, B, A, C, A, D. Its values are on that program's grid.
fn table(scan: usize, transmitters: &[Transmitter]) -> String {
    const BIN_HZ: f64 = 2.793968;
    let (source, decl) = if scan.is_multiple_of(2) { (0, 12) } else { (scan, 13 + scan) };
    let start_s = STEP_S * scan as f64;
    let mut text = format!(
        "# ----- o -----\n# File ID: scan_{scan}.h5 \n# Source:HIP {source}\n\
         # MJD: {:.12}\tRA: 17h12m40.481s\tDEC: {decl}d24m13.614s\n\
         # DELTAT:  18.250000\tDELTAF(Hz):  -{BIN_HZ}\tmax_drift_rate:   4.000000\tobs_length: {SCAN_S}\n\
         # {}\n# -----\n",
        60000.5 + start_s / 86400.0,
        COLUMNS.replace(' ', " \t")
    );
    let on_grid = |value: f64, step: f64| (value / step).round() * step;
    for (number, (hz, drift, snr, _)) in (1..).zip(transmitters.iter().filter(|own| own.3.contains(&scan))) {
        let mhz = on_grid(hz + drift * start_s, BIN_HZ) / 1e6;
        let drift = on_grid(*drift, BIN_HZ / SCAN_S);
        text += &format!(
            "{number:03}\t{drift:10.6}\t{snr:.6}\t{mhz:14.6}\t{mhz:14.6}\t7\t{mhz:.6}\t{mhz:.6}\t0.0\t0.0\t0\t9\t\n"
        );
    }
    text
}

fn cadence() -> Folder {
    let folder = Folder::with(&[]);
    for scan in 0..6 {
        folder.write(&format!("scan_{scan}.dat"), table(scan, &ALL));
    }
    folder
}

fn candidates(folder: &Folder, inputs: &str) -> Vec<Value> {
    let rows = folder.run(&format!("report {inputs} --candidates --json")).exits(0).json();
    rows.as_array().unwrap().clone()
}

#[test]
fn a_cadence_ranks_what_is_only_on_target_and_gives_no_figure_that_a_table_lacks() {
    let folder = cadence();
    folder.write("samples.dat", [0, 200, 3, 255].repeat(100));
    let found = candidates(&folder, ".");
    assert_eq!(found.len(), 2, "{found:?}");
    assert!((number(&found[0]["freq_hz"]) - SOURCE.0).abs() < 3.0, "{found:?}");
    assert!((number(&found[0]["chirp_hz_per_s"]) - SOURCE.1).abs() < 0.005, "{found:?}");
    assert_eq!(found[0]["seen_in"], json!(["HIP 0_60000_43200", "HIP 0_60000_43840", "HIP 0_60000_44480"]));
    // The last scan's table is empty.
    assert_eq!(
        found[0]["not_seen_in"],
        json!(["HIP 1_60000_43520", "HIP 3_60000_44160", "HIP 5_60000_44800"])
    );
    assert_eq!([&found[0]["off_target"], &found[1]["off_target"]], [false; 2]);
    assert!(found.iter().all(|row| row["false_alarms"].is_null() && row["log10_false_alarms"].is_null()));

    let hits = folder.run("report . --json").exits(0).json();
    for hit in hits.as_array().unwrap() {
        assert_eq!(hit["off_target"], [STEADY.2, DRIFTING.2].contains(&number(&hit["snr"])), "{hit}");
        assert!(hit["kind"] == "tone" && hit["cn0_hz"].is_null() && hit["false_alarms"].is_null(), "{hit}");
    }
    folder.run("report . -o page.html").exits(0).prints("13 hits from 6 searches, and 2 candidates");
}

#[test]
fn a_catalogue_gives_what_its_tables_give_and_takes_each_once() {
    let folder = cadence();
    folder.run("collect . -o sky.db").exits(0).prints("Added 6 searches with 13 hits");
    folder.write("copy.dat", table(0, &ALL).replace('\n', "\r\n"));
    folder.run("collect . -o sky.db").exits(0).prints("as there already: 7");
    assert_eq!(candidates(&folder, "sky.db"), candidates(&folder, "."));
    let without_files = |inputs: &str| {
        let mut hits = folder.run(&format!("report {inputs} --json")).exits(0).json();
        hits.as_array_mut().unwrap().iter_mut().for_each(|hit| hit["result"] = Value::Null);
        hits
    };
    let tables = Vec::from_iter((0..6).map(|scan| format!("scan_{scan}.dat"))).join(" ");
    assert_eq!(without_files("sky.db"), without_files(&tables));
}

#[test]
fn a_table_vouches_only_for_hits_that_it_would_have_listed() {
    let folder = Folder::with(&[]);
    let off_target = |on: Transmitter, off: String| {
        folder.write("on.dat", table(2, &[on]));
        folder.write("off.dat", off);
        candidates(&folder, "on.dat off.dat")[0]["off_target"].clone()
    };
    let empty = table(3, &[]);
    assert_eq!(off_target(SEEN_ONCE, empty.clone()), false);
    assert_eq!(off_target((1500e6, 1.2, 10.1, &[2]), empty.clone()), Value::Null);
    assert_eq!(off_target(SEEN_ONCE, empty.replace("4.000000", "1.000000")), Value::Null);
    assert_eq!(off_target(SEEN_ONCE, empty.replace("-2.793968", "2861")), Value::Null);
}

#[test]
fn the_tables_of_one_scan_count_as_one_scan_and_blisss_frequency_is_carried_to_the_start() {
    let folder = Folder::with(&[]);
    folder.write("a.dat", table(0, &[SOURCE]));
    folder.write("b.dat", table(0, &[STEADY]).replace("scan_0", "other_node"));
    let heading = table(0, &[])
        .replace("scan_0", "/data/x")
        .replace("SEFD \t", "")
        .replace("481s\tDEC: ", "481ss\tDEC:+");
    folder.write(
        "c.dat",
        heading + "000001\t-0.35\t55\t1420.399949\t1420.399949\t7\t1420.4\t1420.399898\t0.0\t0.0\t0\t1\n",
    );
    let found = candidates(&folder, ".");
    assert_eq!(found.len(), 2, "{found:?}");
    assert_eq!(found[0]["freq_hz"], 1420.4e6);
    assert!(
        found
            .iter()
            .all(|row| row["seen_in"] == json!(["HIP 0_60000_43200"]) && row["not_seen_in"] == json!([]))
    );
}

#[test]
fn tables_as_people_save_them_give_the_same_candidates() {
    let folder = cadence();
    let clean = candidates(&folder, ".");
    let tables = Vec::from_iter((0..6).map(|scan| table(scan, &ALL)));
    let joined = tables.concat();
    let with_marks = tables.iter().map(|table| format!("\u{feff}{}", table.trim_end())).collect::<String>();
    let utf_16 = Vec::from_iter(format!("\u{feff}{joined}").encode_utf16().flat_map(u16::to_le_bytes));
    let texts = [
        joined.replace('\n', "\r\n\r\n"),
        joined.replace('\n', "\r"),
        joined.replace('\t', "   "),
        with_marks,
    ];
    for content in texts.map(String::into_bytes).into_iter().chain([utf_16]) {
        folder.write("all.txt", content);
        assert_eq!(candidates(&folder, "all.txt"), clean);
    }
}

#[test]
fn a_damaged_table_is_left_out_with_its_line_or_its_key() {
    let folder = Folder::with(&[]);
    let good = table(0, &[SOURCE]);
    let row = good.lines().last().unwrap();
    let cases = [
        (String::new(), "the file is empty"),
        (row.to_owned(), "starts with a heading"),
        (good[..good.len() - 60].to_owned(), "is it cut short?"),
        (format!("{}{row}", good.replace("\t\n", "\t")), "line 8: has 24 cells"),
        (good.replace("40.000000", "40,000000"), "line 8: the SNR is \"40,000000\""),
        (good.replace("40.000000", "nan"), "line 8: the SNR"),
        (good.replace(" \t", ","), "line 6: names no column Drift_Rate"),
        (good.replace("MJD: 6", "MJD: x"), "MJD: is \"x0000.5"),
        (good.replace("DELTAF(Hz)", "DELTAF"), "DELTAF(Hz): missing"),
    ];
    for (content, cause) in cases {
        folder.write("x.dat", content);
        folder.run("collect x.dat -o sky.db").exits(2).complains("x.dat").complains(cause);
    }
}

#[test]
fn the_real_tables_of_voyager_give_one_candidate() {
    let Some(corpus) = corpus() else { return skip("MULTIBEAM_CORPUS is not set") };
    let folder = Folder::with(&[]);
    let report = |options: &str| Ran::of(folder.command(options).arg(corpus.join("spectra"))).exits(0).json();
    let hits = report("report --json");
    assert_eq!([&hits[0]["snr"], &hits[1]["snr"]], [192.940872, 192.893799]);
    for hit in hits.as_array().unwrap() {
        assert!((number(&hit["freq_hz"]) - 8_419_542_731.0).abs() < 1e-3, "{hit}");
        assert_eq!([&hit["ra_hours"], &hit["decl_degrees"]], [17.2112, 12.4038]);
        assert_eq!([&hit["scan"], &hit["time_utc"]], ["VOYAGER-1_59046_80036", "2020-07-16T22:13:56.000Z"]);
    }
    assert_eq!(report("report --candidates --json").as_array().unwrap().len(), 1);
}
