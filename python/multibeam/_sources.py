"""Brings whatever can be searched into the few forms that the native code takes."""

from __future__ import annotations

import copy
import dataclasses
import os
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ._arrays import check_finite, converted, numeric_array, optional_text
from ._errors import InputError
from ._other_packages import is_frame, is_waterfall, of_frame, of_waterfall
from ._spectra import Spectra


@dataclasses.dataclass
class Samples:
    samples: NDArray[np.complex64]
    name: str | None = None


Source = list[str] | bytes | Samples | Spectra


def sources_of(source: object, name: object = None) -> list[Source]:
    """Files that are named one after the other stay together, since they may be parts of one recording."""
    sources: list[Source] = []
    for item in items_of(source):
        own = source_of(item)
        if isinstance(own, list) and sources and isinstance(sources[-1], list):
            sources[-1] += own
        else:
            sources.append(own)
    if name is not None:
        if len(sources) > 1 or not isinstance(sources[0], Samples | Spectra):
            raise InputError("name is for one array: a file has a name of its own")
        sources[0] = copy.copy(sources[0])
        sources[0].name = optional_text("name", name)
    return sources


def items_of(source: object) -> list[object]:
    if is_whole_input(source) or hasattr(source, "__array__") or not isinstance(source, Iterable):
        return [source]
    items = list(source)
    if not items:
        raise InputError("source is empty")
    # A list of numbers, or of two polarisations, is one array.
    return items if any(map(is_whole_input, items)) else [items]


def is_whole_input(item: object) -> bool:
    return isinstance(item, str | bytes | os.PathLike | Spectra) or is_frame(item) or is_waterfall(item)


def source_of(item: object) -> Source:
    if isinstance(item, str | os.PathLike):
        return [os.fsdecode(item)]
    if isinstance(item, bytes | Spectra):
        return item
    if is_frame(item):
        return of_frame(item)
    if is_waterfall(item):
        return of_waterfall(item)
    return of_samples(item)


def of_samples(given: object) -> Samples:
    array = numeric_array("source", given)
    if array.dtype.kind != "c":
        raise InputError(f"source holds {array.dtype}, but samples must be complex: give powers as multibeam.Spectra")
    if array.ndim not in (1, 2) or array.ndim == 2 and len(array) > 2:
        raise InputError(
            f"source has the shape {array.shape}, but must be [time], or [polarisation, time] with one or two"
        )
    samples = converted(np.ma.filled(array, 0), np.complex64)
    check_finite("source", array, samples)
    if np.ma.is_masked(array):
        # The search takes a NaN for a sample that was lost.
        samples[np.ma.getmaskarray(array)] = np.nan
    return Samples(np.atleast_2d(samples))
