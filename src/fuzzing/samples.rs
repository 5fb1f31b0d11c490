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

/// Three scans in one file, as turboSETI, seticore and BLISS write them. The second is off target and has no hit.
pub fn hit_tables() -> Vec<Vec<u8>> {
    let table = |source: &str, mjd: f64, place: &str, names: &str, rows: &str| {
        format!(
            "# File ID: {source}.h5\n# Source:{source}\n# MJD: {mjd}\t{place}\n\
             # DELTAT: 18.25\tDELTAF(Hz): -2.79\tmax_drift_rate: 4\tobs_length: 292\n\
             # Top_Hit_#\tDrift_Rate\tSNR\tUncorrected_Frequency\tfreq_start\t{names}\n{rows}"
        )
    };
    let rows = "1\t-0.35\t192.9\t1420.1\t1420.1\t0\n2\t0\t11\t1420.2\t1420.2\t0\n";
    let tables = [
        table("A", 60000.5, "RA: 17h12m40.4s\tDEC: 12d24m13.6s", "SEFD", rows),
        table("B", 60000.504, "RA: 17.5\tDEC: -12.4", "SEFD", ""),
        table(
            "A",
            60000.508,
            "RA: 17h12m40.4ss\tDEC:+12d24m13.6s",
            "SEFD_freq",
            "1\t-0.35\t80\t1420.099707\t1420.099758\t0\n",
        ),
    ];
    vec![tables.concat().into()]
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

/// Each has frames that are invalid, missing and out of order. One states its rate, and the other's must be counted.
pub fn vdif() -> Vec<Vec<u8>> {
    const PAYLOAD_BYTES: usize = 128;
    let payloads = iq().concat();
    let file = |is_legacy: bool, threads: u32, frames_per_s: u32, sample_type: u32| {
        let header_words = if is_legacy { 4 } else { 8 };
        let mut frames = Vec::new();
        for (index, payload) in (0..).zip(payloads.chunks(PAYLOAD_BYTES).take(40)) {
            let tick = 10 + index / threads;
            let words: [u32; 8] = [
                u32::from(index == 7) << 31 | u32::from(is_legacy) << 30 | (tick / frames_per_s),
                48 << 24 | (tick % frames_per_s),
                (4 * header_words + PAYLOAD_BYTES) as u32 / 8,
                sample_type << 26 | (index % threads) << 16,
                1 << 24 | 8,
                0,
                0,
                0,
            ];
            let header = Vec::from_iter(words[..header_words].iter().flat_map(|word| word.to_le_bytes()));
            frames.push([&header, payload].concat());
        }
        frames.swap(11, 14);
        frames.remove(20);
        frames.concat()
    };
    let [real_2_bits, complex_8_bits] = [1, 32 + 7];
    vec![file(true, 1, 20, real_2_bits), file(false, 2, 125, complex_8_bits)]
}

pub fn dada() -> Vec<Vec<u8>> {
    let block = |own: &str, offset: u64| {
        let keys = format!(
            "HDR_SIZE=4096 FILE_SIZE=4096 OBS_OFFSET={offset} FREQ=1420 NBIT=8 SOURCE=B0329 RA=03:32:59 DEC=-5:30:00 {own}"
        );
        let lines = keys.split(' ').map(|key| format!("{:40}\n", key.replace('=', "\t")));
        let mut bytes = lines.collect::<String>().into_bytes();
        bytes.resize(4096, 0);
        [&bytes, &iq()[0][..4096]].concat()
    };
    let complex = "NDIM=2 NPOL=1 NCHAN=2 BW=-0.02 TSAMP=100 MJD_START=60000.5";
    let real =
        "NDIM=1 NPOL=2 NCHAN=1 BW=-0.005 TSAMP=100 UTC_START=2024-05-01-12:00:00 PICOSECONDS=5 ORDER=TFP";
    vec![[block(complex, 0), block(complex, 4400)].concat(), block(real, 8000)]
}

pub fn iq() -> Vec<Vec<u8>> {
    vec![bytemuck::cast_slice(&noise(1).take(1024).map(single).collect::<Vec<_>>()).to_vec()]
}

const FILTERBANK_KEYWORDS: [(&str, f64); 5] =
    [("fch1", 1420.0), ("foff", -2e-6), ("tsamp", 1.0), ("tstart", 60000.5), ("src_raj", 5.5)];

/// Four rows of 128 bins, with a tone that drifts.
fn powers() -> Vec<f32> {
    let power = |(index, noise): (usize, num_complex::Complex64)| {
        noise.norm_sqr() as f32 + if index % 129 == 40 { 60.0 } else { 0.0 }
    };
    noise(1).take(4 * 128).enumerate().map(power).collect()
}

pub fn sigproc() -> Vec<Vec<u8>> {
    let header = |bits: f64| {
        crate::formats::spectra::sigproc::header(
            &[&FILTERBANK_KEYWORDS[..], &[("nchans", 128.0), ("nbits", bits)]].concat(),
        )
    };
    let nibbles =
        powers().chunks(2).map(|pair| (pair[0].min(15.0) + 16.0 * pair[1].min(15.0).floor()) as u8).collect();
    vec![[header(32.0), bytemuck::cast_slice(&powers()).to_vec()].concat(), [header(4.0), nibbles].concat()]
}

#[cfg(feature = "hdf5")]
pub fn hdf5() -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.h5");
    let file = rust_hdf5::H5File::create(&path).unwrap();
    let bitshuffle = rust_hdf5::format::messages::filter::FilterPipeline::bshuf_lz4();
    let builder =
        file.new_dataset::<f32>().shape([4, 1, 128]).chunk(&[2, 1, 128]).filter_pipeline(bitshuffle);
    let data = builder.create("data").unwrap();
    data.write_raw(&powers()).unwrap();
    for (name, value) in FILTERBANK_KEYWORDS {
        data.new_attr::<f64>().shape(()).create(name).unwrap().write_numeric(&value).unwrap();
    }
    drop(data);
    file.close().unwrap();
    vec![std::fs::read(path).unwrap()]
}
