"""Floors against the latent size."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from aebound._util.wording import percent
from aebound.report.findings import FloorFindings
from aebound.report.plots.figures import (
    BLUE,
    ERROR_LABEL,
    GREEN,
    ORANGE,
    PURPLE,
    RED,
    gaps_for_none,
    legend_below,
    new_figure,
    size_axis,
    style,
    value_axis,
)


def plot_floors(report: FloorFindings) -> Figure:
    """The floors at the given K, and the least K for the target: whichever were asked for."""
    has_floors = report.sizes[0].floor is not None
    panels = has_floors + (report.max_error is not None)
    figure = new_figure(7.5 if panels == 1 else 11)
    row = figure.subplots(1, panels, squeeze=False)[0]
    results = report.sizes
    sizes = [result.latent_dim for result in results]

    if has_floors:
        floors = [result.floor for result in results]
        _draw_by_kind(row[0], sizes, floors, [result.floor_kind for result in results], "floor")
        if any(result.sound_floor not in (None, result.floor) for result in results):
            sound = gaps_for_none([result.sound_floor for result in results])
            row[0].plot(sizes, sound, ".-", color=BLUE, label="largest proved or certified floor")
        if results[0].paper_floor is not None:
            paper = gaps_for_none([result.paper_floor for result in results])
            row[0].plot(sizes, paper, ".-", color=ORANGE, label="the paper's floor")
        if report.max_error is not None:
            _draw_target(row[0], report.max_error, report.keep)
        limit = (
            f"decoders with K at most {report.lipschitz:g}" if report.lipschitz else "float32 codes, at any K"
        )
        style(row[0], f"Floors for {limit}", "latent size", ERROR_LABEL)
        value_axis(row[0], list(filter(None, (*floors, report.max_error))), report.max_error or 0)
        _add_kept_axis(row[0], report.total_variance)
    if report.max_error is not None:
        least = [None if result.least_lipschitz == np.inf else result.least_lipschitz for result in results]
        kinds = [result.least_lipschitz_kind for result in results]
        _draw_by_kind(row[-1], sizes, least, kinds, "least K", PURPLE)
        title = f"The least K that could reach an error of {report.max_error:.4g}"
        style(row[-1], title, "latent size", "Lipschitz constant on the unit box")
        positive = list(filter(None, least))
        value_axis(row[-1], positive, min(positive, default=0))
    for axes in row:
        size_axis(axes, sizes)
    legend_below(figure)
    return figure


def _draw_by_kind(
    axes: Axes,
    sizes: Sequence[int],
    values: Sequence[float | None],
    kinds: Sequence[str | None],
    label: str,
    colour: str = GREEN,
) -> None:
    """One line, whose markers are hollow where a value is only estimated."""
    line = gaps_for_none(values)
    axes.plot(sizes, line, color=colour, linewidth=1)
    for kind in filter(None, dict.fromkeys(kinds)):
        chosen = [position for position, other in enumerate(kinds) if other == kind]
        axes.plot(
            [sizes[position] for position in chosen],
            line[chosen],
            "s" if kind == "proved" else "o",
            color=colour,
            markerfacecolor="white" if kind == "estimated" else colour,
            markersize=4,
            label=f"{label} ({kind})",
        )


def _draw_target(axes: Axes, max_error: float, keep: float | None) -> None:
    goal = f"keep {percent(keep)}" if keep else f"error {max_error:.4g}"
    axes.axhline(max_error, color=RED, linestyle="--", linewidth=1.2, label=f"target: {goal}")


def _add_kept_axis(axes: Axes, variance: float | None) -> None:
    if not variance:
        return
    if axes.get_yscale() == "log":
        kept = axes.secondary_yaxis("right")
        shares = [0, 0.5, 0.8, 0.9, 0.95, *(1 - 10.0**-power for power in range(2, 7))]
        kept.set_ticks([(1 - share) * variance for share in shares], [percent(share) for share in shares])
        kept.minorticks_off()
    else:
        kept = axes.secondary_yaxis(
            "right",
            (
                lambda error: 1 - np.asarray(error) / variance,
                lambda share: (1 - np.asarray(share)) * variance,
            ),
        )
        kept.yaxis.set_major_formatter(PercentFormatter(1))
    kept.set_ylabel("variance kept")
