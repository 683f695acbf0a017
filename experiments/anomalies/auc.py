"""How well `row_errors` ranks anomalies, beside pyod's detectors. Every detector has its defaults.

Our size is the default search's answer on the normal training rows. It needs `pyod` and `torch`.
"""

from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import aebound
from experiments.anomalies.sets import SETS, Problem
from experiments.common import kept_json, make_parser, write_table

DRAWS = 3
DETECTORS = ("aebound", "pyod's autoencoder", "pyod's PCA", "pyod's isolation forest")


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


def measure(problem: Problem, seed: int, effort: float) -> dict:
    rows = np.concatenate([problem.normal, problem.anomalies])
    is_anomaly = np.arange(len(rows)) >= len(problem.normal)
    report = aebound.find_latent_size(problem.training, answer_only=True, effort=effort, seed=seed)
    scores = [report.model.row_errors(rows), *peers(problem.training.astype(float), rows.astype(float), seed)]
    return {"size": report.model.latent_dim, "auc": [roc_auc_score(is_anomaly, each) for each in scores]}


def main() -> None:
    parser = make_parser("anomalies", __doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with mnist/ and real/")
    arguments = parser.parse_args()
    draws, effort = (1, 0.05) if arguments.quick else (DRAWS, 1.0)
    lines, means = [], []
    for name, make in SETS.items():
        runs = [
            kept_json(
                arguments.out / f"auc-{make.__name__}-{draw}-{effort}.json",
                lambda make=make, draw=draw: measure(make(arguments.data, draw), draw, effort),
            )
            for draw in range(draws)
        ]
        means.append(np.mean([run["auc"] for run in runs], axis=0))
        lines.append([name, ", ".join(str(run["size"]) for run in runs), *map("{:.3f}".format, means[-1])])
    lines.append(["mean", "", *map("{:.3f}".format, np.mean(means, axis=0))])
    write_table(arguments.out / "auc.md", ["set", "our sizes", *DETECTORS], lines)


if __name__ == "__main__":
    main()
