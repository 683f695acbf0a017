"""Proved floors from noise that the user knows of. They hold whatever the signal is."""

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from aebound._util.spelling import option, read_option
from aebound._util.wording import counted, listing
from aebound.data import Dataset
from aebound.data.prepare import PreparedRows
from aebound.errors import InputError
from aebound.floors.noise_checks import check_noise
from aebound.floors.results import BITS_METHOD, NOISE_METHOD, Floor
from aebound.floors.sources import Source, Tradeoff, gaussian_tradeoff

_AFFINE_SCALES = ("shared", "standard", "grouped", "minmax", "none")
_NATS_PER_UNIT = 32 * np.log(2)
# A deviation must be at most this, and one below its inverse counts as 0, so that squares fit in float64.
_LARGEST_DEVIATION = 1e100
_ASSUMED = (
    "additive Gaussian noise of at least the stated size, independent of the signal and between columns, "
    "and neither clipped nor coarsely rounded"
)
_WHY_ZERO = "A code of this size may carry all of the stated noise."


@dataclass(frozen=True, eq=False)
class Noise:
    """
    Attributes:
        deviations: The noise's standard deviation in each column.
        rounding: For each column, a bound on the root mean square of what rounding did to the values.
        left_out: The columns whose stated noise does not count, since they have missing cells.
    """

    deviations: np.ndarray
    rounding: np.ndarray
    left_out: tuple[str, ...] = ()

    @classmethod
    def unchecked(cls, stated: Any, input_dim: int) -> Noise:
        """For when there are no rows."""
        return cls(_deviations(stated, (input_dim,)), np.zeros(input_dim))

    @classmethod
    def of(cls, stated: Any, data: Dataset) -> Noise:
        """The `stated` noise, in the units of `data`. It is an error if the rows refute it."""
        names = [name for name in getattr(stated, "keys", tuple)() if isinstance(name, str)]
        if data.columns and names:
            if absent := [name for name in data.columns if name not in names]:
                raise InputError(f"{option('noise')} names its columns, but lacks {listing(absent)}.")
            stated = [stated[name] for name in data.columns]
        deviations = _deviations(stated, data.feature_shape)
        gapped = _columns_with_gaps(data) & (deviations > 0)
        deviations = np.where(gapped, 0.0, deviations)
        if gapped.any() and not deviations.any():
            raise InputError(
                f"A missing cell holds no noise, and every noisy column may have one. Use "
                f"{read_option('missing', 'drop')}, or leave out {option('noise')}."
            )
        left_out = tuple(data.label(int(column)) for column in np.flatnonzero(gapped))
        return cls(deviations, check_noise(data, deviations), left_out)

    @classmethod
    def scaled(cls, stated: Any, prepared: PreparedRows) -> Noise:
        """The `stated` noise, checked in the data's own units and then scaled as the rows were."""
        if (kind := prepared.scaling.kind) not in _AFFINE_SCALES:
            raise InputError(
                f"The {kind} scaling is not affine, so it would distort {option('noise')}. "
                f"Set {option('scale')} to one of {', '.join(_AFFINE_SCALES)}."
            )
        own, span, rows = cls.of(stated, prepared.data), prepared.scaling.span, prepared.own_rows
        gain = np.divide(1, span, out=np.zeros_like(span), where=span > 0)
        to_float32 = np.finfo(np.float32).eps * np.maximum(rows.max(axis=0), -rows.min(axis=0))
        return replace(own, deviations=own.deviations * gain, rounding=own.rounding * gain + to_float32)

    @property
    def notes(self) -> list[str]:
        """What a report says beside these floors."""
        notes = [f"The noise floors assume {_ASSUMED}. Those that need no K are for codes of float32 units."]
        if self.left_out:
            notes.append(f"A missing cell holds no noise, so none is counted in {listing(self.left_out)}.")
        return notes

    def sources(self) -> list[Source]:
        """The floor at K, and the floor from the code's bits."""
        note = f"It assumes {_ASSUMED}."
        return [
            Source(NOISE_METHOD, self._at_lipschitz, note, _WHY_ZERO),
            Source(
                BITS_METHOD,
                lambda sizes, _: self._from_bits(sizes),
                f"{note} It is for codes of float32 units, at any K.",
                _WHY_ZERO,
            ),
        ]

    def floor(self, latent_dim: int, lipschitz: float) -> Floor:
        """The better of the two."""
        pair = np.array([latent_dim]), np.array([lipschitz])
        floors = [
            Floor(
                float(each.floor_fn(*pair)[0]), "proved", latent_dim, lipschitz, each.method, note=each.note
            )
            for each in self.sources()
        ]
        return max(floors, key=lambda floor: floor.value)

    def forbids(self, max_error: float) -> int:
        """The most float32 units that cannot reach `max_error` with any decoder, or 0."""
        sizes = range(1, len(self.deviations) + 1)
        return bisect_left(sizes, True, key=lambda size: self._from_bits(np.array([size]))[0] <= max_error)

    @cached_property
    def _tradeoff(self) -> Tradeoff:
        """`bounds.noise_floor` and `bounds.bits_floor` on a grid of levels, which needs no compiling."""
        noisy: np.ndarray = self.deviations[self.deviations > 0]
        variances: np.ndarray = np.sort(noisy**2)
        return gaussian_tradeoff(variances[::-1])

    def _at_lipschitz(self, sizes: np.ndarray, constants: np.ndarray) -> np.ndarray:
        return self._less_rounding(self._tradeoff.floors(sizes, constants))

    def _from_bits(self, sizes: np.ndarray) -> np.ndarray:
        levels, costs = self._tradeoff
        nats = _NATS_PER_UNIT * sizes[:, None]
        return self._less_rounding(np.max(costs - 2 * levels * nats, axis=1, initial=0.0))

    def _less_rounding(self, floors: np.ndarray) -> np.ndarray:
        """Rounded rows can be coded exactly. By the triangle inequality, this much still holds for them."""
        moved = np.linalg.norm(self.rounding[self.deviations > 0])
        return np.square(np.maximum(np.sqrt(floors) - moved, 0))


def _deviations(stated: Any, feature_shape: tuple[int, ...]) -> np.ndarray:
    name, width = option("noise"), int(np.prod(feature_shape))
    try:
        given = np.asarray(stated)
    except ValueError:
        given = np.asarray(None)
    if given.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a standard deviation: one number, or one for each column.")
    given = given.astype(np.float64)
    # Rows that were flattened beforehand may still come with a noise in the image's shape.
    fits = given.shape == feature_shape or (given.size == width and 1 in (given.ndim, len(feature_shape)))
    if given.ndim and not fits:
        got = counted(given.size, "number") if given.ndim == 1 else f"the shape {given.shape}"
        shape = f", in the shape {feature_shape}" * (len(feature_shape) > 1)
        raise InputError(
            f"{name} has {got}. Give one number, or one for each of the {counted(width, 'column')} "
            f"in use{shape}."
        )
    if (wrong := given[~((given >= 0) & (given <= _LARGEST_DEVIATION))]).size:
        raise InputError(f"{name} must be a finite standard deviation of at least 0, not {wrong[0]:g}.")
    return np.full(width, np.where(given * _LARGEST_DEVIATION > 1, given, 0.0).ravel())


def _columns_with_gaps(data: Dataset) -> np.ndarray:
    width = data.values.shape[1]
    if data.stream is not None and data.gaps.cells and data.reading.missing != "drop":
        # The rows at hand are a sample, which need not show every column that has a gap.
        return np.ones(width, bool)
    return np.zeros(width, bool) if data.filled is None else data.filled.any(axis=0)
