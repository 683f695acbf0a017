"""What the overfitting monitor says about one epoch."""

from dataclasses import dataclass
from typing import Literal

from aebound.floors.results import Floor

Status = Literal["overfit", "likely", "no evidence"]


@dataclass(frozen=True)
class Verdict:
    """Errors are squared, summed over features and averaged over rows, whatever the monitor was fed.

    Attributes:
        floor: The floor that the training error is below, or else the largest that stands.
        lipschitz: The decoder's constant on the unit box; infinite where the codes have no box.
        best_epoch: The epoch with the least validation error so far.
        task: What the monitored model is for.
    """

    epoch: int
    train_error: float
    floor: Floor | None
    lipschitz: float
    validation_error: float | None
    best_epoch: int | None
    task: str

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
        return self.reconstruction_status

    @property
    def gap(self) -> float | None:
        """The validation error less the training error."""
        return None if self.validation_error is None else self.validation_error - self.train_error

    def __str__(self) -> str:
        sentences = [f"Epoch {self.epoch}: {self.status}.", self._comparison()]
        if self.task != "reconstruction" and self.status != "no evidence":
            sentences.append(f"That the {self.task} overfits with its codes is a hypothesis, not a theorem.")
        if self.validation_error is not None:
            sentences.append(
                f"The validation error is {self.validation_error:.4g} (gap {self.gap:+.3g}), "
                f"and was least at epoch {self.best_epoch}."
            )
        return " ".join(sentences)

    def _comparison(self) -> str:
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
        return f"{error} is {side} {floor} (K = {self.lipschitz:.3g}{confidence})."
