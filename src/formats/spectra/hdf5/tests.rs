//! Reads what the HDF5 library has written, in every kind of storage.

use std::path::Path;

use rust_hdf5::H5File;
use rust_hdf5::format::messages::filter::{FILTER_LZF, Filter, FilterPipeline};

use crate::formats::spectra::{Filterbank, HDF5_SIGNATURE, Reader};

const SHAPE: [usize; 3] = [5, 2, 9001];

fn value_at(row: usize, product: usize, place: usize) -> f32 {
    (row * 100_000 + product * 10_000 + place) as f32
}

fn write(path: &Path, chunk: Option<[u64; 3]>, pipeline: Option<FilterPipeline>) {
    let file = H5File::create(path).unwrap();
    let mut builder = file.new_dataset::<f32>().shape(SHAPE.map(|size| size as u64));
    if let Some(chunk) = chunk {
        builder = builder.chunk(&chunk);
    }
    if let Some(pipeline) = pipeline {
        builder = builder.filter_pipeline(pipeline);
    }
    let data = builder.create("data").unwrap();
    let [rows, products, bins] = SHAPE;
    let values = (0..rows * products * bins)
        .map(|index| value_at(index / bins / products, index / bins % products, index % bins));
    data.write_raw(&Vec::from_iter(values)).unwrap();
    for (name, value) in [("fch1", 1420.0), ("foff", -1e-6), ("tsamp", 2.0)] {
        data.new_attr::<f64>().shape(()).create(name).unwrap().write_numeric(&value).unwrap();
    }
    drop(data);
    file.close().unwrap();
}

#[test]
fn any_run_of_bins_is_read_from_any_chunks_with_any_filter() {
    let lzf = FilterPipeline {
        filters: vec![Filter { id: FILTER_LZF, flags: 1, cd_values: Vec::new(), name: None }],
    };
    let pipelines =
        [None, Some(FilterPipeline::bshuf_lz4()), Some(FilterPipeline::shuffle_deflate(1)), Some(lzf)];
    let chunked = [[1, 1, 9001], [5, 1, 4099], [2, 2, 700]]
        .map(|chunk| pipelines.clone().map(|own| (Some(chunk), own)));
    let folder = tempfile::tempdir().unwrap();
    for (index, (chunk, pipeline)) in chunked.into_iter().flatten().chain([(None, None)]).enumerate() {
        let path = folder.path().join(format!("{index}.h5"));
        write(&path, chunk, pipeline);
        let filterbank = Filterbank::open(&path, HDF5_SIGNATURE).unwrap();
        let mut reader = Reader::new(&filterbank).unwrap();
        for (row, product, bins) in [(0, 0, 0..9001), (4, 1, 0..3), (3, 1, 2047..6200), (2, 0, 8990..9001)] {
            let mut values = vec![0.0; bins.len()];
            reader.read(row, product, bins.start, &mut values).unwrap();
            assert!(
                values == Vec::from_iter(bins.map(|bin| value_at(row, product, 9000 - bin))),
                "file {index}, row {row}"
            );
        }
    }
}

#[test]
fn a_damaged_chunk_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.h5");
    write(&path, Some([1, 1, 9001]), Some(FilterPipeline::bshuf_lz4()));
    let mut bytes = std::fs::read(&path).unwrap();
    let header = bytes.windows(8).position(|eight| eight == (4 * 9001u64).to_be_bytes()).unwrap();
    bytes[header + 12..][..4].fill(0x7f);
    std::fs::write(&path, bytes).unwrap();
    let filterbank = Filterbank::open(&path, HDF5_SIGNATURE).unwrap();
    let error = Reader::new(&filterbank).unwrap().read(0, 0, 0, &mut [0.0; 10]).unwrap_err();
    assert!(error.to_string().ends_with("chunk [0, 0, 0] of data: is cut short"), "{error}");
}
