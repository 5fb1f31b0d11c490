"""The power around a track, as arrays."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from ._native import _Waterfall


@dataclasses.dataclass(frozen=True, eq=False)
class Waterfall:
    """The power around a track, with the drift taken out, so that the track runs up the middle column.

    Attributes:
        power: `power[row, column]`, over that of the noise. It is 0 where the track is outside the band.
        times_s: The middle of each row, counted from the scan's start. For a pulse it is the phase of a fold.
        offsets_hz: The middle of each column, counted from the middle one.
        freqs_hz: The frequency of each value of `power`. A fold has none.
    """

    power: NDArray[np.float32]
    times_s: NDArray[np.float64]
    offsets_hz: NDArray[np.float64]
    freqs_hz: NDArray[np.float64] | None

    @classmethod
    def _of(cls, arrays: _Waterfall) -> Waterfall:
        power = arrays["power"].reshape(len(arrays["times_s"]), -1)
        freqs_hz = np.add.outer(arrays["middle_hz"], arrays["offsets_hz"]) if len(arrays["middle_hz"]) else None
        return cls(power, arrays["times_s"], arrays["offsets_hz"], freqs_hz)


@dataclasses.dataclass(frozen=True, eq=False)
class ScanView:
    """A candidate as one scan shows it.

    Attributes:
        scan: The scan's name.
        target: What it pointed at.
        pointing: "on", "off", or "near" if it cannot be told which.
        verdict: What the scan has seen, in a few words.
        waterfall: It is `None` if it needs samples that are not at hand.
    """

    scan: str
    target: str | None
    pointing: str
    verdict: str
    waterfall: Waterfall | None
