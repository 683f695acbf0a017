"""Which rows may give floors, once a scaling has been fitted to some of them."""

from functools import partial
from typing import Any

import numpy as np

from aebound._util.spelling import option
from aebound.data import Dataset, Scaling
from aebound.data.gaps import complete_rows
from aebound.data.prepare import PreparedRows
from aebound.data.split.copies import first_copies
from aebound.floors.noise import Noise
from aebound.floors.sample_floors import SampleFloors

# Where the training rows stand for less of the population than this, held-out rows do better.
_USEFUL_SHARE = 0.5
_NEGLIGIBLE_SHARE = 0.01
_ENOUGH_HELD_OUT = 500
_RISK = 0.05
_AUTO_OUTCOMES = 3


def scaled_floors(
    prepared: PreparedRows,
    *,
    use_test: bool = False,
    entropy: float | None = None,
    noise: Any = None,
    assume: str | None = None,
    seed: int = 0,
) -> tuple[SampleFloors, list[str]]:
    """The floors in the units of `prepared`, and a note if fitting those units weakened them.

    A scaling flatters the rows that it was fitted on: every rare column that it stretches has a value
    among them. With `use_test`, test rows that were set aside from the same data count too.
    `noise` is in the data's own units, and adds notes on what its floors assume.
    """
    known = None if noise is None else Noise.scaled(noise, prepared)
    floors, notes = _from_rows(prepared, use_test, seed, entropy=entropy, noise=known, assume=assume)
    return floors, notes if known is None else [*notes, *known.notes]


def _from_rows(
    prepared: PreparedRows, use_test: bool, seed: int, **given: Any
) -> tuple[SampleFloors, list[str]]:
    kind = prepared.scaling.kind

    def floors_of(rows: np.ndarray, **known: Any) -> SampleFloors:
        # Where the rows chose the scaling, the floors must hold under each that they could have chosen.
        known["confidence"] = 1 - _RISK / (_AUTO_OUTCOMES if prepared.scale.from_rows else 1)
        # As a `Dataset`, the rows are not checked a second time.
        return SampleFloors(Dataset(rows, rows.shape[1:]), seed=seed, **given, **known)

    as_drawn = partial(thin_copies, prepared=prepared, seed=seed)
    usable = prepared.own_rows if use_test else prepared.rows
    filled = prepared.data.filled is not None
    if filled and prepared.data.masked:
        note = (
            "Floors come from the complete rows alone, and are 0 without them. None is certified, since "
            "those rows may differ from the others."
        )
        return floors_of(complete_rows(usable), independent=False), [note]
    # One unit for all columns does no harm: floors hold for every K at once, and scale with its square.
    if kind in ("none", "shared") and not filled:
        rows = usable if use_test else prepared.training
        return floors_of(as_drawn(rows), independent=prepared.independent), []

    small = len(usable) - len(prepared.training) < _ENOUGH_HELD_OUT and not filled
    if kind in ("standard", "grouped") and prepared.independent and small:
        rows = as_drawn(_in_unseen_units(usable, prepared, seed))
        if len(rows) >= 2:
            return floors_of(rows, independent=True), []

    by_extremes = kind == "minmax" and not filled
    inner = floors_of(
        as_drawn(prepared.training), independent=prepared.independent and by_extremes, own_range=True
    )
    enough = inner.share >= _USEFUL_SHARE
    if enough and (by_extremes or not prepared.independent):
        return inner, []

    cause = "Missing values were filled from" if filled else f"The {kind} scaling was fitted to"
    cause += " the training rows"
    if by_extremes:
        cause += ", and too many of them hold a column's least or greatest value"
    which = "the floors" if given["noise"] is None else "the certified floors"
    shared, unscaled = option("scale", "shared"), option("scale", "none")
    remedy = "" if filled else f" With {shared} or {unscaled}, {which} can use all the training rows."
    unseen = usable[len(prepared.training) :]
    if len(unseen) >= 2 and len(unseen := as_drawn(unseen)) >= 2:
        note = f"{cause}, so {which} come from the {len(unseen):,} rows that were held out.{remedy}"
        return floors_of(unseen, independent=prepared.independent), [note]
    if inner.share < _NEGLIGIBLE_SHARE:
        return inner, [f"{cause}, so {which} are 0, or nearly.{remedy}"]
    if inner.independent:
        each = "each floor" if given["noise"] is None else "each certified floor"
        return inner, [f"{cause}, so {each} is only {inner.share:.0%} of what the other rows show.{remedy}"]
    return inner, [f"{cause}, so no floor can be certified from them.{remedy}"]


def _in_unseen_units(rows: np.ndarray, prepared: PreparedRows, seed: int) -> np.ndarray:
    """The scaled `rows`, less a third of the training rows, in units that this third alone decides.

    One factor then shrinks them until no column is larger than it was, so their floors hold for `rows`.
    """
    count = len(prepared.training)
    deciding = np.random.default_rng(seed).permutation(count)[: -(-count // 3)]
    original = prepared.scaling.invert(rows[deciding])
    span = Scaling.fit(original, prepared.scaling.kind, prepared.data.feature_shape).span
    weights = np.divide(prepared.scaling.span, span, out=np.zeros_like(span), where=span > 0)
    return np.delete(rows, deciding, axis=0) * (weights / (weights.max() or 1)).astype(np.float32)


def thin_copies(rows: np.ndarray, prepared: PreparedRows, seed: int) -> np.ndarray:
    """A split keeps a row's copies together, so one side has more than its due. This leaves it its due."""
    due = len(rows) / len(prepared.data.values)
    if due == 1 or not prepared.independent:
        return rows
    kept = np.random.default_rng(seed).random(len(rows)) < due
    kept[first_copies(rows)] = True
    return rows if kept.all() else rows[kept]
