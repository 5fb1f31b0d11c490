//! What a recording states is believed, and what has to be assumed is said.

use serde_json::{Value, json};

use super::writers::*;
use super::{assert_warns, payloads};
use crate::support::{Folder, number};

fn inspect(name: &str, content: impl AsRef<[u8]>) -> Value {
    let folder = Folder::with(&[]);
    folder.write(name, content);
    folder.run(&format!("inspect {name} --json")).exits(0).json()
}

/// Describes a scan whose blocks last 0.05 s.
fn inspect_guppi(more_cards: &str, packets: &[u64]) -> Value {
    inspect("x.raw", guppi(&format!("{CARDS} {more_cards}"), packets, &[1; 2000], [1, 1]))
}

fn wav(auxi: Option<&[u8]>) -> Vec<u8> {
    riff(&[fmt_chunk(1, 16), auxi.map_or(Vec::new(), |body| chunk("auxi", body)), chunk("data", &[1; 400])])
}

#[test]
fn a_guppi_scan_begins_at_pktstart() {
    // The last is past what a float holds exactly.
    for origin in [0, 21_600_000_000, 1_700_000_000_000_000, (1 << 60) + 1] {
        for packets in [&[origin + 2000][..], &[origin + 2000, origin + 3000]] {
            let facts = inspect_guppi(&format!("PKTSTART={origin} PIPERBLK=1000"), packets);
            assert_eq!(facts["start_utc"], "2023-11-14T22:13:20.100Z");
            assert_eq!(facts["warnings"], json!([]));
        }
    }
}

#[test]
fn the_cards_reveal_lost_blocks_that_pktidx_alone_would_hide() {
    assert_eq!(inspect_guppi("PIPERBLK=10", &[0, 20, 40])["samples"], 5000);
    assert_eq!(inspect_guppi("PKTSIZE=200", &[0, 20, 40, 50])["samples"], 6000);
    assert_warns(&inspect_guppi("PKTSIZE=200", &[0, 20]), "PKTSIZE implies 10");
}

#[test]
fn the_blocks_before_an_irregular_pktidx_are_kept() {
    for packet in [0, 20, 27] {
        let facts = inspect_guppi("", &[0, 10, 20, packet, 40]);
        assert_eq!(facts["samples"], 3000);
        assert_warns(&facts, "only the first 3 of 5 blocks");
    }
}

#[test]
fn directio_data_are_read_with_or_without_their_padding() {
    let folder = Folder::with(&[]);
    let data = iq(&noise(1)[..1000], "i8");
    let read = |flag: u8, padding| {
        folder.write("x.raw", guppi(&format!("{CARDS} DIRECTIO={flag}"), &[0, 1, 2, 3, 4], &data, padding));
        let facts = folder.run("inspect x.raw --json").exits(0).json();
        assert_eq!([&facts["samples"], &facts["warnings"]], [&json!(5000), &json!([])]);
        payloads(&folder, "x.raw")
    };
    let plain = read(0, [1, 1]);
    assert!(read(1, [512, 512]) == plain && read(1, [512, 1]) == plain);
}

#[test]
fn half_floats_give_the_same_workunits_as_integers_of_their_values() {
    let values: Vec<i16> =
        noise(1)[..4096].iter().flat_map(|at| [at.re, at.im]).map(|part| (200.0 * part) as i16).collect();
    let half = |value: i16| {
        let size = value.unsigned_abs();
        let bits =
            size.checked_ilog2().map_or(0, |power| (power as u16 + 15) << 10 | size << (10 - power) & 0x3ff);
        (bits | u16::from(value < 0) << 15).to_le_bytes()
    };
    let folder = Folder::with(&[]);
    let read = |datatype: &str, bytes: fn(i16) -> [u8; 2]| {
        let data: Vec<u8> = values.iter().copied().flat_map(bytes).collect();
        folder.write("x.raw", guppi(&format!("{CARDS} NBITS=16 DATATYPE='{datatype}'"), &[0], &data, [1, 1]));
        payloads(&folder, "x.raw")
    };
    assert!(read("FLOAT", half) == read("INTEGER", i16::to_le_bytes));
    folder.write("x.raw", guppi(&format!("{CARDS} DATATYPE='FLOAT'"), &[0], &[1; 8], [1, 1]));
    folder.run("inspect x.raw").exits(2).complains("DATATYPE");
}

#[test]
fn what_a_guppi_header_leaves_open_is_said() {
    for card in ["NBITS=8", "NPOL=1", "OBSBW=0.02", "STT_SMJD=80000"] {
        let scan = guppi(&(CARDS.replace(card, "") + " TBIN=5e-5"), &[0], &[1; 2000], [1, 1]);
        assert_warns(&inspect("x.raw", scan), &format!("there is no {}", card.split('=').next().unwrap()));
    }
    assert_warns(&inspect_guppi("NBITS=2", &[0]), "order of 2-bit samples");
    assert_warns(&inspect_guppi("CHAN_BW=-0.02", &[0]), "differ in sign");
    assert_warns(&inspect_guppi("STTVALID=0", &[0]), "STTVALID");
    assert_warns(&inspect_guppi("", &[50]), "no PIPERBLK or PKTSIZE");
    assert_warns(&inspect_guppi("PIPERBLK=1", &[1 << 40]), "no PKTSTART");
}

#[test]
fn sigmf_captures_past_the_data_are_left_out() {
    let folder = Folder::with(&[]);
    let mut meta = sigmf_meta("ci8");
    let later =
        [3000, 5000, 9000].map(|start| json!({ "core:sample_start": start, "core:frequency": start }));
    meta["captures"].as_array_mut().unwrap().extend(later);
    folder.write("x.sigmf-meta", meta.to_string());
    folder.write("x.sigmf-data", [1; 8000]);
    let facts = folder.run("inspect x.sigmf-meta --json").exits(0).json();
    assert_eq!([&facts["samples"], &facts["breaks"]].map(number), [4000.0, 1.0]);
    assert_warns(&facts, "the last 2 of the captures");
}

#[test]
fn each_of_many_interleaved_channels_gives_what_it_gives_alone() {
    const CHANNELS: usize = 17;
    let folder = Folder::with(&[]);
    let mut meta = sigmf_meta("ci16_le");
    let samples = noise(1);
    let samples = &samples[..CHANNELS * 4500];
    folder.write("one.sigmf-meta", meta.to_string());
    meta["global"]["core:num_channels"] = json!(CHANNELS);
    meta["captures"].as_array_mut().unwrap().push(json!({ "core:sample_start": 1500 }));
    folder.write("all.sigmf-meta", meta.to_string());
    folder.write("all.sigmf-data", iq(samples, "i16"));
    for channel in [0, 5, CHANNELS - 1] {
        let own: Vec<_> = samples.iter().copied().skip(channel).step_by(CHANNELS).collect();
        folder.write("one.sigmf-data", iq(&own, "i16"));
        assert!(
            payloads(&folder, &format!("all.sigmf-meta --channels {channel}"))
                == payloads(&folder, "one.sigmf-meta")
        );
    }
}

#[test]
fn utc_in_a_name_overrides_local_time_and_a_time_with_no_zone_is_doubted() {
    let local = wav(Some(&auxi_chunk()[8..]));
    let facts = inspect("rec_2020-01-02T01_04_05_250.wav", &local);
    assert_eq!([&facts["start_utc"], &facts["warnings"]], [&json!("2020-01-02T01:04:05.250Z"), &json!([])]);
    assert_warns(&inspect("x.wav", &local), "the auxi chunk may be local");
    let folder = Folder::with(&[]);
    folder.write("x.wav", &local);
    assert_eq!(folder.run("inspect x.wav --start 2020-01-02 --json").json()["warnings"], json!([]));
}

#[test]
fn the_tuning_that_each_program_states_is_read() {
    let xml = "<?xml version=\"1.0\"?>\r\n<SDR-XML-Root><Definition RadioCenterFreq=\"10489750000\" \
               SampleRate=\"32000\" UTCSeconds=\"1700000000\"></Definition></SDR-XML-Root>\r\n\0";
    let console: Vec<u8> = xml.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases = [
        ("x.wav", wav(Some(&console)), json!([10489.75e6, 32e3, "2023-11-14T22:13:20.000Z"]), 0),
        (
            "baseband_1420400000Hz_12-34-56_05-02-2025.wav",
            wav(None),
            json!([1420.4e6, 32e3, "2025-02-05T12:34:56.000Z"]),
            1,
        ),
        ("g001_433.92M_250k.cu8", vec![1; 400], json!([433.92e6, 250e3, null]), 0),
    ];
    for (name, content, expected, warnings) in cases {
        let facts = inspect(name, content);
        assert_eq!(json!([facts["center_hz"], facts["sample_rate_hz"], facts["start_utc"]]), expected);
        assert_eq!(facts["warnings"].as_array().unwrap().len(), warnings, "{facts}");
    }
}

#[test]
fn the_target_site_and_polarisation_reach_the_result() {
    let folder = Folder::with(&[]);
    let mut meta = sigmf_meta("ci8");
    let data = iq(&noise(1)[..8192], "i8");
    let cards = format!("{CARDS} NPOL=4 SRC_NAME='A&B<1>' TELESCOP='GBT' FD_POLN='CIRC'");
    folder.write("x.raw", guppi(&cards, &[0], &data, [1, 1]));
    meta["global"]["core:geolocation"] = json!({ "type": "Point", "coordinates": [6.4, 52.8, 25] });
    folder.write("x.sigmf-meta", meta.to_string());
    folder.write("x.sigmf-data", &data);
    let cases = [
        (
            "x.raw --polarisation 1",
            "target=A&amp;B&lt;1&gt; name=GBT glat=38.433129 glon=-79.83984 galt=824.363 polarization=circular pol_number=1",
        ),
        ("x.sigmf-meta", "glat=52.8 glon=6.4 galt=25 pol_number=0"),
    ];
    for (out, (recording, fields)) in cases.into_iter().enumerate() {
        folder.run(&format!("split {recording} -o {out}")).exits(0);
        let first =
            folder.run(&format!("run {out} -o {out} --shard 0/99 --backend cpu --max-icfft 1 --json"));
        let result = folder.read(first.exits(0).json()["result"].as_str().unwrap());
        for (tag, value) in fields.split(' ').map(|field| field.split_once('=').unwrap()) {
            assert!(result.contains(&format!("<{tag}>{value}</{tag}>")), "no {tag} in:\n{result}");
        }
    }
    folder.run("inspect x.raw").exits(0).prints("A&B<1>").prints("38.433129° north");
}
