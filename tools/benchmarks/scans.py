#!/usr/bin/env python3
"""Makes GUPPI scans for the tone benchmarks. It shares no code with the program that they measure."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.int8]
Floats = NDArray[np.float64]
Powers = NDArray[np.float32]
CENTER_HZ = 1420e6
CHANNEL_HZ = 187.5e6 / 64
SCAN_S = 293.2
BLOCK = 1 << 19
# A ninth of a Green Bank channel is searched on the same grid as a whole one.
NARROW_HZ = CHANNEL_HZ / 9
NARROW_SAMPLES = 182 * BLOCK
NARROW_S = NARROW_SAMPLES / NARROW_HZ
LEAST_TONE_BINS = 1 << 19


class Tone(NamedTuple):
    offset_hz: float
    drift: float
    cn0_hz: float
    width_hz: float = 0


def write(path: Path, rate_hz: float, channels: int, bits: int, polarisations: int, blocks: Iterable[Bytes]) -> None:
    """Each block is laid out as [channel][time][polarisation][part]."""
    with path.open("wb") as file:
        for index, block in enumerate(blocks):
            cards = {
                "BLOCSIZE": block.size,
                "OBSNCHAN": channels,
                "NPOL": 4 if polarisations == 2 else 1,
                "NBITS": bits,
                "OBSFREQ": CENTER_HZ / 1e6,
                "OBSBW": channels * rate_hz / 1e6,
                "CHAN_BW": rate_hz / 1e6,
                "TBIN": 1 / rate_hz,
                "STT_IMJD": 60000,
                "STT_SMJD": 0,
                "PKTIDX": index,
            }
            lines = [f"{key:8}= {value!r:>20}" for key, value in cards.items()] + ["END"]
            file.write("".join(f"{line:80}" for line in lines).encode())
            file.write(block.data)


def noise(path: Path, rate_hz: float, channels: int, seconds: float = SCAN_S) -> int:
    """Writes two polarisations of 8-bit noise quickly, and gives the number of samples in all."""

    def block(index: int) -> Bytes:
        parts = np.random.SFC64(index).random_raw(channels * BLOCK).view(np.int8).reshape(2, -1) >> 3
        summed: Bytes = parts[0] + parts[1] + np.int8(1)
        return summed

    count = round(seconds * rate_hz / BLOCK)
    with ThreadPoolExecutor(8) as pool:
        batches = (pool.map(block, range(first, min(first + 16, count))) for first in range(0, count, 16))
        write(path, rate_hz, channels, 8, 2, (block for batch in batches for block in batch))
    return count * BLOCK * channels * 2


def gaussian(random: np.random.Generator, count: int) -> NDArray[np.complex64]:
    return (random.standard_normal(2 * count, np.float32) * np.float32(0.5**0.5)).view(np.complex64)


def tone_bin_count(tone: Tone) -> int:
    """How many bins of a whole narrow scan's spectrum hold the tone's sweep, with a tenth to spare."""
    swept_bins = abs(tone.drift) * NARROW_S**2
    count = LEAST_TONE_BINS
    while count < 1.1 * swept_bins:
        count *= 2
    return count


def add_tone(spectrum: NDArray[np.complex64], tone: Tone, random: np.random.Generator) -> None:
    """Adds a tone to the spectrum of a whole narrow scan, in which noise has a power of 1 in each bin."""
    count = tone_bin_count(tone)
    middle = round((tone.offset_hz + tone.drift * NARROW_S / 2) * NARROW_S)
    times = np.arange(count) * (NARROW_S / count)
    turns = (tone.offset_hz - middle / NARROW_S + tone.drift / 2 * times) * times + random.random()
    wave = np.exp(2j * np.pi * turns) * (tone.cn0_hz * NARROW_S) ** 0.5
    bins = np.fft.fftfreq(count, 1 / count).round().astype(int)
    if tone.width_hz:
        wander = np.fft.ifft(gaussian(random, count) * (abs(bins) < tone.width_hz * NARROW_S / 2))
        wave *= wander / np.mean(abs(wander) ** 2) ** 0.5
    spectrum[middle + bins] += np.fft.fft(wave) / count


def narrow(
    path: Path, seed: int, tones: Sequence[Tone], bits: int = 8, gain: Callable[[Floats], Floats] | None = None
) -> None:
    """Writes a narrow scan of Gaussian noise and tones. `gain` gives the amplitude at each share of the rate."""
    random, parts = np.random.default_rng(seed), np.empty((NARROW_SAMPLES, 2, 2), np.int8)
    for polarisation in range(2):
        samples = gaussian(random, NARROW_SAMPLES)
        for tone in tones:
            add_tone(samples, tone, random)
        if gain:
            samples *= gain(np.asarray(np.fft.fftfreq(NARROW_SAMPLES), np.float64))
        if tones or gain:
            samples = np.fft.ifft(samples).astype(np.complex64, copy=False)
        values = samples.view(np.float32).reshape(-1, 2)
        values /= values[:BLOCK].std()
        # Two-bit codes run from the highest level down.
        codes = np.digitize(-values, [-0.98, 0, 0.98]) if bits == 2 else np.clip(np.rint(20 * values), -127, 127)
        parts[:, polarisation] = codes
    if bits == 2:
        parts = (parts.reshape(-1, 4) << np.array([0, 2, 4, 6], np.int8)).sum(1, np.int8)
    write(path, NARROW_HZ, 1, bits, 2, parts.reshape(NARROW_SAMPLES // BLOCK, -1))


def read_narrow(path: Path) -> Bytes:
    """Gives the samples of an 8-bit narrow scan, as [time][polarisation][part]."""
    blocks = np.fromfile(path, np.int8).reshape(NARROW_SAMPLES // BLOCK, -1)
    without_headers = blocks[:, -4 * BLOCK :]
    return without_headers.reshape(NARROW_SAMPLES, 2, 2)
