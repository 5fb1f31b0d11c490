"""SETI@home v8's search."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import InputError
from ._keywords import listing_keywords, path_text, written
from ._progress import Progress, Reporter
from ._records import Record, Table
from ._searches import Searches
from ._sources import sources_of

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import RunOptions


class Signal(Record):
    """A spike, an autocorrelation, a Gaussian, a pulse or a triplet. docs/formats.md tells what each key means."""

    kind: str
    peak_power: float
    mean_power: float
    time_jd: float
    ra_hours: float
    decl_degrees: float
    freq_hz: float
    detection_freq_hz: float
    fft_len: int
    chirp_hz_per_s: float
    detections: int | None
    delay_s: float | None
    sigma: float | None
    chisqr: float | None
    null_chisqr: float | None
    max_power: float | None
    period_s: float | None
    snr: float | None
    thresh: float | None
    len_prof: int | None
    pot: list[int] | None

    _shown = {
        "kind": "",
        "peak_power": ".2f",
        "detection_freq_hz": ".2f",
        "chirp_hz_per_s": ".4f",
        "fft_len": "",
        "time_jd": ".6f",
        "period_s": ".4f",
        "delay_s": ".4f",
        "detections": "",
    }


class Result(Searches):
    """What `run` has found. It can be pickled.

    If there were several workunits, `signals` and `bests` hold the rows of all, and the figures of each are in
    `searches`. `outcome` is "complete", "overflow", or "partial" with the number of its `pairs`.
    """

    name: str
    workunit: str
    result: str | None
    outcome: str
    pairs: int | None
    chirp_limits_hz_per_s: list[float]
    survey: dict[str, Any] | None
    signals: Table[Signal]
    bests: Table[Signal]
    skipped: bool
    backend: str | None
    seconds: float | None
    profile: dict[str, Any] | None

    _input_key = "workunit"
    _found_key = "signals"
    _nested = {"signals": Signal, "bests": Signal}

    def __init__(self, search: _native.SearchedWorkunit) -> None:
        super().__init__(json.loads(search.json()))
        self._search = search

    def to_bytes(self) -> bytes:
        """The content of its result file."""
        if self._several is not None:
            raise InputError(f"there are {len(self._several)} results, and each of .searches has its own bytes")
        return self._search.to_bytes()

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes its result file. Several results go into a folder, each as NAME.result."""
        with Reporter() as reporter:
            _native.write_results([own._search for own in self.searches], path_text("path", path), reporter)


@listing_keywords("cut", "Keyword arguments for samples, as for `multibeam split`")
@listing_keywords("run")
def run(source: object, *, name: str | None = None, progress: Progress = None, **options: Unpack[RunOptions]) -> Result:
    """Searches for SETI@home v8's five kinds of signal, as `multibeam run` does. It writes only if given `output`.

    Arguments:
        source: A workunit's file, its bytes, a folder, or a list of these. Or complex samples, [time] or
            [polarisation, time], with `rate` and `center`, which are first cut into workunits.
        name: The start of the names of those workunits.
        progress: Whether to show a bar, or a function that is given the fraction done. By default a bar shows in a
            terminal and in a notebook.
    """
    with Reporter(progress) as reporter:
        searched = _native.run(sources_of(source, name), written(options), reporter)
    return Result._of([Result(search) for search in searched])
