"""Test error against width for ordered bottlenecks, PCA and separate networks, and the paper's test on it."""

from dataclasses import replace
from typing import Any

import numpy as np

from aebound.evaluate import likelihood_ratio_dimension
from experiments.common import add_dsprites_option, make_parser, write_figure, write_json, write_table
from experiments.ordered import problems
from experiments.ordered.report import curves_figure, least_widths_figure
from experiments.ordered.runs import BOTTLENECKS, Runs, add_training_options


def main(arguments: list[str] | None = None) -> None:
    parser = make_parser("ordered", __doc__)
    names = list(problems.catalogue())
    parser.add_argument("--data", nargs="+", choices=names, help="by default all, or the S-curve if --quick")
    parser.add_argument("--network", choices=["dense", "conv"], default="dense", help="for the images")
    parser.add_argument(
        "--tolerance", type=float, default=0.4, help="for each mixed image, as a share of the total variance"
    )
    add_dsprites_option(parser)
    add_training_options(parser)
    options = parser.parse_args(arguments)

    bottlenecks = ("linear", "geometric, swept") if options.quick else BOTTLENECKS
    results = {}
    for name in options.data or (["s-curve"] if options.quick else names):
        problem = problems.catalogue(options.dsprites)[name](problems.ROWS, options.seed)
        if options.quick:
            problem = replace(problem, separate=(problem.true_dim or max(problem.separate),))
        runs = Runs.start(problem, name, options, options.network if problem.values.ndim > 2 else "dense")
        results[name] = result = runs.curves(bottlenecks)
        if problem.disk_counts is not None:
            result["least_widths"] = least_widths(runs, options.tolerance * result["total_variance"])
            write_figure(options.out / "least-widths.png", least_widths_figure(result["least_widths"]))

    write_json(options.out / "widths.json", results)
    write_figure(options.out / "widths.png", curves_figure(list(results.values())))
    write_table(
        options.out / "widths.md",
        ["error ÷ variance", "width", "PCA", *bottlenecks, "separate"],
        [error_row(result) for result in results.values()],
    )
    write_table(
        options.out / "likelihood-ratio.md",
        ["`wilks` / `gain`", "true", *bottlenecks, "linear, for ten times N"],
        [likelihood_row(result) for result in results.values()],
    )


def least_widths(runs: Runs, max_error: float) -> dict[int, np.ndarray]:
    """For each number of disks, a count of the test rows by the least width of the linear bottleneck."""
    problem = runs.problem
    widths = runs.ordered("linear").least_widths(problem.split()[2], max_error)
    counts = problem.split(problem.disk_counts)[2]
    return {int(n): np.bincount(widths[counts == n], minlength=problem.width + 1) for n in np.unique(counts)}


def error_row(result: dict[str, Any]) -> list[Any]:
    """At the true dimension, or else at the largest size that has a separate network."""
    separate = dict(result["separate"])
    width = result["true_dim"] or max(separate)
    errors = [result["pca"][width], *(curve[width] for curve in result["ordered"].values()), separate[width]]
    return [result["label"], width, *(f"{error / result['total_variance']:.1%}" for error in errors)]


def likelihood_row(result: dict[str, Any]) -> list[Any]:
    def both(errors: np.ndarray, rows: int) -> str:
        variance = result["total_variance"]
        return " / ".join(
            str(likelihood_ratio_dimension(errors, rows, statistic=statistic, total_variance=variance))
            for statistic in ("wilks", "gain")
        )

    ordered, rows = result["ordered"], result["test_rows"]
    found = [*(both(errors, rows) for errors in ordered.values()), both(ordered["linear"], 10 * rows)]
    return [result["label"], result["true_dim"] or "", *found]


if __name__ == "__main__":
    main()
