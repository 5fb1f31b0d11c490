//! The forms in which people give a time, a pointing, a site and masks.

use serde_json::{Value, json};

use super::with_noise;
use super::writers::{CARDS, guppi};
use crate::support::{Folder, Ran, number};

/// The header of the first workunit that these options give.
fn header(folder: &Folder, options: &[&str]) -> String {
    let out = tempfile::tempdir_in(folder.path("")).unwrap();
    Ran::of(folder.command("split x.sigmf-meta --subbands 1 -o").arg(out.path()).args(options)).exits(0);
    std::fs::read_to_string(out.path().read_dir().unwrap().next().unwrap().unwrap().path()).unwrap()
}

/// The numbers in each element of this name.
fn values(header: &str, tag: &str) -> Vec<f64> {
    let opening = format!("<{tag}>");
    header.split(&opening).skip(1).map(|rest| rest.split('<').next().unwrap().parse().unwrap()).collect()
}

#[test]
fn a_start_may_be_an_mjd() {
    let folder = with_noise("--seconds 0.1");
    for start in ["60431.5", "MJD60431.5", "2024-05-01T12:00:00Z"] {
        let facts = folder.run(&format!("inspect x.sigmf-meta --start {start} --json")).exits(0).json();
        assert_eq!(facts["start_utc"], "2024-05-01T12:00:00.000Z");
    }
    for start in ["2460432", "2024", "1714564800"] {
        folder.run(&format!("inspect x.sigmf-meta --start {start}")).exits(2).complains("MJD such as");
    }
}

#[test]
fn a_pointing_may_have_minutes_and_seconds() {
    let folder = with_noise("--seconds 0.1");
    let forms =
        ["5.51,-0.51", "05:30:36,-00:30:36.0", "5:30.6, −0:30.6", "5h30m36s,-0d30m36s", "05 30 36,-00 30 36"];
    for pointing in forms {
        let header = header(&folder, &["--pointing", pointing]);
        assert!((values(&header, "scan_ra")[0] - 5.51).abs() < 1e-9, "{pointing}");
        assert!((values(&header, "scan_dec")[0] + 0.51).abs() < 1e-9, "{pointing}");
    }
    for pointing in ["5:61:00,0", "5:30:00", "5,0:-30:00", "82d30m,0", "5:1:2:3,0"] {
        folder
            .run(&format!("split x.sigmf-meta --dry-run --pointing {pointing}"))
            .exits(2)
            .complains("05:35:17");
    }
}

#[test]
fn the_arrays_are_known_by_flag_and_by_card() {
    let folder = with_noise("--seconds 0.1");
    for (card, flag, north, east) in [
        ("MeerKAT", "meerkat", -30.71, 21.44),
        ("ATA", "Allen", 40.82, -121.47),
        ("VLA", "vla", 34.08, -107.62),
    ] {
        folder.write("x.raw", guppi(&format!("{CARDS} TELESCOP='{card}'"), &[0], &[1; 8], [1, 1]));
        let facts = folder.run("inspect x.raw --json").exits(0).json();
        assert!((number(&facts["latitude_degrees"]) - north).abs() < 0.01, "{facts}");
        assert!((values(&header(&folder, &["--site", flag]), "glon")[0] - east).abs() < 0.01, "{flag}");
    }
}

#[test]
fn satdumps_names_are_read() {
    let folder = Folder::with(&[]);
    for (name, start, sample_type) in [
        ("2024-05-01_12-34-56_6000000SPS_1701300000Hz.cs16", "56.000", "complex 16-bit signed"),
        ("2024-05-01_12-34-56-250_6000000SPS_1701300000Hz.f32", "56.250", "complex 32-bit float"),
    ] {
        folder.write(name, [1; 400]);
        let facts = folder.run(&format!("inspect {name} --json")).exits(0).json();
        let found =
            ["sample_rate_hz", "center_hz", "start_utc", "sample_type", "warnings"].map(|key| &facts[key]);
        assert_eq!(
            json!(found),
            json!([6e6, 1701.3e6, format!("2024-05-01T12:34:{start}Z"), sample_type, []])
        );
    }
}

#[test]
fn a_file_of_masks_is_read_as_people_save_it() {
    let folder = with_noise("--seconds 0.1");
    let plain = "1420.001M-1420.002M\n1420.005M-1420.0065M\n";
    let utf_16 = Vec::from_iter(format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes));
    let forms = [
        plain.as_bytes(),
        &utf_16,
        "\u{feff}# Near 1420 MHz\r\n\r\n1420001000 1420002000 # the PC\r\n1.420005e9\t1.4200065e9".as_bytes(),
        b"Our site\rlow_mhz,high_mhz\r1420.001,1420.002\r,\r\"1420.005\",\"1420.0065\"\r",
        b"name;from (MHz);to (MHz)\nPC 2;1420,001;1420,002\nCaf\xe9;1420,005;1420,0065\n",
        "1420.001 – 1420.002 MHz, the PC\nGPS L1 1420005 kHz to 1420006.5 kHz\n".as_bytes(),
    ];
    for form in forms {
        folder.write("masks.txt", form);
        let header = header(&folder, &["--survey", "--mask", "masks.txt", "--mask", "1420.009M-1420.01M"]);
        let what = String::from_utf8_lossy(form);
        assert_eq!(values(&header, "low"), [1420.001e6, 1420.005e6, 1420.009e6], "{what}");
        assert_eq!(values(&header, "high"), [1420.002e6, 1420.0065e6, 1420.01e6], "{what}");
    }
}

#[test]
fn a_file_of_masks_reaches_both_searches() {
    let folder = with_noise("--seconds 1");
    folder.write("masks.txt", "1M-2M\n3M-4M\n");
    let found: Value = folder.run("tones x.sigmf-meta --backend cpu --mask masks.txt --json").exits(0).json();
    assert_eq!(found["masks_hz"], json!([[1e6, 2e6], [3e6, 4e6]]));
    folder.run("synth -o x.wu --samples 4096 --chirp-limits 0,0").exits(0);
    folder.run("run x.wu --backend cpu --survey --mask masks.txt").exits(0);
    assert_eq!(values(&folder.read("x.result"), "low"), [1e6, 3e6]);
}

#[test]
fn a_mask_that_is_not_clear_is_refused_with_its_line() {
    let folder = with_noise("--seconds 0.1");
    folder.run("tones x.sigmf-meta --mask masks.txt").exits(2).complains("no file of this name");
    for (content, cause) in [
        ("# none yet\n", "lists no range"),
        ("1420.1M-\n1M-2M", "line 1"),
        ("1M-2M\nGPS\n", "line 2"),
        ("GPS 1574M\n1M-2M", "line 1"),
        ("GPS,#VALUE!,1576\n1M-2M", "line 1"),
        ("2M-1M", "lower end first"),
        ("1,420,000,1,421,000", "line 1"),
        ("1420,1-1420,2", "line 1"),
        ("1,420;1,421", "decimals or thousands"),
        ("A,1M,2M,3M\n1M-2M", "line 1"),
    ] {
        folder.write("masks.txt", content);
        folder.run("tones x.sigmf-meta --mask masks.txt").exits(2).complains(cause);
    }
}
