"""How a search lives with threads, Ctrl-C and forks."""

import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import TUNING, WORKUNITS, powers, samples

import multibeam as mb

SKY = samples((1000, 0.5, 30))
# Each would take minutes.
LONG_SEARCHES = [
    lambda **options: mb.tones(samples(seconds=300), **TUNING, resolution=0.03, **options),
    lambda **options: mb.run(samples(seconds=120), **TUNING, survey=True, dense=True, **options),
]


@pytest.mark.filterwarnings("ignore:.*can bend a tone")
@pytest.mark.parametrize("search", LONG_SEARCHES)
def test_other_threads_run_during_a_search_and_ctrl_c_ends_it(search):
    fractions = []
    has_begun = threading.Event()

    def listen(fraction):
        fractions.append(fraction)
        has_begun.set()

    def interrupt():
        has_begun.wait()
        os.kill(os.getpid(), signal.SIGINT)

    # A shell has its background jobs ignore Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        search(progress=listen)
    assert len(fractions) < 40
    assert len(mb.tones(SKY, **TUNING).hits) == 1


def test_a_bar_shows_and_is_cleared(capsys, monkeypatch):
    monkeypatch.setattr("multibeam._progress.QUIET_S", 0)
    mb.tones(SKY, **TUNING)
    assert capsys.readouterr() == ("", "")
    mb.tones(SKY, **TUNING, progress=True)
    *lines, cleared, end = capsys.readouterr().err.split("\r")
    assert "% searching for tones" in lines[-1] and cleared.isspace() and end == ""


def test_threads_can_search_at_once_into_one_catalogue():
    catalogue = mb.Catalogue("sky.db")

    def search(seed):
        catalogue.add(mb.tones(samples((1000, 0.5, 30), seed=seed), **TUNING, false_alarms=1e-5, name=f"scan{seed}"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(search, range(8)))
    assert sorted(hit.scan for hit in catalogue.hits()) == [f"scan{seed}" for seed in range(8)]


def everything(_=None):
    found = mb.tones(mb.Spectra(powers(), 1420e6, 2.79, 18.25))
    catalogue = mb.Catalogue()
    catalogue.add([found, mb.tones(SKY, **TUNING), mb.run(WORKUNITS / "demo.wu", max_icfft=20)])
    return found, catalogue.hits().to_pandas().freq_hz.tolist()


def on_opencl():
    return mb.run(WORKUNITS / "demo.wu", backend="opencl", max_icfft=2)


@pytest.mark.filterwarnings("ignore:.*multi-threaded", "ignore:searches that overflowed or are partial")
def test_a_forked_process_searches_or_says_why_not():
    expected = everything()
    on_opencl()
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(everything, range(2)).get(timeout=120) == [expected] * 2
        with pytest.raises(mb.DeviceError, match="forked"):
            pool.apply_async(on_opencl).get(timeout=120)


def test_only_numpy_is_imported_and_the_command_needs_not_even_that():
    def modules_after(code):
        printed = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
        return set(printed.split()) & {"numpy", "pandas", "matplotlib", "typing_extensions"}

    assert modules_after("from multibeam import *") == {"numpy"}
    assert modules_after("import multibeam.__main__") == set()
