"""Checks arrays and numbers, and converts them. Each error names the argument."""

from __future__ import annotations

import numbers
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._errors import InputError

Number = TypeVar("Number", np.float32, np.complex64)


def numeric_array(name: str, given: object) -> NDArray[Any]:
    try:
        array = np.asanyarray(given)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is no array: {error}") from None
    if array.dtype.kind not in "iufc":
        what = f"an array of {array.dtype.name}" if isinstance(given, np.ndarray) else f"a {type(given).__name__}"
        raise InputError(f"{name} is {what}, which cannot be searched")
    if array.size == 0:
        raise InputError(f"{name} is empty")
    return array


def converted(array: NDArray[Any], dtype: type[Number]) -> NDArray[Number]:
    """The array itself, if it has this type and C's order."""
    with np.errstate(over="ignore"):
        result: NDArray[Number] = np.require(array, dtype, ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    return result


def check_finite(name: str, array: NDArray[Any], result: NDArray[Any]) -> None:
    """`result` is what the array has been converted to."""
    if not is_finite(result):
        index = [int(own) for own in np.unravel_index(np.argmin(np.isfinite(result)), result.shape)]
        raise InputError(
            f"{name}{index} is {array[tuple(index)]}, but must be finite in single precision: "
            "numpy.ma.masked_invalid marks such values as lost"
        )


def is_finite(array: NDArray[Any]) -> bool:
    # A sum needs no second array, and tells at once unless it overflows. That of einsum is the quickest.
    with np.errstate(all="ignore"):
        return bool(np.isfinite(np.einsum("i->", array.ravel())) or np.isfinite(array).all())


def number(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a plain number, and not a {type(value).__name__}")
    return float(value)


def optional_text(name: str, value: object) -> str | None:
    if not isinstance(value, str | None):
        raise InputError(f"{name} must be a text, and not a {type(value).__name__}")
    return value
