"""Random tables of whole numbers: some are raw counts, and the others only resemble them."""

import numpy as np


def _shape(rng, rows, columns):
    """Each is drawn between its limits, evenly in the logarithm."""
    return tuple(int(np.exp(rng.uniform(*np.log(limits)))) for limits in (rows, columns))


def _factors(rng, rows, columns):
    """Correlated columns of about unit variance."""
    size = rng.integers(2, 12)
    return rng.normal(size=(rows, size)) @ rng.normal(size=(size, columns)) / np.sqrt(size)


def _sampled(rng, weights, depth, spread):
    depths = depth * rng.lognormal(0, spread, (len(weights), 1))
    return rng.poisson(depths * weights / weights.sum(axis=1, keepdims=True))


def single_cell(rng):
    rows, genes = _shape(rng, (300, 3000), (100, 2000))
    types = rng.normal(size=(8, genes)) * (rng.random((8, genes)) < 0.2)
    logs = rng.normal(0, rng.uniform(1, 2), genes) + types[rng.integers(8, size=rows)]
    weights = np.exp(logs + rng.uniform(0.2, 0.7) * _factors(rng, rows, genes))
    weights *= rng.gamma(rng.uniform(2, 10), size=weights.shape)
    return _sampled(rng, weights, genes * rng.uniform(0.1, 2), rng.uniform(0.3, 0.8))


def words(rng):
    rows, vocabulary = _shape(rng, (200, 3000), (200, 2000))
    zipf = 1 / np.arange(3, vocabulary + 3)
    topics = rng.dirichlet(zipf / zipf.sum() * vocabulary * rng.uniform(0.1, 1), rng.integers(5, 30))
    weights = rng.dirichlet(np.full(len(topics), rng.uniform(0.05, 0.5)), rows) @ topics
    return _sampled(rng, weights, rng.uniform(30, 400), rng.uniform(0.4, 1))


def microbiome(rng):
    """A third of these tables were rarefied, so that their depths hardly differ."""
    rows, taxa = _shape(rng, (50, 1000), (40, 1000))
    weights = np.exp(rng.normal(0, 2, taxa) + _factors(rng, rows, taxa) + rng.normal(size=(rows, taxa)))
    weights *= rng.random(weights.shape) < rng.uniform(0.1, 0.9, taxa)
    return _sampled(rng, weights + 1e-12, 10 ** rng.uniform(3, 5), rng.choice([0, 0.5, 1]))


def pixels(rng):
    """A blob on a dark ground, flattened, in 4 or 8 bits."""
    rows, side = _shape(rng, (300, 3000), (8, 32))
    centres, grid = rng.uniform(0.2, 0.8, (2, rows, 1, 1)), np.linspace(0, 1, side)
    distances = np.hypot(grid - centres[0], grid[:, None] - centres[1])
    ink = (rng.uniform(0.15, 0.35, (rows, 1, 1)) - distances) * side / rng.uniform(0.5, 3)
    return np.rint(ink.clip(0, 1) * rng.choice([15, 255])).reshape(rows, -1)


def ratings(rng):
    """In half of these tables most cells are 0, for "not rated", and some people rate far more."""
    rows, items = _shape(rng, (200, 3000), (15, 500))
    top = rng.choice([5, 7, 10, 100])
    taste = rng.uniform(0.3, 0.8) + 0.2 * _factors(rng, rows, items) + rng.normal(0, 0.15, (rows, items))
    rated = rng.random((rows, items)) < rng.choice([0.1, 100]) * rng.lognormal(0, 1, (rows, 1))
    return np.rint(top * taste).clip(1, top) * rated


def binary(rng):
    rows, columns = _shape(rng, (200, 3000), (15, 1000))
    return (_factors(rng, rows, columns) + rng.normal(size=(rows, 1)) > rng.uniform(0, 3)).astype(int)


def one_hot(rng):
    """With a few whole numbers beside the codes, as in a census."""
    rows, variables = _shape(rng, (200, 3000), (3, 40))
    codes = [np.eye(levels)[rng.integers(levels, size=rows)] for levels in rng.integers(2, 15, variables)]
    return np.hstack([*codes, np.rint(rng.lognormal(3, 1, (rows, rng.integers(6))))])


def sensors(rng):
    """Readings at many levels, some skewed, some cut off at 0, and with dropouts that read 0."""
    rows, columns = _shape(rng, (200, 3000), (10, 200))
    signal = _factors(rng, rows, columns) * rng.uniform(0.02, 0.6, columns)
    readings = np.where(rng.random(columns) < rng.random(), np.exp(signal), 1 + signal).clip(min=0)
    working = rng.random(readings.shape) > rng.choice([0, 0.1, 0.4])
    return np.rint(readings * 10 ** rng.uniform(1, 4, columns)) * working


def rain(rng):
    """Gauges that mostly read 0, and otherwise have a long tail."""
    rows, columns = _shape(rng, (200, 3000), (10, 200))
    wetness = _factors(rng, rows, columns) + rng.normal(0, 0.5, (rows, columns))
    return np.rint(30 * wetness.clip(min=0) ** rng.uniform(1, 2))


COUNTS = (single_cell, words, microbiome)
OTHERS = (pixels, ratings, binary, one_hot, sensors)
