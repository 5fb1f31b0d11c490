"""Records, whose attributes are the keys of the command's JSON, and tables of them."""

from __future__ import annotations

import functools
import html
import inspect
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar, overload

if TYPE_CHECKING:
    import pandas

# A notebook shows this many rows of a table.
SHOWN_ROWS = 20
# The type of a column in pandas, by its key's annotation. Any other is left to pandas.
DTYPES = {
    "float": "float64",
    "float | None": "float64",
    "int": "int64",
    "int | None": "Int64",
    "bool": "bool",
    "bool | None": "boolean",
}


class Record:
    """It has an attribute for each key of its JSON. A key that does not apply to it is `None`."""

    # The keys that a table shows, each with its format.
    _shown: ClassVar[dict[str, str]] = {}
    # The class of the records in each key that holds some.
    _nested: ClassVar[dict[str, type[Record]]] = {}

    def __init__(self, keys: dict[str, Any]) -> None:
        self._keys = keys

    @classmethod
    @functools.cache
    def _types(cls) -> dict[str, str]:
        annotations = [inspect.get_annotations(base) for base in reversed(cls.__mro__)]
        return {key: own for types in annotations for key, own in types.items() if not key.startswith("_")}

    if not TYPE_CHECKING:

        def __getattr__(self, key):
            return self._value(key)

    def _value(self, key: str) -> Any:
        if key not in self._types() or key not in self._keys and not self._types()[key].endswith("| None"):
            raise AttributeError(f"this {type(self).__name__} has no {key}")
        value = self._keys.get(key)
        nested = self._nested.get(key)
        if nested is None or value is None:
            return value
        return Table(nested, [nested(own) for own in value]) if isinstance(value, list) else nested(value)

    def __dir__(self) -> Iterable[str]:
        return {*super().__dir__(), *self._types()}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and other.to_dict() == self.to_dict()

    def to_dict(self) -> dict[str, Any]:
        """Its JSON."""
        return dict(self._keys)

    def __repr__(self) -> str:
        shown = ((key, self._keys.get(key)) for key in self._shown or self._types())
        return f"{type(self).__name__}({', '.join(f'{key}={value!r}' for key, value in shown if value is not None)})"

    def _repr_html_(self) -> str:
        return Table(type(self), [self])._repr_html_()


Row = TypeVar("Row", bound=Record)


class Table(Sequence[Row]):
    """A sequence of records, which a notebook shows as a table."""

    def __init__(self, kind: type[Row], rows: Sequence[Row]) -> None:
        self._kind = kind
        self._rows = rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> Table[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | Table[Row]:
        return Table(self._kind, self._rows[index]) if isinstance(index, slice) else self._rows[index]

    def __iter__(self) -> Iterator[Row]:
        return iter(self._rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def to_pandas(self) -> pandas.DataFrame:
        """A data frame, with a row for each record and a column for each key."""
        rows = [row._keys for row in self]
        return self._frame({key: [row.get(key) for row in rows] for key in self._kind._types()})

    def _frame(self, columns: dict[str, Any]) -> pandas.DataFrame:
        import pandas

        types = self._kind._types()
        dtypes: dict[str, Any] = {key: DTYPES.get(annotation) for key, annotation in types.items()}
        series = {key: pandas.Series(columns[key], dtype=dtype, copy=False) for key, dtype in dtypes.items()}
        return pandas.DataFrame(series, copy=False)

    def _cells(self) -> list[list[str]]:
        """The headings and the first rows, without any column that is empty."""
        rows = [row._keys for row in self[:SHOWN_ROWS]]
        shown = self._kind._shown or dict.fromkeys(self._kind._types(), "")
        keys = [key for key in shown if not rows or any(row.get(key) is not None for row in rows)]
        return [keys] + [[cell_text(row.get(key), shown[key]) for key in keys] for row in rows]

    def _footer(self) -> str:
        return f"The first {SHOWN_ROWS} of {len(self)} rows." if len(self) > SHOWN_ROWS else ""

    def __repr__(self) -> str:
        cells = self._cells()
        widths = [max(map(len, column)) for column in zip(*cells)]
        lines = ["  ".join(cell.rjust(width) for cell, width in zip(row, widths)) for row in cells]
        return "\n".join([*lines, self._footer()]).rstrip()

    def _repr_html_(self) -> str:
        def line(tag: str, cells: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        headings, *rows = self._cells()
        body = "".join(line("td", row) for row in rows)
        # The two classes keep a notebook from taking a name with $ in it for a formula.
        table = f'<table class="tex2jax_ignore mathjax_ignore"><thead>{line("th", headings)}</thead>'
        return f"{table}<tbody>{body}</tbody></table>{self._footer()}"


def cell_text(value: object, form: str) -> str:
    if isinstance(value, list):
        return ", ".join(cell_text(part, form) for part in value)
    return "" if value is None else format(value, form or (".6g" if isinstance(value, float) else ""))
