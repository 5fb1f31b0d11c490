"""Searches a cadence, and states what a paper would: its candidates, and a limit on a transmitter's power.

    python limit_for_a_paper.py OUTPUT_FOLDER [SCAN...]

The scans are filterbank files, and the first one is on target. With none, it makes up a cadence.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import multibeam as mb

# The Green Bank Telescope at L band, and a nearby star.
SEFD_JY = 10
DISTANCE = "7.7pc"
MAX_DRIFT = 1
# The share of tones that must come back at the limit.
COMPLETENESS = 0.95


def made_up_cadence() -> list[mb.Spectra]:
    """A B A C A D, with a carrier in every scan, and a drifting source in those of A."""
    bin_hz = 2.79
    spectrum_s = 18.25
    transforms = 102
    random = np.random.default_rng(1)
    scans = []
    for index, target in enumerate("ABACAD"):
        start_s = 320 * index
        powers = random.gamma(transforms, 1 / transforms, (16, 1 << 18))
        powers[:, 50_000] += 3
        if target == "A":
            times_s = start_s + spectrum_s * (np.arange(16) + 0.5)
            powers[np.arange(16), 180_000 + np.round(-0.12 * times_s / bin_hz).astype(int)] += 0.5
        start_mjd = 60431.5 + start_s / 86400
        scans.append(
            mb.Spectra(powers, 1420e6, bin_hz, spectrum_s, start_mjd=start_mjd, target=target, name=f"scan{index + 1}")
        )
    return scans


def recovery(scans: list[mb.Spectra] | list[Path], limit_cn0_hz: float) -> pd.DataFrame:
    """The share of injected tones that comes back at each strength, over all these scans."""
    tables = []
    for seed, scan in enumerate(scans):
        population = mb.Population(count=360, cn0=(limit_cn0_hz / 3, limit_cn0_hz * 3), steps=9, seed=seed)
        tables.append(mb.tones(scan, max_drift=MAX_DRIFT, inject=population).recovery.to_pandas())
    shares = pd.concat(tables).groupby("cn0_hz", as_index=False)[["injected", "found"]].sum()
    return shares.assign(share=shares.found / shares.injected)


def plot_recovery(shares: pd.DataFrame, limit_w: float, path: Path) -> None:
    figure, axes = plt.subplots(layout="constrained")
    error = np.sqrt(shares.share * (1 - shares.share) / shares.injected)
    axes.errorbar(shares.eirp_w / 1e9, shares.share, error, marker="o")
    axes.axhline(COMPLETENESS, color="grey", linestyle="dotted")
    axes.axvline(limit_w / 1e9, color="grey", linestyle="dotted")
    axes.set(xlabel="EIRP (GW)", ylabel="share of injected tones that came back", xlim=(0, None))
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("scans", type=Path, nargs="*")
    arguments = parser.parse_args()
    folder = arguments.folder
    folder.mkdir(parents=True, exist_ok=True)
    scans = arguments.scans or made_up_cadence()

    # Search the scans as they are, and rank what is seen only on target.
    catalogue = mb.Catalogue(folder / "sky.db")
    searches = [mb.tones(scan, max_drift=MAX_DRIFT, sefd=SEFD_JY, distance=DISTANCE) for scan in scans]
    catalogue.add(searches)
    candidates = catalogue.candidates()
    print(candidates)
    if candidates:
        candidates[0].plot().savefig(folder / "candidate.png")
    catalogue.report(folder / "report.html")

    # Search the scans of the target again, with tones added. Those hits stay out of the catalogue.
    first = searches[0]
    if first.faintest_cn0_hz is None or first.faintest_eirp_w is None:
        raise SystemExit("No tone could have been found in the first scan.")
    shares = recovery(scans[::2], first.faintest_cn0_hz)
    shares["eirp_w"] = shares.cn0_hz * first.faintest_eirp_w / first.faintest_cn0_hz
    print(shares.to_string(index=False))

    # The limit is the weakest strength from which on enough tones come back.
    is_complete = (shares.share >= COMPLETENESS)[::-1].cummin()[::-1]
    if not is_complete.any():
        raise SystemExit("Too few of even the strongest tones came back to state a limit.")
    limit_w = shares.eirp_w[is_complete].min()
    plot_recovery(shares, limit_w, folder / "recovery.png")
    print(
        f"At {DISTANCE}, a scan finds {COMPLETENESS:.0%} of steady transmitters that drift by up to {MAX_DRIFT} Hz/s, "
        f"if their EIRP is at least {limit_w:.2e} W."
    )


if __name__ == "__main__":
    main()
