"""What the search for a latent size returns."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from aebound.search.plain import plain_fields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from aebound.estimator import Autoencoder
    from aebound.estimator.storage import Saved


@dataclass(frozen=True)
class SizeResult:
    """One latent size. Errors are summed over features, in scaled units, on the test rows.

    Attributes:
        floor: No decoder with a constant of at most `lipschitz` goes below it. None where no K is known.
        error: The best network of at most this size, even where PCA did better; None for a removed size.
        validation_error: That network's error on the rows that chose the answer.
        tuned_at: The size that this network was fine-tuned for; None if it is the ordered run.
        removed: A proved or certified floor is above the target, so nothing was trained.
    """

    latent_dim: int
    floor: float | None
    floor_kind: str | None
    lipschitz: float | None
    pca_error: float
    error: float | None = None
    validation_error: float | None = None
    tuned_at: int | None = None
    removed: bool = False


@dataclass(frozen=True)
class SizeForShare:
    """A size that is known to keep a share of the variance. Unless it is the target, a smaller may too."""

    keep: float
    latent_dim: int | None
    pca_latent_dim: int | None


@dataclass(frozen=True)
class ColumnShare:
    column: str
    share: float


@dataclass(frozen=True)
class SizeReport:
    """The smallest latent size that meets a target, with the evidence for it.

    Attributes:
        total_variance: The test rows' error when the training mean is predicted.
        keep: The target as a share of the variance, if it was given so; `max_error` is it as an error.
        listed: Whether the user listed the sizes to choose from.
        latent_dim: The answer, chosen on validation rows. If it is None, `reason` says why.
        latent_dim_range: The sizes that are within two standard errors of being the answer.
        best_latent_dim: The size of `model`: the answer, or else the size that came closest.
        model_kind: `pca` if plain PCA is `model`, and otherwise the network's name.
        error, error_se, kept, met_on_test: How `model` does on the test rows.
        intrinsic_dim: The data's dimension, if it can be told; `intrinsic_dim_at_least` may bound it if not.
        folds: 1 for one validation split, or the number of folds in cross-validation.
    """

    rows: int
    columns: int
    ignored: tuple[str, ...]
    scale: str
    split: str
    folds: int
    test_rows: int
    total_variance: float
    keep: float | None
    max_error: float
    enforced_lipschitz: float | None
    listed: bool
    latent_dim: int | None
    latent_dim_range: tuple[int, int] | None
    reason: str | None
    pca_latent_dim: int | None
    intrinsic_dim: int | None
    intrinsic_dim_at_least: int | None
    best_latent_dim: int | None
    model_kind: str | None
    error: float | None
    error_se: float | None
    kept: float | None
    met_on_test: bool | None
    sizes: tuple[SizeResult, ...] = field(repr=False)
    sizes_for: tuple[SizeForShare, ...]
    variance_columns: tuple[ColumnShare, ...]
    error_columns: tuple[ColumnShare, ...]
    notes: tuple[str, ...]
    saved: Saved | None = field(repr=False, compare=False)

    @cached_property
    def model(self) -> Autoencoder | None:
        """The fitted estimator. It is made on first use, as scikit-learn takes a second to load."""
        from aebound.estimator.autoencoder import restored

        return self.saved and restored(self.saved)

    @property
    def sentence(self) -> str:
        """The answer in plain words."""
        goal = (
            f"keeps {percent(self.keep)} of the variance"
            if self.keep
            else f"has an error of at most {self.max_error:.4g}"
        )
        if self.latent_dim is None or self.latent_dim_range is None:
            return f"No {'listed size' if self.listed else 'size that was tried'} {goal}. {self.reason}"
        low, high = self.latent_dim_range
        answer = f"The smallest {'listed' if self.listed else 'latent'} size that {goal} is {self.latent_dim}"
        answer += f" (plausibly {low} to {high})" if low < high else ""
        if self.model_kind == "pca":
            answer += "; plain PCA is the best model found for it."
        elif self.pca_latent_dim is None:
            answer += "; PCA does not get there."
        else:
            answer += f"; PCA needs {self.pca_latent_dim}."
        if not self.met_on_test:
            answer += (
                f" The test rows miss the target, with an error of {self.error:.4g} ± {self.error_se:.2g} "
                f"against {self.max_error:.4g}."
            )
        return answer

    def to_dict(self) -> dict[str, Any]:
        """Everything but the model, as JSON types."""
        return plain_fields(self, without=("saved",))

    def plot(self) -> Figure:
        """The floor, PCA's error and the trained error against the size, with the target."""
        from aebound.search.plot import plot_sizes

        return plot_sizes(self)


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"
