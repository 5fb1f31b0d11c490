"""Writes keyword arguments as the command would be given them. The command's own parser then checks them."""

from __future__ import annotations

import datetime
import numbers
import os
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from . import _native
from ._errors import InputError

if TYPE_CHECKING:
    from ._native import _Value

Function = TypeVar("Function", bound=Callable[..., Any])


class OptionValue:
    """A value that is given to the command as its `str`."""


def written(options: Mapping[str, object]) -> dict[str, _Value]:
    """The keywords that have a value. `None` leaves one at its default."""
    return {name: written_value(name, value) for name, value in options.items() if value is not None}


def written_value(name: str, value: object) -> _Value:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str | os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, numbers.Integral | OptionValue):
        return str(value)
    if isinstance(value, numbers.Real):
        # The minus of an exponent would be taken for the dash of a range.
        return np.format_float_positional(float(value), trim="-")
    if isinstance(value, datetime.datetime):
        return value.isoformat()
    if hasattr(value, "utc"):
        # It is astropy's Time.
        return f"{value.utc.isot}Z"
    if isinstance(value, list | tuple | range | set) or type(value) is np.ndarray and value.ndim > 0:
        assert isinstance(value, Iterable)
        return [written_value(name, part) for part in value]
    raise InputError(f"{name} must be a plain number, a text or a list of those, and not a {type(value).__name__}")


def path_text(name: str, path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"{name} must be a path, and not a {type(path).__name__}")
    return os.fsdecode(path)


def listing_keywords(call: str, heading: str = "Keyword arguments") -> Callable[[Function], Function]:
    """Adds the command's help for each keyword to a function's docstring."""

    def add_help(function: Function) -> Function:
        entries = "".join(f"    {name}: {help}\n" for name, help in _native.keywords(call))
        summary, _, details = (function.__doc__ or "").partition("\n")
        function.__doc__ = f"{summary}\n{textwrap.dedent(details).rstrip()}\n\n{heading}:\n{entries}"
        return function

    return add_help
