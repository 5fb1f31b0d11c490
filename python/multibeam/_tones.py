"""The search for faint, drifting tones."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

from . import _native
from ._keywords import listing_keywords, written
from ._progress import Progress, Reporter
from ._records import Table
from ._searches import Searches
from ._sources import sources_of
from ._tone_records import Band, Hit, Injection, Limit, Share, Zone

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import ToneOptions


class FoundTones(Searches):
    """What `tones` has found. It keeps no samples, and can be pickled.

    If there were several recordings, `hits` and the other tables hold the rows of all, and the figures of each are in
    `searches`. A dry run has `memory_bytes`, `temporary_file_bytes` and `seconds`, and no hits.
    """

    recording: str
    files: int
    time_jd: float | None
    polarisations: int
    resolution_hz: float
    integration_s: float
    max_drift_hz_per_s: float
    min_drift_hz_per_s: float
    max_width_hz: float
    false_alarms: float
    masks_hz: list[list[float]]
    sefd_jy: float | None
    distance_m: float | None
    faintest_cn0_hz: float | None
    faintest_flux_w_per_m2: float | None
    faintest_eirp_w: float | None
    smearing_loss: float
    hits: Table[Hit]
    going_on: Table[Hit]
    searched: Table[Band]
    limits: Table[Limit]
    zones: Table[Zone]
    injected: Table[Injection]
    recovery: Table[Share]
    warnings: list[str]
    complete: bool
    skipped: bool
    backend: str
    profile: dict[str, Any] | None
    memory_bytes: int | None
    temporary_file_bytes: int | None
    seconds: float | None

    _input_key = "recording"
    _found_key = "hits"
    _nested = {
        "hits": Hit,
        "going_on": Hit,
        "searched": Band,
        "limits": Limit,
        "zones": Zone,
        "injected": Injection,
        "recovery": Share,
    }
    _shown = {"recording": "", "faintest_cn0_hz": ".3g", "memory_bytes": "", "seconds": ".3g", "backend": ""}

    def __init__(self, search: _native.SearchedRecording) -> None:
        super().__init__(json.loads(search.json()))
        self._search = search
        if "hits" in self._keys:
            self.hits = Table(Hit, [Hit(keys, search, index) for index, keys in enumerate(self._keys["hits"])])


@listing_keywords("tones")
def tones(
    source: object, *, name: str | None = None, progress: Progress = None, **options: Unpack[ToneOptions]
) -> FoundTones:
    """Searches for faint tones that drift, as `multibeam tones` does.

    Arguments:
        source: A file or a folder, `Spectra`, a setigen Frame, a blimpy Waterfall, or a list of these. Or complex
            samples, [time] or [polarisation, time], with `rate` and `center`. An array of complex64 in C's order is not
            copied.
        name: An array's name in a catalogue.
        progress: Whether to show a bar, or a function that is given the fraction done. By default a bar shows in a
            terminal and in a notebook.
    """
    with Reporter(progress) as reporter:
        searched = _native.tones(sources_of(source, name), written(options), reporter)
    return FoundTones._of([FoundTones(search) for search in searched])
