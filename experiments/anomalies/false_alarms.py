"""The share of new, normal rows above `threshold`, over many draws of the data and the fit."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import lfilter

from aebound import Autoencoder, ReadOptions, find_latent_size, read_data, train_autoencoder
from experiments.anomalies import sets
from experiments.common import kept_json, make_parser, write_table

RATES = (0.05, 0.01)
NEW_ROWS = 4000
MIXING = np.random.default_rng(0).normal(size=(5, 12))

# A fitted model, and new normal rows.
type Trial = tuple[Autoencoder, Any]


def curved(rng: np.random.Generator, count: int, noise: np.ndarray | None = None) -> np.ndarray:
    """A curved sheet in 12 columns, with heavy-tailed noise unless another is given."""
    u, v = rng.uniform(-1, 1, (2, count))
    noise = rng.standard_t(5, (count, 12)) if noise is None else noise
    return np.column_stack([u, v, u * v, u**2, np.sin(2 * v)]) @ MIXING + 0.1 * noise


def linear(**settings: Any) -> Autoencoder:
    return Autoencoder(5, network="pca", keep_outliers=True, **settings)


def fitted(model: Autoencoder, count: int, rng: np.random.Generator) -> Trial:
    return model.fit(curved(rng, count)), curved(rng, NEW_ROWS)


def reported(job: Callable[..., Any], rng: np.random.Generator) -> Trial:
    return job(curved(rng, 1330), network="pca", keep_outliers=True).model, curved(rng, NEW_ROWS)


def copies(rng: np.random.Generator) -> Trial:
    rows = np.repeat(curved(rng, 2000), 3, axis=0)
    return linear().fit(rng.permutation(rows * rng.normal(1, 1e-7, rows.shape))), curved(rng, NEW_ROWS)


def groups(rng: np.random.Generator) -> Trial:
    """220 groups of 2 to 10 rows, which share most of their noise."""

    def draw(count: int) -> np.ndarray:
        group = np.repeat(np.arange(count), rng.integers(2, 11, count))
        noise = rng.normal(size=(count, 12))[group] + 0.3 * rng.normal(size=(len(group), 12))
        return np.column_stack([curved(rng, len(group), noise), group])

    model = linear(calibration_folds=5).fit(read_data(draw(220), ReadOptions(group=12)))
    return model, draw(NEW_ROWS // 6)[:, :12]


def masked(rng: np.random.Generator) -> Trial:
    first, later = (np.where(rng.random((n, 12)) < 0.1, np.nan, curved(rng, n)) for n in (2000, NEW_ROWS))
    return linear().fit(read_data(first, ReadOptions(missing="mask"))), later


def series(memory: float, rng: np.random.Generator) -> Trial:
    """Noise that keeps this share of its last value."""
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(4200 + NEW_ROWS, 12)), axis=0)
    rows = curved(rng, len(noise), noise)[200:]
    return linear(split="last").fit(rows[:4000]), rows[4000:]


@cache
def digit_model(folder: Path) -> Trial:
    rows = sets.mnist(folder, 0).training
    return Autoencoder(16, effort=0.25).fit(rows[:1000]), rows[1000:]


def normal_file(folder: Path, rng: np.random.Generator) -> Trial:
    model, others = digit_model(folder)
    normal, new = np.split(rng.permutation(others), [199])
    return model.calibrate(normal), new


def heartbeats(folder: Path, rng: np.random.Generator) -> Trial:
    problem = sets.ecg(folder, int(rng.integers(2**32)))
    return Autoencoder(8, effort=0.1, calibration_folds=5).fit(problem.training), problem.normal


class Case(NamedTuple):
    name: str
    trial: Callable[[np.random.Generator], Trial]
    draws: int


def cases(folder: Path) -> dict[str, Case]:
    return {
        "fit": Case("`fit`, 2,000 rows, PCA", partial(fitted, linear(), 2000), 100),
        "dense": Case(
            "`fit`, 2,000 rows, dense",
            partial(fitted, Autoencoder(2, effort=0.05, keep_outliers=True), 2000),
            30,
        ),
        "train": Case(
            "`train`, 1,330 rows, PCA", partial(reported, partial(train_autoencoder, latent_dim=5)), 40
        ),
        "size": Case(
            "`size`, 1,330 rows, PCA", partial(reported, partial(find_latent_size, latent_dims=[5])), 40
        ),
        "folds": Case("5 folds, 199 rows, PCA", partial(fitted, linear(calibration_folds=5), 199), 100),
        "ecg": Case("5 folds, 204 heartbeats, dense", partial(heartbeats, folder), 12),
        "file": Case("a file of 199 MNIST zeros, dense", partial(normal_file, folder), 100),
        "copies": Case("2,000 rows, each nearly three times, PCA", copies, 30),
        "groups": Case("5 folds, 220 groups, PCA", groups, 40),
        "masked": Case("2,000 rows, a tenth of the cells masked, PCA", masked, 20),
        "series": Case("a series of 4,000 rows, memory 0.5, PCA", partial(series, 0.5), 50),
        "slow": Case("the same, memory 0.95", partial(series, 0.95), 50),
    }


def measure(case: Case, draws: int) -> list[list[float]]:
    shares = []
    for draw in range(draws):
        model, new = case.trial(np.random.default_rng(draw))
        errors = model.row_errors(new)
        shares.append([float(np.mean(errors > model.threshold(rate))) for rate in RATES])
    return shares


def main() -> None:
    parser = make_parser("anomalies", __doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder with mnist/ and real/")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The rows are in order|The data drifts")
    lines = []
    for key, case in cases(arguments.data).items():
        draws = 2 if arguments.quick else case.draws
        shares = 100 * np.array(
            kept_json(arguments.out / f"rate-{key}-{draws}.json", partial(measure, case, draws))
        )
        means = [f"{each.mean():.2f} ± {each.std(ddof=1) / draws**0.5:.2f}" for each in shares.T]
        lines.append([case.name, draws, *means, f"{np.quantile(shares[:, -1], 0.9):.1f}"])
    headings = ["case", "draws", *(f"% flagged for {rate:.0%}" for rate in RATES), "90th percentile for 1%"]
    write_table(arguments.out / "false-alarms.md", headings, lines)


if __name__ == "__main__":
    main()
