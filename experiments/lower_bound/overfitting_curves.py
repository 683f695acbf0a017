"""What Figures 2 and 3 share: learning curves, set beside the published floor and one that holds."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from aebound import OverfitMonitor, bounds, estimate_entropy
from experiments.lower_bound.paper_data import SYNTHETIC, Mnist, Problem, synthetic_problem
from experiments.lower_bound.paper_training import PAPER_LIPSCHITZ, Run, measure_all, training_parser

VERSIONS = {
    "published": "As published: unconstrained networks beside F̂* for K = 0.1001",
    "sound": "Corrected: the same networks beside the floor for each epoch's proved bound on K",
}
_SYNTHETIC_LATENT_DIM, _MNIST_LATENT_DIM = 2, 60
_POINTS = 80


@dataclass(frozen=True)
class Setting:
    task: str
    epochs: int
    mnist_task: str
    mnist_rows: int
    mnist_epochs: int
    epochs_per_point: int = 1


def curves_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = training_parser(name, description)
    parser.add_argument("--epochs", type=int, help="epochs on the synthetic data (default: the paper's)")
    parser.add_argument("--rows", type=int, default=50, help="training rows of the synthetic data")
    parser.add_argument(
        "--data", type=Path, help="folder of MNIST's IDX files (default: tensorflow-datasets)"
    )
    parser.add_argument(
        "--mnist-repeats", type=int, help="runs on MNIST (default: --repeats; 0 leaves it out)"
    )
    return parser


def measure_curves(setting: Setting, options: argparse.Namespace) -> dict[str, dict]:
    """Each data set's curves. A quick run is short, and leaves MNIST out unless it is asked for."""
    repeats = 1 if options.quick else options.repeats
    mnist_repeats = options.mnist_repeats
    if mnist_repeats is None:
        mnist_repeats = int(options.data is not None) if options.quick else repeats
    curves = {}
    if mnist_repeats:
        mnist = Mnist(options.data)
        entropy = estimate_entropy(mnist.test, "paper-released")
        epochs = 20 if options.quick else setting.mnist_epochs
        runs = [
            Run(
                mnist.problem(setting.mnist_rows, seed, one_hot=setting.mnist_task == "regression"),
                _MNIST_LATENT_DIM,
                epochs,
                seed,
                50,
                task=setting.mnist_task,
            )
            for seed in range(mnist_repeats)
        ]
        curves["mnist"] = _curves(runs, entropy.dim, entropy.nats, setting, options)
    for name in SYNTHETIC:
        problems = [synthetic_problem(name, options.rows, seed) for seed in range(repeats)]
        epochs = 100 if options.quick else options.epochs or setting.epochs
        runs = [
            Run(p, _SYNTHETIC_LATENT_DIM, epochs, seed, task=setting.task) for seed, p in enumerate(problems)
        ]
        curves[name] = _curves(runs, problems[0].train.shape[1], problems[0].entropy, setting, options)
    return curves


def _curves(
    runs: list[Run], input_dim: int, entropy: float, setting: Setting, options: argparse.Namespace
) -> dict:
    first, step = runs[0], setting.epochs_per_point
    spaced = np.geomspace(1, first.epochs / step, 3 if options.quick else _POINTS)
    epochs = (step * np.unique(spaced.round().astype(int))).tolist()
    floor = float(bounds.paper_floor_approx(input_dim, first.latent_dim, PAPER_LIPSCHITZ, entropy))
    measured = zip(runs, measure_all(runs, options.out, epochs), strict=True)
    repeats = [_judge(run, points, floor) for run, points in measured]
    return {"task": first.task, "entropy": entropy, "published_floor": floor, "repeats": repeats}


def _judge(run: Run, points: list[dict], published_floor: float) -> dict:
    monitor = _monitor(run.problem, run.latent_dim, run.task)
    for point in points:
        verdict = monitor.update(point["train_error"], lipschitz=point["lipschitz"], epoch=point["epoch"])
        point["sound_floor"] = verdict.floor.value if verdict.floor and verdict.floor.is_sound else 0.0
        point["status"] = verdict.status

    def first_epoch_below(floors) -> int | None:
        return next(
            (p["epoch"] for p, floor in zip(points, floors, strict=True) if p["train_error"] < floor), None
        )

    summary = {
        "published_crossing": first_epoch_below([published_floor] * len(points)),
        "sound_crossing": first_epoch_below([point["sound_floor"] for point in points]),
    }
    for score in ("test_error", "test_loss"):
        if score in points[0]:
            summary[f"least_{score}_at"] = min(points, key=lambda point: point[score])["epoch"]
    return summary | {"points": points}


def _monitor(problem: Problem, latent_dim: int, task: str) -> OverfitMonitor:
    # Without a known entropy, only rows that were not trained on can certify a floor.
    return OverfitMonitor(
        problem.train,
        latent_dim=latent_dim,
        reduction="sum",
        latent_range=(0, 1),
        entropy=problem.entropy,
        held_out=problem.test if problem.entropy is None else None,
        task=task,
    )


def draw_series(axes: Axes, curves: dict, key: str, label: str, **style) -> None:
    """The mean of the repeats, in a band from the least to the greatest."""
    epochs = [point["epoch"] for point in curves["repeats"][0]["points"]]
    values = np.array([[point[key] for point in repeat["points"]] for repeat in curves["repeats"]])
    (line,) = axes.semilogx(epochs, values.mean(axis=0), label=label, **style)
    axes.fill_between(epochs, values.min(axis=0), values.max(axis=0), color=line.get_color(), alpha=0.2, lw=0)


def draw_crossings(axes: Axes, curves: dict, version: str) -> None:
    for repeat in curves["repeats"]:
        if epoch := repeat[f"{version}_crossing"]:
            axes.axvline(epoch, color="grey", linestyle=":", linewidth=1, label="crossing")


def draw_reconstruction(axes: Axes, name: str, curves: dict, version: str) -> None:
    draw_series(axes, curves, "train_error", "training")
    draw_series(axes, curves, "test_error", "test")
    if version == "published":
        axes.axhline(curves["published_floor"], color="black", linestyle="--", label="floor")
    else:
        draw_series(axes, curves, "sound_floor", "floor", color="black", linestyle="--")
    draw_crossings(axes, curves, version)
    axes.set(title=name, ylim=(0, None))


def add_legend(axes_list) -> None:
    lines = {line.get_label(): line for axes in axes_list for line in axes.get_lines()}
    axes_list[0].figure.legend(
        lines.values(), lines.keys(), loc="outside lower center", ncols=4, frameon=False
    )


def print_summary(all_curves: dict[str, dict]) -> None:
    for name, curves in all_curves.items():
        print(f"{name}: h = {curves['entropy']:.6g}, published floor {curves['published_floor']:.4f}")
        for key in curves["repeats"][0]:
            if key != "points":
                print(f"  {key.replace('_', ' ')}: epochs {[repeat[key] for repeat in curves['repeats']]}")
