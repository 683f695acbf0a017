"""The data of the experiments of Zhan et al. (2026), split into training, validation and test rows."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import ndimage

from aebound import read_data
from aebound.data.synthetic import SPRITE_SHAPES, render_sprites, swiss_roll

_SPRITE_SIDE = 16
_SHAPES = [SPRITE_SHAPES.index(shape) for shape in ("square", "heart")]
_ZOOMS = np.linspace(0.8, 1.1, 6)


@dataclass(frozen=True, eq=False)
class Problem:
    """`truth` is the ideal embedding of the test rows, `colour` tells them apart, and `isometric` says
    whether codes should match `truth` up to a similarity."""

    name: str
    latent_dim: int
    training: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    truth: np.ndarray
    colour: np.ndarray
    isometric: bool = False


def v_shape() -> Problem:
    """Two arms at 40° to each other, which the first principal component folds together."""
    along = np.random.default_rng(0).uniform(-1, 1, (1200, 1))
    rows = np.hstack([along * np.sin(np.radians(20)), abs(along) * np.cos(np.radians(20))])
    return _split(
        "v-shape", 1, rows, along, along[:, 0], np.split(np.arange(1200), [200, 700]), isometric=True
    )


def roll() -> Problem:
    sample = swiss_roll(7500, seed=0)
    parts = np.split(np.arange(7500), [1500, 4500])
    return _split("swiss-roll", 2, sample.values, sample.factors, sample.factors[:, 0], parts, isometric=True)


def crossed_sprites(dsprites: Path | None = None) -> Problem:
    """Squares and hearts at the 32 × 32 positions outside a central cross, rendered or from the real file."""
    grid = np.linspace(0, 1, 32)
    shape, x, y = (each.ravel() for each in np.meshgrid(_SHAPES, grid, grid, indexing="ij"))
    if dsprites is None:
        images = render_sprites(np.column_stack([shape, np.ones_like(x), 0 * x, x, y]), _SPRITE_SIDE)
    else:
        images = _shrunk(_upright_dsprites(dsprites), _SPRITE_SIDE)
    off_centre = np.sort(abs(np.column_stack([x, y]) - 0.5), axis=1)
    kept = np.random.default_rng(0).permutation(np.flatnonzero(~np.all(off_centre < [0.1, 0.3], axis=1)))
    truth = np.column_stack([x, y, 0.6 * (shape > 0)])
    parts = np.split(kept, [len(kept) // 2, 3 * len(kept) // 4])
    return _split("sprites", 3, images, truth, x + 2 * (shape > 0), parts)


def rotated_digit(mnist: Path, *, uniform: bool) -> Problem:
    """MNIST's first 3 at six zooms and 360 angles. Both samplings share their validation and test rows."""
    labels = read_data(mnist / "train-labels-idx1-ubyte.gz").values
    digit = read_data(mnist / "train-images-idx3-ubyte.gz").values[np.argmax(labels == 3)]
    digit = digit.reshape(28, 28).astype(float) / 255
    zoom, angle = (each.ravel() for each in np.meshgrid(_ZOOMS, np.radians(np.arange(360))))
    images = _shrunk(np.array([_turned(digit, *pose) for pose in zip(zoom, angle, strict=True)]), 14)

    order = np.random.default_rng(0).permutation(len(images))
    pool, validation, test = np.split(order, [4 * len(order) // 10, 6 * len(order) // 10])
    if uniform:
        training = pool[: len(order) // 4]
    else:
        dense, sparse = pool[angle[pool] < np.pi], pool[angle[pool] >= np.pi]
        training = np.concatenate([dense, sparse[: len(order) // 4 - len(dense)]])
    truth = zoom[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    name = "mnist-uniform" if uniform else "mnist-uneven"
    return _split(name, 2, images, truth, angle, [training, validation, test])


def _split(name, latent_dim, values, truth, colour, parts, isometric=False) -> Problem:
    rows = values.reshape(len(values), -1).astype(np.float32)
    training, validation, test = parts
    return Problem(
        name, latent_dim, rows[training], rows[validation], rows[test], truth[test], colour[test], isometric
    )


def _upright_dsprites(path: Path) -> np.ndarray:
    """The largest unrotated squares and hearts, ordered by shape, x and y."""
    with np.load(path) as archive:
        _, shape, scale, orientation, x, y = archive["latents_classes"].T
        chosen = np.flatnonzero(np.isin(shape, _SHAPES) & (scale == scale.max()) & (orientation == 0))
        return archive["imgs"][chosen[np.lexsort((y[chosen], x[chosen], shape[chosen]))]]


def _turned(image: np.ndarray, zoom: float, angle: float) -> np.ndarray:
    to_source = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]) / zoom
    centre = (np.array(image.shape) - 1) / 2
    return ndimage.affine_transform(image, to_source, centre - to_source @ centre, order=1)


def _shrunk(images: np.ndarray, side: int) -> np.ndarray:
    factor = images.shape[1] // side
    return images.reshape(len(images), side, factor, side, factor).mean(axis=(2, 4))
