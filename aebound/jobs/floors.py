"""Floors for a list of sizes, with no training; and the reverse, the least K that could reach a target."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from aebound._util.arguments import require_count, require_positive
from aebound._util.blocks import total_variance
from aebound._util.wording import size_ranges
from aebound.data import as_dataset
from aebound.data.prepare import prepare_rows
from aebound.errors import InputError
from aebound.floors.least import least_constants
from aebound.floors.results import Floor, FloorSet
from aebound.floors.scaled import scaled_floors
from aebound.jobs.sizes import sorted_sizes
from aebound.jobs.target import Target
from aebound.jobs.units import settle_units
from aebound.report.plain import plain_fields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The least K is sought from about 1e-30 to 1e30, to ten digits.
_LIPSCHITZ_REACH, _BISECTIONS = math.exp(69), 40


@dataclass(frozen=True)
class FloorResult:
    """One latent size. The floors need a K, and the least K needs a target; otherwise they are None.

    Attributes:
        floor: The largest floor of any kind for decoders of at most `lipschitz`.
        sound_floor: The largest that is proved or certified.
        paper_floor: The lower-bound paper's F*, given for a dimension and an entropy.
        ruled_out: Whether `sound_floor` is above the target.
        least_lipschitz: Below this constant, a floor of `least_lipschitz_kind` is above the target.
            0 if the floors exclude no decoder.
    """

    latent_dim: int
    lipschitz: float | None = None
    floor: float | None = None
    floor_kind: str | None = None
    floor_method: str | None = None
    sound_floor: float | None = None
    sound_floor_kind: str | None = None
    paper_floor: float | None = None
    ruled_out: bool | None = None
    least_lipschitz: float | None = None
    least_lipschitz_kind: str | None = None


@dataclass(frozen=True)
class FloorReport:
    """Floors on the error, summed over features, in scaled units. Without data, `rows` is None."""

    rows: int | None
    columns: int
    ignored: tuple[str, ...]
    scale: str
    scale_reason: str
    total_variance: float | None
    entropy: float | None
    lipschitz: float | None
    keep: float | None
    max_error: float | None
    sizes: tuple[FloorResult, ...] = field(repr=False)
    notes: tuple[str, ...]

    @property
    def sentence(self) -> str:
        """What the floors say, in plain words."""
        first = self.sizes[0]
        if self.lipschitz is None:
            if not first.least_lipschitz:
                return f"The floors exclude no decoder from an error of {self.max_error:.4g} at these sizes."
            hedge = "probably " if first.least_lipschitz_kind == "estimated" else ""
            return (
                f"To reach an error of {self.max_error:.4g} at latent size {first.latent_dim}, a decoder "
                f"{hedge}needs K of at least {first.least_lipschitz:.3g} ({first.least_lipschitz_kind})."
            )
        limit = f"With K at most {self.lipschitz:g}"
        if self.max_error is not None:
            return f"{limit}, {self._against_target(self.max_error)}"
        if not first.floor:
            return f"{limit}, no error can be shown to be unavoidable at these sizes."
        hedge = "probably " if first.floor_kind == "estimated" else ""
        return (
            f"{limit}, {hedge}no autoencoder of latent size {first.latent_dim} has an error below "
            f"{first.floor:.4g} ({first.floor_kind})."
        )

    def _against_target(self, target: float) -> str:
        out = [size.latent_dim for size in self.sizes if size.ruled_out]
        doubted = [
            size.latent_dim for size in self.sizes if not size.ruled_out and (size.floor or 0) > target
        ]
        goal = f"an error of {target:.4g}"
        if len(out) == len(self.sizes):
            return f"none of these sizes can reach {goal}."
        answer = f"{size_ranges(out)} cannot reach {goal}." if out else f"no size is ruled out for {goal}."
        return answer + (f" Estimated floors also speak against {size_ranges(doubted)}." if doubted else "")

    def to_dict(self) -> dict[str, Any]:
        return plain_fields(self)

    def plot(self) -> Figure:
        """The floors, the least K, or both, against the size."""
        from aebound.report.floor_plot import plot_floors

        return plot_floors(self)


def find_floors(
    x: Any,
    latent_dims: Iterable[int] | None = None,
    lipschitz: float | None = None,
    *,
    keep: float | None = None,
    max_error: float | None = None,
    entropy: float | None = None,
    assume: str | None = None,
    test: Any = None,
    scale: str | None = None,
    split: str = "auto",
    keep_outliers: bool = False,
    seed: int = 0,
    progress: Callable[[str, float], None] | None = None,
) -> FloorReport:
    """The floors that the rows of `x` support, in the units that training on them would use.

    With `lipschitz`, each size gets its floor. With `keep` or `max_error`, it gets the least K that could
    reach that target. The sizes default to the powers of two below the number of features.
    """
    target = _target(lipschitz, keep, max_error)
    data = as_dataset(x, stream=True)
    sizes = _sizes(latent_dims, data.values.shape[1])
    fixed_units = max_error is not None or lipschitz is not None
    units, entropy = settle_units(data, scale, entropy, fixed_units=fixed_units)
    if progress is not None:
        progress("Computing floors", 0)
    prepared = prepare_rows(data, test=test, scale=units, split=split, keep_outliers=keep_outliers, seed=seed)
    variance = total_variance(prepared.own_rows)
    sample, caveats = scaled_floors(
        prepared, use_test=test is None, entropy=entropy, assume=assume, seed=seed
    )
    max_error = None if target is None else target.error(np.array([variance]))

    results, notes = [FloorResult(size) for size in sizes], [*data.notes, *caveats]
    if not prepared.independent:
        notes.append(
            "The rows are not independent draws, so no floor can be certified from them: they depend on "
            "each other, repeat too often or too seldom, or were split by time."
        )
    if lipschitz is not None:
        found = sample.floors(sizes, lipschitz)
        results = [_result(floors, max_error) for floors in found]
        notes += _floor_notes([floors.best for floors in found if not floors.trivial])
    if max_error is not None:
        results = [
            replace(result, least_lipschitz=least.value, least_lipschitz_kind=least.kind)
            for result, least in zip(results, sample.least_lipschitz(sizes, max_error), strict=True)
        ]
    return FloorReport(
        rows=data.row_count,
        columns=data.values.shape[1],
        ignored=data.ignored,
        scale=prepared.scaling.kind,
        scale_reason=prepared.scale.why,
        total_variance=variance,
        entropy=entropy,
        lipschitz=lipschitz,
        keep=keep,
        max_error=max_error,
        sizes=tuple(results),
        notes=tuple(notes),
    )


def floors_for_entropy(
    input_dim: int,
    entropy: float,
    latent_dims: Iterable[int] | None = None,
    lipschitz: float | None = None,
    *,
    max_error: float | None = None,
) -> FloorReport:
    """As `find_floors`, for any data of this dimension and entropy: the sharp floor and the paper's."""
    import jax

    from aebound import bounds

    _target(lipschitz, None, max_error)
    require_count("input_dim", input_dim)
    if not math.isfinite(entropy):
        raise InputError(f"entropy must be a finite number of nats, not {entropy}.")
    sizes = _sizes(latent_dims, input_dim)

    def evaluate(log_floor: Callable[..., Any], constants: Any) -> np.ndarray:
        latent, each = np.array(sizes, float), np.full(len(sizes), constants, float)
        # Every printed digit should be right, and float32 gives three.
        with jax.enable_x64(), np.errstate(over="ignore"):
            floors = np.exp(np.asarray(log_floor(float(input_dim), latent, each, entropy)))
        if np.isinf(floors).any():
            raise InputError(
                f"An entropy of {entropy:g} gives floors too large to represent. Give it in nats."
            )
        return floors

    results, notes = [FloorResult(size) for size in sizes], []
    if lipschitz is not None:
        sharp = evaluate(bounds.log_sharp_floor, lipschitz).tolist()
        results = [
            _result(FloorSet(proved=Floor(value, "proved", size, lipschitz, "sharp")), max_error)
            for size, value in zip(sizes, sharp, strict=True)
        ]
        if entropy <= 0:
            paper = evaluate(bounds.log_paper_floor, lipschitz).tolist()
            results = [
                replace(result, paper_floor=value) for result, value in zip(results, paper, strict=True)
            ]
            notes.append(
                "The sharp floor holds for any data of this entropy; the paper's, for data in [0, 1]."
            )
        else:
            notes.append(
                "The paper's floor is left out: it is for data in [0, 1], whose entropy is at most 0."
            )
    if max_error is not None:
        least = least_constants(
            lambda constants: evaluate(bounds.log_sharp_floor, constants) > max_error,
            len(sizes),
            _LIPSCHITZ_REACH,
            _BISECTIONS,
        ).tolist()
        results = [
            replace(result, least_lipschitz=value, least_lipschitz_kind="proved")
            for result, value in zip(results, least, strict=True)
        ]
    why = "the entropy describes the data as it is given"
    return FloorReport(
        None, input_dim, (), "none", why, None, entropy, lipschitz, None, max_error, (*results,), (*notes,)
    )


def _target(lipschitz: float | None, keep: float | None, max_error: float | None) -> Target | None:
    if lipschitz is not None:
        require_positive("lipschitz", lipschitz)
    if keep is not None or max_error is not None:
        return Target.of(keep, max_error)
    if lipschitz is None:
        raise InputError("Give lipschitz for the floors at that K, or keep or max_error for the least K.")
    return None


def _sizes(latent_dims: Iterable[int] | None, input_dim: int) -> list[int]:
    if latent_dims is None:
        return [2**power for power in range(max(1, (input_dim - 1).bit_length()))]
    return sorted_sizes(latent_dims)


def _result(floors: FloorSet, max_error: float | None) -> FloorResult:
    best, sound = floors.best, floors.sound
    return FloorResult(
        best.latent_dim,
        lipschitz=best.lipschitz,
        floor=best.value,
        floor_kind=best.kind,
        floor_method=best.method,
        sound_floor=None if sound is None else sound.value,
        sound_floor_kind=None if sound is None else sound.kind,
        ruled_out=None if max_error is None else sound is not None and sound.value > max_error,
    )


def _floor_notes(floors: Sequence[Floor]) -> list[str]:
    """What each floor rests on, or why it is 0, once for all the sizes that share it."""
    sharing: dict[str, list[int]] = {}
    for floor in floors:
        sharing.setdefault(floor.note, []).append(floor.latent_dim)
    return [f"The floor at {size_ranges(sizes)}: {note}" for note, sizes in sharing.items() if note]
