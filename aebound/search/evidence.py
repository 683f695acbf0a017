"""What the validation rows say about each size, and the answer that follows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aebound.data import standard_error
from aebound.search.crossing import find_crossing, predicted_errors
from aebound.search.folds import Folds
from aebound.search.runs import Run, Trainer
from aebound.search.target import Target

_STANDARD_ERRORS = 2
# From this effort on, every power of two is fine-tuned too, for a better curve away from the answer.
_EFFORT_FOR_WHOLE_CURVE = 2


@dataclass(frozen=True, eq=False)
class Candidate:
    """A model at one size, with its error on each validation row. It is plain PCA if there is no `run`."""

    size: int
    row_errors: np.ndarray
    run: Run | None = None
    tuned: bool = False

    @property
    def error(self) -> float:
        return float(self.row_errors.mean())


class Evidence:
    """Trains what is needed to find the smallest of `sizes` that meets the target.

    Args:
        sizes: The ascending sizes that may be the answer.
        shown: Those of them at which the ordered run is measured.
        with_pca: Whether plain PCA may be the answer. It may not when K is limited.
    """

    def __init__(
        self,
        trainer: Trainer,
        folds: Folds,
        target: Target,
        sizes: Sequence[int],
        shown: Sequence[int],
        *,
        with_pca: bool,
    ) -> None:
        self.folds, self.sizes, self.with_pca = folds, sizes, with_pca
        self.allowance = target.allowance(folds.pca_errors(0))
        self.max_error = target.error(folds.pca_errors(0))
        run = trainer.train_ordered(self.max_error)
        self.networks = [
            Candidate(*pair, run) for pair in zip(shown, run.validation_errors(shown), strict=True)
        ]
        self.ordered = {candidate.size: candidate.error for candidate in self.networks}

        def tune(size: int) -> float:
            run = trainer.tune(size)
            self.networks.append(Candidate(size, run.validation_errors([size])[0], run, tuned=True))
            return self.networks[-1].error

        passing = self.smallest(self.max_error)
        self.tuned = find_crossing(sizes, self.ordered, passing, self.max_error, tune, trainer.ordered_share)
        self.answer = self.smallest(self.max_error)
        if self.answer is not None and self.answer not in self.tuned:
            # The returned model should be as good as it can be, not merely good enough.
            self.tuned[self.answer] = tune(self.answer)
        if trainer.options.effort >= _EFFORT_FOR_WHOLE_CURVE:
            for size in shown:
                if size & (size - 1) == 0 and size not in self.tuned:
                    self.tuned[size] = tune(size)
            self.answer = self.smallest(self.max_error)

    def best_network(self, size: int) -> Candidate:
        """A network with fewer units is also one of this size."""
        return min(
            (network for network in self.networks if network.size <= size), key=lambda network: network.error
        )

    def best(self, size: int) -> Candidate:
        network, pca = self.best_network(size), Candidate(size, self.folds.pca_errors(size))
        # Both start as the same function, so a tie within rounding goes to the simpler.
        return pca if self.with_pca and pca.error <= network.error * (1 + 1e-4) else network

    def smallest(self, max_error: float) -> int | None:
        """The smallest size that is known to reach an error."""
        reached = [network.size for network in self.networks if network.error <= max_error]
        if self.with_pca and (by_pca := self.folds.pca_size(max_error)) is not None:
            reached += [size for size in self.sizes if size >= by_pca][:1]
        return min(reached, default=None)

    def closest(self) -> int:
        """Where no size passes: the smallest that is about as good as the best."""
        best = self.best(self.sizes[-1])
        near = best.error + standard_error(best.row_errors, self.folds.units) / 4
        return min(self.smallest(near) or best.size, best.size)

    def unbroken_curve(self) -> np.ndarray:
        """The best validation errors at sizes 0, 1, 2 and on, for as long as the sizes have no gap."""
        sizes = [size for position, size in enumerate(self.ordered, 1) if size == position]
        return np.array([self.folds.pca_curve[0], *(self.best(size).error for size in sizes)])

    def plausible_range(self, answer: int) -> tuple[int, int]:
        """From the first size that could pass, given the validation rows' noise, to the first that must."""
        errors = predicted_errors(self.sizes, self.ordered, self.tuned)
        errors = np.minimum(errors, [self.best(size).error for size in self.sizes])
        # Relative to the answer's own error, since a size with a tenth of the error has a tenth of the noise.
        chosen = self.best(answer)
        scaled = chosen.row_errors * self.max_error / max(chosen.error, 1e-300)
        margin = _STANDARD_ERRORS * standard_error(scaled - self.allowance, self.folds.units)
        sizes = np.asarray(self.sizes)
        low = sizes[errors <= self.max_error + margin].min(initial=answer)
        high = sizes[(errors <= self.max_error - margin) & (sizes >= answer)].min(initial=sizes[-1])
        if high == sizes[-1] == self.folds.pca_size(self.max_error) and self.with_pca:
            # The sizes stop at PCA's answer, and its own curve shows how far the noise could push that.
            high = max(high, self.folds.pca_size(self.max_error - margin) or high)
        return int(low), int(high)
