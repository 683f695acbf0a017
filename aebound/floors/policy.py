"""What a floor may rule out, and what refutes a floor."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from aebound._util.spelling import option
from aebound.data import standard_error
from aebound.errors import InputError
from aebound.floors.results import KINDS, NOISE_METHODS, Floor, FloorSet

# How far a held-out error may fall below the population's by luck.
_STANDARD_ERRORS = 6
# Fewer rows, or fewer groups of them, give no reliable standard error.
_FEWEST_ROWS = 30
_TARGET_STANDARD_ERRORS = 3


def lenient_target(allowance: np.ndarray, units: np.ndarray) -> float:
    """The error to rule out against, from each row's part of it, which is only known from a sample."""
    return float(allowance.mean()) + _TARGET_STANDARD_ERRORS * standard_error(allowance, units)


def ruling_out(floors: FloorSet, max_error: float) -> Floor | None:
    """The floor that shows `max_error` to be out of reach, if any. An estimate never does.

    A proof that is enough says more than a higher floor that holds with 95% confidence.
    """
    return next((f for f in (floors.proved, floors.certified) if f and f.value > max_error), None)


class Reached(NamedTuple):
    """A mean error on held-out rows, reached by a decoder whose constant is at most `lipschitz`.

    With no standard error it is taken at face value. It is `conclusive` if neither luck nor an unusual
    choice of rows can explain it.
    """

    latent_dim: int
    lipschitz: float
    error: float
    standard_error: float = 0.0
    conclusive: bool = False

    @classmethod
    def on_rows(
        cls,
        latent_dim: int,
        lipschitz: float,
        row_errors: np.ndarray,
        units: np.ndarray | None = None,
        *,
        typical: bool = True,
    ) -> Reached:
        """From each row's error. Rows of one unit may depend on each other. The latest are not `typical`."""
        spread = standard_error(row_errors, units) if len(row_errors) >= _FEWEST_ROWS else math.inf
        count = len(row_errors if units is None else np.unique(units))
        return cls(latent_dim, lipschitz, float(row_errors.mean()), spread, typical and count >= _FEWEST_ROWS)

    def refutes(self, floor: Floor) -> bool:
        """Whether the floor covers this decoder, and is above its error.

        A proved or certified floor is about the population, so an error a little below it is luck.
        An estimate gets no such margin, since nothing vouches for its model.
        """
        covered = self.latent_dim <= floor.latent_dim and self.lipschitz <= floor.lipschitz
        luck = _STANDARD_ERRORS * self.standard_error if floor.is_sound else 0.0
        return covered and self.error + luck < floor.value


def standing(floor_sets: Sequence[FloorSet], reached: Iterable[Reached]) -> tuple[list[FloorSet], list[str]]:
    """The sets without the kinds of floor that the errors refute, and a note for each such kind.

    All floors of a kind rest on one thing (an entropy, a confidence bound or a model), so they fall
    together. A set with nothing left gets the floor of 0.

    Raises:
        InputError: If a conclusive error refutes a proved floor, for then the given entropy
            or noise is wrong. Any other only withdraws the proved floors.
    """
    errors, sets, notes = list(reached), list(floor_sets), []
    for kind in KINDS:
        floors = [floor for each in sets if (floor := getattr(each, kind))]
        refuted = [(floor, each) for floor in floors for each in errors if each.refutes(floor)]
        if not refuted:
            continue
        for floor, each in refuted:
            if kind == "proved" and each.conclusive:
                raise InputError(
                    f"{_premise(floor)} is too high for this data: it implies an error of at least "
                    f"{floor.value:.4g} at size {floor.latent_dim}, and a model reached {each.error:.4g} "
                    "on held-out rows."
                )
        size = min(floor.latent_dim for floor, _ in refuted)
        note = f"The {kind} floors are withdrawn: held-out rows reached a lower error at size {size}."
        notes.append(f"{note} Check {_premise(refuted[0][0])}." if kind == "proved" else note)
        sets = [_without(each, kind, notes[-1]) for each in sets]
    return sets, notes


def _premise(proved: Floor) -> str:
    return option("noise" if proved.method in NOISE_METHODS else "entropy")


def _without(floors: FloorSet, kind: str, note: str) -> FloorSet:
    rest = replace(floors, **{kind: None})
    if rest != FloorSet():
        return rest
    return FloorSet.zero(floors.best.latent_dim, floors.best.lipschitz, note)
