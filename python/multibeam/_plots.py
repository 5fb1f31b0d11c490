"""Draws waterfalls with matplotlib. Only `plot()` imports this."""

from __future__ import annotations

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from ._waterfalls import ScanView, Waterfall

# Beyond this many times the noise, a linear scale would show nothing but the line itself.
LINEAR_REACH = 30
FREQUENCY_LABEL = "frequency from the track (Hz)"


def plot_hit(waterfall: Waterfall, title: str) -> Figure:
    return plot_panels([waterfall], [""], title)


def plot_scans(views: Sequence[ScanView], title: str) -> Figure:
    labels = [f"{view.scan}\n{view.pointing}: {view.target or 'no target'}\n{view.verdict}" for view in views]
    return plot_panels([view.waterfall for view in views], labels, title)


def plot_panels(waterfalls: Sequence[Waterfall | None], labels: Sequence[str], title: str) -> Figure:
    """Side by side, each under its profile. All have the same scales."""
    count = len(waterfalls)
    figure = plt.figure(figsize=(max(5.5, 1.5 + 1.8 * count), 4.5), layout="constrained")
    profiles, images = figure.subplots(2, count, sharex="col", sharey="row", height_ratios=[1, 3], squeeze=False)
    figure.suptitle(title, fontsize="medium", parse_math=False)
    figure.supxlabel(FREQUENCY_LABEL, fontsize="medium")

    drawn = [waterfall for waterfall in waterfalls if waterfall is not None]
    scale = colour_scale(drawn) if drawn else Normalize(0, 1)
    for waterfall, label, profile, image in zip(waterfalls, labels, profiles, images):
        profile.set_title(label, fontsize="small", parse_math=False)
        if waterfall is None:
            note_absence(profile, image)
            continue
        is_fold = waterfall.freqs_hz is None
        over_rows = waterfall.power.max(axis=0) if is_fold else waterfall.power.mean(axis=0)
        profile.plot(waterfall.offsets_hz, over_rows, drawstyle="steps-mid", linewidth=1)
        image.pcolormesh(
            waterfall.offsets_hz, waterfall.times_s, np.maximum(waterfall.power, scale.vmin or 0), norm=scale
        )
        profiles[0].set_ylabel("highest" if is_fold else "mean")
        images[0].set_ylabel("phase (s)" if is_fold else "time in the scan (s)")
    if isinstance(scale, LogNorm):
        profiles[0].set_yscale("log")
    figure.colorbar(ScalarMappable(scale), ax=[*profiles, *images], label="power / noise")
    return figure


def colour_scale(waterfalls: Sequence[Waterfall]) -> Normalize:
    powers = np.concatenate([waterfall.power.ravel() for waterfall in waterfalls])
    dark = float(np.quantile(powers, 0.02))
    bright = float(powers.max())
    return LogNorm(max(dark, 0.1), bright) if bright > LINEAR_REACH else Normalize(dark, bright)


def note_absence(profile: Axes, image: Axes) -> None:
    for axes in (profile, image):
        axes.tick_params(bottom=False, labelbottom=False)
    text = "Its samples\nare not at hand."
    image.text(0.5, 0.5, text, transform=image.transAxes, ha="center", va="center", color="grey")
