"""The calibration's table and plot."""

from pathlib import Path

import numpy as np
import pandas as pd

from experiments.common import new_figure, write_figure, write_table

ASSUMPTIONS = ("neighbour", "gaussian", "local-gaussian")
_COLOURS = dict(zip(("default", *ASSUMPTIONS), ("tab:blue", "tab:orange", "tab:green", "0.6"), strict=True))
_PLOTTED_RANGE = (0.03, 30.0)


def write_report(records: list[dict], folder: Path) -> None:
    frame = pd.DataFrame(records)
    for kind in _COLOURS:
        # A floor of 0 cannot be false, so it is not counted. Any other is false where the error is 0.
        frame[kind] = (frame[kind] / frame["error"]).mask(frame[kind] == 0)
    _write_table(frame, folder / "table.md")
    false = frame[frame["default"] > 1]
    if len(false):
        print("False floors:", false.to_string(), sep="\n")
    _plot(frame, folder / "floor-calibration.png")


def _write_table(frame: pd.DataFrame, path: Path) -> None:
    lines = []
    for half, rows in frame.groupby("half", sort=False):
        for family, cases in [*rows.groupby("family", sort=False), ("**all**", rows)]:
            counts = (f"{(cases[kind] > 1).sum()} of {cases[kind].count()}" for kind in _COLOURS)
            ratios = cases["default"].dropna()
            spread = [f"{ratios.max():.2f}", f"{ratios.median():.2f}"] if len(ratios) else ["", ""]
            lines.append([half, family, cases["name"].nunique(), len(cases), *counts, *spread])
    false = (f"{kind}: false" for kind in _COLOURS)
    write_table(path, ["half", "family", "sets", "cases", *false, "worst", "median"], lines)


def _plot(frame: pd.DataFrame, path: Path) -> None:
    halves = list(frame.groupby(frame["half"] == "chosen"))
    figure = new_figure(4.8 * len(halves), 7.0)
    rng = np.random.default_rng(0)
    for axes, (chosen, rows) in zip(figure.subplots(1, len(halves), squeeze=False)[0], halves, strict=True):
        places, families = pd.factorize(rows["family"])
        for offset, (kind, colour) in zip((-0.3, -0.1, 0.1, 0.3), _COLOURS.items(), strict=True):
            heights = places + offset + rng.uniform(-0.06, 0.06, len(rows))
            ratios = rows[kind].clip(*_PLOTTED_RANGE)
            axes.scatter(ratios, heights, s=4, color=colour, linewidths=0, label=kind)
        axes.axvspan(1, 1.3 * _PLOTTED_RANGE[1], color="tab:red", alpha=0.08, linewidth=0)
        axes.axvline(1, color="tab:red", linewidth=0.8)
        axes.set(xscale="log", xlim=(_PLOTTED_RANGE[0] / 1.3, 1.3 * _PLOTTED_RANGE[1]))
        title = "Families that tuned neighbour" if chosen else "Other families"
        axes.set(title=title, xlabel="floor ÷ a reachable error (above 1 is false)")
        axes.set_xticks([0.03, 0.1, 0.3, 1, 3, 10, 30], ["≤0.03", "0.1", "0.3", "1", "3", "10", "≥30"])
        axes.set_yticks(range(len(families)), families)
        axes.invert_yaxis()
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, markerscale=3)
    write_figure(path, figure)
