"""Set the noise floors beside decoders whose error is known, and count the noises that rows refute."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from scipy.signal import lfilter
from scipy.stats import norm

from aebound import InputError
from aebound.data import Dataset
from aebound.floors.noise import Noise
from experiments.common import make_parser, write_table

Draw = Callable[[np.random.Generator, int, int], np.ndarray]

_SHAPES = ((40, 5), (64, 2000), (300, 60), (300, 600), (3000, 20))


def best_grid(levels: int) -> tuple[float, float]:
    """The step of the best even grid for a standard normal variable, and its exact squared error."""
    steps = np.geomspace(1, 12, 200)[:, None] / levels
    points = steps * (np.arange(levels) - (levels - 1) / 2)
    edges = np.pad((points[:, 1:] + points[:, :-1]) / 2, ((0, 0), (1, 1)), constant_values=(-40, 40))
    errors = 1 + np.sum(points**2 * np.diff(norm.cdf(edges)) + 2 * points * np.diff(norm.pdf(edges)), axis=1)
    return float(steps[errors.argmin(), 0]), float(errors.min())


def snakes(deviations: np.ndarray, size: int) -> Iterator[tuple[float, float]]:
    """The K and the error, on pure noise, of decoders whose units each walk a grid in columns of their own.

    A walk of at most 2³² points is also a float32 code, given with an infinite K.
    """
    variances = np.sort(np.square(deviations))[::-1]
    for levels in (2, 3, 4, 8, 16, 256):
        step, error = best_grid(levels)
        for columns in range(1, min(len(variances) // size, 40) + 1):
            total = variances.sum() - (1 - error) * variances[: columns * size].sum()
            yield step * deviations.max() * (float(levels) ** columns - 1), total
            if levels**columns <= 2**32:
                yield np.inf, total


def calibration() -> Iterator[list]:
    for width, name in product((8, 64, 784), ("equal", "1 to 10", "half are 0")):
        deviations = {
            "equal": np.ones(width),
            "1 to 10": np.geomspace(1, 10, width),
            "half are 0": np.arange(width) % 2.0,
        }[name]
        at_k, from_bits = Noise.unchecked(deviations, width).sources()
        shares: dict[bool, list[float]] = {False: [], True: []}
        for size in (1, 2, 5, 10, 20, 50):
            for constant, error in snakes(deviations, size):
                source = from_bits if constant == np.inf else at_k
                floor = source.floor_fn(np.array([size]), np.array([constant]))[0]
                shares[constant == np.inf].append(floor / error)
        every = np.concatenate([*shares.values()])
        yield [width, name, len(every), np.sum(every > 1), *(f"{max(s):.1%}" for s in shares.values())]


def _signal(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return np.tanh(rng.normal(size=(rows, 3)) @ rng.normal(size=(3, columns))) * 3


def _noisy(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return _signal(rng, rows, columns) + rng.normal(size=(rows, columns))


def _persistent(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    return lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.normal(size=(rows + 100, columns)), axis=0)[100:]


def _with_a_copy(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    x = _noisy(rng, rows, columns)
    return np.c_[x[:, :-1], x[:, 0]]


# Each is said to hold a noise of 1.
TRUE: dict[str, Draw] = {
    "noise alone": lambda rng, n, d: rng.normal(size=(n, d)),
    "curved signal": _noisy,
    "the same, in float16": lambda rng, n, d: _noisy(rng, n, d).astype(np.float16),
    "rounded to whole numbers": lambda rng, n, d: _noisy(rng, n, d).round(),
    "two far clusters": lambda rng, n, d: 100.0 * rng.integers(2, size=(n, 1)) + rng.normal(size=(n, d)),
    "each row five times": lambda rng, n, d: rng.permutation(_noisy(rng, n // 5, d).repeat(5, axis=0)),
    "noise that persists (0.9)": _persistent,
    "overlapping windows": lambda rng, n, d: np.lib.stride_tricks.sliding_window_view(
        rng.normal(size=n + d - 1), d
    ),
}
FALSE: dict[str, Draw] = {
    "10% less noise": lambda rng, n, d: 0.9 * _noisy(rng, n, d),
    "half the noise": lambda rng, n, d: 0.5 * _noisy(rng, n, d),
    "a repeated column": _with_a_copy,
    "clipped, 10% of cells": lambda rng, n, d: _noisy(rng, n, d).clip(-3.3),
    "clipped, half of them": lambda rng, n, d: (2 * _noisy(rng, n, d)).clip(0),
    "rounded to steps of 3": lambda rng, n, d: 3 * (_noisy(rng, n, d) / 3).round(),
}


def is_refused(x: np.ndarray) -> bool:
    try:
        Noise.of(1.0, Dataset(x, x.shape[1:]))
    except InputError:
        return True
    return False


def main(arguments: list[str] | None = None) -> None:
    options = make_parser("noise-floors", __doc__).parse_args(arguments)
    headings = ["d", "deviations", "decoders", "false floors", "closest, at K", "closest, from bits"]
    write_table(options.out / "decoders.md", headings, calibration())
    repeats, lines = 1 if options.quick else 10, []
    for name, draw in (TRUE | FALSE).items():
        rng = np.random.default_rng(0)
        refused = [sum(is_refused(draw(rng, *shape)) for _ in range(repeats)) for shape in _SHAPES]
        lines.append([name, "true" if name in TRUE else "false", *refused])
    headings = [f"refused, of {repeats}", "statement", *(f"{rows:,} × {d:,}" for rows, d in _SHAPES)]
    write_table(options.out / "refusals.md", headings, lines)


if __name__ == "__main__":
    main()
