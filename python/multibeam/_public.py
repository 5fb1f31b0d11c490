"""All that the package offers."""

from ._catalogue import Catalogue
from ._catalogue_rows import Candidate, CatalogueHit
from ._errors import DeviceError, Error, InputError, SearchWarning
from ._injections import InjectedTone, Population
from ._native import VERSION
from ._records import Record, Table
from ._run import Result, Signal, run
from ._spectra import Spectra
from ._tone_records import Band, Hit, Injection, Limit, Share, Sideband, Track, Zone
from ._tones import FoundTones, tones
from ._waterfalls import ScanView, Waterfall

__version__ = VERSION

__all__ = [
    "Band",
    "Candidate",
    "Catalogue",
    "CatalogueHit",
    "DeviceError",
    "Error",
    "FoundTones",
    "Hit",
    "InjectedTone",
    "Injection",
    "InputError",
    "Limit",
    "Population",
    "Record",
    "Result",
    "ScanView",
    "SearchWarning",
    "Share",
    "Sideband",
    "Signal",
    "Spectra",
    "Table",
    "Track",
    "Waterfall",
    "Zone",
    "__version__",
    "run",
    "tones",
]
