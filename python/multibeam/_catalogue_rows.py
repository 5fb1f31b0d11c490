"""The rows of a catalogue's ranking. docs/reports.md tells what each key means."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import InputError
from ._progress import Reporter
from ._records import Record, Table
from ._tone_records import Sideband, Track
from ._waterfalls import ScanView, Waterfall

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RankedRow(Record):
    """It draws its pictures from its ranking. A copy that has been pickled keeps only its figures."""

    def __init__(self, keys: dict[str, Any], listing: _native.Listing | None = None) -> None:
        super().__init__(keys)
        self._listing = listing

    def __reduce__(self) -> tuple[type[RankedRow], tuple[dict[str, Any]]]:
        return type(self), (self._keys,)

    def _ranking(self) -> _native.Listing:
        if self._listing is None:
            raise InputError("a row that has been pickled has no pictures: take it from the catalogue again")
        return self._listing


class CatalogueHit(RankedRow):
    """One source in one scan, of any kind. `why` says why it is a candidate or is none."""

    hit: int
    kind: str
    strength: float
    detection_freq_hz: float
    chirp_hz_per_s: float
    time_utc: str | None
    time_jd: float | None
    freq_hz: float
    peak_power: float
    mean_power: float | None
    fft_len: int | None
    bin_width_hz: float
    ra_hours: float | None
    decl_degrees: float | None
    period_s: float | None
    delay_s: float | None
    snr: float | None
    thresh: float | None
    chisqr: float | None
    null_chisqr: float | None
    detections: int | None
    best: bool
    off_target: bool | None
    name: str
    result: str
    barycentric_freq_hz: float | None
    scan: str
    target: str | None
    parts: int
    candidate: int | None
    off_match_hit: int | None
    off_match_scan: str | None
    off_match_freq_hz: float | None
    width_hz: float | None
    cn0_hz: float | None
    false_alarms: float | None
    duty: float | None
    injected: bool | None
    freq_error_hz: float | None
    chirp_error_hz_per_s: float | None
    bend_hz_per_s2: float | None
    track_from_s: float | None
    track_to_s: float | None
    start_chirp_hz_per_s: float | None
    end_freq_hz: float | None
    end_chirp_hz_per_s: float | None
    comb_spacing_hz: float | None
    log10_false_alarms: float | None
    antenna: str | None
    flux_w_per_m2: float | None
    eirp_w: float | None
    fundamental_period_s: float | None
    why: str
    mark: str | None
    note: str | None
    knots_hz: list[float] | None
    cn0_by_polarisation_hz: list[float] | None
    sidebands: Table[Sideband] | None

    _nested = {"sidebands": Sideband}
    _shown = {
        "hit": "",
        "kind": "",
        "detection_freq_hz": ".2f",
        "chirp_hz_per_s": ".4f",
        "strength": ".1f",
        "scan": "",
        "target": "",
        "off_target": "",
        "candidate": "",
    }

    @property
    def track(self) -> Track | None:
        """A tone's track."""
        if self.knots_hz is None:
            return None
        return Track({"times_s": [self.track_from_s, self.track_to_s], "knots_hz": self.knots_hz})

    def waterfall(self) -> Waterfall:
        """The power around its track. A tone keeps its own, and any other kind needs `hits(workunits=...)`."""
        with Reporter() as reporter:
            arrays = self._ranking().waterfall(self.hit, reporter)
        if arrays is None:
            samples = "recordings" if self.kind == "tone" else "workunits"
            raise InputError(f"hit {self.hit} has kept no waterfall: say where its samples are, with {samples}")
        return Waterfall._of(arrays)

    def plot(self) -> Figure:
        """Draws its waterfall with matplotlib."""
        from ._plots import plot_hit

        figures = f"{self.detection_freq_hz:.2f} Hz, {self.chirp_hz_per_s:+.4f} Hz/s"
        return plot_hit(self.waterfall(), f"Hit {self.hit}, {self.kind}: {figures}\n{self.scan}")


class Candidate(RankedRow):
    """A source that was never seen off target, in all the scans that have it. `why` gives the reasons for its rank."""

    candidate: int
    kind: str
    freq_hz: float
    chirp_hz_per_s: float
    time_utc: str | None
    time_jd: float | None
    barycentric_freq_hz: float | None
    target: str | None
    strength: float
    false_alarms: float | None
    period_s: float | None
    delay_s: float | None
    seen_in: list[str]
    not_seen_in: list[str]
    off_target: bool | None
    injected: bool
    hit: int
    why: str
    log10_false_alarms: float | None
    bend_hz_per_s2: float
    barycentric_chirp_hz_per_s: float | None
    transit_utc: str | None
    transit_ra_hours: float | None
    transit_decl_degrees: float | None
    transit_width_beams: float | None
    beam_fit: float | None
    predicted_freq_hz: float | None
    predicted_chirp_hz_per_s: float | None
    predicted_room_hz: float | None
    mark: str | None
    note: str | None

    _shown = {
        "candidate": "",
        "kind": "",
        "freq_hz": ".2f",
        "chirp_hz_per_s": ".4f",
        "strength": ".1f",
        "log10_false_alarms": ".1f",
        "target": "",
        "seen_in": "",
        "injected": "",
        "mark": "",
    }

    def waterfalls(self) -> list[ScanView]:
        """The scans around it, on target and off, in order of time. One that lacks it is drawn from its samples."""
        with Reporter() as reporter:
            scans = self._ranking().scans(self.candidate, reporter)
        views = []
        for scan in scans:
            waterfall = None if scan["waterfall"] is None else Waterfall._of(scan["waterfall"])
            views.append(ScanView(scan["scan"], scan["target"], scan["pointing"], scan["verdict"], waterfall))
        return views

    def plot(self) -> Figure:
        """Draws those waterfalls side by side, with matplotlib."""
        from ._plots import plot_scans

        figures = f"{self.freq_hz:.2f} Hz, {self.chirp_hz_per_s:+.4f} Hz/s"
        return plot_scans(self.waterfalls(), f"Candidate {self.candidate}, {self.kind}: {figures}")
