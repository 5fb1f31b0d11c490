"""A radio SETI search, for notebooks and pipelines.

    import multibeam as mb

    found = mb.tones("scan.h5", max_drift=10)
    found.to_pandas()
    found.hits[0].plot()

`tones` finds faint, drifting tones in voltages or spectra. `run` is SETI@home v8's search. A `Catalogue` gathers what
they find in several scans, and ranks the candidates. Keyword arguments are the command's flags, and attributes are the
keys of its JSON.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._public import *  # noqa: F403
else:
    # The command lives in this package too. It must not import numpy, which is slow to load and starts threads.
    def __getattr__(name):
        public = importlib.import_module("multibeam._public")
        if name == "__all__":
            return public.__all__
        if name not in public.__all__:
            raise AttributeError(f"module 'multibeam' has no attribute {name!r}")
        return getattr(public, name)

    def __dir__():
        return __getattr__("__all__")
