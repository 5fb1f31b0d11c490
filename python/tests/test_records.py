"""Hits, signals and candidates as records, tables, arrays and pictures."""

import contextlib
import pickle
import runpy
import sqlite3
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import CENTER, REPOSITORY, TUNING, WORKUNITS, samples

import multibeam as mb

AWKWARD_NAME = "<b>$\\frac{$ --rate"


@pytest.fixture
def catalogue():
    """On, off and on. The source is at 1 kHz, and interference at -2.5 kHz."""
    catalogue = mb.Catalogue("sky.db")
    for index, target in enumerate([AWKWARD_NAME, "beside", AWKWARD_NAME]):
        tones = [(-2500, 0, 60)] + [(1000, 0.5, 30)] * (index != 1)
        samples(*tones, start_s=30 * index, seed=index).tofile(f"scan{index}.cf32")
        catalogue.add(mb.tones(f"scan{index}.cf32", **TUNING, target=target, start=60431.5 + 30 * index / 86400))
    return catalogue


def has_type(value, annotation):
    kinds = {"float": float, "int": int, "bool": bool, "str": str, "list": list, "dict": dict, "Table": mb.Table}
    if value is None:
        return annotation.endswith("| None")
    name = annotation.removesuffix(" | None").partition("[")[0]
    return isinstance(value, kinds.get(name) or getattr(mb, name))


def assert_typed(record):
    """Each key of its JSON is an attribute of the stated type, and so on in the records that it holds."""
    types = record._types()
    assert set(record.to_dict()) <= set(types)
    for key in record.to_dict():
        value = getattr(record, key)
        assert has_type(value, types[key]), (type(record), key, value)
        for inner in value if isinstance(value, mb.Table) else [value] * isinstance(value, mb.Record):
            assert_typed(inner)
    return set(record.to_dict())


def test_every_key_is_a_typed_attribute_and_every_attribute_a_key(catalogue):
    sky = samples((1000, 0.5, 300), (960, 0.5, 30), (1040, 0.5, 30)) + 0.2
    options = TUNING | {"sefd": 10, "distance": "1pc"}
    found = mb.tones(sky, **options, inject=mb.Population(count=4, steps=2))
    forecast = mb.tones(sky, **options, dry_run=True)
    assert assert_typed(found) | assert_typed(forecast) == set(mb.FoundTones._types())
    for table in (found.hits, found.limits, found.zones, found.injected, found.recovery, found.hits[0].sidebands):
        assert assert_typed(table[0]) == set(table[0]._types())

    result = mb.run(WORKUNITS / "demo.wu", survey=True)
    assert assert_typed(result) | {"pairs"} == set(mb.Result._types())
    assert set().union(*map(assert_typed, result.signals)) == set(mb.Signal._types())
    catalogue.add(result)
    assert set().union(*map(assert_typed, catalogue.hits())) == set(mb.CatalogueHit._types())
    assert set().union(*map(assert_typed, catalogue.candidates())) == set(mb.Candidate._types())


def test_a_rankings_frame_is_that_of_its_records(catalogue):
    catalogue.add(WORKUNITS / "demo.result")
    for table in (catalogue.hits(), catalogue.candidates(), catalogue.hits(kind="spike")):
        frame = table.to_pandas()
        pd.testing.assert_frame_equal(frame, table[:].to_pandas())
        assert len(frame) == len(list(table)) > 0
        assert frame.freq_hz.iloc[-1] == table[-1].freq_hz
    assert catalogue.hits().to_pandas().candidate.dtype == "Int64"
    nothing = catalogue.hits(min_strength=1e9).to_pandas()
    assert len(nothing) == 0 and list(nothing) == list(mb.CatalogueHit._types())


def test_several_recordings_give_one_table(catalogue):
    found = mb.tones(sorted(Path().glob("*.cf32")), **TUNING)
    assert [len(search.hits) for search in found.searches] == [2, 1, 2]
    frame = found.to_pandas()
    assert list(frame.recording) == ["scan0.cf32"] * 2 + ["scan1.cf32"] + ["scan2.cf32"] * 2
    assert list(frame.freq_hz) == [hit.freq_hz for hit in found.hits]
    with pytest.raises(AttributeError, match="searches"):
        found.faintest_cn0_hz


def assert_shows_source(waterfall, start_s):
    """The brightest value of each row lies on the true track."""
    rows = np.arange(len(waterfall.times_s))
    assert waterfall.power.shape == waterfall.freqs_hz.shape == (len(rows), len(waterfall.offsets_hz))
    column_hz = np.diff(waterfall.offsets_hz)[0]
    true_hz = CENTER + 1000 + 0.5 * (start_s + waterfall.times_s)
    # The scan ends within the last row, whose line is so much the wider.
    row_s = np.diff(waterfall.times_s)[0]
    recorded = np.minimum((20 - waterfall.times_s) / row_s + 0.5, 1)
    assert all(abs(waterfall.freqs_hz[rows, waterfall.power.argmax(axis=1)] - true_hz) < column_hz / recorded)
    assert np.median(waterfall.power) == pytest.approx(1, abs=0.4)


def test_a_hit_has_its_track_and_its_waterfall():
    sky = samples((1000, 0.5, 30))
    [hit] = mb.tones(sky, **TUNING, output="sky.db").hits
    times_s, freqs_hz = hit.track.arrays()
    assert times_s[[0, -1]] == pytest.approx([0, 20], abs=1)
    assert freqs_hz == pytest.approx(CENTER + 1000 + 0.5 * times_s, abs=0.1)
    assert_shows_source(hit.waterfall(), 0)
    assert hit.plot().axes[1].collections[0].get_array().max() == hit.waterfall().power.max()

    again = mb.tones(sky, **TUNING, output="sky.db")
    assert again.skipped
    mb.Catalogue("sky.db").add(again)
    [stored] = mb.Catalogue("sky.db").hits()
    assert stored.track == hit.track
    for other in (again.hits[0], stored):
        assert np.array_equal(other.waterfall().power, hit.waterfall().power)
    assert mb.tones(sky, **TUNING, output="sky.db").skipped


def test_a_candidate_is_drawn_in_each_scan(catalogue):
    [candidate] = catalogue.candidates()
    first, off, last = candidate.waterfalls()
    assert [view.pointing for view in (first, off, last)] == ["on", "off", "on"]
    assert_shows_source(first.waterfall, 0)
    assert_shows_source(last.waterfall, 60)
    assert off.verdict == "not seen" and off.waterfall.power.mean(axis=0).max() < 3
    candidate.plot().savefig("candidate.png")

    Path("scan1.cf32").unlink()
    with pytest.warns(mb.SearchWarning, match="scan1.cf32 are gone"):
        figure = candidate.plot()
    assert any("not at hand" in text.get_text() for axes in figure.axes for text in axes.texts)


def test_a_signal_is_drawn_from_its_workunit():
    catalogue = mb.Catalogue()
    catalogue.add(WORKUNITS / "demo.result")
    with pytest.raises(ValueError, match="workunits"):
        catalogue.hits()[0].plot()
    hits = {hit.kind: hit for hit in catalogue.hits(workunits=WORKUNITS)}
    spike = hits["spike"].waterfall()
    assert spike.offsets_hz[spike.power.max(axis=0).argmax()] == pytest.approx(0, abs=1e-9)
    assert hits["pulse"].waterfall().freqs_hz is None
    for hit in hits.values():
        hit.plot().savefig(f"{hit.kind}.png")


def test_a_result_and_its_file_are_one_search():
    result = mb.run(WORKUNITS / "demo.wu", chirp_limits=(1, 2))
    result.write("demo.result")
    catalogue = mb.Catalogue("sky.db")
    catalogue.add([result, "demo.result"])
    with contextlib.closing(sqlite3.connect("sky.db")) as connection:
        assert connection.execute("SELECT count(*) FROM searches").fetchall() == [(1,)]


def test_a_notebook_shows_names_as_text(catalogue):
    candidates = catalogue.candidates()
    assert candidates[0].target == AWKWARD_NAME
    for shown in (candidates, candidates[0], catalogue.hits()):
        page = shown._repr_html_()
        assert "&lt;b&gt;" in page and "<b>" not in page and "<td>1420001000.0" in page
    assert "1420001000.0" in repr(candidates)


@pytest.mark.filterwarnings("ignore:searches that overflowed or are partial")
def test_what_was_found_survives_pickling():
    found = mb.tones(samples((1000, 0.5, 30), (-2000, 0, 90), (300, 1, 50)), **TUNING)
    result = mb.run(WORKUNITS / "demo.wu", max_icfft=50)
    found_copy, result_copy = pickle.loads(pickle.dumps([found, result]))
    assert found_copy == found and result_copy.to_bytes() == result.to_bytes()
    for hit, copy in zip(found.hits, found_copy.hits, strict=True):
        assert np.array_equal(copy.waterfall().freqs_hz, hit.waterfall().freqs_hz)
    catalogues = [mb.Catalogue(), pickle.loads(pickle.dumps(mb.Catalogue("sky.db")))]
    catalogues[0].add([found, result])
    catalogues[1].add([found_copy, result_copy])
    assert pickle.loads(pickle.dumps(catalogues[1].hits())) == catalogues[0].hits() != []


@pytest.mark.filterwarnings("ignore:the samples of <memory>")
def test_the_example_states_a_limit(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", "paper"])
    runpy.run_path(str(REPOSITORY / "python/examples/limit_for_a_paper.py"), run_name="__main__")
    limit_w = float(capsys.readouterr().out.split()[-2])
    # A C/N0 of 1 Hz is 71 GW there, and such spectra show tones from about that strength on.
    assert 50e9 < limit_w < 200e9
    assert mb.Catalogue("paper/sky.db").candidates()[0].seen_in == ["scan1", "scan3", "scan5"]
    assert {"recovery.png", "candidate.png", "report.html"} <= {path.name for path in Path("paper").iterdir()}
