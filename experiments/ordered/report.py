"""Figures of the ordered-bottleneck experiments."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from experiments.common import new_figure
from experiments.ordered.runs import BOTTLENECKS

# Errors below this share of the variance are drawn at it, so that an exact fit does not flatten the rest.
_LEAST_SHARE = 1e-4


def curves_figure(results: Sequence[dict[str, Any]]) -> Figure:
    """One panel for each result of `Runs.curves`, and one more for the legend."""
    columns = min(4, len(results) + 1)
    rows = -(-(len(results) + 1) // columns)
    figure = new_figure(max(6.4, 2.5 * columns), max(3.2, 2.5 * rows))
    panels = figure.subplots(rows, columns, squeeze=False).ravel()
    for axes, result in zip(panels, results, strict=False):
        _draw_curves(axes, result)
    for axes in panels[len(results) :]:
        axes.set_axis_off()
    panels[-1].legend(*panels[0].get_legend_handles_labels(), loc="center", frameon=False)
    figure.supxlabel("width", fontsize="medium")
    figure.supylabel("test error ÷ total variance", fontsize="medium")
    return figure


def _draw_curves(axes: Axes, result: dict[str, Any]) -> None:
    def shares(errors: Any) -> np.ndarray:
        return np.maximum(np.asarray(errors) / result["total_variance"], _LEAST_SHARE)

    widths = np.arange(1, len(result["pca"]))
    axes.plot(widths, shares(result["pca"])[1:], color="grey", linestyle="--", label="PCA")
    for name, errors in result["ordered"].items():
        axes.plot(widths, shares(errors)[1:], color=f"C{BOTTLENECKS.index(name)}", label=name)
    sizes, errors = np.transpose(result["separate"])
    axes.plot(sizes, shares(errors), "kx", label="separate networks")
    if result["true_dim"]:
        axes.axvline(result["true_dim"], color="black", linewidth=0.6, label="true dimension")
    axes.set_title(result["label"], fontsize="medium")
    if shares(result["pca"]).min() < 0.01:
        axes.set_yscale("log")
    else:
        axes.set_ylim(bottom=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def least_widths_figure(rows_by_width: dict[int, np.ndarray]) -> Figure:
    """For each number of disks, how many rows need each width. Entry 0 counts those that none serves."""
    figure = new_figure(6.4, 2.8)
    axes = figure.subplots()
    for count, rows in rows_by_width.items():
        label = f"n = {count} ({rows[0] / rows.sum():.0%} never meet it)"
        axes.plot(np.arange(1, len(rows)), rows[1:] / rows.sum(), marker=".", label=label)
    axes.set(xlabel="least width that meets the tolerance", ylabel="share of the images with n disks")
    axes.legend(frameon=False)
    return figure
