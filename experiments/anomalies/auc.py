"""How well `row_errors` ranks anomalies, beside pyod's detectors. Every detector has its defaults.

Our size comes from the normal training rows, by the manual's recipe or the default search.
It needs `pyod` and `torch`.
"""

from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import aebound
from experiments.anomalies.sets import SETS, Problem
from experiments.common import kept_json, make_parser, write_table

DRAWS = 3
DETECTORS = ("recipe", "default search", "pyod's autoencoder", "pyod's PCA", "pyod's isolation forest")


def peers(training: np.ndarray, rows: np.ndarray, seed: int) -> list[np.ndarray]:
    from pyod.models.auto_encoder import AutoEncoder
    from pyod.models.iforest import IForest
    from pyod.models.pca import PCA

    # pyod's PCA divides by each component's variance, so it is given no component that has none.
    rank = int(np.linalg.matrix_rank(training - training.mean(axis=0)))
    detectors = [
        AutoEncoder(random_state=seed, verbose=0),
        PCA(rank, random_state=seed),
        IForest(random_state=seed),
    ]
    return [detector.fit(training).decision_function(rows) for detector in detectors]


def auc(problem: Problem, scores: np.ndarray) -> float:
    return roc_auc_score(np.arange(len(scores)) >= len(problem.normal), scores)


def with_defaults(problem: Problem, seed: int, effort: float) -> dict:
    rows = np.concatenate([problem.normal, problem.anomalies])
    model = aebound.find_latent_size(problem.training, answer_only=True, effort=effort, seed=seed).model
    scores = [model.row_errors(rows), *peers(problem.training.astype(float), rows.astype(float), seed)]
    return {"size": model.latent_dim, "auc": [auc(problem, each) for each in scores]}


def by_the_recipe(problem: Problem, seed: int, effort: float) -> dict:
    size = aebound.find_latent_size(problem.training, keep=0.5, network="pca", answer_only=True).latent_dim
    model = aebound.Autoencoder(size, effort=effort, seed=seed).fit(problem.training)
    errors = model.row_errors(np.concatenate([problem.normal, problem.anomalies]))
    return {"size": size, "auc": [auc(problem, errors)]}


def main() -> None:
    parser = make_parser("anomalies", __doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with mnist/ and real/")
    arguments = parser.parse_args()
    draws, effort = (1, 0.05) if arguments.quick else (DRAWS, 1.0)
    lines, means = [], []
    for name, make in SETS.items():
        problems, sizes, aucs = [make(arguments.data, draw) for draw in range(draws)], [], []
        for key, measure in {"recipe": by_the_recipe, "auc": with_defaults}.items():
            paths = [arguments.out / f"{key}-{make.__name__}-{draw}-{effort}.json" for draw in range(draws)]
            runs = [kept_json(paths[n], partial(measure, problems[n], n, effort)) for n in range(draws)]
            sizes.append(", ".join(str(run["size"]) for run in runs))
            aucs.extend(np.mean([run["auc"] for run in runs], axis=0))
        means.append(aucs)
        lines.append([name, *sizes, *map("{:.3f}".format, aucs)])
    lines.append(["mean", "", "", *map("{:.3f}".format, np.mean(means, axis=0))])
    write_table(arguments.out / "auc.md", ["set", "recipe's sizes", "default sizes", *DETECTORS], lines)


if __name__ == "__main__":
    main()
