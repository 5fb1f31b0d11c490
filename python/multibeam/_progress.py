"""Passes on what a call reports while it runs: its progress, its warnings and its notes."""

from __future__ import annotations

import logging
import sys
import time
import warnings
from collections.abc import Callable

from ._errors import InputError, SearchWarning

Progress = bool | Callable[[float], object] | None

# A call that ends sooner shows no bar.
QUIET_S = 0.5
BAR_WIDTH = 30


class Reporter:
    """The native code calls it."""

    def __init__(self, progress: Progress = None) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise InputError("progress must be True, False, or a function of the fraction that is done")
        is_notebook = "ipykernel" in sys.modules
        # A notebook shows standard error in red.
        self.stream = sys.stdout if is_notebook else sys.stderr
        is_watched = is_notebook or (self.stream is not None and self.stream.isatty())
        self.shows_bar = is_watched if progress is None else progress is True
        self.listener = progress if callable(progress) else None
        self.start = time.monotonic()
        self.line = ""

    def __enter__(self) -> Reporter:
        return self

    def __exit__(self, *_: object) -> None:
        self.show("")

    def __call__(self, fraction: float, step: str, messages: list[tuple[bool, str]]) -> None:
        for is_warning, text in messages:
            self.show("")
            if is_warning:
                # One function of ours lies between this one and the user's code.
                warnings.warn(text, SearchWarning, stacklevel=3)
            else:
                logging.getLogger("multibeam").info("%s", text)
        if self.listener is not None:
            self.listener(fraction)
        if self.shows_bar and time.monotonic() - self.start > QUIET_S:
            filled = "█" * round(BAR_WIDTH * fraction)
            self.show(f"{filled:░<{BAR_WIDTH}} {fraction:4.0%} {step}")

    def show(self, line: str) -> None:
        if line != self.line:
            print(f"\r{line:{len(self.line)}}", end="" if line else "\r", file=self.stream, flush=True)
            self.line = line
