"""Distributions that are hard on a floor, most of them with a decoder that is known exactly."""

from collections.abc import Callable
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import stats

from experiments.floors.witnesses import Witness, steepest_slope, through_points

DrawFn = Callable[[int, np.random.Generator], np.ndarray]
_NOISE = 0.02


class Law(NamedTuple):
    """Errors are for rows from `draw`. Floors come from those too, unless there is a `tabulate`."""

    draw: DrawFn
    witnesses: list[Witness]
    tabulate: DrawFn | None = None

    def table(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return (self.tabulate or self.draw)(count, rng)


@cache
def _rotation(dim: int) -> np.ndarray:
    return stats.ortho_group.rvs(dim, random_state=dim)


def manifold(decoder, latent_dim, *, draw_codes=None, noise=_NOISE) -> Law:
    """A decoder's output plus noise. The true codes reconstruct it up to that noise."""
    draw_codes = draw_codes or (lambda count, rng: rng.random((count, latent_dim)))
    codes = draw_codes(1000, np.random.default_rng(1))
    clean = decoder(codes)
    deviation = noise * np.sqrt(clean.var(axis=0).mean())

    def draw(count, rng):
        blocks = np.array_split(draw_codes(count, rng), -(-count // 4096))
        rows = np.concatenate([decoder(block) for block in blocks])
        return rows + deviation * rng.standard_normal(rows.shape)

    error = deviation**2 * clean.shape[1]
    return Law(draw, [Witness("explicit", latent_dim, steepest_slope(decoder, codes), error)])


def _wave_decoder(latent_dim, count, frequency):
    rng = np.random.default_rng(2)
    frequencies = frequency * rng.standard_normal((latent_dim, count))
    phases = rng.uniform(0, 2 * np.pi, count)
    return lambda codes: np.sqrt(2) * np.cos(codes @ frequencies + phases)


def _field_decoder(latent_dim, dim, frequency):
    """Many waves mixed into few columns: a random field, whose distant points are independent Gaussians."""
    waves = _wave_decoder(latent_dim, 512, frequency)
    mixing = _rotation(512)[:, :dim]
    return lambda codes: waves(codes) @ mixing


def _bell_codes(latent_dim):
    """Gaussian codes, with the box's walls at four deviations."""
    return lambda count, rng: np.clip(0.5 + rng.standard_normal((count, latent_dim)) / 8, 0, 1)


def waves(latent_dim, dim, frequency) -> Law:
    return manifold(_wave_decoder(latent_dim, dim, frequency), latent_dim)


def field(latent_dim, dim, frequency, decay=0.0) -> Law:
    """Thinly sampled, it cannot be told from a Gaussian whose deviations fall as i^−decay."""
    decoder, deviations = _field_decoder(latent_dim, dim, frequency), np.arange(1.0, dim + 1) ** -decay
    return manifold(lambda codes: decoder(codes) * deviations, latent_dim)


def ripples(latent_dim, dim, frequency, height) -> Law:
    """A flat Gaussian sheet with small ripples across it, which look like noise."""
    decoder = _field_decoder(latent_dim, dim - latent_dim, frequency)
    return manifold(
        lambda codes: np.hstack([8 * codes, height * decoder(codes)]),
        latent_dim,
        draw_codes=_bell_codes(latent_dim),
    )


def torus(circles) -> Law:
    def decoder(codes):
        return np.hstack([np.cos(2 * np.pi * codes), np.sin(2 * np.pi * codes)]) @ rotation

    rotation = _rotation(2 * circles)
    return manifold(decoder, circles)


def spirals(parts, turns) -> Law:
    """Independent spirals, each of which fills the plane like a Gaussian."""

    def decoder(codes):
        points = 4 * np.sqrt(codes + 1e-3) * np.exp(2j * np.pi * turns * np.sqrt(codes + 1e-3))
        return np.hstack([points.real, points.imag]) @ rotation

    def draw_codes(count, rng):
        return np.minimum(rng.exponential(1 / 8, (count, parts)), 1)

    rotation = _rotation(2 * parts)
    return manifold(decoder, parts, draw_codes=draw_codes)


def peaks(parts, bins, width) -> Law:
    """Independent spectra, each with one narrow peak that slides."""

    def decoder(codes):
        offsets = codes[:, :, None] - np.linspace(0, 1, bins)
        return np.exp(-((offsets / width) ** 2) / 2).reshape(len(codes), -1)

    return manifold(decoder, parts)


def network(latent_dim, dim, gain, depth, *, bell=False) -> Law:
    """A random tanh network. With a large gain it folds its box many times over."""
    rng = np.random.default_rng(3)
    widths = [latent_dim, *[256] * depth, dim]
    kernels = [rng.standard_normal(shape) / np.sqrt(shape[0]) for shape in pairwise(widths)]

    def decoder(codes):
        hidden = 4 * (codes - 0.5)
        for kernel in kernels[:-1]:
            hidden = np.tanh(gain * hidden @ kernel)
        return hidden @ kernels[-1]

    return manifold(decoder, latent_dim, draw_codes=_bell_codes(latent_dim) if bell else None)


def mixed_dimensions(latent_dim, dim, frequency) -> Law:
    """A field whose rows lie, by turns, on faces of the box of every dimension."""

    def draw_codes(count, rng):
        used = np.arange(latent_dim) < rng.integers(1, latent_dim + 1, (count, 1))
        return rng.random((count, latent_dim)) * used

    return manifold(_field_decoder(latent_dim, dim, frequency), latent_dim, draw_codes=draw_codes)


def heavy_tailed_curve(dim, freedom) -> Law:
    """A long helix along which the rows have Student's tails."""
    coil = _wave_decoder(1, dim - 1, 400)
    return manifold(
        lambda codes: np.hstack([400 * codes, coil(codes)]),
        1,
        draw_codes=lambda count, rng: np.clip(0.5 + rng.standard_t(freedom, (count, 1)) / 200, 0, 1),
    )


def student(dim, freedom) -> Law:
    def draw(count, rng):
        return rng.standard_normal((count, dim)) / np.sqrt(rng.chisquare(freedom, (count, 1)) / freedom)

    return Law(draw, [])


def with_outliers(law: Law, share, spread) -> Law:
    """The encoder ignores the outliers' displacement, which adds its variance to the error."""

    def draw(count, rng):
        rows = law.draw(count, rng)
        return rows + spread * rng.standard_normal(rows.shape) * (rng.random((count, 1)) < share)

    added = share * spread**2 * law.draw(1, np.random.default_rng(0)).shape[1]
    return Law(draw, [witness._replace(error=witness.error + added) for witness in law.witnesses])


def atoms(points, *, noise, zipf=0.0) -> Law:
    """Rows at or near these points, with chances that fall as rank^−zipf."""
    chances = np.arange(1.0, len(points) + 1) ** -zipf

    def draw(count, rng):
        rows = points[rng.choice(len(points), count, p=chances / chances.sum())]
        return rows + noise * rng.standard_normal(rows.shape)

    return Law(draw, through_points(points, noise**2 * points.shape[1]))


def clusters(count, dim, *, noise=_NOISE, zipf=0.0) -> Law:
    return atoms(np.random.default_rng(4).standard_normal((count, dim)), noise=noise, zipf=zipf)


def one_hot(variables, levels, zipf=0.0) -> Law:
    """Each latent unit walks through the levels of one variable, or of two."""
    single = atoms(np.eye(levels), noise=0.0, zipf=zipf)
    witnesses = [Witness("explicit", variables, np.sqrt(2) * (levels - 1), 0.0)]
    if variables % 2 == 0:
        witnesses.append(Witness("explicit", variables // 2, np.sqrt(2) * (levels**2 - 1), 0.0))
    return Law(lambda count, rng: np.hstack([single.draw(count, rng) for _ in range(variables)]), witnesses)


def lattice(dim, column, top) -> Law:
    """Independent columns of whole numbers up to `top`. Each latent unit snakes through a group of them."""
    groups = [group for group in (1, 2, 4, 5, 10, 20) if dim % group == 0]
    return Law(
        lambda count, rng: np.minimum(column.rvs(size=(count, dim), random_state=rng), float(top)),
        [Witness("explicit", dim // group, (top + 1.0) ** group - 1, 0.0) for group in groups],
    )


def gaussian(dim, decay=0.0) -> Law:
    deviations = np.arange(1.0, dim + 1) ** -decay
    return Law(lambda count, rng: rng.standard_normal((count, dim)) * deviations, [])


def uniform(dim) -> Law:
    """Each latent unit snakes along `lines` lines across a square, or keeps one column."""
    witnesses = [Witness("explicit", dim // 2, lines + 1.0, dim / (24 * lines**2)) for lines in (2, 4, 16)]
    witnesses += [Witness("explicit", size, 1.0, (dim - size) / 12) for size in (1, dim // 2)]
    return Law(lambda count, rng: rng.random((count, dim)), witnesses)


def plateau(latent_dim, dim, lipschitz) -> Law:
    """The law at which the sharp floor is attained, so its witness is the best autoencoder there is."""
    outside = np.sqrt(2 * np.pi) / (np.sqrt(2 * np.pi) + lipschitz)

    def draw(count, rng):
        rows = rng.standard_normal((count, dim))
        tails = rows[:, :latent_dim] + np.sign(rows[:, :latent_dim]) * lipschitz / 2
        flat = rng.uniform(-lipschitz / 2, lipschitz / 2, tails.shape)
        rows[:, :latent_dim] = np.where(rng.random(tails.shape) < outside, tails, flat)
        return rows @ _rotation(dim)

    return Law(draw, [Witness("explicit", latent_dim, lipschitz, dim - latent_dim * (1 - outside))])


def grid(dim, levels) -> Law:
    """The table holds every point of a lattice once, however many rows are asked for."""
    points = np.indices((levels,) * dim, float).reshape(dim, -1).T
    law = lattice(dim, stats.randint(0, levels), levels - 1)
    return law._replace(tabulate=lambda count, rng: rng.permutation(points))


def ternary(dim) -> Law:
    """Sources in {−1, 0, 1} with a Gaussian's first five moments. Each unit walks the grid of two."""
    gains = np.linspace(0.9, 1.0, dim)
    return Law(
        lambda count, rng: rng.choice([-1.0, 0.0, 1.0], (count, dim), p=[1 / 6, 2 / 3, 1 / 6]) * gains,
        [Witness("explicit", dim // 2, 8.0, 0.0)],
    )


def without_repeats(law: Law) -> Law:
    return law._replace(tabulate=lambda count, rng: rng.permutation(np.unique(law.draw(count, rng), axis=0)))


def sorted_rows(law: Law) -> Law:
    def tabulate(count, rng):
        rows = law.draw(count, rng)
        return rows[np.argsort(rows[:, 0])]

    return law._replace(tabulate=tabulate)


def rotated(law: Law) -> Law:
    def turned(make: DrawFn) -> DrawFn:
        return lambda count, rng: (rows := make(count, rng)) @ _rotation(rows.shape[1])

    return Law(turned(law.draw), law.witnesses, turned(law.table))


def rounded(law: Law, offset) -> Law:
    """Stored in float32 beside an offset that leaves few digits. Rounding adds a twelfth of a step²."""
    step = float(np.spacing(np.float32(offset)))
    added = step**2 / 12 * law.draw(1, np.random.default_rng(0)).shape[1]
    return Law(
        lambda count, rng: (law.draw(count, rng) + offset).astype(np.float32),
        [witness._replace(error=witness.error + added) for witness in law.witnesses],
    )
