"""The tables and the picture of the comparison. Results are nested as problem, then method."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.common import markdown_table, new_figure
from experiments.geometry.problems import Problem
from experiments.geometry.trials import METHODS, METRICS, ranks

# From the slides of Zhan et al. (2026): mean ranks over their data sets, in the order of METHODS.
PUBLISHED_RANKS = {
    "knn_recall": (1.8, 3.2, 3.8, 4.5, 4.0, 5.8, 7.5, 7.2, 9.0, 7.8),
    "kl_0.01": (1.0, 3.0, 2.5, 6.0, 4.5, 7.0, 8.2, 6.8, 6.5, 9.2),
    "kl_0.1": (1.0, 3.2, 2.8, 5.5, 3.5, 7.5, 9.0, 7.2, 6.5, 8.8),
    "kl_1": (1.0, 4.2, 3.2, 5.2, 4.2, 7.0, 8.0, 7.2, 6.0, 8.2),
    "error": (1.2, 4.8, 4.0, 5.2, 4.5, 5.5, 7.5, 7.0, 8.0, 7.2),
}


def mean_ranks(results: dict) -> np.ndarray:
    """Shape (methods, metrics). The V is the paper's illustration, and is ranked only when it is alone."""
    ranked = [runs for name, runs in results.items() if name != "v-shape" or len(results) == 1]
    means = [
        [{metric: np.mean(_over_seeds(runs[name], metric)) for metric in METRICS} for name in METHODS]
        for runs in ranked
    ]
    return np.mean([ranks(each) for each in means], axis=0)


def tables(results: dict) -> str:
    """Markdown: the mean ranks, then each problem's means and standard deviations over the seeds."""
    published = np.transpose([PUBLISHED_RANKS[metric] for metric in METRICS])
    cells = [
        [f"{ours:.1f} ({theirs:.1f})" for ours, theirs in zip(*row, strict=True)]
        for row in zip(mean_ranks(results), published, strict=True)
    ]
    parts = [_table("Mean rank (published)", METRICS, cells)]
    for problem, runs in results.items():
        metrics = list(runs[METHODS[0]]["seeds"][0])
        cells = [
            [f"{runs[name]['weight']:.3g}", *(_summary(_over_seeds(runs[name], each)) for each in metrics)]
            for name in METHODS
        ]
        parts.append(_table(problem, ["weight", *metrics], cells))
    return "\n\n".join(parts) + "\n"


def side_by_side(problems: list[Problem], results: dict) -> Figure:
    """The first seed's test codes: a column for each problem, and a row for the truth and for each method."""
    figure = new_figure(1.6 * len(problems) + 0.4, 1.05 * (len(METHODS) + 1))
    grid = figure.subplots(len(METHODS) + 1, len(problems), squeeze=False)
    for problem, column in zip(problems, grid.T, strict=True):
        column[0].set_title(problem.name, fontsize=9)
        embeddings = [problem.truth, *(np.array(results[problem.name][name]["codes"]) for name in METHODS)]
        for axes, codes in zip(column, embeddings, strict=True):
            _draw(axes, problem, codes)
    for axes, name in zip(grid[:, 0], ["truth", *METHODS], strict=True):
        axes.set_ylabel(name, fontsize=9)
    return figure


def _draw(axes: Axes, problem: Problem, codes: np.ndarray) -> None:
    centred = codes - codes.mean(axis=0)
    if problem.latent_dim == 1:
        shown = np.hstack([problem.truth, centred])  # A fold shows as a turn.
    else:
        left, _, right = np.linalg.svd(centred.T @ (problem.truth - problem.truth.mean(axis=0)))
        view = np.eye(2) if problem.latent_dim == 2 else np.array([[1, 0], [0.5, 0.35], [0, 1]])
        shown = centred @ left @ right @ view  # Turned to face the same way as the truth.
        axes.set_aspect("equal", adjustable="datalim")
    axes.scatter(*shown.T, c=problem.colour, s=1.5, linewidths=0, cmap="turbo")
    axes.set(xticks=[], yticks=[])


def _over_seeds(run: dict, metric: str) -> list[float]:
    return [scores[metric] for scores in run["seeds"]]


def _summary(values: list[float]) -> str:
    return f"{np.mean(values):.3g} ± {np.std(values, ddof=min(1, len(values) - 1)):.1g}"


def _table(title: str, columns, cells: list[list[str]]) -> str:
    return markdown_table([title, *columns], [[name, *row] for name, row in zip(METHODS, cells, strict=True)])
