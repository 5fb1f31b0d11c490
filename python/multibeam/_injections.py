"""What `tones` can be told to add to its input, with the keyword `inject`."""

from __future__ import annotations

import dataclasses
from typing import Any

from ._keywords import OptionValue, written

Range = float | tuple[float, float] | None


def written_settings(kind: str, settings: dict[str, Any]) -> str:
    def text(value: object) -> str:
        return "..".join(map(str, value)) if isinstance(value, list) else str(value)

    return f"{kind}:" + ",".join(f"{name}={text(value)}" for name, value in written(settings).items())


@dataclasses.dataclass(frozen=True, kw_only=True)
class InjectedTone(OptionValue):
    """One tone. What is left out has the default of `multibeam tones --inject tone`.

    Attributes:
        offset: Hertz above the centre, at the first sample.
        drift: Hz/s, at the first sample.
        bend: How fast the drift changes, in Hz/s².
        width: The line's width, in hertz.
        cn0: Its power over that of the noise in 1 Hz.
    """

    offset: float | None = None
    drift: float | None = None
    bend: float | None = None
    width: float | None = None
    cn0: float | None = None

    def __str__(self) -> str:
        return written_settings("tone", vars(self))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Population(OptionValue):
    """Random tones, which give `FoundTones.recovery`. A range is `(low, high)`, or one number.

    What is left out has the default of `multibeam tones --inject tones`.

    Attributes:
        count: How many there are.
        cn0: The range of their strengths.
        steps: How many strengths that range has.
        drift: The range of their drifts.
        bend: The range of how fast those change.
        width: The range of their widths.
        seed: Another one gives other tones.
    """

    count: int | None = None
    cn0: Range = None
    steps: int | None = None
    drift: Range = None
    bend: Range = None
    width: Range = None
    seed: int | None = None

    def __str__(self) -> str:
        return written_settings("tones", vars(self))
