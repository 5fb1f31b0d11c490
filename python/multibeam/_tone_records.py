"""The records in what a tone search hands back. docs/tones.md tells what each key means."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._errors import InputError
from ._records import Record, Table
from ._waterfalls import Waterfall

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Track(Record):
    """A tone's frequency over the time in which it was seen. Its knots are evenly spaced over `times_s`."""

    times_s: list[float]
    knots_hz: list[float]

    def at(self, times_s: ArrayLike) -> NDArray[np.float64]:
        """Its frequency at each of these times, which are counted from the scan's start."""
        times = np.asarray(times_s, dtype=float)
        return np.reshape(_native.track_at(self.times_s, self.knots_hz, times.ravel().tolist()), times.shape)

    def arrays(self, points: int = 201) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Times from its start to its end, and its frequency at each."""
        times_s = np.linspace(self.times_s[0], self.times_s[1], points, dtype=np.float64)
        return times_s, self.at(times_s)


class Sideband(Record):
    """Another of a tone's lines, which runs parallel to it."""

    offset_hz: float
    cn0_hz: float


class Hit(Record):
    """A tone that was found. `freq_hz` is its frequency at the recording's first sample, and `cn0_hz` its strength."""

    kind: str
    freq_hz: float
    freq_error_hz: float
    chirp_hz_per_s: float
    chirp_error_hz_per_s: float
    width_hz: float
    cn0_hz: float
    cn0_by_polarisation_hz: list[float]
    flux_w_per_m2: float | None
    eirp_w: float | None
    false_alarms: float
    log10_false_alarms: float
    duty: float
    time_jd: float | None
    times_s: list[float]
    track: Track
    bend_hz_per_s2: float
    start_freq_hz: float
    start_chirp_hz_per_s: float
    end_freq_hz: float
    end_chirp_hz_per_s: float
    sidebands: Table[Sideband]
    comb_spacing_hz: float | None
    antenna: str | None
    injected: bool

    _nested = {"track": Track, "sidebands": Sideband}
    _shown = {
        "freq_hz": ".2f",
        "chirp_hz_per_s": ".4f",
        "width_hz": ".3g",
        "cn0_hz": ".3g",
        "eirp_w": ".2e",
        "log10_false_alarms": ".1f",
        "duty": ".0%",
        "injected": "",
    }

    def __init__(self, keys: dict[str, Any], search: _native.SearchedRecording | None = None, index: int = 0) -> None:
        super().__init__(keys)
        self._search = search
        self._index = index

    def waterfall(self) -> Waterfall:
        """The power around its track, as a report shows it."""
        arrays = None if self._search is None else self._search.waterfall(self._index)
        if arrays is None:
            raise InputError("this hit has kept no waterfall")
        return Waterfall._of(arrays)

    def plot(self) -> Figure:
        """Draws its waterfall with matplotlib."""
        from ._plots import plot_hit

        title = f"{self.freq_hz:.2f} Hz, {self.chirp_hz_per_s:+.4f} Hz/s, C/N0 {self.cn0_hz:.3g} Hz"
        return plot_hit(self.waterfall(), title)


class Band(Record):
    """A band that was searched, in one integration."""

    frequencies_hz: list[float]
    times_s: list[float]

    _shown = {"frequencies_hz": ".0f", "times_s": ".4g"}


class Limit(Band):
    """How faint a tone would have been found in a band. It is `None` if none could have been."""

    faintest_cn0_hz: float | None
    faintest_flux_w_per_m2: float | None
    faintest_eirp_w: float | None

    _shown = Band._shown | {"faintest_cn0_hz": ".3g", "faintest_eirp_w": ".2e"}


class Zone(Band):
    """What is no tone, but stood in the way of tones."""

    kind: str
    cn0_hz: float

    _shown = Band._shown | {"kind": "", "cn0_hz": ".3g"}


class Injection(Record):
    """A tone that was injected. `found` is `None` if it lay outside the search, and `hit` is its index among the hits."""

    freq_hz: float
    chirp_hz_per_s: float
    bend_hz_per_s2: float
    width_hz: float
    cn0_hz: float
    population: bool
    found: bool | None
    hit: int | None

    _shown = {"freq_hz": ".2f", "chirp_hz_per_s": ".4f", "cn0_hz": ".3g", "found": "", "hit": ""}


class Share(Record):
    """How many of a population's tones of one strength came back."""

    cn0_hz: float
    injected: int
    found: int
    share: float | None
