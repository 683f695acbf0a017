"""Train the bottlenecks that are compared, and measure their test error at every width."""

import argparse
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from aebound import Autoencoder, load
from experiments.ordered.problems import Problem

BOTTLENECKS = ("default", "linear", "geometric, swept")


def add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--effort", type=float, default=0.4, help="scales the length of every run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--resume", action="store_true", help="keep the networks that are already in --out")


def pca_errors(training: np.ndarray, test: np.ndarray, width: int) -> np.ndarray:
    """The mean test error at widths 0, 1, 2, …, up to `width` or the number of columns."""
    pca = PCA(min(width, *training.shape), svd_solver="covariance_eigh").fit(training.astype(float))
    kept = np.cumulative_sum(np.square(pca.transform(test)).mean(axis=0), include_initial=True)
    return np.maximum(np.square(test - pca.mean_).sum(axis=1).mean() - kept, 0)


@dataclass(frozen=True)
class Runs:
    """Every network for one problem. Each is saved in `folder` as soon as it is trained."""

    problem: Problem
    folder: Path
    network: str
    effort: float
    seed: int

    @classmethod
    def start(cls, problem: Problem, name: str, options: argparse.Namespace, network: str) -> Runs:
        effort = min(options.effort, 0.2) if options.quick else options.effort
        rows, features = len(problem.values), problem.values[0].size
        recipe = f"{name}-{rows}x{features}-{network}-effort-{effort:g}-seed-{options.seed}"
        folder = options.out / "networks" / recipe
        if folder.exists() and not options.resume:
            shutil.rmtree(folder)
        return cls(problem, folder, network, effort, options.seed)

    def ordered(self, bottleneck: str) -> Autoencoder:
        options = {
            "default": {},
            "linear": {"weighting": "linear"},
            "geometric, swept": {"weighting": "geometric", "rate": self.problem.rate, "sweep": True},
        }[bottleneck]
        name = bottleneck.replace(", ", "-")
        return self._trained(name, self.problem.width, method="ordered", method_options=options)

    def curves(self, bottlenecks: tuple[str, ...] = BOTTLENECKS) -> dict[str, Any]:
        """Test errors. Those of PCA and of the ordered bottlenecks are for widths 0, 1, 2, …."""
        problem = self.problem
        training, _, test = (part.reshape(len(part), -1).astype(np.float32) for part in problem.split())
        widths = range(problem.width + 1)
        pca = pca_errors(training, test, problem.width)
        ordered = {name: self.ordered(name).model_.errors_by_width(test, widths) for name in bottlenecks}
        separate = [self._trained(f"separate-{size}", size).model_ for size in problem.separate]
        return {
            "label": problem.label,
            "network": self.network,
            "effort": self.effort,
            "true_dim": problem.true_dim,
            "test_rows": len(test),
            "total_variance": pca[0],
            "pca": pca[np.minimum(widths, len(pca) - 1)],
            "ordered": {name: errors.mean(axis=1) for name, errors in ordered.items()},
            "separate": [[model.latent_dim, model.row_errors(test).mean()] for model in separate],
        }

    def _trained(self, name: str, latent_dim: int, **options: Any) -> Autoencoder:
        path = self.folder / name
        if not path.exists():
            print(f"training {self.problem.label}: {name}", flush=True)
            training, validation, _ = self.problem.split()
            model = Autoencoder(
                latent_dim, scale="none", network=self.network, effort=self.effort, seed=self.seed, **options
            )
            model.fit(training, validation=validation).save(path)
        return load(path)
