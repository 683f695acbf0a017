"""What the user asks for: a target and latent sizes. Checking it loads nothing heavier than NumPy."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from aebound._util.arguments import require_count, require_positive
from aebound._util.spelling import option
from aebound.errors import InputError

DEFAULT_KEEP = 0.95
SIGNAL = "signal"


@dataclass(frozen=True)
class Target:
    """A share of the variance to keep, or an error. With neither, the target is the signal size."""

    keep: float | None
    max_error: float | None

    @classmethod
    def of(cls, keep: float | str | None = None, max_error: float | None = None) -> Target:
        if max_error is not None:
            if keep is not None:
                raise InputError(f"Give {option('keep')} or {option('max_error')}, not both.")
            require_positive("max_error", max_error)
            return cls(None, float(max_error))
        if isinstance(keep, str) and keep == SIGNAL:
            return cls(None, None)
        keep = DEFAULT_KEEP if keep is None else keep
        if not isinstance(keep, Real) or not 0 < keep < 1:
            raise InputError(
                f"keep must be a share between 0 and 1, such as 0.95, or {SIGNAL!r}, not {keep!r}."
            )
        return cls(float(keep), None)

    @property
    def is_signal(self) -> bool:
        return self.keep is None and self.max_error is None

    def allowance(self, baseline: np.ndarray) -> np.ndarray:
        """Each row's part of the allowed error, given its error when the training mean is predicted."""
        return (
            np.full_like(baseline, self.max_error or 0) if self.keep is None else (1 - self.keep) * baseline
        )

    def error(self, baseline: np.ndarray) -> float:
        return self.max_error or float(self.allowance(baseline).mean())


def sorted_sizes(latent_dims: Iterable[int]) -> list[int]:
    """The distinct sizes, ascending."""
    sizes = (
        list(latent_dims)
        if isinstance(latent_dims, Iterable) and not isinstance(latent_dims, str)
        else [latent_dims]
    )
    if not sizes:
        raise InputError("latent_dims is empty: list the sizes to choose from.")
    for size in sizes:
        require_count("A latent size", size)
    return sorted(set(map(int, sizes)))


def check_entropy_units(entropy: float | None, scale: str | None) -> None:
    if entropy is not None and scale not in (None, "none"):
        raise InputError(
            f"{option('entropy')} describes the data as it is given, so it cannot go with "
            f"{option('scale', scale)}."
        )


def check_signal_request(target: Target, **given: object) -> None:
    """The signal size is read off the whole ladder, as it is freely trained."""
    for name, value in given.items():
        if target.is_signal and value is not None:
            raise InputError(f"{option('keep', SIGNAL)} cannot go with {option(name)}.")


def floor_target(
    lipschitz: float | None, keep: float | None, max_error: float | None, noise: object = None
) -> Target | None:
    """Floors need a K, a target or a noise."""
    if lipschitz is not None:
        require_positive("lipschitz", lipschitz)
    if keep is not None or max_error is not None:
        if (target := Target.of(keep, max_error)).is_signal:
            raise InputError("A floor's target is a share or an error. Only size finds the signal size.")
        return target
    if lipschitz is None and noise is None:
        raise InputError(
            f"Give {option('lipschitz')} for the floors at that K, or {option('keep')} or "
            f"{option('max_error')} for the least K."
        )
    return None
