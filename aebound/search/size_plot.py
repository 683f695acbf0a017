"""The main plot: the share of the variance that is kept, against the latent size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from aebound.search.figures import (
    BLUE,
    GREEN,
    GREY,
    RED,
    gaps_for_none,
    legend_below,
    new_figure,
    size_axis,
    style,
)
from aebound.search.report import SizeReport, SizeResult, percent

# A target that loses less than this share would be lost against the top of a linear axis.
_FINE_TARGET = 0.02
_FLOOR_STRENGTHS = {"proved": 0.9, "certified": 0.6, "estimated": 0.3}


def plot_sizes(report: SizeReport) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    rows, variance = report.sizes, report.total_variance or 1.0

    def draw(chosen: Sequence[SizeResult], field: str, marker: str, label: str, **look: Any) -> None:
        if chosen:
            kept = 1 - gaps_for_none([getattr(row, field) for row in chosen]) / variance
            axes.plot([row.latent_dim for row in chosen], kept, marker, label=label, **look)

    limit = report.enforced_lipschitz
    measured = [row for row in rows if not row.removed]
    linear = [row for row in measured if row.model_kind == "pca" and limit is None]
    draw(rows, "pca_error", ".-", "PCA" if limit is None else "PCA, not held to K", color=GREY, markersize=4)
    if len(linear) < len(measured):
        draw(measured, "error", "o-", "trained network", color=BLUE, linewidth=2, markersize=5)
    draw(linear, "error", "o", "PCA is the model here", color=BLUE, markerfacecolor="white", markersize=5)
    # Bars that hang from 100%, since a point or a line above the target would read as a size that does.
    for kind in dict.fromkeys(row.floor_kind for row in rows if row.floor):
        floors = {row.latent_dim: row.floor for row in rows if row.floor and row.floor_kind == kind}
        label = f"out of reach at {'its K' if limit is None else f'K = {limit:g}'} ({kind} floor)"
        most, strength = 1 - np.array([*floors.values()]) / variance, _FLOOR_STRENGTHS[str(kind)]
        axes.vlines(list(floors), most, 1, color=GREEN, alpha=strength, linewidth=6, label=label)

    lost = report.max_error / variance
    goal = f"keep {percent(report.keep)}" if report.keep else f"error {report.max_error:.4g}"
    axes.axhline(1 - lost, color=RED, linestyle="--", linewidth=1.2, label=f"target: {goal}")
    title = "No size met the target on the validation rows"
    if report.latent_dim is not None and report.latent_dim_range is not None:
        title = f"On the test rows, size {report.latent_dim} {report.outcome}"
        low, high = report.latent_dim_range
        if low < high:
            label = f"plausible sizes, {low} to {high}"
            axes.axvspan(low, high, color=RED, alpha=0.1, linewidth=0, label=label)
        label = f"answer: {report.latent_dim}" + ", which misses the target here" * (not report.met_on_test)
        answer = [row for row in rows if row.latent_dim == report.latent_dim]
        draw(answer, "error", "*" if report.met_on_test else "X", label, color=RED, markersize=14)

    style(axes, title, "latent size", "variance kept, on the test rows")
    size_axis(axes, [row.latent_dim for row in rows])
    _kept_axis(axes, lost)
    legend_below(figure)
    return figure


def _kept_axis(axes: Axes, lost: float) -> None:
    """Linear, or for a fine target with equal steps from 90% to 99% to 99.9%."""
    lowest = axes.dataLim.ymin
    if not 0 < lost < _FINE_TARGET:
        room = 0.03 * (1 - lowest)
        axes.set_ylim(lowest - room, 1 + room)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        return
    # Past this the scale levels off, so that an error of 0 still has a place.
    finest = max(lost / 30, 1e-12)
    axes.set_yscale(
        "function",
        functions=(
            lambda kept: -np.log10(np.maximum(1 - kept + finest, finest / 10)),
            lambda height: 1 + finest - 10.0**-height,
        ),
    )
    shares = [0, 0.5, *(1 - 10.0**-power for power in range(1, 1 - int(np.log10(3 * finest)))), 1]
    axes.set_yticks(shares, [percent(share) for share in shares])
    axes.set_ylim(1 - 1.3 * (1 - lowest), 1 + finest / 4)
