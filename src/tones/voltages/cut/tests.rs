//! A device's chunks against the host's.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use fearless_simd::Level;
use num_complex::{Complex32, Complex64};

use super::fill::check;
use super::host::HostCutter;
use super::{Cut, DeviceCutter, Sizes};
use crate::compute::complex::{single, turned};
use crate::compute::noise::noise;
use crate::compute::opencl::{Device, OpenClOptions, unless_skipped};
use crate::compute::threads::thread_pool;
use crate::formats::recording::{Encoding, Hints, IqFormat, Layout, NumberType, Recording};
use crate::tones::options::ToneOptions;
use crate::tones::voltages::memory::Place;
use crate::tones::voltages::samples::Sample;
use crate::tones::voltages::store::Store;
use crate::tones::watch::Watch;

/// Each recording has about six chunks.
const SECONDS: f64 = 20.0;
const SUBBAND_HZ: f64 = 7680.0;

/// Noise with a receiver's offset and a carrier.
fn sky(subbands: usize) -> Vec<Complex64> {
    let count = (SECONDS * SUBBAND_HZ) as usize * subbands;
    noise(1)
        .take(count)
        .enumerate()
        .map(|(at, noise)| noise + 0.1 + turned(0.123 * at as f64) * 0.3)
        .collect()
}

fn of_floats(samples: &[Complex64], subbands: usize) -> Recording {
    Recording::from_samples(samples.iter().copied().map(single).collect(), SUBBAND_HZ * subbands as f64, 1e9)
        .unwrap()
}

/// The bytes come in two pieces, and are of this encoding with this many polarisations.
fn of_bytes(bytes: &[u8], subbands: usize, encoding: Encoding, polarisations: usize) -> Recording {
    let sample_rate_hz = Some(SUBBAND_HZ * subbands as f64);
    let hints =
        Hints { format: Some(IqFormat::Cu8), sample_rate_hz, center_hz: Some(1e9), ..Hints::default() };
    let (first, second) = bytes.split_at(bytes.len() / 8 * 4);
    let pieces = vec![Arc::new(first.to_vec()), Arc::new(second.to_vec())];
    let mut recording = Recording::from_pieces(Path::new("x"), pieces, &hints).unwrap();
    recording.layout = Layout::interleaved(encoding, 1, polarisations as u64);
    recording.polarisations = polarisations;
    for extent in &mut recording.segments[0].extents {
        extent.first = extent.first * 16 / recording.layout.time_bits;
        extent.count = extent.count * 16 / recording.layout.time_bits;
    }
    recording
}

fn unsigned_bytes(samples: &[Complex64]) -> Vec<u8> {
    samples.iter().flat_map(|sample| [sample.re, sample.im]).map(|part| (128.0 + 15.0 * part) as u8).collect()
}

/// The chunks of the first polarisation that a device cuts. Each chunk that it cuts is held to the host's.
fn cut_on(device: &Device, recording: Recording, subbands: usize) -> Vec<usize> {
    let mut search =
        recording.tones(&ToneOptions { max_drift_hz_per_s: 0.1, ..ToneOptions::default() }).unwrap();
    let plan = &mut search.plan;
    // The usual choice would not have every radix.
    let geometry = &mut plan.integrations[0].geometry;
    geometry.subbands.count = subbands;
    geometry.grid.length = 16384;
    geometry.grid.spectra = 10;
    let geometry = *geometry;
    let group = plan.groups[0].with(subbands / 2..subbands);
    let pool = thread_pool(2).unwrap();
    let watch = Watch::silent();
    let cut = Cut::design(plan, &group, Level::new(), &pool, &watch).unwrap();
    let store = Store::new(geometry, group.subbands.len(), Place::Device, Some(device), None).unwrap();
    let mut cutter = DeviceCutter::new(device, Sizes::within(&geometry, device, u64::MAX).unwrap()).unwrap();
    let mut made = BTreeMap::new();
    let keep = |index, notes| {
        made.insert(index, notes);
        Ok(())
    };
    cutter.cut_all(&cut, &store, &pool, &watch, keep).unwrap();

    let mut host = HostCutter::new(&cut);
    for (&index, notes) in &made {
        let right = host.make(&cut, index).unwrap();
        assert_eq!(right.repairs.lost, 0);
        let mut samples = store.chunk(index, host.samples.len()).unwrap();
        check(&samples, notes, &host.samples, &right).unwrap();
        samples[77] = Sample::nearest(samples[77].value() + Complex32::new(0.0, 4.0));
        assert!(check(&samples, notes, &host.samples, &right).is_err());
    }
    made.into_keys().filter(|&index| index < cut.chunks_in_polarisation()).collect()
}

fn open(portable: bool) -> Option<Device> {
    unless_skipped(Device::open(&OpenClOptions { portable, ..OpenClOptions::default() }, 2))?.pop()
}

#[test]
fn a_device_cuts_every_encoding_and_length_as_the_host_does() {
    let Some(device) = open(false) else { return };
    let inner = [1, 2, 3, 4, 5];
    for subbands in [1, 2, 3, 5] {
        assert_eq!(cut_on(&device, of_floats(&sky(subbands), subbands), subbands), inner, "{subbands}");
    }
    let mut mirrored = of_bytes(&unsigned_bytes(&sky(4)), 4, IqFormat::Cu8.into(), 1);
    mirrored.inverted = true;
    assert_eq!(cut_on(&device, mirrored, 4), inner);

    let Some(device) = open(true) else { return };
    for part_bits in [2, 4, 8] {
        let count = (SECONDS * SUBBAND_HZ) as usize * part_bits / 2;
        let byte = |noise: Complex64| {
            if part_bits == 8 { (15.0 * noise.re) as i8 as u8 } else { (1e6 * noise.re) as i64 as u8 }
        };
        let bytes: Vec<u8> = noise(2).take(count).map(byte).collect();
        let encoding = Encoding::complex(NumberType::Signed, part_bits as u64);
        assert_eq!(cut_on(&device, of_bytes(&bytes, 1, encoding, 2), 1), inner, "{part_bits}");
    }
}

#[test]
fn a_device_leaves_each_chunk_that_has_a_loss_to_the_host() {
    let Some(device) = open(false) else { return };
    let middle_of = |chunk: usize| (2 * chunk + 1) * 23040 / 2;
    let mut samples = sky(1);
    let stuck = samples[middle_of(2)];
    // The run crosses from one group of samples into the next.
    samples[middle_of(2) + 11..][..10].fill(stuck);
    samples[middle_of(4)].re = f64::NAN;
    assert_eq!(cut_on(&device, of_floats(&samples, 1), 1), [1, 3, 5]);

    let mut bytes = unsigned_bytes(&sky(1));
    bytes[2 * middle_of(3)] = u8::MAX;
    assert_eq!(cut_on(&device, of_bytes(&bytes, 1, IqFormat::Cu8.into(), 1), 1), [1, 2, 4, 5]);
}
