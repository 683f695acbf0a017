"""The size of tables with missing cells, beside that of the complete table, checked on complete new rows."""

from itertools import product

import numpy as np

from aebound import ReadOptions, find_latent_size, read_data
from experiments.common import make_parser, write_json

ROWS, COLUMNS = 2400, 24
TABLES = ("linear", "curved", "noisy", "binary")
GAPS = ("5%", "20%", "40%", "columns")


def table(kind, rows, rng):
    """Five factors; three, curved; five under 20% of noise; and independent yes/no columns."""
    if kind == "binary":
        return rng.integers(2, size=(rows, COLUMNS // 2)).astype(float)
    if kind == "curved":
        angles = rng.uniform(-1, 1, (rows, 3)) @ rng.normal(size=(3, COLUMNS))
        signal = np.sin(1.3 * angles + rng.uniform(0, 2 * np.pi, COLUMNS))
    else:
        signal = rng.normal(size=(rows, 5)) @ rng.normal(size=(5, COLUMNS))
    return signal / signal.std(axis=0) + rng.normal(size=signal.shape) * (0.5 if kind == "noisy" else 0.1)


def with_gaps(rows, gaps, rng):
    """By columns, every third one lacks 80% of its cells."""
    chance = 0.8 * (np.arange(rows.shape[1]) % 3 == 0) if gaps == "columns" else float(gaps[:-1]) / 100
    return np.where(rng.random(rows.shape) < chance, np.nan, rows)


def main(arguments=None):
    parser = make_parser("size", __doc__)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--gaps", nargs="+", choices=GAPS, default=GAPS)
    parser.add_argument("--missing", nargs="*", choices=("mask", "mean"), default=("mask", "mean"))
    parser.add_argument("--effort", type=float, default=0.3)
    options = parser.parse_args(arguments)
    for kind in options.tables:
        rows, new = np.split(table(kind, 2 * ROWS, np.random.default_rng(0)), 2)
        results = []
        for gaps, missing in [("0%", "error"), *product(options.gaps, options.missing)]:
            data = read_data(with_gaps(rows, gaps, np.random.default_rng(1)), ReadOptions(missing=missing))
            report = find_latent_size(
                data, scale="standard", effort=0.02 if options.quick else options.effort, answer_only=True
            )
            found = {"size": report.latent_dim, "pca": report.pca_latent_dim}
            kept = {"kept": round(report.kept, 4), "new rows": round(report.model.score(new), 4)}
            results.append({"gaps": gaps, "missing": missing} | found | kept)
            print(kind, results[-1], flush=True)
        write_json(options.out / f"missing-{kind}.json", results)


if __name__ == "__main__":
    main()
