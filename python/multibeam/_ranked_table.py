"""A table of a ranking, which may have millions of rows. Each is made only when it is asked for."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np

from . import _native
from ._catalogue_rows import RankedRow
from ._progress import Reporter
from ._records import DTYPES, Table

if TYPE_CHECKING:
    import pandas

    from ._native import _Column

Row = TypeVar("Row", bound=RankedRow)

ROWS_AT_ONCE = 4096


class LazyRows(Sequence[Row]):
    def __init__(self, kind: type[Row], listing: _native.Listing) -> None:
        self.kind = kind
        self.listing = listing

    def __len__(self) -> int:
        return len(self.listing)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        chosen = range(len(self))[index]
        if isinstance(chosen, int):
            return self.between(chosen, chosen + 1)[0]
        return self.between(chosen.start, chosen.stop) if chosen.step == 1 else [self[own] for own in chosen]

    def __iter__(self) -> Iterator[Row]:
        for start in range(0, len(self), ROWS_AT_ONCE):
            yield from self.between(start, start + ROWS_AT_ONCE)

    def between(self, start: int, stop: int) -> list[Row]:
        return [self.kind(keys, self.listing) for keys in json.loads(self.listing.rows(start, stop))]


class RankedTable(Table[Row]):
    def __init__(self, kind: type[Row], listing: _native.Listing) -> None:
        super().__init__(kind, LazyRows(kind, listing))
        self._listing = listing

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self._kind, list(self))

    def to_pandas(self) -> pandas.DataFrame:
        """A data frame, with a row for each record and a column for each key."""
        if len(self) == 0:
            return super().to_pandas()
        with Reporter() as reporter:
            columns = self._listing.columns(reporter)
        return self._frame({column["name"]: self._cells_of(column) for column in columns})

    def _cells_of(self, column: _Column) -> Any:
        import pandas

        dtype = DTYPES.get(self._kind._types()[column["name"]])
        numbers = column["numbers"]
        # pandas would check every number of these two types, which takes longer than all the rest.
        if dtype in ("Int64", "boolean"):
            is_null = np.isnan(numbers) if len(numbers) else np.ones(len(self), bool)
            known = np.zeros(len(self), np.int64 if dtype == "Int64" else bool)
            if len(numbers):
                np.copyto(known, numbers, casting="unsafe", where=~is_null)
            return (pandas.arrays.IntegerArray if dtype == "Int64" else pandas.arrays.BooleanArray)(known, is_null)
        if dtype is not None:
            return numbers if len(numbers) else np.full(len(self), np.nan)
        if len(column["codes"]) == 0:
            return np.empty(len(self), object)
        given = column["values"]
        # The code of a null is -1.
        values = [*(json.loads(given) if isinstance(given, str) else given), None]
        return np.fromiter(values, dtype=object, count=len(values))[column["codes"]]
