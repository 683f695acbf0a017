"""Data whose entropy, dimension or chart is known. Every generator takes ``(rows, seed, ...)``."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from aebound.errors import InputError

SPRITE_SHAPES = ("square", "ellipse", "heart")
SPRITE_FACTORS = ("shape", "scale", "orientation", "x", "y")

_STANDARD_NORMAL_ENTROPY = 0.5 * math.log(2 * math.pi * math.e)
_SPIRAL_GROWTH = 0.1
_DISK_IMAGE_SIDE = 32
_UPRIGHT_SQUARE = (0.0, 1.0, 0.0, 0.5, 0.5)
# Every sprite fits in a circle of this radius, as a share of the image's side.
_SPRITE_RADIUS = 0.22
_PIXELS_PER_CHUNK = 2**20


@dataclass(frozen=True, eq=False)
class Sample:
    """Independent rows from a known distribution.

    Attributes:
        values: Shape ``(rows, ...)``.
        entropy: The distribution's differential entropy in nats, where it has one in closed form.
        factors: The coordinates that generated each row, shape ``(rows, factors)``.
        intrinsic_dim: How many continuous factors vary, noise aside. The largest, if rows differ.
    """

    values: np.ndarray
    entropy: float | None = None
    factors: np.ndarray | None = None
    intrinsic_dim: int | None = None


def uniform(rows: int = 15_000, seed: int = 0, dim: int = 100) -> Sample:
    """Uniform on the unit cube, whose entropy is 0."""
    _require_positive(rows=rows, dim=dim)
    return Sample(np.random.default_rng(seed).random((rows, dim)), entropy=0.0, intrinsic_dim=dim)


def truncated_normal(rows: int = 15_000, seed: int = 0, dim: int = 100) -> Sample:
    """Independent standard normals, each conditioned on [0, 1]."""
    _require_positive(rows=rows, dim=dim)
    rng = np.random.default_rng(seed)

    def propose(count: int) -> np.ndarray:
        values = rng.random(count)
        return values[rng.random(count) < np.exp(-(values**2) / 2)]

    mass = math.erf(1 / math.sqrt(2)) / 2
    density_at_one = math.exp(-0.5) / math.sqrt(2 * math.pi)
    entropy = dim * (_STANDARD_NORMAL_ENTROPY + math.log(mass) - density_at_one / (2 * mass))
    return Sample(_draw_accepted(rows * dim, propose).reshape(rows, dim), entropy=entropy, intrinsic_dim=dim)


def gaussian(rows: int = 15_000, seed: int = 0, variances: ArrayLike | None = None) -> Sample:
    """A centred Gaussian with these covariance eigenvalues, along random axes.

    The default is 1, 1/2², …, 1/20². The factors are the coordinates along those axes. The seed draws
    the axes as well as the rows, so held-out rows must come from the same call.
    """
    _require_positive(rows=rows)
    variances = np.arange(1.0, 21.0) ** -2 if variances is None else np.asarray(variances, dtype=float)
    if variances.ndim != 1 or variances.size == 0 or not np.all((variances > 0) & np.isfinite(variances)):
        raise InputError("variances must be a list of positive, finite numbers.")
    dim = len(variances)
    rng = np.random.default_rng(seed)
    axes, _ = np.linalg.qr(rng.normal(size=(dim, dim)))
    factors = rng.normal(size=(rows, dim)) * np.sqrt(variances)
    entropy = dim * _STANDARD_NORMAL_ENTROPY + float(np.log(variances).sum()) / 2
    return Sample(factors @ axes, entropy=entropy, factors=factors, intrinsic_dim=dim)


def s_curve(rows: int = 10_000, seed: int = 0, noise: float = 0.1) -> Sample:
    """A sheet bent into an S, with mean 0 and Gaussian noise of standard deviation `noise`.

    The factors, arc length and height, are an isometric chart.
    """
    _require_positive(rows=rows)
    rng = np.random.default_rng(seed)
    chart = rng.uniform([-1.5 * np.pi, -1], [1.5 * np.pi, 1], (rows, 2))
    arc, height = chart.T
    sheet = np.column_stack([np.sin(arc), height, np.sign(arc) * (np.cos(arc) - 1)])
    return Sample(sheet + noise * rng.normal(size=sheet.shape), factors=chart, intrinsic_dim=2)


def swiss_roll(rows: int = 10_000, seed: int = 0) -> Sample:
    """The roll of Zhan et al. (2026): a 12 × 6 sheet, less a 5 × 1 strip, on a logarithmic spiral.

    The factors, arc length and height, are an isometric chart.
    """
    _require_positive(rows=rows)
    rng = np.random.default_rng(seed)

    def propose(count: int) -> np.ndarray:
        chart = rng.uniform([-2, 0], [10, 6], (count, 2))
        return chart[~np.all((chart > [1.5, 2.5]) & (chart < [6.5, 3.5]), axis=1)]

    chart = _draw_accepted(rows, propose)
    arc, height = chart.T
    radius = 1 + _SPIRAL_GROWTH * arc / math.hypot(1, _SPIRAL_GROWTH)
    angle = np.log(radius) / _SPIRAL_GROWTH
    values = np.column_stack([radius * np.cos(angle), radius * np.sin(angle), height])
    return Sample(values, factors=chart, intrinsic_dim=2)


def smooth_manifold(
    rows: int = 10_000,
    seed: int = 0,
    intrinsic_dim: int = 3,
    dim: int = 30,
    noise_share: float = 0.0,
    frequency: float = 2.0,
) -> Sample:
    """A cube of `intrinsic_dim` dimensions, curved into `dim`, with total variance 1.

    The cube is [−1, 1]^k. Its k coordinates are joined by `dim` − k sine waves of them, and the result is
    rotated, so the map is smooth and one-to-one. The seed draws the manifold as well as the rows.

    Args:
        noise_share: The share of the variance that is isotropic Gaussian noise.
        frequency: The waves' angular frequency. Higher is more curved, and harder for PCA.
    """
    _require_positive(rows=rows, intrinsic_dim=intrinsic_dim)
    if dim < intrinsic_dim:
        raise InputError(f"dim must be at least intrinsic_dim ({intrinsic_dim}), got {dim}.")
    if not 0 <= noise_share < 1:
        raise InputError(f"noise_share must be at least 0 and below 1, got {noise_share}.")
    rng = np.random.default_rng(seed)
    waves = rng.normal(size=(intrinsic_dim, dim - intrinsic_dim))
    waves *= frequency / np.linalg.norm(waves, axis=0)
    phases = rng.uniform(0, 2 * np.pi, dim - intrinsic_dim)
    rotation, _ = np.linalg.qr(rng.normal(size=(dim, dim)))

    # Moments of the population, not of the rows, keep the rows independent: E exp(iw·u) = Π sinc(w_a).
    wave_means = np.sin(phases) * np.sinc(waves / np.pi).prod(axis=0)
    wave_squares = (1 - np.cos(2 * phases) * np.sinc(2 * waves / np.pi).prod(axis=0)) / 2
    variance = intrinsic_dim / 3 + np.sum(wave_squares - wave_means**2)

    chart = rng.uniform(-1, 1, (rows, intrinsic_dim))
    signal = np.hstack([chart, np.sin(chart @ waves + phases) - wave_means]) @ rotation
    noise = rng.normal(scale=math.sqrt(noise_share / dim), size=signal.shape)
    values = signal * math.sqrt((1 - noise_share) / variance) + noise
    return Sample(values, factors=chart, intrinsic_dim=intrinsic_dim)


def disks(rows: int = 10_000, seed: int = 0, count: int = 2) -> Sample:
    """The n-Disk images of Ho, Zhao and Wandelt (2023): `count` disks, which may overlap, in 32 × 32 bits.

    The factors are each disk's row, column and radius.
    """
    _require_positive(rows=rows, count=count)
    return _draw_disks(np.random.default_rng(seed), np.full(rows, count), count)


def mixed_disks(rows: int = 10_000, seed: int = 0, most: int = 4) -> Sample:
    """From 1 to `most` disks an image, equally often. An absent disk's three factors are 0."""
    _require_positive(rows=rows, most=most)
    rng = np.random.default_rng(seed)
    return _draw_disks(rng, rng.integers(1, most + 1, rows), most)


def _draw_disks(rng: np.random.Generator, counts: np.ndarray, most: int) -> Sample:
    rows = len(counts)
    radii = rng.uniform(2, 5, (rows, most, 1))
    centres = rng.uniform(radii, _DISK_IMAGE_SIDE - radii, (rows, most, 2))
    present = np.arange(most) < counts[:, None]
    factors = np.concatenate([centres, radii], axis=2) * present[..., None]

    pixels = np.arange(_DISK_IMAGE_SIDE) + 0.5
    images = np.zeros((rows, _DISK_IMAGE_SIDE, _DISK_IMAGE_SIDE), dtype=bool)
    for row, column, radius in factors.transpose(1, 2, 0)[..., None, None]:
        images |= (pixels - column) ** 2 <= radius**2 - (pixels[:, None] - row) ** 2
    return Sample(images.astype(np.float32), factors=factors.reshape(rows, -1), intrinsic_dim=3 * most)


def sprites(
    rows: int = 10_000, seed: int = 0, vary: Sequence[str] = SPRITE_FACTORS, size: int = 32
) -> Sample:
    """A rendered stand-in for dSprites (Matthey et al., 2017): one white shape on black, from five factors.

    The factors in `vary` are uniform; the others give an upright, full-size, central square.
    `factors` has all five columns, as `render_sprites` takes them. The shape is not continuous, so it does
    not count towards `intrinsic_dim`.
    """
    _require_positive(rows=rows)
    if unknown := sorted(set(vary) - set(SPRITE_FACTORS)):
        raise InputError(f"Sprites have no factor {unknown[0]!r}; choose from {', '.join(SPRITE_FACTORS)}.")
    rng = np.random.default_rng(seed)
    shapes = rng.integers(len(SPRITE_SHAPES), size=rows)
    drawn = np.column_stack([shapes, rng.uniform([0.5, 0, 0, 0], [1, 2 * np.pi, 1, 1], (rows, 4))])
    factors = np.where([name in vary for name in SPRITE_FACTORS], drawn, _UPRIGHT_SQUARE)
    return Sample(render_sprites(factors, size), factors=factors, intrinsic_dim=len(set(vary) - {"shape"}))


def render_sprites(factors: ArrayLike, size: int = 32) -> np.ndarray:
    """Images of shape ``(rows, size, size)``, in [0, 1].

    Each row of `factors` is an index into `SPRITE_SHAPES`, a scale up to 1, an angle in radians, and x and y
    in [0, 1]. Edges fade over one pixel, so small images still show moves of less than a pixel.
    """
    _require_positive(size=size)
    factors = np.asarray(factors, dtype=np.float32)
    if factors.ndim != 2 or factors.shape[1] != len(SPRITE_FACTORS):
        raise InputError(f"factors must have one column for each of {', '.join(SPRITE_FACTORS)}.")
    if not np.isin(factors[:, 0], range(len(SPRITE_SHAPES))).all():
        raise InputError(f"A sprite's shape must be 0, 1 or 2, for {', '.join(SPRITE_SHAPES)}.")
    images = np.empty((len(factors), size, size), dtype=np.float32)
    step = max(1, _PIXELS_PER_CHUNK // size**2)
    for start in range(0, len(factors), step):
        images[start : start + step] = _render(factors[start : start + step], size)
    return images


def _render(factors: np.ndarray, size: int) -> np.ndarray:
    shape, scale, angle, x, y = factors.T[..., None, None]
    pixels = (np.arange(size, dtype=np.float32) + 0.5) / size
    right = pixels - (_SPRITE_RADIUS + x * (1 - 2 * _SPRITE_RADIUS))
    down = pixels[:, None] - (_SPRITE_RADIUS + y * (1 - 2 * _SPRITE_RADIUS))
    radius = _SPRITE_RADIUS * scale
    across = np.abs(right * np.cos(angle) - down * np.sin(angle)) / radius
    up = -(right * np.sin(angle) + down * np.cos(angle)) / radius

    # Roughly the signed distance to each outline, in radii. A heart is a diamond under two round lobes.
    square = np.maximum(across, np.abs(up)) - 0.7
    ellipse = 0.7 * (np.hypot(across, 2 * up) - 1)
    diamond = (across + np.abs(up + 0.1) - 0.75) / 2**0.5
    heart = np.minimum(diamond, np.hypot(across - 0.375, up - 0.275) - 0.53)
    outside = np.choose(shape.astype(int), [square, ellipse, heart])
    return np.clip(0.5 - outside * radius * size, 0, 1)


def _require_positive(**counts: int) -> None:
    for name, count in counts.items():
        if count < 1:
            raise InputError(f"{name} must be at least 1, got {count}.")


def _draw_accepted(count: int, propose: Callable[[int], np.ndarray]) -> np.ndarray:
    """`count` draws by rejection; ``propose(n)`` returns the accepted ones among n proposals."""
    accepted = propose(count)
    while len(accepted) < count:
        accepted = np.concatenate([accepted, propose(count - len(accepted))])
    return accepted


_GENERATORS: dict[str, Callable[..., Sample]] = {
    "uniform": uniform,
    "truncated-normal": truncated_normal,
    "gaussian": gaussian,
    "s-curve": s_curve,
    "swiss-roll": swiss_roll,
    **{f"disks-{count}": partial(disks, count=count) for count in range(1, 5)},
    "disks-mixed": mixed_disks,
    "sprites": sprites,
}

BUILTIN_NAMES = tuple(_GENERATORS)


def builtin(name: str) -> Sample | None:
    """The built-in data of this name, or None if there is none."""
    return _GENERATORS[name]() if name in _GENERATORS else None
