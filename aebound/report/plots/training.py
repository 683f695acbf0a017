"""Pictures of one training run: its learning curve, its latent space and its reconstructions."""

import numpy as np
import pandas as pd
from matplotlib import colormaps, dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aebound.models.pca import Pca
from aebound.report.findings import Colouring, TrainingFindings
from aebound.report.plots.figures import (
    AS_TEXT,
    BLUE,
    ERROR_LABEL,
    GREEN,
    GREY,
    ORANGE,
    RED,
    gaps_for_none,
    legend_below,
    new_figure,
    style,
    value_axis,
)

# A column of numbers with more distinct values than this is a measurement, not a class.
_MOST_NUMBERED_CLASSES = 12
_MOST_CLASSES = 18
_LONGEST_NAME = 30


def plot_training(report: TrainingFindings) -> dict[str, Figure]:
    figures = {"learning-curve": plot_learning_curve(report)} if report.history else {}
    figures["latent"] = plot_latent(report)
    if report.samples.images is not None and report.samples.reconstructions is not None:
        figures["reconstructions"] = plot_reconstructions(
            report.samples.images, report.samples.reconstructions
        )
    return figures


def plot_learning_curve(report: TrainingFindings) -> Figure:
    figure = new_figure()
    axes = figure.subplots()
    points = report.history
    epochs = [point.epoch for point in points]
    training, validation = (
        [point.train_error for point in points],
        [point.validation_error for point in points],
    )
    floors = [point.floor for point in points]
    axes.plot(epochs, training, ".-", color=BLUE, label="training rows")
    axes.plot(epochs, validation, ".-", color=ORANGE, label="validation rows")
    axes.plot(report.epoch, report.error, "*", color=RED, markersize=14, label="kept weights, on test rows")
    axes.axhline(report.pca_error, color=GREY, linestyle="--", linewidth=1.2, label="PCA, on test rows")
    if any(floors):
        axes.plot(epochs, gaps_for_none(floors), color=GREEN, label="floor at that epoch's K")
    style(axes, f"Learning curve: {report.method}, latent size {report.latent_dim}", "epoch", ERROR_LABEL)
    errors = [*training, *validation, report.error, report.pca_error]
    value_axis(axes, [*errors, *filter(None, floors)], min(training))
    legend_below(figure)
    return figure


def plot_latent(report: TrainingFindings) -> Figure:
    figure = new_figure(6.8, 5.4)
    axes = figure.subplots()
    codes, width = report.samples.codes, report.latent_dim
    if width == 1:
        spread = np.random.default_rng(0).uniform(size=len(codes))
        points, labels = np.column_stack([codes, spread]), ["code_0", "(spread at random)"]
        axes.set_yticks([])
    elif width == 2 or len(report.sizes) > 1 or (pca := Pca.fit(codes)).rank < 2:
        points, labels = codes[:, :2], ["code_0", "code_1"]
    else:
        points = (codes - pca.mean) @ pca.basis[:, :2]
        shares = pca.variances / pca.variances.sum()
        labels = [
            f"principal component {i + 1} of the codes ({shares[i]:.0%} of their variance)" for i in (0, 1)
        ]
    if width > 1 and report.distance_scale is not None:
        axes.set_aspect("equal", adjustable="datalim")
    style(axes, f"Codes of {len(codes):,} rows: {report.method}, latent size {width}", *labels)
    _scatter(figure, axes, points, report.samples.colours)
    return figure


def plot_reconstructions(images: np.ndarray, reconstructions: np.ndarray) -> Figure:
    figure = new_figure(0.9 * len(images) + 0.6, 2.2)
    grid = figure.subplots(2, len(images), squeeze=False)
    low, span = images.min(), np.ptp(images) or 1.0
    for row, side, label in zip(grid, (images, reconstructions), ("test row", "decoded"), strict=True):
        for axes, image in zip(row, np.clip((side - low) / span, 0, 1), strict=True):
            # A fourth channel may be transparency, and would hide the picture.
            pixels = image if image.ndim == 2 else image[..., :3]
            axes.imshow(pixels, cmap="gray", vmin=0, vmax=1)
            axes.set(xticks=[], yticks=[])
        row[0].set_ylabel(label)
    return figure


def _scatter(figure: Figure, axes: Axes, points: np.ndarray, colours: Colouring | None) -> None:
    size = float(np.clip(20_000 / len(points), 5, 30))
    x, y = points.T
    if colours is None:
        axes.scatter(x, y, s=size, color=BLUE, alpha=0.6, linewidths=0)
        return
    cells = pd.Series(colours.values)
    numbers = pd.to_numeric(cells, errors="coerce")
    numeric = bool((numbers.notna() | (cells == "")).all())
    times = None if numeric else _as_times(cells)
    if times is not None or (numeric and numbers.nunique() > _MOST_NUMBERED_CLASSES):
        palette = colormaps["viridis"].with_extremes(bad="0.8")
        shade = numbers if times is None else times
        dots = axes.scatter(x, y, s=size, c=shade, cmap=palette, linewidths=0, plotnonfinite=True)
        bar = figure.colorbar(dots)
        bar.set_label(_short(colours.name), **AS_TEXT)
        if times is not None:
            bar.locator = dates.AutoDateLocator()
            bar.formatter = dates.ConciseDateFormatter(bar.locator)
        return

    commonest = cells.value_counts().index[:_MOST_CLASSES]
    classes = sorted(commonest, key=(lambda cell: float(cell or 0)) if numeric else str)
    # Strong colours first, then their pale partners. Grey is kept for the rest.
    order = [i for i in (*range(0, 20, 2), *range(1, 20, 2)) if i // 2 != 7]
    shades = np.vstack([colormaps["tab20"](order[: len(classes)]), (0.75, 0.75, 0.75, 1)])
    members = pd.Index(classes).get_indexer(cells)
    axes.scatter(x, y, s=size, c=shades[members], alpha=0.8, linewidths=0)
    names = [str(name).removesuffix(".0") if numeric else str(name) for name in classes]
    names += ["(others)"] * bool((members < 0).any())
    handles = [axes.scatter([], [], s=30, color=shade) for shade in shades[: len(names)]]
    legend = figure.legend(handles, ["-"] * len(names), loc="outside right upper", frameon=False, fontsize=9)
    legend.set_title(_short(colours.name))
    legend.get_title().set(**AS_TEXT)
    # Set afterwards, since a legend treats a label that starts with an underscore as hidden.
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=_short(name) or "(empty)", **AS_TEXT)


def _as_times(cells: pd.Series) -> np.ndarray | None:
    """Matplotlib's numbers for ISO dates and times, if there are too many of them for a legend."""
    times = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    if times.nunique() <= _MOST_CLASSES or not (times.notna() | (cells == "")).all():
        return None
    return np.asarray(dates.date2num(times.dt.tz_localize(None).to_numpy()))


def _short(name: str) -> str:
    name = " ".join(name.split())
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"
