"""The error that the user asks for."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from aebound._util.arguments import require_positive
from aebound.errors import InputError

DEFAULT_KEEP = 0.95


@dataclass(frozen=True)
class Target:
    """A share of the variance to keep, or an error. Exactly one is set."""

    keep: float | None
    max_error: float | None

    @classmethod
    def of(cls, keep: float | None = None, max_error: float | None = None) -> Target:
        if max_error is not None:
            if keep is not None:
                raise InputError("Give keep or max_error, not both.")
            require_positive("max_error", max_error)
            return cls(None, float(max_error))
        keep = DEFAULT_KEEP if keep is None else keep
        if not isinstance(keep, Real) or not 0 < keep < 1:
            raise InputError(f"keep must be a share above 0 and below 1 (100%), such as 0.95, not {keep!r}.")
        return cls(float(keep), None)

    def allowance(self, baseline: np.ndarray) -> np.ndarray:
        """Each row's part of the allowed error, given its error when the training mean is predicted."""
        return np.full_like(baseline, self.max_error) if self.keep is None else (1 - self.keep) * baseline

    def error(self, baseline: np.ndarray) -> float:
        return self.max_error or float(self.allowance(baseline).mean())
