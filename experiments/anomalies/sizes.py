"""How the size changes the ROC AUC, on sets that the comparison with pyod does not use.

Each class is normal in turn. The model is PCA, at the least size that keeps a share of the training variance.
"""

import numpy as np
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.metrics import roc_auc_score

from aebound.data import Scaling
from aebound.models.pca import Pca
from experiments.anomalies.sets import Problem, dealt
from experiments.common import make_parser, write_table

SHARES = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)
DRAWS = 3


def measure(problem: Problem) -> list[float]:
    scaling = Scaling.fit(problem.training, "auto")
    pca = Pca.fit(scaling.apply(problem.training))
    errors = pca.row_errors(scaling.apply(np.concatenate([problem.normal, problem.anomalies])))
    sizes = 1 + np.searchsorted(np.cumsum(pca.variances) / pca.variances.sum(), SHARES)
    is_anomaly = np.arange(errors.shape[1]) >= len(problem.normal)
    return [roc_auc_score(is_anomaly, errors[min(size, pca.rank - 1)]) for size in sizes]


def main() -> None:
    arguments = make_parser("anomalies", __doc__).parse_args()
    means = {}
    for name, load in {"digits": load_digits, "wine": load_wine, "iris": load_iris}.items():
        rows, classes = load(return_X_y=True)
        problems = [
            dealt(rows[classes == normal], rows[classes != normal], draw)
            for normal in np.unique(classes)
            for draw in range(1 if arguments.quick else DRAWS)
        ]
        means[name] = np.mean([measure(problem) for problem in problems], axis=0)
    means["mean"] = np.mean(list(means.values()), axis=0)
    lines = [[name, *map("{:.3f}".format, each)] for name, each in means.items()]
    write_table(arguments.out / "sizes.md", ["set", *(f"{share:.0%}" for share in SHARES)], lines)


if __name__ == "__main__":
    main()
