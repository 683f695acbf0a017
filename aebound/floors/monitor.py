"""Tell when a network overfits, in any framework's training loop. Nothing here imports JAX."""

import math
from collections.abc import Iterable
from typing import Any

from aebound.errors import InputError
from aebound.floors.results import Verdict
from aebound.floors.trend import Trend
from aebound.floors.watch import FloorWatch
from aebound.floors.watch_inputs import number
from aebound.models.dense_chain import Activation

TASKS = ("reconstruction", "regression", "classification")

_NOT_GIVEN: Any = object()


class OverfitMonitor:
    """Watches for a lasting rise of the validation error, and for a training error below a floor.

    The first needs no argument here, and takes any loss where lower is better. A floor needs rows, an entropy
    or a noise, and then `latent_dim`, `reduction` and `latent_range`, since a wrong guess at a convention
    could give a false alarm. A training error below a proved or certified floor shows that new data will do
    worse. One above every floor shows nothing, so the monitor never says that all is well.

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
        latent_dim: int = _NOT_GIVEN,
        reduction: str = _NOT_GIVEN,
        latent_range: tuple[float, float] | None = _NOT_GIVEN,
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
        if reduction not in ("mean", "sum", _NOT_GIVEN):
            raise InputError(f'reduction must be "mean" or "sum", over features, not {reduction!r}.')
        if task not in TASKS:
            raise InputError(f"task must be one of {', '.join(TASKS)}, not {task!r}.")
        self.task = task
        self.history: list[Verdict] = []
        self._trend = Trend()
        self._least: tuple[float, int] | None = None
        self._watch: FloorWatch | None = None
        if all(given is None for given in (x, held_out, entropy, noise, input_dim, assume)):
            return
        conventions = {"latent_dim": latent_dim, "reduction": reduction, "latent_range": latent_range}
        if missing := [name for name, value in conventions.items() if value is _NOT_GIVEN]:
            raise TypeError(
                f"A floor needs {' and '.join(missing)}. To watch validation errors alone, give no argument."
            )
        self._watch = FloorWatch(
            x,
            held_out,
            latent_dim=latent_dim,
            reduction=reduction,
            latent_range=latent_range,
            entropy=entropy,
            noise=noise,
            input_dim=input_dim,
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
        """Judge one epoch. A floor needs one of `kernels`, `lipschitz` and `observed_lipschitz`.

        Args:
            train_error: The loss. For a floor, the squared error on all training rows, with no other term.
            kernels, activations, layout: The decoder, as for `lipschitz_bound`.
            lipschitz: A proved upper bound on its constant, as a function of the codes as they are.
            observed_lipschitz: A measured one, such as a Jacobian's norm. Its floors are only estimates.
            validation_error: The same error on held-out rows.
            codes: Some rows' codes. They are checked against `latent_range`, or stand in for it.
            epoch: By default one more than the last, starting at 1. An earlier one goes back to that point
                of the run, as when a checkpoint is restored.
        """
        watch, floor, constant = self._watch, None, math.inf
        described = sum(given is not None for given in (kernels, lipschitz, observed_lipschitz))
        if described and watch is None:
            raise InputError(
                "A floor needs the training rows, held_out rows, or entropy or noise with input_dim. "
                "Give those to the monitor, or leave out the decoder."
            )
        train_error = self._error(train_error, "train_error")
        if validation_error is not None:
            validation_error = self._error(validation_error, "validation_error")
        if watch is not None:
            if described > 1 or (not described and validation_error is None):
                raise InputError(
                    "Describe the decoder by exactly one of kernels, lipschitz and observed_lipschitz."
                )
            if kernels is not None:
                constant = watch.on_unit_box(watch.proved_bound(kernels, activations, layout), codes)
            elif described:
                slope = number(observed_lipschitz if lipschitz is None else lipschitz, "A Lipschitz constant")
                constant = watch.on_unit_box(slope, codes)
            observed = observed_lipschitz is not None
            floor = watch.floor(train_error, validation_error, constant, observed=observed)

        if epoch is None:
            epoch = self.history[-1].epoch + 1 if self.history else 1
        if validation_error is not None:
            self._trend.add(epoch, train_error, validation_error)
            if self._least is None or validation_error < self._least[0]:
                self._least = validation_error, epoch
        verdict = Verdict(
            epoch,
            train_error,
            floor,
            constant,
            validation_error,
            self.best_epoch,
            self.task,
            rising=self._trend.rising,
            sought_floor=watch is not None,
        )
        self.history.append(verdict)
        return verdict

    @property
    def best_epoch(self) -> int | None:
        """The epoch with the least validation error so far."""
        return None if self._least is None else self._least[1]

    @property
    def first_alarm(self) -> Verdict | None:
        """The first "overfit" verdict; failing that "likely", and then "validation rising".

        It passes over a floor that was refuted, and a rise after which some epoch did better than ever.
        """
        statuses = ("overfit", "likely", "validation rising")
        alarms = (verdict for status in statuses for verdict in self.history if verdict.status == status)
        return next(filter(self._stands, alarms), None)

    def _stands(self, alarm: Verdict) -> bool:
        if alarm.status == "validation rising":
            return alarm.best_epoch == self.best_epoch
        return self._watch is not None and alarm.floor is not None and self._watch.stands(alarm.floor)

    def _error(self, value: Any, name: str) -> float:
        return number(value, name, -math.inf) if self._watch is None else self._watch.summed(value, name)
