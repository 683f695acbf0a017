"""One method on one problem: choose its weight on validation rows, then score new seeds on test rows."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.stats import rankdata

from aebound.evaluate import ManifoldDistances, chart_r2, density_kl, knn_recall
from aebound.methods import make_method
from aebound.methods.penalised import Penalised
from aebound.models import Model
from aebound.training.fit import FitOptions, fit_model
from experiments.geometry.problems import Problem

METHODS = ("blae", "spae", "tae", "diffusion-net", "grae", "cae", "ggae", "irae", "gae", "vanilla")
METRICS = ("knn_recall", "kl_0.01", "kl_0.1", "kl_1", "error")
_TUNING_SEED = 1000


@dataclass(frozen=True)
class Budget:
    """`factors` multiply each method's default weight."""

    factors: tuple[float, ...] = (0.1, 1, 10)
    seeds: int = 3
    effort: float = 1.0
    scored_rows: int = 1000


@dataclass(frozen=True)
class Unpenalised(Penalised):
    """Reconstruction with the others' batches, steps and stopping rule, so that only the loss differs."""

    def penalty(self, net, batch, codes, key):
        return 0.0


def run_method(problem: Problem, name: str, budget: Budget) -> dict:
    def fit(method: Penalised, seed: int) -> Model:
        options = FitOptions(effort=budget.effort, seed=seed)
        shape = problem.training.shape[1:]
        return fit_model(
            problem.training, problem.validation, shape, problem.latent_dim, method, options
        ).model

    method = Unpenalised(weight=0) if name == "vanilla" else make_method(name)
    candidates = [
        replace(method, weight=weight) for weight in sorted({f * method.weight for f in budget.factors})
    ]
    method = candidates[0]
    if len(candidates) > 1:
        trials = [_scores(fit(each, _TUNING_SEED), problem, "validation", budget) for each in candidates]
        method = candidates[np.argmin(ranks(trials).mean(axis=1))]

    models = [fit(method, seed) for seed in range(budget.seeds)]
    return {
        "weight": method.weight,
        "seeds": [_scores(model, problem, "test", budget) for model in models],
        "codes": models[0].encode(problem.test).astype(float).round(4).tolist(),
    }


def ranks(scores: list[dict]) -> np.ndarray:
    """Each entry's rank on each of `METRICS`, 1 being best."""
    signs = [-1 if metric == "knn_recall" else 1 for metric in METRICS]
    return rankdata(np.array([[each[metric] for metric in METRICS] for each in scores]) * signs, axis=0)


def _scores(model: Model, problem: Problem, part: str, budget: Budget) -> dict:
    rows, along_data = getattr(problem, part), _distances(problem, part, budget.scored_rows)
    codes = model.encode(rows)
    along_codes = ManifoldDistances(codes, max_rows=budget.scored_rows)
    counts = range(2, 11, 2) if problem.name.startswith("mnist") else range(5, 50, 5)
    scores = {
        "knn_recall": knn_recall(along_data, along_codes, counts),
        **{f"kl_{sigma}": density_kl(along_data, along_codes, sigma) for sigma in (0.01, 0.1, 1)},
        "error": float(model.row_errors(rows).mean()),
    }
    if problem.isometric and part == "test":
        scores["chart_r2"] = chart_r2(codes, problem.truth)
    return scores


@cache
def _distances(problem: Problem, part: str, scored_rows: int) -> ManifoldDistances:
    return ManifoldDistances(getattr(problem, part), max_rows=scored_rows)
