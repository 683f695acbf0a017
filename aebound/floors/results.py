"""The records that floors are reported in."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["proved", "certified", "estimated"]
KINDS: tuple[Kind, ...] = ("proved", "certified", "estimated")
SOUND_KINDS = ("proved", "certified")


@dataclass(frozen=True)
class Floor:
    """A lower bound on the population's squared error, summed over features.

    Attributes:
        value: The bound, in the squared units of the data.
        kind: "proved" follows from a given entropy, "certified" from independent rows with no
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
        """Whether it may rule out a size or declare overfitting."""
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
        return max(filter(None, (self.proved, self.certified)), key=_value, default=None)

    @property
    def best(self) -> Floor:
        """The largest floor. Where all are 0 it is the estimate, if one was asked for."""
        floors = [floor for floor in (self.proved, self.certified, self.estimated, self.trivial) if floor]
        best = max(floors, key=_value)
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


def _value(floor: Floor) -> float:
    return floor.value
