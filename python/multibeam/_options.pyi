"""The keyword arguments, for type checkers. Their meanings and defaults are the command's."""

import datetime
import os
from collections.abc import Sequence
from typing import Literal, TypeAlias, TypedDict

from ._injections import InjectedTone, Population

_Path: TypeAlias = str | os.PathLike[str]
_Paths: TypeAlias = _Path | Sequence[_Path]
_Hertz: TypeAlias = float | str
_Range: TypeAlias = str | Sequence[_Hertz]
_Masks: TypeAlias = _Path | _Range | Sequence[_Path | _Range]
_Numbers: TypeAlias = int | str | Sequence[int]
_Figures: TypeAlias = str | Sequence[float | str]
_Time: TypeAlias = float | str | datetime.datetime
_Names: TypeAlias = str | Sequence[str]
_Injection: TypeAlias = str | InjectedTone | Population

class BackendOptions(TypedDict, total=False):
    backend: Literal["auto", "cpu", "opencl"] | None
    device: _Numbers | None
    threads: int | None
    cpus: _Numbers | None
    simd: Literal["avx512", "avx2", "sse42", "neon", "baseline"] | None
    profile: bool | _Path | None
    max_launch_ms: float | None
    device_memory: int | None
    portable: bool
    kernel_cache: _Path | None
    dump_kernels: _Path | None
    load_kernels: _Path | None

class SiteOption(TypedDict, total=False):
    site: _Figures | None

class SearchOptions(BackendOptions, SiteOption, total=False):
    output: _Path | None
    mask: _Masks | None
    min_drift: float | None
    shard: str | tuple[int, int] | None
    frequencies: _Range | None
    channels: _Numbers | None
    polarisation: int | None
    times: _Range | None
    target: str | None
    pointing: _Figures | None
    beam_width: float | None
    fixed_antenna: bool
    azimuth: float | None
    elevation: float | None
    format: Literal["cu8", "cs8", "cs16", "cf32"] | None
    rate: _Hertz | None
    center: _Hertz | None
    start: _Time | None
    mirrored: bool
    high_bits_first: bool

class ToneOptions(SearchOptions, total=False):
    max_drift: float | None
    resolution: _Hertz | None
    integration: float | None
    max_width: _Hertz | None
    false_alarms: float | None
    sefd: float | None
    distance: str | None
    inject: _Injection | Sequence[_Injection] | None
    dry_run: bool

class RunOptions(SearchOptions, total=False):
    survey: bool
    force: bool
    checkpoint: _Path | None
    checkpoint_period: float | None
    chirp_limits: _Figures | None
    max_icfft: int | None
    dense: bool
    subbands: int | None
    bits: int | None

class ListOptions(SiteOption, total=False):
    bests: bool
    predict: _Time | None
    workunits: _Paths | None
    recordings: _Paths | None
    off: _Paths | None
    off_tolerance: _Hertz | None
    barycentric_window: _Hertz | None
    beam_width: float | None
    kind: _Names | None
    frequencies: _Range | None
    min_drift: float | None
    max_drift: float | None
    min_strength: float | None
    target: _Names | None
    scan: _Names | None
    off_target: bool | str | Sequence[bool | str] | None
    mark: _Names | None

class ReportOptions(ListOptions, total=False):
    format: Literal["html", "csv", "json", "dat"] | None
    candidates: bool
    pictures: int | None
