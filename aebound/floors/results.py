"""The records that floors, and the overfitting monitor's verdicts, are reported in."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Literal

Kind = Literal["proved", "certified", "estimated"]
KINDS: tuple[Kind, ...] = ("proved", "certified", "estimated")
SOUND_KINDS: tuple[Kind, ...] = ("proved", "certified")
NOISE_METHOD, BITS_METHOD = NOISE_METHODS = ("noise", "noise-bits")

_VALUE = attrgetter("value")

Status = Literal["overfit", "likely", "validation rising", "no evidence"]


@dataclass(frozen=True)
class Floor:
    """A lower bound on the population's squared error, summed over features.

    Attributes:
        value: The bound, in the squared units of the data.
        kind: "proved" follows from a given entropy or noise, "certified" from independent rows with no
            model, and "estimated" from a model that the user named, which may be wrong.
        latent_dim: The size of the bottleneck.
        lipschitz: The bound holds for decoders with at most this constant on the unit box.
        method: Which inequality or model gave the value.
        confidence: The chance that a certified floor holds; None for the other kinds.
        note: What the floor rests on, or why it is 0.
    """

    value: float
    kind: Kind
    latent_dim: int
    lipschitz: float
    method: str
    confidence: float | None = None
    note: str = ""

    @property
    def is_sound(self) -> bool:
        """Whether it is proved or certified, and so may rule out a size or declare overfitting."""
        return self.kind in SOUND_KINDS


@dataclass(frozen=True)
class FloorSet:
    """The largest floor of each kind for one size and K; None for a kind that does not apply.

    Where none applies, `trivial` is the floor of 0, with a note that says why there is no other.
    """

    proved: Floor | None = None
    certified: Floor | None = None
    estimated: Floor | None = None
    trivial: Floor | None = None

    @classmethod
    def zero(cls, latent_dim: int, lipschitz: float, why: str) -> FloorSet:
        """The set where no kind applies."""
        return cls(trivial=Floor(0.0, "proved", latent_dim, lipschitz, "trivial", note=why))

    @property
    def sound(self) -> Floor | None:
        """The largest floor that may rule out a size; None for dependent rows of unknown entropy."""
        return max(filter(None, (self.proved, self.certified)), key=_VALUE, default=None)

    @property
    def best(self) -> Floor:
        """The largest floor. Where all are 0 it is the estimate, if one was asked for."""
        floors = [floor for floor in (self.proved, self.certified, self.estimated, self.trivial) if floor]
        best = max(floors, key=_VALUE)
        return best if best.value > 0 else self.estimated or best


@dataclass(frozen=True)
class LeastLipschitz:
    """No decoder with a constant below `value` reaches `max_error` at this size.

    It is 0 where the floors rule out no decoder. `kind`, `method` and `confidence` are those of
    the floor that rules out the constants just below it.
    """

    value: float
    kind: Kind
    latent_dim: int
    max_error: float
    method: str
    confidence: float | None = None


@dataclass(frozen=True)
class Verdict:
    """With `sought_floor`, errors are summed over features, whatever the monitor was fed; else as given.

    Attributes:
        floor: The floor that the training error is below, or else the largest that stands.
        lipschitz: The decoder's constant on the unit box; infinite where the codes have no box.
        best_epoch: The epoch with the least validation error so far.
        task: What the monitored model is for.
        rising: Whether the validation error has risen for good. A floor's alarm comes first in `status`.
    """

    epoch: int
    train_error: float
    floor: Floor | None
    lipschitz: float
    validation_error: float | None
    best_epoch: int | None
    task: str
    rising: bool = False
    sought_floor: bool = True

    @property
    def reconstruction_status(self) -> Status:
        """The status of the autoencoder, which for a supervised task is not the model that matters."""
        if self.floor is None or self.train_error >= self.floor.value:
            return "no evidence"
        return "overfit" if self.floor.is_sound else "likely"

    @property
    def status(self) -> Status:
        """Only a proved or certified floor gives "overfit", and only for reconstruction."""
        if self.task != "reconstruction" and self.reconstruction_status == "overfit":
            return "likely"
        if self.rising and self.reconstruction_status == "no evidence":
            return "validation rising"
        return self.reconstruction_status

    @property
    def gap(self) -> float | None:
        """The validation error less the training error."""
        return None if self.validation_error is None else self.validation_error - self.train_error

    def __str__(self) -> str:
        sentences = [f"Epoch {self.epoch}: {self.status}.", self._comparison()]
        if self.floor and self.floor.value and self.floor.method in NOISE_METHODS:
            sentences.append(self.floor.note)
        if self.task != "reconstruction" and self.reconstruction_status != "no evidence":
            sentences.append(f"That the {self.task} overfits with its codes is a hypothesis, not a theorem.")
        if self.validation_error is not None:
            sentences.append(
                f"The validation error is {self.validation_error:.4g} (gap {self.gap:+.3g}), "
                f"and was least at epoch {self.best_epoch}."
            )
        elif self.rising:
            sentences.append(f"The validation error was least at epoch {self.best_epoch}.")
        elif not self.sought_floor and self.best_epoch is None:
            sentences.append("An alarm needs validation_error.")
        return " ".join(sentences)

    def _comparison(self) -> str:
        if not self.sought_floor:
            return f"The training error is {self.train_error:.4g}."
        value = self.floor.value if self.floor else 0.0
        # A first alarm is only just below its floor, so show enough digits to tell the two apart.
        digits = next((n for n in range(4, 10) if f"{self.train_error:.{n}g}" != f"{value:.{n}g}"), 4)
        error = f"The training error, {self.train_error:.{digits}g} summed over features,"
        if self.floor is None and self.lipschitz < float("inf"):
            return f"{error} has no floor, which takes a known entropy or independent held-out rows."
        if self.floor is None or value == 0:
            return f"{error} has no floor to be compared with at K = {self.lipschitz:.3g}."
        side = "not below" if self.reconstruction_status == "no evidence" else "below"
        confidence = f", {self.floor.confidence * 100:g}% confidence" if self.floor.confidence else ""
        floor = f"the {self.floor.kind} floor of {value:.{digits}g}"
        limit = "any K" if self.floor.method == BITS_METHOD else f"K = {self.lipschitz:.3g}"
        return f"{error} is {side} {floor} ({limit}{confidence})."
