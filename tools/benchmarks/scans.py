#!/usr/bin/env python3
"""Makes GUPPI scans for the tone benchmarks. It shares no code with the program that they measure."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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
RTL_SDR_HZ = 2.4e6
# The power of the noise that is made quickly. Each part is the sum of two numbers that have 32 values.
QUICK_POWER = 4 * (32**2 - 1) / 12


class Tone(NamedTuple):
    offset_hz: float
    drift: float
    cn0_hz: float
    # A wide line is noise in a band of this width.
    width_hz: float = 0
    # A line whose phase strays at random has this full width at half its height.
    straying_hz: float = 0
    # In Hz/s². It leaves the best straight line as it is.
    bend: float = 0


def write(
    path: Path, rate_hz: float, channels: int, bits: int, blocks: Iterable[Bytes], center_hz: float = CENTER_HZ
) -> None:
    """Each block is laid out as [channel][time][polarisation][part], with two polarisations."""
    with path.open("wb") as file:
        for index, block in enumerate(blocks):
            cards = {
                "BLOCSIZE": block.size,
                "OBSNCHAN": channels,
                "NPOL": 4,
                "NBITS": bits,
                "OBSFREQ": center_hz / 1e6,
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


def quick_blocks(rate_hz: float, channels: int, polarisations: int, tones: Sequence[Tone] = ()) -> Iterator[Bytes]:
    """A scan of 8-bit noise, as blocks of [channel][time][polarisation][part]. The tones go to the channels in turn."""

    def block(index: int) -> Bytes:
        random = np.random.SFC64(index)
        parts = random.random_raw(channels * BLOCK * polarisations // 2).view(np.int8).reshape(2, -1) >> 3
        summed: Bytes = (parts[0] + parts[1] + np.int8(1)).reshape(channels, BLOCK, polarisations, 2)
        times = (index * BLOCK + np.arange(BLOCK if tones else 0)) / rate_hz
        for number, tone in enumerate(tones):
            angles = (2 * np.pi * ((tone.offset_hz + tone.drift / 2 * times) * times % 1)).astype(np.float32)
            amplitude = np.float32((tone.cn0_hz / rate_hz * QUICK_POWER) ** 0.5)
            # Rounding at random keeps a tone that is far under one step.
            dither = np.random.Generator(random).random((BLOCK, 2), np.float32)
            wave = np.floor(amplitude * np.stack([np.cos(angles), np.sin(angles)], 1) + dither).astype(np.int8)
            summed[number % channels] += wave[:, None]
        return summed

    count = round(SCAN_S * rate_hz / BLOCK)
    with ThreadPoolExecutor(16) as pool:
        for first in range(0, count, 32):
            yield from pool.map(block, range(first, min(first + 32, count)))


def noise(path: Path, rate_hz: float, channels: int, tones: Sequence[Tone] = (), bits: int = 8) -> None:
    """Writes a scan of two polarisations quickly."""
    blocks = quick_blocks(rate_hz, channels, 2, tones)
    write(path, rate_hz, channels, bits, (in_two_bits(block, 13) for block in blocks) if bits == 2 else blocks)


def rtl_sdr(path: Path, tones: Sequence[Tone]) -> None:
    """Writes headerless, unsigned bytes quickly."""
    with path.open("wb") as file:
        for block in quick_blocks(RTL_SDR_HZ, 1, 1, tones):
            file.write((block.view(np.uint8) ^ np.uint8(128)).data)


def in_two_bits(values: Bytes, deviation: float) -> Bytes:
    """The codes run from the highest level down, and fill each byte from its low end."""
    outer = round(0.98 * deviation)
    codes = sum((values < edge).view(np.uint8) for edge in (outer, 0, -outer))
    words = np.asarray(codes, np.uint8).reshape(-1).view(np.uint32)
    packed: Bytes = (words | words >> 6 | words >> 12 | words >> 18).astype(np.int8)
    return packed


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
    since_middle = times - NARROW_S / 2
    turns += tone.bend * (since_middle**2 / 6 - NARROW_S**2 / 24) * since_middle
    if tone.straying_hz:
        turns += random.normal(0, (tone.straying_hz * NARROW_S / count / (2 * np.pi)) ** 0.5, count).cumsum()
    angles = (2 * np.pi * (turns % 1)).astype(np.float32)
    wave = (np.cos(angles) + 1j * np.sin(angles)) * np.float32((tone.cn0_hz * NARROW_S) ** 0.5)
    bins = np.fft.fftfreq(count, 1 / count).round().astype(int)
    if tone.width_hz:
        wander = np.fft.ifft(gaussian(random, count) * (abs(bins) < tone.width_hz * NARROW_S / 2))
        wave *= wander / np.mean(abs(wander) ** 2) ** 0.5
    spectrum[middle + bins] += np.fft.fft(wave) / count


def narrow(
    path: Path,
    seed: int,
    tones: Sequence[Tone],
    bits: int = 8,
    gain: Callable[[Floats], Floats] | None = None,
    center_hz: float = CENTER_HZ,
) -> None:
    """Writes a narrow scan of Gaussian noise, and tones that are the same in both polarisations.

    `gain` gives the amplitude at each share of the rate.
    """
    random, parts = np.random.default_rng(seed), np.empty((NARROW_SAMPLES, 2, 2), np.int8)
    of_tones = np.zeros(NARROW_SAMPLES, np.complex64)
    for tone in tones:
        add_tone(of_tones, tone, random)
    for polarisation in range(2):
        samples = gaussian(random, NARROW_SAMPLES) + of_tones
        if gain:
            samples *= gain(np.asarray(np.fft.fftfreq(NARROW_SAMPLES), np.float64))
        if tones or gain:
            samples = np.fft.ifft(samples).astype(np.complex64, copy=False)
        values = samples.view(np.float32).reshape(-1, 2)
        values /= values[:BLOCK].std()
        parts[:, polarisation] = np.clip(np.rint(20 * values), -127, 127)
    stored = in_two_bits(parts, 20) if bits == 2 else parts
    write(path, NARROW_HZ, 1, bits, stored.reshape(NARROW_SAMPLES // BLOCK, -1), center_hz)


def read_narrow(path: Path) -> Bytes:
    """Gives the samples of an 8-bit narrow scan, as [time][polarisation][part]."""
    blocks = np.fromfile(path, np.int8).reshape(NARROW_SAMPLES // BLOCK, -1)
    without_headers = blocks[:, -4 * BLOCK :]
    return without_headers.reshape(NARROW_SAMPLES, 2, 2)
