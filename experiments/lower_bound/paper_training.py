"""The paper's training (its Appendix E, and the settings of its released code), measured as it goes."""

import argparse
import json
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from aebound import bounds
from aebound.methods import make_method
from aebound.methods.supervised import Supervised
from aebound.models import Architecture, initial_model, sigmoid_architecture
from aebound.training import Check, Hook, RowSource, Schedule, train, train_together
from experiments.common import make_parser
from experiments.lower_bound.paper_data import Problem

MAX_NORM, DECODER_LAYERS = 2.25, 2
PAPER_LIPSCHITZ = float(bounds.paper_lipschitz(MAX_NORM, DECODER_LAYERS))
LEARNING_RATE = 0.005


def training_parser(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = make_parser(name, description)
    parser.add_argument("--repeats", type=int, default=5, help="runs of each setting (the paper has 5)")
    parser.epilog = (
        "Progress is kept in OUT/runs, so an interrupted command resumes. Delete it to start again."
    )
    return parser


@dataclass(frozen=True)
class Run:
    """One sigmoid network. Without a `lipschitz` to enforce it is unconstrained, like the published ones."""

    problem: Problem
    latent_dim: int
    epochs: int
    seed: int
    batch_size: int = 100
    lipschitz: float | None = None
    task: str = "reconstruction"

    @property
    def architecture(self) -> Architecture:
        features = self.problem.train.shape[1]
        return sigmoid_architecture(features, self.latent_dim, constrained=self.lipschitz is not None)

    def measure(self, out: Path, epochs: Iterable[int] = (), *hooks: Hook) -> list[dict]:
        """The errors and the proved bound on K after each of these epochs and the last, in order."""
        wanted = sorted({*epochs, self.epochs})
        folder = out / "runs" / self._name()
        path = folder / "points.json"
        points = {point["epoch"]: point for point in json.loads(path.read_text())} if path.exists() else {}

        def hook(check: Check) -> None:
            if (epoch := round(check.epoch)) in wanted and epoch not in points:
                points[epoch] = {"epoch": epoch, **self._measure(check.model)}
                # Renamed once it is whole, so that an interrupted run can resume.
                draft = path.with_suffix(".draft")
                draft.write_text(json.dumps(list(points.values())))
                draft.replace(path)

        if self.epochs not in points:
            print(f"training {self._name()}\n", end="", flush=True)  # One write, as runs share the stream.
            folder.mkdir(parents=True, exist_ok=True)
            self._train([hook, *hooks], math.gcd(*wanted), folder)
        return [points[epoch] for epoch in wanted]

    def _train(self, hooks: list[Hook], epochs_per_check: int, folder: Path) -> None:
        rows = self.problem.train
        model = initial_model(self.architecture, rows, seed=self.seed, lipschitz=self.lipschitz)
        method, prepared = make_method("vanilla"), None
        if self.task != "reconstruction":
            method = Supervised(self.task)
            model, prepared = method.attach(model, rows, self.problem.train_targets, seed=self.seed)
        batch_size = min(self.batch_size, len(rows))
        steps = len(rows) // batch_size
        schedule = Schedule(
            steps=self.epochs * steps,
            batch_size=batch_size,
            learning_rate=LEARNING_RATE,
            steps_per_check=epochs_per_check * steps,
            anneal=False,
            betas=(0.9, 0.999),
        )
        source = RowSource(rows)
        train(
            model,
            method,
            source,
            schedule,
            seed=self.seed,
            prepared=prepared,
            hooks=hooks,
            checkpoints=folder,
        )

    def _measure(self, model) -> dict[str, float]:
        problem = self.problem
        point = {
            "train_error": model.row_errors(problem.train).mean(),
            "test_error": model.row_errors(problem.test).mean(),
            "lipschitz": model.lipschitz(),
        }
        if self.task != "reconstruction":
            task_errors = Supervised(self.task).row_errors
            point["train_loss"] = task_errors(model, problem.train, problem.train_targets).mean()
            point["test_loss"] = task_errors(model, problem.test, problem.test_targets).mean()
        return {name: float(value) for name, value in point.items()}

    def _name(self) -> str:
        limit = "free" if self.lipschitz is None else f"K{self.lipschitz:.6g}"
        rows = f"{len(self.problem.train)}+{len(self.problem.test)}rows"
        settings = f"l{self.latent_dim}-{limit}-{self.epochs}epochs-seed{self.seed}"
        return f"{self.problem.name}-{self.task}-{rows}-{settings}"


def measure_all(runs: Sequence[Run], out: Path, epochs: Sequence[int] = ()) -> list[list[dict]]:
    """`Run.measure` for each, with the runs training at the same time."""
    return train_together([partial(run.measure, out, epochs) for run in runs], runs[-1].architecture)
