//! Small valid files, which between them use most of what each format allows.

use serde_json::json;

use crate::compute::complex::single;
use crate::compute::noise::noise;
use crate::formats::workunit::compose;
use crate::synth::{Recipe, RecordingFormat, RecordingRecipe};
use crate::v8::checkpoint::{self, Content, Identity};
use crate::{SearchResult, Survey};

pub const CHECKPOINT_PAIRS: usize = 1000;

pub fn workunits() -> Vec<Vec<u8>> {
    let made = |beams, bits_per_sample| {
        let recipe = Recipe { samples: 1 << 12, beams, bits_per_sample, ..Recipe::default() };
        recipe.workunit().unwrap()
    };
    let drift = made(8.8, 2);
    let stare = made(0.0, 4);
    let tag = format!("<workunit>{}<data length={} encoding=binary>", stare.element, stare.payload.len());
    vec![
        compose(&drift.element, &drift.payload).into(),
        [tag.as_bytes(), &stare.payload, b"</data></workunit>"].concat(),
    ]
}

pub fn results() -> Vec<Vec<u8>> {
    let demo = crate::formats::result::parse(include_bytes!("../../workunits/demo.result")).unwrap();
    let survey = Survey { masks_hz: vec![1.0..=2.0], min_drift_hz_per_s: 0.1 };
    let hits = demo.bests.iter().map(|best| crate::Signal { detections: Some(3), ..best.clone() }).collect();
    let survey = SearchResult { signals: hits, bests: Vec::new(), survey: Some(survey), ..demo.clone() };
    let search = SearchResult { signals: demo.signals[..1].to_vec(), ..demo };
    vec![search.text().into(), survey.text().into()]
}

pub fn marks() -> Vec<Vec<u8>> {
    vec![include_bytes!("../../tests/stored/5/marks.json").into()]
}

/// The JSON line of each stored checkpoint.
pub fn checkpoints() -> Vec<Vec<u8>> {
    let stored = [
        include_str!("../../tests/stored/1/search.checkpoint"),
        include_str!("../../tests/stored/1/survey.checkpoint"),
    ];
    let json = |text: &str| text.lines().last().unwrap().to_owned();
    let ours = |text| {
        let content: Content = serde_json::from_str(&json(text)).unwrap();
        json(&checkpoint::compose(&Content { identity: Identity::new(&[], CHECKPOINT_PAIRS), ..content }))
            .into()
    };
    stored.map(ours).into()
}

pub fn init_data() -> Vec<Vec<u8>> {
    let text = "<app_init_data><project_preferences><ncpus>9</ncpus></project_preferences>\
        <host_info></host_info><shm_key>-1</shm_key><client_pid>77</client_pid><wu_cpu_time>3.5</wu_cpu_time>\
        <checkpoint_period>60</checkpoint_period><fraction_done_start>0.1</fraction_done_start>\
        <fraction_done_end>1</fraction_done_end><gpu_type>NVIDIA</gpu_type><gpu_device_num>0</gpu_device_num>\
        <gpu_opencl_dev_index>0</gpu_opencl_dev_index><ncpus>0.2</ncpus><project_dir>/p</project_dir>";
    vec![text.into()]
}

pub fn guppi() -> Vec<Vec<u8>> {
    let scan = |own: &str| {
        let block = |packet: u64| {
            let cards = format!(
                "BLOCSIZE=1536 OBSNCHAN=2 NANTS=1 OBSFREQ=1420 OBSBW=-0.02 TBIN=0.0001 STT_IMJD=60000 STT_SMJD=5 \
                 PKTSIZE=64 PKTIDX={packet} RA_STR='05:35:17' DEC=-5.4 BMAJ=0.2 {own}"
            );
            let cards = cards.split(' ').filter_map(|card| card.split_once('='));
            let cards = cards.map(|(key, value)| format!("{key:8}= {value:70}"));
            let mut bytes = (cards.collect::<String>() + &format!("{:80}", "END")).into_bytes();
            bytes.resize(bytes.len().next_multiple_of(if own.contains("DIRECTIO=1") { 512 } else { 1 }), 0);
            [&bytes, &iq()[0][..1536]].concat()
        };
        [0, 4, 12].map(block).concat()
    };
    ["NBITS=2 NPOL=4 DIRECTIO=1", "NBITS=8 NPOL=1 OVERLAP=8 PKTFMT='SIMPLE' TRK_MODE='DRIFT'"]
        .map(scan)
        .into()
}

pub fn sigmf() -> Vec<Vec<u8>> {
    let meta = json!({
        "global": {
            "core:datatype": "ci8", "core:sample_rate": 1e4, "core:num_channels": 1, "core:offset": 0,
            "core:trailing_bytes": 4, "core:dataset": "x.sigmf-data",
        },
        "captures": [
            { "core:sample_start": 0, "core:frequency": 1e9, "core:datetime": "2024-05-01T12:00:00Z" },
            { "core:sample_start": 1500, "core:frequency": 2e9, "core:header_bytes": 2, "core:global_index": 9000 },
            { "core:sample_start": 2800, "core:datetime": "2024-05-01T12:00:01.10Z" },
        ],
    });
    vec![meta.to_string().into()]
}

pub fn archives() -> Vec<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in [("x/x.sigmf-meta", sigmf().concat()), ("x/x.sigmf-data", iq().concat())] {
        let mut header = tar::Header::new_ustar();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, content.as_slice()).unwrap();
    }
    vec![archive.into_inner().unwrap()]
}

pub fn wav() -> Vec<Vec<u8>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let recipe = RecordingRecipe {
        seed: 1,
        rate_hz: 1e4,
        center_hz: 1e9,
        seconds: Some(0.11),
        beams: 0.0,
        injections: vec![],
    };
    recipe.write(file.path(), RecordingFormat::Wav, || Ok(())).unwrap();
    let plain = std::fs::read(file.path()).unwrap();
    let ds64 = [b"ds64\x10\0\0\0", &[0; 8][..], &4400u64.to_le_bytes()].concat();
    let long = [b"RF64", &plain[4..12], &ds64, &plain[12..]].concat();
    let kiwi = [&plain[..80], b"kiwi\x02\0\0\0--", &plain[80..], b"data\x04\0\0\0more"].concat();
    vec![plain, long, kiwi]
}

pub fn iq() -> Vec<Vec<u8>> {
    vec![bytemuck::cast_slice(&noise(1).take(1024).map(single).collect::<Vec<_>>()).to_vec()]
}
