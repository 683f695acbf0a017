"""What the user asks for: a target and latent sizes. Checking it loads nothing heavier than NumPy."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from aebound._util.arguments import check_metric, require_count, require_positive
from aebound._util.spelling import option, read_option
from aebound.errors import InputError

DEFAULT_KEEP = 0.95
SIGNAL = "signal"
_REFUSED = {
    # It is read off the whole ladder, as that is freely trained.
    SIGNAL: ("latent_dims", "lipschitz"),
    # Floors are about reconstructions, and a trainer gives nothing else.
    "recall": ("lipschitz", "entropy", "noise", "assume", "trainer"),
    "predict": ("trainer",),
    # A score is given positions among the rows of the data.
    "score": ("test",),
}
DEFAULT_RECALL = 0.9

# From a model, and the positions of its training rows and of held-out rows, to a number. Higher is better.
type Score = Callable[[Any, np.ndarray, np.ndarray], float]


@dataclass(frozen=True, eq=False)
class Target:
    """What a size has to reach. `kind` is `error`, `signal`, `recall`, `score` or `predict`.

    Attributes:
        keep, max_error: For the kind `error`, one of the two.
        least: The least recall or score.
        predict: A column's name, or a value for each row.
        metric: What the codes are trained for, if they are for a search.
    """

    kind: str
    keep: float | None = None
    max_error: float | None = None
    least: float = 0.0
    score: Score | None = None
    predict: Any = None
    metric: str | None = None

    @classmethod
    def of(
        cls,
        keep: float | str | None = None,
        max_error: float | None = None,
        *,
        recall: float | None = None,
        metric: str | None = None,
        score: Score | None = None,
        min_score: float | None = None,
        predict: Any = None,
    ) -> Target:
        kinds = {"keep": keep, "max_error": max_error, "recall": recall, "score": score, "predict": predict}
        given = [option(name) for name, value in kinds.items() if value is not None]
        if len(given) > 1:
            raise InputError(f"Give {given[0]} or {given[1]}, not both.")
        if metric is not None:
            check_metric(metric)
            if keep is not None or max_error is not None:
                raise InputError(f"{option('metric')} goes with {option('recall')}, not with {given[0]}.")
        if score is None and min_score is not None:
            raise InputError(f"{option('min_score')} needs a {option('score')}.")
        if score is not None:
            return cls("score", least=_checked_score(score, min_score), score=score, metric=metric)
        if predict is not None:
            return cls("predict", predict=predict, metric=metric)
        if recall is not None or metric is not None:
            recall = DEFAULT_RECALL if recall is None else recall
            if isinstance(recall, bool) or not isinstance(recall, Real) or not 0 < recall <= 1:
                raise InputError(f"{option('recall')} must be a share, such as 0.9, not {recall!r}.")
            return cls("recall", least=float(recall), metric=metric or "cosine")
        if max_error is not None:
            require_positive("max_error", max_error)
            return cls("error", max_error=float(max_error))
        if isinstance(keep, str) and keep == SIGNAL:
            return cls(SIGNAL)
        keep = DEFAULT_KEEP if keep is None else keep
        if not isinstance(keep, Real) or not 0 < keep < 1:
            raise InputError(
                f"keep must be a share between 0 and 1, such as 0.95, or {SIGNAL!r}, not {keep!r}."
            )
        return cls("error", keep=float(keep))

    @property
    def is_scored(self) -> bool:
        """Whether it is about what the codes are good for, and not about their reconstructions."""
        return self.kind not in ("error", SIGNAL)

    def check_options(self, **given: object) -> None:
        """Refuse those of the `given` arguments that this target cannot honour."""
        named = option("keep", SIGNAL) if self.kind == SIGNAL else option(self.kind)
        refused = dict.fromkeys(_REFUSED.get(self.kind, ()), named)
        if self.metric is not None:
            refused = dict.fromkeys(_REFUSED["recall"], option("metric")) | refused
        for name, by in refused.items():
            if given.get(name) is not None:
                why = ": a trainer gives no codes. Write a score" * (name == "trainer")
                raise InputError(f"{by} cannot go with {option(name)}{why}.")

    def allowance(self, baseline: np.ndarray) -> np.ndarray:
        """Each row's part of the allowed error, given its error when the training mean is predicted."""
        return (
            np.full_like(baseline, self.max_error or 0) if self.keep is None else (1 - self.keep) * baseline
        )

    def error(self, baseline: np.ndarray) -> float:
        return self.max_error or float(self.allowance(baseline).mean())


def _checked_score(score: object, least: object) -> float:
    if not callable(score):
        raise InputError(
            f"{option('score')} must be a function of (model, train_positions, held_out_positions), "
            f"not {score!r}."
        )
    if not isinstance(least, Real) or not math.isfinite(least):
        raise InputError(f"{option('score')} needs a number as {option('min_score')}, not {least!r}.")
    return float(least)


@contextmanager
def dropping_for_predict(column: str | None) -> Iterator[None]:
    """The column is read as one to drop, but a message must name the option that the user gave."""
    try:
        yield
    except InputError as error:
        if column is None or (ours := read_option("drop", column)) not in str(error):
            raise
        raise InputError(str(error).replace(ours, option("predict", column))) from error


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


def floor_target(
    lipschitz: float | None, keep: float | None, max_error: float | None, noise: object = None
) -> Target | None:
    """Floors need a K, a target or a noise."""
    if lipschitz is not None:
        require_positive("lipschitz", lipschitz)
    if keep is not None or max_error is not None:
        if (target := Target.of(keep, max_error)).kind == SIGNAL:
            raise InputError("A floor's target is a share or an error. Only size finds the signal size.")
        return target
    if lipschitz is None and noise is None:
        raise InputError(
            f"Give {option('lipschitz')} for the floors at that K, or {option('keep')} or "
            f"{option('max_error')} for the least K."
        )
    return None
