"""The floors that the overfitting monitor compares one run's errors with."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from aebound._util.arguments import require_count
from aebound._util.blocks import total_variance
from aebound.data import Dataset
from aebound.data.split.independence import repeats_are_not_chance
from aebound.errors import InputError
from aebound.floors.policy import Reached
from aebound.floors.proved import EntropyFloors
from aebound.floors.results import Floor
from aebound.floors.sample_floors import SampleFloors
from aebound.floors.watch_inputs import checked_noise, finite_rows, latent_limits, number, read_rows
from aebound.models.chain_bound import lipschitz_bound
from aebound.models.dense_chain import Activation, read_kernels

# An error this far below one that cannot be beaten is a mistake in the inputs, and not chance or rounding.
_IMPOSSIBLE_SHARE = 0.5
_WIDER = 1.25
_OBSERVED = "It assumes that the constant or the range of codes that you observed is never exceeded."


class FloorWatch:
    """The arguments are those of `OverfitMonitor`. The methods take errors that are summed over features."""

    def __init__(
        self,
        x: Any,
        held_out: Any,
        *,
        latent_dim: int,
        reduction: str,
        latent_range: tuple[float, float] | None,
        entropy: float | None,
        noise: Any,
        input_dim: int | None,
        assume: str | None,
        independent: bool | None,
        confidence: float,
        seed: int,
    ) -> None:
        if x is None and held_out is None and ((entropy is None and noise is None) or input_dim is None):
            raise InputError(
                "A floor needs the training rows, held_out rows, or entropy or noise with input_dim."
            )
        require_count("latent_dim", latent_dim)
        self.latent_dim, self._reduction = int(latent_dim), reduction
        # Only the validation errors that no other matches at as low a K.
        self._reached: list[Reached] = []
        # All floors by one method rest on one premise, so they fall together, for good.
        self._refuted: set[tuple[str, str]] = set()
        self._low, self._high = latent_limits(latent_range)
        entropy = None if entropy is None else number(entropy, "entropy", -math.inf, finite=False)

        given = [read_rows(rows) for rows in (x, held_out)]
        if independent is None and any(isinstance(r, Dataset) and r.known_dependent for r in given):
            independent = False
        # A data set's own entropy is left out: a wrong guess at the network's units would be called proved.
        x, held_out = finite_rows(given[0], "x"), finite_rows(given[1], "held_out")
        dims = {rows.shape[1] for rows in (x, held_out) if rows is not None}
        if input_dim is not None:
            require_count("input_dim", input_dim)
            dims.add(int(input_dim))
        if len(dims) > 1:
            raise InputError(f"x, held_out and input_dim disagree on the number of features: {sorted(dims)}.")
        self.input_dim = dims.pop()
        self._noise = checked_noise(noise, given, (x, held_out), self.input_dim)
        self._training_spread = 0.0 if x is None else math.sqrt(total_variance(x))
        if (
            x is not None
            and held_out is not None
            and total_variance(held_out) > (_WIDER * self._training_spread) ** 2
        ):
            # They are in other units or from another population, so their floors say nothing about x.
            held_out = None
        if held_out is None:
            independent = False
        elif independent is None and x is not None and repeats_are_not_chance(x):
            # The held-out rows may be too few to show it.
            independent = False
        self._known: EntropyFloors | SampleFloors | None
        if (rows := x if held_out is None else held_out) is None:
            self._known = None if entropy is None else EntropyFloors(self.input_dim, entropy)
        else:
            self._known = SampleFloors(
                rows,
                entropy=entropy,
                assume=assume,
                independent=independent,
                confidence=confidence,
                seed=seed,
            )

    def summed(self, error: Any, name: str) -> float:
        return number(error, name) * (self.input_dim if self._reduction == "mean" else 1)

    def on_unit_box(self, slope: float, codes: Any) -> float:
        """K, for a decoder with this constant on the codes as they are."""
        return slope * self._box_side(codes) if slope else 0.0

    def floor(
        self, train_error: float, validation_error: float | None, constant: float, *, observed: bool
    ) -> Floor | None:
        """The floor that the training error is below, or else the largest that stands."""
        floors = self._floors(constant)
        if not observed and math.isfinite(self._high - self._low):
            least_training_error = max(0.0, self._training_spread - constant * self.latent_dim**0.5 / 2) ** 2
            self._check_possible("training", train_error, least_training_error)
        else:
            floors = [
                replace(f, kind="estimated", confidence=None, note=f"{f.note} {_OBSERVED}") for f in floors
            ]
            if self._noise is not None:
                # The floor from the code's bits rests on nothing that was only observed.
                floors.append(self._noise.floor(self.latent_dim, math.inf))

        reached = self._reached
        if validation_error is not None:
            reached = _unmatched([*reached, Reached(self.latent_dim, constant, validation_error)])
        self._refuted |= {(f.kind, f.method) for f in floors if any(each.refutes(f) for each in reached)}
        sound = [floor.value for floor in floors if floor.is_sound]
        self._check_possible("validation", validation_error, max(sound, default=0.0))
        self._reached = reached
        standing = filter(self.stands, floors)
        return max(standing, key=lambda f: (f.is_sound and f.value > train_error, f.value), default=None)

    def stands(self, floor: Floor) -> bool:
        return (floor.kind, floor.method) not in self._refuted

    def proved_bound(
        self, kernels: Iterable[Any], activations: Iterable[Activation] | None, layout: str | None
    ) -> float:
        if activations is None or layout is None:
            raise InputError(
                'kernels need activations and layout: "in_out" (Flax, Keras) or "out_in" (PyTorch).'
            )
        matrices = read_kernels(kernels, layout)
        ends = matrices[0].shape[1], matrices[-1].shape[0]
        if ends != (self.latent_dim, self.input_dim):
            raise InputError(
                f"In layout {layout!r} the kernels map {ends[0]} values to {ends[1]}, but the decoder maps "
                f"{self.latent_dim} to {self.input_dim}: pass exactly its kernels, in their own layout."
            )
        # Square kernels hide a wrong layout, so they get the bound that transposing does not change.
        square = all(len(matrix) == len(matrix.T) for matrix in matrices)
        return lipschitz_bound(
            matrices, activations, layout="out_in", method="spectral" if square else "tightest"
        )

    def _box_side(self, codes: Any) -> float:
        side = self._high - self._low
        if (codes := finite_rows(codes, "codes")) is None:
            return side
        if codes.shape[1] != self.latent_dim:
            raise InputError(f"The codes have {codes.shape[1]} units, but latent_dim is {self.latent_dim}.")
        if codes.min() < self._low or codes.max() > self._high:
            raise InputError(
                f"The codes run from {codes.min():.4g} to {codes.max():.4g}, outside latent_range: "
                "give the range that the encoder enforces, or None."
            )
        return side if math.isfinite(side) else float(np.ptp(codes, axis=0).max())

    def _floors(self, constant: float) -> list[Floor]:
        of_noise = [] if self._noise is None else [self._noise.floor(self.latent_dim, constant)]
        if constant == math.inf or self._known is None:
            return of_noise
        (found,) = self._known.floors([self.latent_dim], constant)
        return [floor for floor in (*of_noise, found.proved, found.certified, found.estimated) if floor]

    def _check_possible(self, name: str, error: float | None, least: float) -> None:
        if error is not None and error < _IMPOSSIBLE_SHARE * least:
            noise = "" if self._noise is None else "noise, "
            raise InputError(
                f"A {name} error of {error:.4g}, summed over features, is impossible where the least is "
                f"{least:.4g}: check {noise}reduction={self._reduction!r}, latent_range, the decoder "
                "and the scaling."
            )


def _unmatched(reached: list[Reached]) -> list[Reached]:
    kept: list[Reached] = []
    for each in sorted(reached):
        if not kept or each.error < kept[-1].error:
            kept.append(each)
    return kept
