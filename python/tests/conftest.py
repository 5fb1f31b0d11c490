"""The tests run against the installed wheel, and its own `multibeam` command."""

import json
import os
import subprocess
import sysconfig
from pathlib import Path

import matplotlib
import numpy as np
import pytest

matplotlib.use("agg")

REPOSITORY = Path(__file__).parents[2]
WORKUNITS = REPOSITORY / "workunits"
COMMAND = Path(sysconfig.get_path("scripts")) / "multibeam"
RATE = 8000
CENTER = 1420e6
TUNING = {"rate": RATE, "center": CENTER}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def corpus():
    if "MULTIBEAM_CORPUS" not in os.environ:
        pytest.skip("MULTIBEAM_CORPUS is not set")
    return Path(os.environ["MULTIBEAM_CORPUS"])


def command(*words):
    return subprocess.run([COMMAND, *map(str, words)], check=True, capture_output=True, text=True).stdout


def command_json(*words):
    return [json.loads(line) for line in command(*words, "--json").splitlines()]


def samples(*tones, seconds=20, start_s=0, seed=1):
    """Noise with tones in it. Each is its offset and its drift at time 0, and its C/N0."""
    random = np.random.default_rng(seed)
    times = start_s + np.arange(seconds * RATE) / RATE
    values = random.normal(0, 0.5**0.5, (len(times), 2)) @ [1, 1j]
    for offset_hz, drift, cn0_hz in tones:
        values += (cn0_hz / RATE) ** 0.5 * np.exp(2j * np.pi * (offset_hz + drift / 2 * times) * times)
    return values.astype(np.complex64)


def powers(bins=4096, seed=1):
    """16 spectra of noise, with a line that starts in bin 1000 and rises by one bin in each."""
    values = np.random.default_rng(seed).gamma(102, 1 / 102, (16, bins)).astype(np.float32)
    values[np.arange(16), 1000 + np.arange(16)] += 1
    return values
