"""Each mistake raises an error that names the argument, and no flag."""

import re
from pathlib import Path

import astropy.units
import numpy as np
import pytest
from conftest import TUNING, WORKUNITS, powers, samples

import multibeam as mb

SKY = samples(seconds=5)
DEMO = WORKUNITS / "demo.wu"


def with_value(array, index, value):
    changed = array.astype(np.result_type(array, np.float64))
    changed[index] = value
    return changed


def spectra(values=None, **changes):
    axes = {"first_hz": 1420e6, "bin_hz": 2.79, "spectrum_s": 18.25} | changes
    return mb.Spectra(powers() if values is None else values, **axes)


MISTAKES = [
    ("source", lambda: mb.tones(None)),
    ("source", lambda: mb.tones([])),
    ("source", lambda: mb.tones({"path": "sky.cf32"}.items())),
    ("source", lambda: mb.tones(b"bytes")),
    ("source", lambda: mb.tones(SKY[:0], **TUNING)),
    ("source", lambda: mb.tones(SKY.real, **TUNING)),
    ("source", lambda: mb.tones(SKY.reshape(-1, 2), **TUNING)),
    ("source", lambda: mb.tones(SKY.reshape(2, 2, -1), **TUNING)),
    ("source", lambda: mb.tones([SKY, SKY[1:]], **TUNING)),
    ("source", lambda: mb.tones(np.array(["sky"]), **TUNING)),
    (r"source\[7\] is \(nan", lambda: mb.tones(with_value(SKY, 7, np.nan), **TUNING)),
    (r"source\[7\] is \(1e\+300", lambda: mb.run(with_value(SKY, 7, 1e300), **TUNING)),
    ("rate", lambda: mb.tones(SKY, center=1420e6)),
    ("center", lambda: mb.run(SKY, rate=8000)),
    ("rate", lambda: mb.tones(SKY, rate=-1, center=1420e6)),
    ("rate", lambda: mb.tones(SKY, rate=8 * astropy.units.kHz, center=1420e6)),
    ("rate", lambda: mb.tones(spectra(), rate=8000)),
    ("rate", lambda: mb.run(DEMO, rate=8000)),
    ("format", lambda: mb.tones(SKY, **TUNING, format="cu8")),
    ("max_drift", lambda: mb.tones(SKY, **TUNING, max_drift=float("nan"))),
    ("max_drift", lambda: mb.tones(SKY, **TUNING, max_drift=True)),
    ("max_drift", lambda: mb.tones(SKY, **TUNING, max_drift=[[1], [2]])),
    ("min_drift", lambda: mb.tones(SKY, **TUNING, min_drift=5)),
    ("max_drif ", lambda: mb.tones(SKY, **TUNING, max_drif=1)),
    ("help", lambda: mb.tones(SKY, **TUNING, help=True)),
    ("mirrored", lambda: mb.tones(SKY, **TUNING, mirrored="no")),
    ("sefd", lambda: mb.tones(SKY, **TUNING, distance="7pc")),
    ("mask", lambda: mb.tones(SKY, **TUNING, mask=(2, 1))),
    ("inject", lambda: mb.tones(SKY, **TUNING, inject=mb.Population(count=-1))),
    ("threads", lambda: mb.tones(SKY, **TUNING, threads=0)),
    ("backend", lambda: mb.tones(SKY, **TUNING, backend="cuda")),
    ("device", lambda: mb.run(DEMO, backend="cpu", device=0)),
    ("survey", lambda: mb.run(DEMO, min_drift=1)),
    ("progress", lambda: mb.run(DEMO, progress="yes")),
    ("name", lambda: mb.tones(SKY, **TUNING, name="a/b")),
    ("name", lambda: mb.run(DEMO, name="demo")),
    ("filterbank", lambda: mb.run(spectra())),
    ("powers", lambda: spectra(powers()[0])),
    ("powers", lambda: spectra(powers()[:0])),
    ("powers", lambda: spectra(powers() + 0j)),
    ("powers", lambda: mb.tones(spectra(np.stack([powers()] * 3, axis=1)))),
    (r"powers\[2, 5\]: is NaN", lambda: mb.tones(spectra(with_value(powers(), (2, 5), np.nan)))),
    (r"powers\[9, 4000\]: is inf", lambda: mb.tones(spectra(with_value(powers(), (9, 4000), 1e300), bin_hz=-2.79))),
    ("first_hz", lambda: spectra(first_hz="1420M")),
    ("first_hz", lambda: mb.tones(spectra(first_hz=float("nan")))),
    ("bin_hz", lambda: mb.tones(spectra(bin_hz=0))),
    ("spectrum_s", lambda: mb.tones(spectra(spectrum_s=-1))),
    ("coarse_bins", lambda: spectra(coarse_bins=1000)),
    ("start_mjd", lambda: spectra(start_mjd=2460000.5)),
    ("path", lambda: mb.Catalogue(5)),
    ("found", lambda: mb.Catalogue().add(SKY)),
    ("dry run", lambda: mb.Catalogue().add(mb.tones(SKY, **TUNING, dry_run=True))),
    ("kind", lambda: mb.Catalogue().hits(kind="chirp")),
    ("pictures", lambda: mb.Catalogue().hits(pictures=3)),
]


@pytest.mark.parametrize("named, mistake", MISTAKES, ids=[named for named, _ in MISTAKES])
def test_a_mistake_is_a_value_error_that_names_it(named, mistake):
    with pytest.raises(mb.InputError, match=named) as raised:
        mistake()
    assert isinstance(raised.value, ValueError)
    assert not re.search(r"--\w|<[A-Z]", str(raised.value))


@pytest.mark.parametrize("count", [1, 2, 100])
def test_a_tiny_array_is_refused(count):
    for search in (mb.tones, mb.run):
        with pytest.raises(mb.InputError):
            search(SKY[:count], **TUNING)
    with pytest.raises(mb.InputError):
        mb.tones(spectra(powers()[:1, :count]))


def test_a_missing_file_or_device_has_its_own_error():
    for call in (mb.tones, mb.run, mb.Catalogue().add):
        with pytest.raises(FileNotFoundError, match="-missing"):
            call("-missing")
    with pytest.raises(mb.DeviceError, match="device 99"):
        mb.run(DEMO, device=99)


@pytest.mark.filterwarnings("ignore:searches that overflowed or are partial")
def test_no_output_destroys_data():
    Path("demo.wu").write_bytes(DEMO.read_bytes())
    result = mb.run("demo.wu", max_icfft=1)
    catalogue = mb.Catalogue("sky.db")
    catalogue.add(result)
    slips = [
        lambda: result.write("demo.wu"),
        lambda: mb.run("demo.wu", output="demo.wu"),
        lambda: mb.tones(SKY, **TUNING, output="demo.wu"),
        lambda: mb.Catalogue("demo.wu"),
        lambda: catalogue.report("demo.wu"),
        lambda: catalogue.report("sky.db"),
    ]
    for slip in slips:
        with pytest.raises((ValueError, OSError)):
            slip()
    assert Path("demo.wu").read_bytes() == DEMO.read_bytes()
    assert catalogue.hits(bests=True)


def test_a_damaged_file_loses_none_of_the_others():
    Path("damaged.result").write_text("<result>")
    catalogue = mb.Catalogue()
    with pytest.raises(mb.InputError, match="damaged.result"):
        catalogue.add(["damaged.result", WORKUNITS / "demo.result"])
    with pytest.warns(mb.SearchWarning, match="could not be used: 1"):
        assert catalogue.hits()
