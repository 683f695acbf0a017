"""Floors for a list of sizes, with no training; and the reverse, the least K that could reach a target."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from aebound._util.arguments import require_count
from aebound._util.spelling import option
from aebound._util.wording import size_ranges
from aebound.data import read_data
from aebound.data.prepare import RowOptions
from aebound.errors import InputError
from aebound.floors.policy import lenient_target, ruling_out
from aebound.floors.proved import EntropyFloors
from aebound.floors.results import NOISE_METHODS, Floor, FloorSet, LeastLipschitz
from aebound.floors.scaled import scaled_floors
from aebound.jobs.request import floor_target, sorted_sizes
from aebound.jobs.rows import AS_GIVEN, row_variances, rows_and_entropy, what_was_read
from aebound.report.findings import FloorResult
from aebound.report.reports import FloorReport


def find_floors(
    x: Any,
    latent_dims: Iterable[int] | None = None,
    lipschitz: float | None = None,
    *,
    keep: float | None = None,
    max_error: float | None = None,
    entropy: float | None = None,
    noise: Any = None,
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
    With `noise`, in the data's own units, the floors need no `lipschitz`: they are then for float32 codes.
    """
    target = floor_target(lipschitz, keep, max_error, noise)
    data = read_data(x, stream=True)
    sizes = _sizes(latent_dims, data.values.shape[1])
    if progress is not None:
        progress("Computing floors", 0)
    prepared, entropy = rows_and_entropy(
        data,
        RowOptions(scale, split, keep_outliers, seed),
        test=test,
        entropy=entropy,
        fixed_units=max_error is not None or lipschitz is not None,
    )
    squares = row_variances(prepared.own_rows)
    variance = float(squares.mean())
    sample, caveats = scaled_floors(
        prepared, use_test=test is None, entropy=entropy, noise=noise, assume=assume, seed=seed
    )
    max_error = None if target is None else target.error(np.array([variance]))

    results, notes = [FloorResult(size) for size in sizes], [*prepared.data.notes, *caveats]
    if not prepared.independent:
        notes.append(
            "The rows are not independent draws, so no floor can be certified from them: they depend on "
            "each other, repeat too often or too seldom, or were split by time. If they are only sorted or "
            f"dated, give {option('split', 'random')}."
        )
    lenient, forbidden = max_error, None
    if target is not None and target.keep is not None:
        # Test rows from elsewhere are not among these rows.
        units = np.concatenate([prepared.units, prepared.test_units])[: len(squares)]
        lenient = lenient_target(target.allowance(squares), units)
    if sample.noise is not None and lenient is not None:
        forbidden = sample.noise.forbids(lenient)
    if lipschitz is not None or noise is not None:
        found = sample.floors(sizes, lipschitz or math.inf)
        results = [_result(floors, lenient) for floors in found]
        best = [floors.best for floors in found if not floors.trivial]
        notes += _floor_notes([each for each in best if not (each.value and each.method in NOISE_METHODS)])
    if lenient is not None:
        results = _with_least(results, sample.least_lipschitz(sizes, lenient))
    return FloorReport(
        **what_was_read(prepared),
        total_variance=variance,
        entropy=entropy,
        lipschitz=lipschitz,
        keep=keep,
        max_error=max_error,
        noise_forbids=forbidden,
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
    floor_target(lipschitz, None, max_error)
    require_count("input_dim", input_dim)
    if not math.isfinite(entropy):
        raise InputError(f"entropy must be a finite number of nats, not {entropy}.")
    sizes = _sizes(latent_dims, input_dim)

    known = EntropyFloors(input_dim, entropy)
    results, notes = [FloorResult(size) for size in sizes], []
    if lipschitz is not None:
        results = [_result(floors, max_error) for floors in known.floors(sizes, lipschitz)]
        if entropy <= 0:
            paper = known.values("paper", sizes, lipschitz).tolist()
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
        results = _with_least(results, known.least_lipschitz(sizes, max_error))
    return FloorReport(
        rows=None,
        columns=input_dim,
        ignored=(),
        scale=AS_GIVEN.kind,
        scale_reason=AS_GIVEN.why,
        total_variance=None,
        entropy=entropy,
        lipschitz=lipschitz,
        keep=None,
        max_error=max_error,
        sizes=tuple(results),
        notes=tuple(notes),
    )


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
        ruled_out=None if max_error is None else ruling_out(floors, max_error) is not None,
    )


def _with_least(results: Sequence[FloorResult], constants: Sequence[LeastLipschitz]) -> list[FloorResult]:
    return [
        replace(result, least_lipschitz=least.value, least_lipschitz_kind=least.kind)
        for result, least in zip(results, constants, strict=True)
    ]


def _floor_notes(floors: Sequence[Floor]) -> list[str]:
    """What each floor rests on, or why it is 0, once for all the sizes that share it."""
    sharing: dict[str, list[int]] = {}
    for floor in floors:
        sharing.setdefault(floor.note, []).append(floor.latent_dim)
    return [f"The floor at {size_ranges(sizes)}: {note}" for note, sizes in sharing.items() if note]
