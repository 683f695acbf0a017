"""Every floor that one sample supports, for any sizes and Lipschitz constants."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from aebound._util.arguments import require_positive
from aebound._util.blocks import total_variance
from aebound.data import read_data
from aebound.data.split.choice import why_not_independent
from aebound.errors import InputError
from aebound.floors.certified import kernel_source, variance_source
from aebound.floors.estimated import MODELS
from aebound.floors.noise import Noise
from aebound.floors.proved import EntropyFloors, check_entropy
from aebound.floors.results import KINDS, SOUND_KINDS, Floor, FloorSet, Kind, LeastLipschitz
from aebound.floors.sample import Sample, inner_rows, inner_share
from aebound.floors.sources import Source, least_constants

ASSUMPTIONS = tuple(MODELS)

_VARIANCE_SHARE_OF_RISK = 0.2
_RANGE_SHARE_OF_RISK = 0.1
# The least K is sought from 1e-100 to 1e100, to about five digits.
_LIPSCHITZ_REACH, _BISECTIONS = 1e100, 26
# Fourth powers of the data must fit in float64.
_LARGEST_VALUE = 1e60


class SampleFloors:
    """The floors for one sample. The work on its rows is done once, when first needed.

    Args:
        x: Shape ``(rows, ...)``, or anything that `read_data` reads. It is taken as it is, unscaled.
        entropy: The differential entropy of a row in nats, if known. It gives a proved floor.
        noise: A lower limit on the standard deviation of additive Gaussian noise in `x`: one number, or one
            for each column. It gives a proved floor, at an infinite K too if the code's units are float32.
        assume: "gaussian", "local-gaussian" or "neighbour", for an estimate from that model. No sample can
            vouch for a model, so without this nothing is estimated.
        independent: Whether the rows are independent draws; None judges it from their order and their
            repeats. Without that, nothing is certified.
        own_range: Whether each column was scaled by its least and greatest value among these rows.
            The rows that hold those are then left out, and the floors are multiplied by `share`.
        confidence: The chance that all certified floors hold at once, for every size and K,
            including a K that was fitted to these rows.
        seed: Chooses the rows that are used and the noise that is added to them.

    Attributes:
        share: How much of the population the rows that are used stand for.
    """

    def __init__(
        self,
        x: Any,
        *,
        entropy: float | None = None,
        noise: ArrayLike | Noise | None = None,
        assume: str | None = None,
        independent: bool | None = None,
        own_range: bool = False,
        confidence: float = 0.95,
        seed: int = 0,
    ) -> None:
        if assume is not None and assume not in ASSUMPTIONS:
            raise InputError(f"Cannot assume {assume!r}; choose from {', '.join(ASSUMPTIONS)}.")
        if not 0 < confidence < 1:
            raise InputError(f"The confidence must lie strictly between 0 and 1, not {confidence}.")
        if entropy is not None and not entropy < np.inf:
            raise InputError(f"The entropy must be a number of nats, not {entropy}.")
        if seed < 0:
            raise InputError(f"The seed must be at least 0, not {seed}.")
        data = read_data(x)
        self._rows = data.values
        if len(self._rows) < 2:
            raise InputError("A floor needs at least 2 rows.")
        if max(-float(self._rows.min()), float(self._rows.max())) > _LARGEST_VALUE:
            raise InputError(f"The data has values beyond {_LARGEST_VALUE:g}; rescale it.")
        self.entropy = data.entropy if entropy is None else entropy
        self.assume, self.confidence = assume, confidence
        self._independent = False if independent is None and data.known_dependent else independent
        # One stream each, so that no result depends on which was asked for first.
        sample_rng, self._kernel_rng = np.random.default_rng(seed).spawn(2)
        self.share, self._risk, among = 1.0, 1 - confidence, None
        if own_range:
            among = inner_rows(self._rows)
            self.share = inner_share(len(self._rows), len(among), self._risk * _RANGE_SHARE_OF_RISK)
            self._risk *= 1 - _RANGE_SHARE_OF_RISK
        self._sample = Sample(self._rows, sample_rng, among if self.share else None)
        if entropy is not None:
            check_entropy(self._sample, entropy)
        self.noise = noise if noise is None or isinstance(noise, Noise) else Noise.of(noise, data)

    @property
    def independent(self) -> bool:
        """Whether the rows are taken for independent draws."""
        return self._doubt is None

    @cached_property
    def _doubt(self) -> str | None:
        if self._independent is None:
            return why_not_independent(self._rows)
        return None if self._independent else "the rows depend on each other"

    def floors(self, latent_dims: ArrayLike, lipschitzes: ArrayLike) -> list[FloorSet]:
        """The largest floor of each kind for each size. One K may serve all sizes, or each has its own."""
        return self._floor_sets(*_as_pairs(latent_dims, lipschitzes), KINDS)

    def sound_floors(self, latent_dims: ArrayLike, lipschitzes: ArrayLike) -> list[Floor | None]:
        """Each size's largest proved or certified floor, with no work spent on estimates.

        It is None where neither kind applies: for dependent rows of unknown entropy.
        """
        sets = self._floor_sets(*_as_pairs(latent_dims, lipschitzes), SOUND_KINDS)
        return [floor_set.sound for floor_set in sets]

    def least_lipschitz(
        self, latent_dims: ArrayLike, max_error: float, *, sound: bool = False
    ) -> list[LeastLipschitz]:
        """For each size, the least K whose floor leaves `max_error` within reach.

        It is infinite where the noise forbids `max_error` at any K. With `sound`, estimates are left out.
        """
        require_positive("max_error", max_error)
        sizes, _ = _as_pairs(latent_dims, 0.0)
        kinds = SOUND_KINDS if sound else KINDS
        sources = [source for kind in kinds for source in self._sources(kind)]
        if sound and not sources:
            raise InputError(f"No least K can be certified, because {self._doubt}.")

        def ruled_out(constants: np.ndarray) -> np.ndarray:
            return np.any([source.floor_fn(sizes, constants) > max_error for source in sources], axis=0)

        least = least_constants(ruled_out, len(sizes), _LIPSCHITZ_REACH, _BISECTIONS)
        if self.noise is not None:
            least[sizes <= self.noise.forbids(max_error)] = np.inf
        floors = [floor_set.best for floor_set in self._floor_sets(sizes, least, kinds)]
        return [
            LeastLipschitz(f.lipschitz, f.kind, f.latent_dim, max_error, f.method, f.confidence)
            for f in floors
        ]

    def _floor_sets(
        self, sizes: np.ndarray, constants: np.ndarray, kinds: tuple[Kind, ...]
    ) -> list[FloorSet]:
        columns = {kind: self._largest(kind, sizes, constants) for kind in kinds if self._sources(kind)}
        if not columns:
            note = f"Nothing can be certified, because {self._doubt}."
            return [
                FloorSet.zero(int(size), float(constant), note)
                for size, constant in zip(sizes, constants, strict=True)
            ]
        return [FloorSet(**{kind: column[i] for kind, column in columns.items()}) for i in range(len(sizes))]

    def _largest(self, kind: Kind, sizes: np.ndarray, constants: np.ndarray) -> list[Floor]:
        sources = self._sources(kind)
        values = np.array([source.floor_fn(sizes, constants) for source in sources])
        confidence = self.confidence if kind == "certified" else None
        floors = []
        for size, constant, candidates in zip(sizes, constants, values.T, strict=True):
            source, value = sources[candidates.argmax()], float(candidates.max())
            note = source.note if value > 0 else source.why_zero
            floors.append(Floor(value, kind, int(size), float(constant), source.method, confidence, note))
        return floors

    def _sources(self, kind: Kind) -> list[Source]:
        if kind == "proved":
            sources = [] if self.noise is None else self.noise.sources()
            if self.entropy is not None:
                sources.append(EntropyFloors(self._sample.input_dim, self.entropy).source())
            return sources
        if kind == "certified":
            return self._model_free if self.independent else []
        return self._modelled

    @cached_property
    def _model_free(self) -> list[Source]:
        kernel = kernel_source(self._sample, self._risk * (1 - _VARIANCE_SHARE_OF_RISK), self._kernel_rng)
        variance = variance_source(
            self._sample, total_variance(self._rows), self._risk * _VARIANCE_SHARE_OF_RISK
        )
        return [kernel.for_share(self.share), variance.for_share(self.share)]

    @cached_property
    def _modelled(self) -> list[Source]:
        return [] if self.assume is None else [MODELS[self.assume](self._sample).for_share(self.share)]


def error_floor(
    x: Any,
    latent_dim: int,
    lipschitz: float,
    *,
    entropy: float | None = None,
    noise: ArrayLike | None = None,
    assume: str | None = None,
    independent: bool | None = None,
    own_range: bool = False,
    confidence: float = 0.95,
    seed: int = 0,
) -> Floor:
    """The largest floor on the squared error, summed over features, that the rows of `x` support.

    It holds for any encoder into the unit box of `latent_dim` dimensions, with a decoder whose
    Lipschitz constant there is at most `lipschitz`. It is proved or certified, unless `assume` is given.
    The other arguments are those of `SampleFloors`, which answers many such questions for the cost of one.
    """
    if np.ndim(latent_dim) or np.ndim(lipschitz):
        raise InputError("error_floor takes one size and one Lipschitz constant; SampleFloors takes several.")
    floors = SampleFloors(
        x,
        entropy=entropy,
        noise=noise,
        assume=assume,
        independent=independent,
        own_range=own_range,
        confidence=confidence,
        seed=seed,
    )
    return floors.floors(latent_dim, lipschitz)[0].best


def _as_pairs(latent_dims: ArrayLike, lipschitzes: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    sizes = _as_numbers(latent_dims, "A latent size")
    constants = _as_numbers(lipschitzes, "A Lipschitz constant")
    if (wrong := sizes[~((sizes >= 1) & np.isfinite(sizes) & (sizes == np.round(sizes)))]).size:
        raise InputError(f"A latent size must be a whole number of at least 1, not {wrong[0]:g}.")
    if (wrong := constants[~(constants >= 0)]).size:
        raise InputError(f"A Lipschitz constant must be at least 0, not {wrong[0]:g}.")
    if len(sizes) != len(constants) and 1 not in (len(sizes), len(constants)):
        raise InputError(f"Give one Lipschitz constant, or one for each of the {len(sizes)} sizes.")
    sizes, constants = np.broadcast_arrays(sizes, constants)
    return sizes, constants


def _as_numbers(values: ArrayLike, name: str) -> np.ndarray:
    array = np.asarray(values)
    if array.dtype.kind not in "iuf":
        raise InputError(f"{name} must be a real number, not {values!r}.")
    return array.astype(np.float64).ravel()
