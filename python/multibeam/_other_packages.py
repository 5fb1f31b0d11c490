"""Takes setigen's Frame and blimpy's Waterfall as spectra. Neither package is imported."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import is_finite
from ._errors import InputError
from ._spectra import Spectra

SECONDS_PER_DAY = 86400
UNIX_EPOCH_MJD = 40587
# Those of a filterbank's keywords that still hold for a part of it.
KEPT_KEYWORDS = ("src_raj", "src_dej", "telescope_id", "barycentric")


def is_frame(item: object) -> bool:
    return all(hasattr(item, name) for name in ("data", "df", "dt", "fmin", "ascending"))


def is_waterfall(item: object) -> bool:
    return hasattr(item, "data") and isinstance(getattr(item, "header", None), Mapping)


def of_frame(frame: Any) -> Spectra:
    """A setigen Frame's data always rise in frequency. They are searched in the order of the file that it would save."""
    is_rising = frame.ascending
    spectra = Spectra(
        frame.data if is_rising else frame.data[:, ::-1],
        first_hz=frame.fmin if is_rising else frame.fmax,
        bin_hz=frame.df if is_rising else -frame.df,
        spectrum_s=frame.dt,
        start_mjd=UNIX_EPOCH_MJD + frame.t_start / SECONDS_PER_DAY,
        target=text_of(frame.source_name),
    )
    spectra.header |= kept_keywords(frame.header or {})
    return spectra


def of_waterfall(waterfall: Any) -> Spectra | list[str]:
    """A blimpy Waterfall's header describes its file, and its container the part of that which it holds."""
    header = waterfall.header
    part = getattr(waterfall, "container", None)
    if np.ndim(waterfall.data) < 2:
        if part is None or tuple(part.selection_shape) != tuple(part.file_shape):
            raise InputError("source is a Waterfall that holds no data: call its read_data first")
        return [os.fsdecode(waterfall.filename)]

    first_mhz = header["fch1"]
    start_mjd = header.get("tstart", 0)
    if part is not None:
        first_mhz = part.f_start if header["foff"] > 0 else part.f_stop
        start_mjd = start_mjd and start_mjd + part.t_start * header["tsamp"] / SECONDS_PER_DAY
    # As in its file, a NaN is a value that has been flagged.
    powers = waterfall.data if is_finite(waterfall.data) else np.ma.masked_invalid(waterfall.data)
    spectra = Spectra(
        powers,
        first_hz=1e6 * first_mhz,
        bin_hz=1e6 * header["foff"],
        spectrum_s=header["tsamp"],
        start_mjd=start_mjd or None,
        target=text_of(header.get("source_name")),
        name=Path(waterfall.filename).stem or None,
    )
    spectra.header |= kept_keywords(header)
    if "nfpc" in header and round((first_mhz - header["fch1"]) / header["foff"]) % max(header["nfpc"], 1) == 0:
        spectra.header["nfpc"] = float(header["nfpc"])
    return spectra


def kept_keywords(header: Mapping[str, Any]) -> dict[str, float]:
    """blimpy gives the right ascension as an angle in hours, and the declination as one in degrees."""
    return {name: float(getattr(header[name], "value", header[name])) for name in KEPT_KEYWORDS if name in header}


def text_of(value: str | bytes | None) -> str | None:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
