"""What the outcomes of the two searches have in common: one call may search several inputs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from ._records import Record, Table

if TYPE_CHECKING:
    import pandas

Own = TypeVar("Own", bound="Searches")


class Searches(Record):
    """The record of one search, or several of them together."""

    # The key that names a search's input, and the key of what it has found.
    _input_key: ClassVar[str]
    _found_key: ClassVar[str]
    _several: Sequence[Any] | None = None

    @classmethod
    def _of(cls: type[Own], searches: Sequence[Own]) -> Own:
        if len(searches) == 1:
            return searches[0]
        together = cls.__new__(cls)
        together._keys = {}
        together._several = searches
        return together

    @property
    def searches(self: Own) -> list[Own]:
        """One for each input."""
        return [self] if self._several is None else list(self._several)

    def _value(self, key: str) -> Any:
        if self._several is None or key not in self._types():
            return super()._value(key)
        if key in self._nested:
            return Table(self._nested[key], [row for search in self._several for row in getattr(search, key)])
        raise AttributeError(f"there are {len(self._several)} searches, and each of .searches has its own {key}")

    def to_dict(self) -> dict[str, Any]:
        """Its JSON. That of several searches is under the key `searches`."""
        if self._several is None:
            return super().to_dict()
        return {"searches": [search.to_dict() for search in self._several]}

    def to_pandas(self) -> pandas.DataFrame:
        """What was found, as a data frame. Its first columns give each row's index in `searches`, and its input."""
        found: Table[Record] = getattr(self, self._found_key)
        frame = found.to_pandas()
        searches = self.searches
        indices = [index for index, search in enumerate(searches) for _ in search._keys[self._found_key]]
        frame.insert(0, "search", indices)
        frame.insert(1, self._input_key, [searches[index]._keys[self._input_key] for index in indices])
        return frame

    def _table(self) -> Table[Any]:
        """What was found, or the searches themselves if they were only forecast."""
        return getattr(self, self._found_key) if hasattr(self, self._found_key) else Table(type(self), self.searches)

    def __repr__(self) -> str:
        return repr(self._table())

    def _repr_html_(self) -> str:
        return self._table()._repr_html_()
