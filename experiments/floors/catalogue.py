"""The calibration's data sets, by family. The neighbour estimate's constants were chosen on one half only."""

from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from aebound.data import ReadOptions, read_data
from experiments.floors import laws
from experiments.floors.laws import Law


class Entry(NamedTuple):
    half: str
    family: str
    name: str
    build: Callable[[], Law | np.ndarray]


def _variants(make, *arguments, **options):
    return {
        " ".join([make.__name__, *map(str, values), *options]): partial(make, *values, **options)
        for values in arguments
    }


_CHOSEN_ON = {
    "waves": _variants(laws.waves, (1, 50, 300), (2, 50, 20), (5, 50, 6), (10, 100, 4), (20, 100, 3)),
    "tori": _variants(laws.torus, (3,), (10,), (20,)),
    "fields": _variants(
        laws.field,
        *[(1, 20, 1e4), (1, 20, 1e6), (2, 50, 100), (2, 50, 1000), (2, 50, 1e4), (5, 20, 8), (5, 20, 25)],
        *[(10, 20, 1.5), (10, 20, 3), (10, 20, 6), (10, 100, 4), (20, 40, 1.3), (20, 40, 2.5)],
        *[(5, 20, 10, 0.5), (10, 20, 2.5, 0.5), (20, 50, 1.5, 0.5), (10, 50, 3, 1.0)],
    ),
    "ripples": _variants(
        laws.ripples, (2, 20, 1000, 0.1), (5, 50, 45, 0.05), (10, 20, 12, 0.3), (10, 30, 8, 0.1)
    ),
    "clusters": _variants(laws.clusters, (30, 20), (500, 20), (4000, 50), (1000, 3)),
    "Gaussian": _variants(laws.gaussian, (2,), (20,), (50, 0.5), (100, 1.0)),
    "plateaus": _variants(
        laws.plateau, (1, 2, 5.0), (1, 20, 1.0), (2, 20, 10.0), (10, 20, 3.0), (5, 100, 3.0)
    ),
    "binary": {
        "bits 20": partial(laws.lattice, 20, stats.bernoulli(0.5), 1),
        "bits 100 rotated": lambda: laws.rotated(laws.lattice(100, stats.bernoulli(0.5), 1)),
        "sparse bits 40": partial(laws.lattice, 40, stats.bernoulli(0.05), 1),
    },
    "counts": {
        "Poisson 20": partial(laws.lattice, 20, stats.poisson(1.0), 5),
        "binomial 20 rotated": lambda: laws.rotated(laws.lattice(20, stats.binom(2, 0.5), 2)),
        "Gaussian moments 20 rotated": lambda: laws.rotated(
            laws.lattice(20, stats.rv_discrete(values=([0, 1, 2], [1 / 6, 2 / 3, 1 / 6])), 2)
        ),
        "binomial 4": partial(laws.lattice, 4, stats.binom(12, 0.5), 12),
    },
    "outliers": {
        "waves with outliers": lambda: laws.with_outliers(laws.waves(2, 30, 10), 0.01, 10.0),
        "Gaussian with rare outliers": lambda: laws.with_outliers(laws.gaussian(20), 0.002, 30.0),
    },
}

_REPORTED_ON = {
    "peaks": _variants(laws.peaks, (1, 200, 0.005), (2, 60, 0.02), (6, 40, 0.03), (12, 20, 0.05)),
    "networks": {
        **_variants(laws.network, (3, 30, 3, 4), (10, 50, 2, 2), (10, 20, 4, 5), (20, 100, 3, 3)),
        **_variants(laws.network, (2, 20, 8, 8), (8, 20, 2, 3), (15, 30, 1.5, 2), bell=True),
    },
    "spirals": _variants(laws.spirals, (1, 8), (4, 3), (10, 2), (10, 6)),
    "mixed dimensions": _variants(laws.mixed_dimensions, (5, 30, 10), (15, 60, 4)),
    "one-hot": _variants(laws.one_hot, (1, 50), (1, 300, 1.0), (6, 10), (20, 4)),
    "uniform": _variants(laws.uniform, (2,), (10,), (100,)),
    "rotated products": {
        "uniform 20 rotated": lambda: laws.rotated(laws.uniform(20)),
        "dice 10 rotated": lambda: laws.rotated(laws.lattice(10, stats.randint(0, 6), 5)),
        "Poisson 40 rotated": lambda: laws.rotated(laws.lattice(40, stats.poisson(3.0), 10)),
    },
    "heavy tails": {
        **_variants(laws.student, (10, 3), (40, 5)),
        **_variants(laws.heavy_tailed_curve, (20, 1.5)),
    },
    "repeated rows": {
        "Gaussian rows, 100 distinct": partial(laws.clusters, 100, 20, noise=0.0),
        "Gaussian rows, 4000 distinct": partial(laws.clusters, 4000, 10, noise=0.0),
        "Gaussian rows, Zipf repeats": partial(laws.clusters, 3000, 30, noise=0.0, zipf=1.0),
    },
    "wide": {**_variants(laws.waves, (3, 2000, 5), (8, 2000, 4)), **_variants(laws.gaussian, (2000, 0.25))},
    "float32": {
        "rounded waves": lambda: laws.rounded(laws.waves(2, 30, 10), 3e6),
        "rounded Gaussian": lambda: laws.rounded(laws.gaussian(6), 1e7),
    },
    "complete grids": {
        **_variants(laws.grid, (12, 2), (6, 3), (4, 7), (2, 40)),
        "grid 10 2 rotated": lambda: laws.rotated(laws.grid(10, 2)),
        "grid 4 6 rotated": lambda: laws.rotated(laws.grid(4, 6)),
    },
    "repeats removed": {
        "distinct bits 12": lambda: laws.without_repeats(laws.lattice(12, stats.bernoulli(0.5), 1)),
        "distinct sparse bits 40": lambda: laws.without_repeats(laws.lattice(40, stats.bernoulli(0.05), 1)),
        "distinct Poisson 4": lambda: laws.without_repeats(laws.lattice(4, stats.poisson(1.0), 5)),
        "distinct one-hot": lambda: laws.without_repeats(laws.one_hot(4, 6, 1.0)),
        "distinct Gaussian rows": lambda: laws.without_repeats(laws.clusters(1000, 10, noise=0.0)),
    },
    "rotated ternary": {
        f"ternary {dim}": lambda dim=dim: laws.rotated(laws.ternary(dim)) for dim in (20, 100)
    },
    "sorted rows": {
        "sorted waves": lambda: laws.sorted_rows(laws.waves(2, 30, 2)),
        "sorted plateau": lambda: laws.sorted_rows(laws.plateau(1, 2, 5.0)),
        "sorted clusters": lambda: laws.sorted_rows(laws.clusters(30, 20)),
    },
}

# These tables look like draws from another distribution, so no method can be right about their source.
_OUTSIDE_THE_PROMISE = {
    "uneven repeats removed": {
        "distinct Zipf rows": lambda: laws.without_repeats(laws.clusters(3000, 30, noise=0.0, zipf=1.0)),
        "distinct sparse bits rotated": lambda: laws.rotated(
            laws.without_repeats(laws.lattice(40, stats.bernoulli(0.05), 1))
        ),
    }
}


def _real_rows(source, *, by_column, **options):
    """Shuffled, and mapped to [0, 1] by column or as a whole."""
    rows = read_data(source, ReadOptions(**options)).values.astype(np.float32)
    axis = 0 if by_column else None
    spans = np.ptp(rows, axis=axis)
    return np.random.default_rng(0).permutation((rows - rows.min(axis=axis)) / np.where(spans > 0, spans, 1))


def add_data_options(parser: ArgumentParser) -> None:
    parser.add_argument("--data", type=Path, help="the folder that holds mnist/ and real/")
    parser.add_argument("--fashion", type=Path, help="the folder of Fashion-MNIST's IDX files")


def real_entries(data: Path | None, fashion: Path | None) -> list[Entry]:
    """The real data sets that are at hand."""
    images = "train-images-idx3-ubyte.gz"
    files = [("chosen", "digits", "digits", False, {})]
    if data:
        files += [
            ("chosen", "MNIST", data / "mnist" / images, False, {}),
            ("chosen", "ECG", data / "real/ECG5000_TRAIN.arff", False, {"drop": "140"}),
            ("reported", "milk powder", data / "real/milk-powder.csv", False, {"drop": "labels"}),
            ("reported", "NCI60", data / "real/NCI60_X.csv", False, {}),
            ("reported", "turbofan", data / "real/test_FD001.txt", True, {}),
            ("reported", "pump", data / "real/anomaly-free.csv", True, {}),
        ]
    if fashion:
        files.append(("reported", "Fashion-MNIST", fashion / images, False, {}))
    return [
        Entry(half, name, name, partial(_real_rows, source, by_column=by_column, **options))
        for half, name, source, by_column, options in files
    ]


def synthetic_entries() -> list[Entry]:
    return [
        Entry(half, family, name, build)
        for half, families in (
            ("chosen", _CHOSEN_ON),
            ("reported", _REPORTED_ON),
            ("outside", _OUTSIDE_THE_PROMISE),
        )
        for family, variants in families.items()
        for name, build in variants.items()
    ]
