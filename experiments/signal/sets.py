"""Synthetic tables with a known number of factors, drawn from a number."""

from typing import NamedTuple

import numpy as np

SHAPES = ("linear", "tanh", "linear, fading", "waves", "linear", "products")
NOISES = ("Gaussian", "heavy-tailed", "uneven", "Poisson", "Gaussian")
_SIZES = (0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20)
_COLUMNS = (30, 60, 60, 100, 100, 200, 500, 2000)
_ROWS = (300, 500, 1000, 2500, 2500, 5000, 5000, 20_000)
_NOISE_SHARES = (0, 0.05, 0.1, 0.2, 0.3, 0.5)


class Case(NamedTuple):
    number: int
    shape: str
    noise: str
    size: int
    rows: int
    columns: int
    noise_share: float

    @property
    def curved(self):
        return self.size > 0 and not self.shape.startswith("linear")

    def values(self):
        rng = np.random.default_rng([self.number, 1])
        share = self.noise_share if self.size else 1
        signal = _signal(self, rng) if self.size else np.zeros((self.rows, self.columns))
        if self.noise == "Poisson":
            return _counts(signal, share, rng)
        noise = (
            rng.standard_t(4, signal.shape) if self.noise == "heavy-tailed" else rng.normal(size=signal.shape)
        )
        if self.noise == "uneven":
            noise *= np.exp(rng.uniform(-1, 1, self.columns))
        return np.sqrt(1 - share) * signal + np.sqrt(share) * noise / noise.std()


def case(number):
    """Shapes and noises take turns. The rest is drawn, with at least three columns for each factor."""
    rng = np.random.default_rng([number, 0])
    size, rows, share = (rng.choice(values).item() for values in (_SIZES, _ROWS, _NOISE_SHARES))
    columns = rng.choice([count for count in _COLUMNS if count >= 3 * size]).item()
    noise = NOISES[number % len(NOISES)]
    share = max(share, 0.1) if noise == "Poisson" else share
    return Case(number, SHAPES[number % len(SHAPES)], noise, size, rows, columns, share)


def _signal(case, rng):
    """Rows with no noise, and a variance of 1 in the average column."""
    shape = (case.rows, case.size)
    factors = rng.normal(size=shape) if rng.random() < 0.5 else rng.uniform(-(3**0.5), 3**0.5, shape)

    def mixed(values, width=case.columns):
        return values @ rng.normal(size=(values.shape[1], width)) / np.sqrt(values.shape[1])

    match case.shape:
        case "linear":
            signal = mixed(factors)
        case "linear, fading":
            signal = mixed(factors * np.geomspace(1, 0.25, case.size))
        case "tanh":
            signal = mixed(np.tanh(1.5 * mixed(factors, 64) + rng.normal(size=64)))
        case "waves":
            signal = np.sin(mixed(factors) + rng.uniform(0, 2 * np.pi, case.columns))
        case "products":
            signal = mixed(factors) + 0.6 * mixed(factors) * mixed(factors)
    signal -= signal.mean(axis=0)
    return signal / signal.std()


def _counts(signal, share, rng):
    """The signal is in the logarithm of the rates, and rows differ in depth."""
    strength = 0.6
    rates = np.exp(strength * signal + 0.5 * rng.normal(size=signal.shape[1]))
    # The logarithm of a count of mean m has a variance of about 1 / m.
    mean = max(1, (1 - share) / (share * strength**2))
    depths = mean * signal.shape[1] * np.exp(0.2 * rng.normal(size=(len(signal), 1)))
    return rng.poisson(depths * rates / rates.sum(axis=1, keepdims=True))
