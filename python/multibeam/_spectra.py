"""Spectra in memory."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import converted, number, numeric_array, optional_text
from ._errors import InputError


class Spectra:
    """Powers in memory, as a filterbank file would hold them. A masked value, or a 0, is one that has been flagged.

    Arguments:
        powers: Their shape is [time, frequency], or [time, product, frequency] with 1, 2 or 4 products. An array of
            float32 in C's order is not copied.
        first_hz: The centre of the first bin.
        bin_hz: The step to the next bin, which is negative if the frequencies fall.
        spectrum_s: The time from one spectrum to the next.
        start_mjd: The start of the first spectrum.
        target: What the telescope pointed at.
        name: The scan's name in a catalogue.
        coarse_bins: The bins in each of the telescope's coarse channels. By default their centre spikes tell that.
    """

    def __init__(
        self,
        powers: ArrayLike,
        first_hz: float,
        bin_hz: float,
        spectrum_s: float,
        *,
        start_mjd: float | None = None,
        target: str | None = None,
        name: str | None = None,
        coarse_bins: int | None = None,
    ) -> None:
        array = numeric_array("powers", powers)
        if array.dtype.kind == "c":
            raise InputError("powers must be real: complex samples are searched as they are, with a rate and a center")
        if array.ndim not in (2, 3):
            raise InputError(f"powers has the shape {array.shape}, but must be [time, frequency]")
        self.were_signed = array.dtype.kind == "i" and not np.ma.is_masked(array)
        # The search checks that they are finite, as it reads them.
        self.powers = converted(np.ma.filled(array, 0), np.float32)
        self.powers = self.powers.reshape(array.shape[0], -1, array.shape[-1])
        self.first_hz = number("first_hz", first_hz)
        self.bin_hz = number("bin_hz", bin_hz)
        self.spectrum_s = number("spectrum_s", spectrum_s)
        self.target = optional_text("target", target)
        self.name = optional_text("name", name)
        self.header: dict[str, float] = {}
        if start_mjd is not None:
            self.header["tstart"] = number("start_mjd", start_mjd)
            if not 1 <= start_mjd < 1e6:
                raise InputError(f"start_mjd is {start_mjd}, which is no modified Julian date")
        if coarse_bins is not None:
            self.header["nfpc"] = number("coarse_bins", coarse_bins)
            if not coarse_bins >= 2 or array.shape[-1] % coarse_bins != 0:
                raise InputError(f"coarse_bins is {coarse_bins}, but must divide the {array.shape[-1]} bins")

    def __repr__(self) -> str:
        rows, _, bins = self.powers.shape
        return f"<{rows} spectra of {self.spectrum_s} s, with {bins} bins of {self.bin_hz} Hz from {self.first_hz} Hz>"
