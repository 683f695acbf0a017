"""Tell when a training error is too good to be true, in any framework's training loop."""

import math
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np

from aebound._util.arguments import require_count
from aebound._util.blocks import total_variance
from aebound.data import Dataset, read_data
from aebound.data.read.in_memory import dense
from aebound.data.split.independence import repeats_are_not_chance
from aebound.errors import InputError
from aebound.floors.noise import Noise
from aebound.floors.policy import Reached
from aebound.floors.proved import EntropyFloors
from aebound.floors.results import Floor, Verdict
from aebound.floors.sample_floors import SampleFloors
from aebound.models.chain_bound import lipschitz_bound
from aebound.models.dense_chain import Activation, as_float64, read_kernels

TASKS = ("reconstruction", "regression", "classification")

# An error this far below one that cannot be beaten is a mistake in the inputs, and not chance or rounding.
_IMPOSSIBLE_SHARE = 0.5
_WIDER = 1.25
_OBSERVED = "It assumes that the constant or the range of codes that you observed is never exceeded."


class OverfitMonitor:
    """Compares each epoch's training error with a floor on the error over new data.

    A training error below a proved or certified floor shows that new data will do worse. One above
    every floor shows nothing, so the monitor never says that all is well.

    Args:
        x: The training rows, scaled as the network sees them. They expose errors in the wrong units, and
            serve `assume`. They certify nothing: their own floors bind their own error too.
        latent_dim: The size of the bottleneck.
        reduction: How the errors that you will pass treat the features: ``"mean"`` (as PyTorch's and
            Keras's losses do) or ``"sum"``. Either way they are squared, and averaged over rows.
        latent_range: The ``(low, high)`` that the encoder's last activation enforces: (0, 1) for a
            sigmoid, (-1, 1) for tanh. None if there is none; then only `noise` gives a verdict
            above "likely".
        held_out: Rows that are not trained on, for certified floors. Like `x`, it may be an array, a
            `Dataset`, a path or a built-in name; none is scaled.
        entropy: The known differential entropy of a row in nats, for a proved floor. Not an estimate.
        noise: The known noise's standard deviation in the units that the network sees, as for
            `SampleFloors`. Its proved floor holds at any K, if the codes are float32 or narrower.
        input_dim: The number of features, where no rows are given.
        task: For "regression" or "classification", pass the errors and weights of a decoder trained on
            the model's detached codes. That the two overfit together is a hypothesis of
            Venkatasubramanian et al. (2025), so no verdict is then above "likely".
        assume, independent, confidence, seed: As for `SampleFloors`. The confidence covers all epochs.
    """

    def __init__(
        self,
        x: Any = None,
        *,
        latent_dim: int,
        reduction: str,
        latent_range: tuple[float, float] | None,
        held_out: Any = None,
        entropy: float | None = None,
        noise: Any = None,
        input_dim: int | None = None,
        task: str = "reconstruction",
        assume: str | None = None,
        independent: bool | None = None,
        confidence: float = 0.95,
        seed: int = 0,
    ) -> None:
        if reduction not in ("mean", "sum"):
            raise InputError(f'reduction must be "mean" or "sum", over features, not {reduction!r}.')
        if task not in TASKS:
            raise InputError(f"task must be one of {', '.join(TASKS)}, not {task!r}.")
        if x is None and held_out is None and ((entropy is None and noise is None) or input_dim is None):
            raise InputError(
                "A floor needs the training rows, held_out rows, or entropy or noise with input_dim."
            )
        require_count("latent_dim", latent_dim)
        self.latent_dim, self.reduction, self.task = int(latent_dim), reduction, task
        self.history: list[Verdict] = []
        # All floors by one method rest on one premise, so they fall together, for good.
        self._refuted: set[tuple[str, str]] = set()
        self._low, self._high = _latent_range(latent_range)
        entropy = None if entropy is None else _number(entropy, "entropy", least=-math.inf)

        given = [read_data(r) if isinstance(r, str | PathLike) else dense(r) for r in (x, held_out)]
        if independent is None and any(isinstance(r, Dataset) and r.known_dependent for r in given):
            independent = False
        # A data set's own entropy is left out: a wrong guess at the network's units would be called proved.
        x, held_out = _rows(given[0], "x"), _rows(given[1], "held_out")
        dims = {rows.shape[1] for rows in (x, held_out) if rows is not None}
        if input_dim is not None:
            require_count("input_dim", input_dim)
            dims.add(int(input_dim))
        if len(dims) > 1:
            raise InputError(f"x, held_out and input_dim disagree on the number of features: {sorted(dims)}.")
        self.input_dim = dims.pop()
        self._noise = _noise(noise, given, (x, held_out), self.input_dim)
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

    def update(
        self,
        train_error: Any,
        *,
        kernels: Iterable[Any] | None = None,
        activations: Iterable[Activation] | None = None,
        layout: str | None = None,
        lipschitz: float | None = None,
        observed_lipschitz: float | None = None,
        validation_error: Any = None,
        codes: Any = None,
        epoch: int | None = None,
    ) -> Verdict:
        """Judge one epoch. Describe the decoder by one of `kernels`, `lipschitz` or `observed_lipschitz`.

        Args:
            train_error: The reconstruction error on all the training rows, with no other loss terms.
            kernels, activations, layout: The decoder, as for `lipschitz_bound`.
            lipschitz: A proved upper bound on its constant, as a function of the codes as they are.
            observed_lipschitz: A measured one, such as a Jacobian's norm. Its floors are only estimates.
            validation_error: The same error on held-out rows.
            codes: Some rows' codes. They are checked against `latent_range`, or stand in for it.
            epoch: By default one more than the last, starting at 1.
        """
        train_error = self._summed(train_error, "train_error")
        if validation_error is not None:
            validation_error = self._summed(validation_error, "validation_error")
        if sum(given is not None for given in (kernels, lipschitz, observed_lipschitz)) != 1:
            raise InputError(
                "Describe the decoder by exactly one of kernels, lipschitz and observed_lipschitz."
            )
        if kernels is not None:
            slope = self._proved_bound(kernels, activations, layout)
        else:
            slope = _number(observed_lipschitz if lipschitz is None else lipschitz, "A Lipschitz constant")
        constant = slope * self._box_side(codes) if slope else 0.0

        floors = self._floors(constant)
        if observed_lipschitz is None and math.isfinite(self._high - self._low):
            least_training_error = max(0.0, self._training_spread - constant * self.latent_dim**0.5 / 2) ** 2
            self._check_possible("training", train_error, least_training_error)
        else:
            floors = [
                replace(f, kind="estimated", confidence=None, note=f"{f.note} {_OBSERVED}") for f in floors
            ]
            if self._noise is not None:
                # The floor from the code's bits rests on nothing that was only observed.
                floors.append(self._noise.floor(self.latent_dim, math.inf))

        if epoch is None:
            epoch = self.history[-1].epoch + 1 if self.history else 1
        verdict = Verdict(epoch, train_error, None, constant, validation_error, None, self.task)
        validated = [
            (v.validation_error, v) for v in (*self.history, verdict) if v.validation_error is not None
        ]
        reached = [Reached(self.latent_dim, v.lipschitz, error) for error, v in validated]
        self._refuted |= {(f.kind, f.method) for f in floors if any(each.refutes(f) for each in reached)}
        sound = [floor.value for floor in floors if floor.is_sound]
        self._check_possible("validation", validation_error, max(sound, default=0.0))
        standing = [floor for floor in floors if self._stands(floor)]
        verdict = replace(
            verdict,
            floor=max(standing, key=lambda f: (f.is_sound and f.value > train_error, f.value), default=None),
            best_epoch=min(validated, key=lambda pair: pair[0])[1].epoch if validated else None,
        )
        self.history.append(verdict)
        return verdict

    @property
    def first_alarm(self) -> Verdict | None:
        """The first "overfit" verdict, or failing that the first "likely" one, whose floor still stands."""
        alarms = (v for status in ("overfit", "likely") for v in self.history if v.status == status)
        return next((alarm for alarm in alarms if alarm.floor and self._stands(alarm.floor)), None)

    def _stands(self, floor: Floor) -> bool:
        return (floor.kind, floor.method) not in self._refuted

    def _summed(self, error: Any, name: str) -> float:
        return _number(error, name) * (self.input_dim if self.reduction == "mean" else 1)

    def _proved_bound(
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
        if (codes := _rows(codes, "codes")) is None:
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
                f"{least:.4g}: check {noise}reduction={self.reduction!r}, latent_range, the decoder "
                "and the scaling."
            )


def _noise(stated: Any, given: list[Any], rows: Iterable[np.ndarray | None], input_dim: int) -> Noise | None:
    """The noise, checked against the first rows that there are."""
    if stated is None or isinstance(stated, Noise):
        return stated
    for source, values in zip(given, rows, strict=True):
        if values is not None:
            if isinstance(source, Dataset):
                return Noise.of(stated, source)
            names = tuple(map(str, getattr(source, "columns", ()))) or None
            return Noise.of(stated, Dataset(values, tuple(np.shape(source)[1:]), names))
    return Noise.unchecked(stated, input_dim)


def _number(value: Any, name: str, least: float = 0.0) -> float:
    try:
        number = as_float64(value).item()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be one number, not {type(value).__name__}.") from error
    if not least <= number < math.inf:
        raise InputError(f"{name} must be a finite number of at least {least:g}, not {number}.")
    return number


def _latent_range(given: Any) -> tuple[float, float]:
    if given is None:
        return -math.inf, math.inf
    if np.shape(given) != (2,) or not given[0] < given[1]:
        raise InputError(
            f"latent_range must be (low, high), or None if nothing confines the codes, not {given!r}."
        )
    return float(given[0]), float(given[1])


def _rows(values: Any, name: str) -> np.ndarray | None:
    if values is None:
        return None
    values = values.values if isinstance(values, Dataset) else values
    try:
        is_plain = isinstance(values, np.ndarray) and values.dtype.kind == "f"
        rows = values if is_plain else as_float64(values)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be an array of real numbers, with one row for each example."
        ) from error
    if rows.ndim < 2 or rows.size == 0 or not np.isfinite([rows.min(), rows.max()]).all():
        raise InputError(
            f"{name} needs finite values in the shape (rows, features); its shape is {rows.shape}."
        )
    return rows.reshape(len(rows), -1)
