#!/usr/bin/env python3
"""Makes filterbank files for the benchmarks. It shares no code with the program that they measure."""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Powers = NDArray[np.float32]
LOWEST_HZ = 1420e6


class Product(NamedTuple):
    """A telescope's finest spectra. A value is the mean of some transforms, in two polarisations."""

    coarse_hz: float
    coarse_bins: int
    taps: int
    transforms: int
    rows: int = 16

    @property
    def bin_hz(self) -> float:
        return self.coarse_hz / self.coarse_bins

    @property
    def row_s(self) -> float:
        return self.transforms / self.bin_hz

    @property
    def averaged(self) -> int:
        return 2 * self.transforms


GREEN_BANK = Product(coarse_hz=187.5e6 / 64, coarse_bins=1 << 20, taps=12, transforms=51)
ALLEN_ARRAY = Product(coarse_hz=0.5e6, coarse_bins=1 << 18, taps=4, transforms=32)


class Tone(NamedTuple):
    # Above the lowest bin, at the start.
    offset_hz: float
    drift: float
    cn0_hz: float


def noise_shape(product: Product) -> Powers:
    """The power that a polyphase filter bank lets into each bin of a channel, with what its neighbours alias into it."""
    branches = 32
    length = product.taps * branches
    window = np.hamming(length) * np.sinc((np.arange(length) + 0.5) / branches - product.taps / 2)
    points_in_channel = 4096
    response = np.abs(np.fft.rfft(window, branches * points_in_channel)) ** 2 / window.sum() ** 2
    from_center = np.arange(product.coarse_bins) / product.coarse_bins - 0.5
    channels = np.arange(len(response)) / points_in_channel
    shape = sum(np.interp(np.abs(from_center + alias), channels, response) for alias in (-1, 0, 1))
    return np.asarray(shape, np.float32)


def add_tone(powers: Powers, product: Product, tone: Tone, random: np.random.Generator) -> None:
    """The noise in `powers` is 1. The tone is swept through each row in short steps, each with its own sidelobes."""
    power = tone.cn0_hz / product.bin_hz
    slope = tone.drift * product.row_s / product.bin_hz
    steps = 16 + int(3 * abs(slope))
    reach = int(np.clip(10 * np.sqrt(power), 24, 400))
    places = tone.offset_hz / product.bin_hz + slope * (np.arange(product.rows * steps) + 0.5) / steps
    for row, own in zip(powers, places.reshape(product.rows, steps), strict=True):
        bins = np.arange(max(int(own.min()) - reach, 0), min(int(own.max()) + reach, len(row)))
        signal = power * (np.sinc(bins - own[:: steps if slope == 0 else 1, None]) ** 2).mean(axis=0)
        row[bins] += signal + np.sqrt(2 * signal / product.averaged) * random.standard_normal(len(bins))


def coarse_channel(product: Product, seed: int, tones: Sequence[Tone] = ()) -> Powers:
    """Gives powers[row][bin], with the filter bank's shape and the spike in its centre."""
    random = np.random.default_rng(seed)
    powers = random.standard_gamma(product.averaged, (product.rows, product.coarse_bins), np.float32)
    powers /= product.averaged
    for tone in tones:
        add_tone(powers, product, tone, random)
    powers[:, product.coarse_bins // 2] *= 400
    powers *= 1e10 * noise_shape(product)
    return powers


def keywords(product: Product, channels: int) -> dict[str, int | float | str]:
    return {
        "source_name": "synthetic",
        "telescope_id": 6,
        "data_type": 1,
        "src_raj": 0.0,
        "src_dej": 0.0,
        "tstart": 60000.0,
        "tsamp": product.row_s,
        "fch1": LOWEST_HZ / 1e6,
        "foff": product.bin_hz / 1e6,
        "nchans": channels * product.coarse_bins,
        "nifs": 1,
        "nbits": 32,
    }


def write_sigproc(path: Path, product: Product, channels: Sequence[Powers]) -> Path:
    def text(word: str) -> bytes:
        return struct.pack("<i", len(word)) + word.encode()

    def encoded(value: int | float | str) -> bytes:
        return text(value) if isinstance(value, str) else struct.pack("<i" if isinstance(value, int) else "<d", value)

    header: Iterable[bytes] = (text(name) + encoded(value) for name, value in keywords(product, len(channels)).items())
    with path.open("wb") as file:
        file.write(text("HEADER_START") + b"".join(header) + text("HEADER_END"))
        for row in range(product.rows):
            for channel in channels:
                file.write(channel[row].data)
    return path


def write_hdf5(path: Path, product: Product, channels: Sequence[Powers], is_compressed: bool = True) -> Path:
    """Writes one chunk for each row of each channel, with bitshuffle, as Breakthrough Listen does."""
    import h5py  # type: ignore[import-untyped]
    import hdf5plugin

    bins = product.coarse_bins
    storage = {"chunks": (1, 1, bins), **hdf5plugin.Bitshuffle()} if is_compressed else {}
    # turboSETI may still hold the last such file open, and HDF5 will not overwrite an open file.
    path.unlink(missing_ok=True)
    with h5py.File(path, "w") as file:
        file.attrs.update({"CLASS": "FILTERBANK", "VERSION": "1.0"})
        data = file.create_dataset("data", (product.rows, 1, len(channels) * bins), np.float32, **storage)
        data.attrs.update(keywords(product, len(channels)))
        for index, channel in enumerate(channels):
            data[:, 0, index * bins : (index + 1) * bins] = channel
    return path
