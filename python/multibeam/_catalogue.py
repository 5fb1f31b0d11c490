"""The catalogue, its candidates and its reports."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _native
from ._catalogue_rows import Candidate, CatalogueHit
from ._errors import InputError
from ._keywords import listing_keywords, path_text, written
from ._progress import Progress, Reporter
from ._ranked_table import RankedTable
from ._records import Table
from ._run import Result
from ._tones import FoundTones

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._options import ListOptions, ReportOptions, SiteOption

Addable = FoundTones | Result | str | os.PathLike[str]


class Catalogue:
    """What was searched and found in any number of scans, in the SQLite file that the command uses too.

    The file is made if it is missing, and is open only during a call. With no path, the catalogue is in memory.
    Each of `hits`, `candidates` and `report` compares the scans anew.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self.path = None if path is None else os.path.abspath(path_text("path", path))
        with Reporter() as reporter:
            self._handle = _native.Catalogue(self.path, reporter)

    def __repr__(self) -> str:
        return f"Catalogue({'' if self.path is None else repr(self.path)})"

    def __reduce__(self) -> tuple[Any, ...]:
        if self.path is None:
            raise InputError("a catalogue in memory cannot be pickled: give it a path")
        return Catalogue, (self.path,)

    @listing_keywords("collect")
    def add(
        self, found: Addable | Iterable[Addable], *, progress: Progress = None, **options: Unpack[SiteOption]
    ) -> None:
        """Adds what `tones` or `run` has found, or any file or folder that `multibeam collect` takes, or a list of these.

        Nothing is added twice. If a file cannot be used, the rest is still added before the error is raised.
        """
        items = list(found) if isinstance(found, Iterable) and not isinstance(found, str) else [found]
        recordings = [own._search for item in items if isinstance(item, FoundTones) for own in item.searches]
        workunits = [own._search for item in items if isinstance(item, Result) for own in item.searches]
        paths = [path_text("found", item) for item in items if not isinstance(item, FoundTones | Result)]
        with Reporter(progress) as reporter:
            if recordings or workunits:
                self._handle.add(recordings, workunits, written(options), reporter)
            if paths:
                self._handle.collect(paths, written(options), reporter)

    @listing_keywords("list")
    def hits(self, *, progress: Progress = None, **options: Unpack[ListOptions]) -> Table[CatalogueHit]:
        """One row for each source in each scan, the strongest first."""
        with Reporter(progress) as reporter:
            return RankedTable(CatalogueHit, self._handle.list(False, written(options), reporter))

    @listing_keywords("list")
    def candidates(self, *, progress: Progress = None, **options: Unpack[ListOptions]) -> Table[Candidate]:
        """The sources that were never seen off target, the likeliest first."""
        with Reporter(progress) as reporter:
            return RankedTable(Candidate, self._handle.list(True, written(options), reporter))

    @listing_keywords("report")
    def report(
        self, path: str | os.PathLike[str], *, progress: Progress = None, **options: Unpack[ReportOptions]
    ) -> None:
        """Writes a page with pictures, or a table, as `multibeam report` does."""
        with Reporter(progress) as reporter:
            self._handle.report(path_text("path", path), written(options), reporter)
