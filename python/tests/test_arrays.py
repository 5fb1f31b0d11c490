"""Searches of samples and spectra in memory."""

import sys
import tracemalloc

import blimpy
import numpy as np
import pytest
import setigen
from conftest import CENTER, TUNING, command_json, powers, samples

import multibeam as mb

AXES = {"first_hz": 1420e6, "bin_hz": 2.79, "spectrum_s": 18.25}


def figures(found):
    return [(hit.freq_hz, hit.chirp_hz_per_s, hit.cn0_hz) for hit in found.hits]


def assert_same_hits(found, printed):
    """Megahertz and hertz are a rounding apart."""
    assert len(found.hits) == len(printed["hits"]) > 0
    for hit, other in zip(found.hits, printed["hits"]):
        assert hit.freq_hz == pytest.approx(other["freq_hz"], abs=1e-4)
        assert hit.chirp_hz_per_s == pytest.approx(other["chirp_hz_per_s"], abs=1e-6)
        assert hit.cn0_hz == pytest.approx(other["cn0_hz"], rel=1e-4)
        assert hit.time_jd == pytest.approx(other["time_jd"], abs=1e-8)


def test_two_polarisations_keep_their_own_strengths():
    both = [samples((1000, 0.5, 40), seed=1), samples((1000, 0.5, 10), seed=2)]
    [hit] = mb.tones(np.stack(both), **TUNING).hits
    assert hit.freq_hz == pytest.approx(CENTER + 1000, abs=0.1)
    assert hit.cn0_by_polarisation_hz == pytest.approx([40, 10], rel=0.25)
    for polarisation, cn0_hz in enumerate([40, 10]):
        [alone] = mb.tones(both, **TUNING, polarisation=polarisation).hits
        assert alone.cn0_hz == pytest.approx(cn0_hz, rel=0.25)


def test_any_type_or_order_gives_the_same_hits():
    sky = np.stack([samples((1000, 0.5, 30), seed=seed) for seed in (1, 2)])
    expected = figures(mb.tones(sky, **TUNING))
    read_only = sky.copy()
    read_only.flags.writeable = False
    for other in (sky.astype(complex), sky.astype(">c8"), np.asfortranarray(sky), sky.repeat(2, 1)[:, ::2], read_only):
        assert figures(mb.tones(other, **TUNING)) == expected != []

    rising = figures(mb.tones(mb.Spectra(powers(), **AXES)))
    falling = mb.Spectra(powers()[:, ::-1].astype(float), 1420e6 + 4095 * 2.79, -2.79, 18.25)
    assert np.allclose(figures(mb.tones(falling)), rising, rtol=0, atol=1e-4)
    [(freq_hz, drift, _)] = rising
    assert freq_hz == pytest.approx(1420e6 + 999.5 * 2.79, abs=1.5)
    assert drift == pytest.approx(2.79 / 18.25, abs=0.01)


@pytest.mark.parametrize("kind", ["samples", "spectra"])
def test_an_array_is_neither_copied_nor_kept(kind):
    array = samples(seconds=120) if kind == "samples" else powers(bins=1 << 17)

    def search():
        return mb.tones(array, **TUNING, max_drift=0) if kind == "samples" else mb.tones(mb.Spectra(array, **AXES))

    search()
    references = sys.getrefcount(array)
    tracemalloc.start()
    found = search()
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < array.nbytes / 20
    assert found.complete and sys.getrefcount(array) == references


def test_scans_from_one_buffer_stay_apart():
    buffer = powers()
    searches = []
    for seed in range(3):
        buffer[:] = powers(seed=seed)
        searches.append(mb.tones(mb.Spectra(buffer, **AXES), name=f"scan{seed}"))
    catalogue = mb.Catalogue()
    catalogue.add(searches * 2)
    assert sorted(hit.scan for hit in catalogue.hits()) == ["scan0", "scan1", "scan2"]


def test_masked_values_are_left_out_with_a_warning():
    sky = samples((1000, 0.5, 30))
    sky[50_000:58_000] = np.nan
    with pytest.warns(mb.SearchWarning, match="lost") as warned:
        [hit] = mb.tones(np.ma.masked_invalid(sky), **TUNING).hits
    assert hit.freq_hz == pytest.approx(CENTER + 1000, abs=0.1)
    assert warned[0].filename == __file__

    values = powers()
    values[:, 3000] += 50
    with pytest.warns(mb.SearchWarning, match="flagged"):
        found = mb.tones(mb.Spectra(np.ma.masked_greater(values, 10), **AXES))
    assert [round((hit.freq_hz - 1420e6) / 2.79, -1) for hit in found.hits] == [1000]


@pytest.mark.parametrize("ascending", [False, True])
def test_a_setigen_frame_gives_the_hits_of_its_file(ascending):
    frame = setigen.Frame(fchans=4096, tchans=16, df=2.79, dt=18.25, fch1=6e9, ascending=ascending, mjd=60000.5)
    np.random.seed(1)
    frame.add_noise(x_mean=10, noise_type="chi2")
    frame.add_constant_signal(frame.get_frequency(1500), -0.3, frame.get_intensity(snr=40), width=5)
    # setigen would give the file the time of its template.
    waterfall = frame.get_waterfall()
    waterfall.header["tstart"] = 60000.5
    waterfall.write_to_fil("frame.fil")
    found = mb.tones(frame, false_alarms=1e-4)
    assert_same_hits(found, command_json("tones", "frame.fil", "--false-alarms", "1e-4")[0])
    assert found.hits[0].freq_hz == pytest.approx(frame.get_frequency(1500), abs=4)
    assert found.hits[0].chirp_hz_per_s == pytest.approx(-0.3, abs=0.02)


def test_a_blimpy_waterfall_gives_the_hits_of_its_file(corpus):
    path = str(corpus / "spectra/voyager2020_0011_cutout.h5")
    [printed] = command_json("tones", path)
    assert_same_hits(mb.tones(blimpy.Waterfall(path)), printed)
    assert_same_hits(mb.tones(blimpy.Waterfall(path, load_data=False)), printed)

    carrier = printed["hits"][0]
    around = {"f_start": carrier["freq_hz"] / 1e6 - 400e-6, "f_stop": carrier["freq_hz"] / 1e6 + 200e-6}
    later = mb.tones(blimpy.Waterfall(path, t_start=4, **around)).hits[0]
    later_s = 86400 * (later.time_jd - carrier["time_jd"])
    assert later_s == pytest.approx(4 * 18.2536, abs=0.01)
    assert later.freq_hz == pytest.approx(carrier["freq_hz"] + later_s * carrier["chirp_hz_per_s"], abs=1)

    catalogues = [mb.Catalogue(), mb.Catalogue()]
    for catalogue, source in zip(catalogues, [path, blimpy.Waterfall(path)]):
        catalogue.add(mb.tones(source))
    of_file, of_waterfall = (catalogue.hits()[0] for catalogue in catalogues)
    assert (of_waterfall.scan, of_waterfall.target) == (of_file.scan, "VOYAGER-1")
    assert of_waterfall.barycentric_freq_hz == pytest.approx(of_file.barycentric_freq_hz, abs=0.01)
