"""What `fit` loses by choosing its weights on half of the validation rows, and the time that calibrating takes."""

import time
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from aebound import read_data
from aebound.data.prepare import RowOptions, prepare_rows
from aebound.estimator.fitted import Recipe
from aebound.estimator.spare_rows import with_spare_rows
from aebound.training.fit import FitOptions
from experiments.anomalies.sets import dealt, ecg
from experiments.common import make_parser, write_table

SIZE, DRAWS = 8, 3


def measure(values: np.ndarray, seed: int, effort: float) -> tuple[float, float]:
    """The error on new rows as a multiple of that with all validation rows, and the share of time added."""
    training, new, _ = dealt(values, values[:0], seed)
    recipe = Recipe(SIZE, FitOptions(effort=effort, seed=seed), RowOptions(keep_outliers=True, seed=seed))
    rows = prepare_rows(read_data(training), recipe.rows, set_test_aside=False)
    new, spared = rows.scaling.apply(new), with_spare_rows(rows)
    whole = recipe.fit(rows).model.row_errors(new).mean()
    start = time.process_time()
    model = recipe.fit(spared).model
    trained = time.process_time()
    recipe.saved(model, spared, ())
    added = (time.process_time() - trained) / (trained - start)
    return model.row_errors(new).mean() / whole, added


def main() -> None:
    parser = make_parser("anomalies", __doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with real/")
    arguments = parser.parse_args()
    draws, effort = (1, 0.05) if arguments.quick else (DRAWS, 1.0)
    tables = {
        "ECG": np.concatenate(ecg(arguments.data, 0)),
        "digits": load_digits().data,
    }
    lines = []
    for name, values in tables.items():
        ratios, added = np.array([measure(values, seed, effort) for seed in range(draws)]).T
        lines.append([name, f"{ratios.mean():.3f}", f"{ratios.max():.3f}", f"{np.median(added):.1%}"])
    write_table(arguments.out / "cost.md", ["set", "mean ratio", "worst ratio", "CPU time added"], lines)


if __name__ == "__main__":
    main()
