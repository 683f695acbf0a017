"""What the search for a latent size returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from aebound._util.wording import rounded_percent, size_ranges
from aebound.data.split.drift import DRIFT
from aebound.errors import InputError
from aebound.report.plain import plain_fields

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from aebound.estimator.autoencoder import Autoencoder
    from aebound.estimator.storage import Saved


@dataclass(frozen=True)
class SizeResult:
    """One latent size. Errors are summed over features, in scaled units, on the test rows.

    Attributes:
        floor: No decoder with a constant of at most `lipschitz` goes below it. None where no K is known.
        error: That of this size's model; None for a removed size.
        validation_error: Its error on the rows that chose the answer.
        model_kind: `pca` where the validation rows prefer plain PCA, and otherwise the network's name.
        removed: A proved or certified floor is above the target, so nothing was trained.
    """

    latent_dim: int
    floor: float | None
    floor_kind: str | None
    lipschitz: float | None
    pca_error: float
    error: float | None = None
    validation_error: float | None = None
    model_kind: str | None = None
    removed: bool = False


@dataclass(frozen=True)
class SizeForShare:
    """The smallest size that keeps a share of the variance is from `at_least` to `latent_dim`.

    Attributes:
        latent_dim: The smallest that was measured to keep it, if any was.
        at_least: One more than the next measured size below, which does not.
    """

    keep: float
    latent_dim: int | None
    pca_latent_dim: int | None
    at_least: int


@dataclass(frozen=True)
class ColumnShare:
    column: str
    share: float


@dataclass(frozen=True)
class SizeReport:
    """The smallest latent size that meets a target, with the evidence for it.

    Attributes:
        scale, scale_reason: The scaling that was used, and why.
        given_up: The columns of whose variance `model` keeps less than half, on the test rows.
        total_variance: The test rows' error when the training mean is predicted.
        keep: The target as a share of the variance, if it was given so; `max_error` is it as an error.
        listed: Whether the user listed the sizes to choose from.
        latent_dim: The answer, chosen on validation rows. If it is None, `reason` says why.
        latent_dim_range: Where the answer may fall, given the luck of the validation rows and of training.
        range_is_open: No size passed beyond doubt, so another run may find none in that range.
        pca_latent_dim, pca_test_latent_dim: What PCA needs on the validation rows, and on the test rows.
        best_latent_dim: The size of `model`: the answer, or else the size that came closest.
        model_kind: `pca` if plain PCA is `model`, and otherwise the network's name.
        error, error_se, kept, met_on_test: How `model` does on the test rows.
        intrinsic_dim: The data's dimension, if it can be told; `intrinsic_dim_at_least` may bound it if not.
        drifts: Whether the rows are in time order, and the later ones differ from the earlier.
        folds: 1 for one validation split, or the number of folds in cross-validation.
    """

    rows: int
    columns: int
    ignored: tuple[str, ...]
    scale: str
    scale_reason: str
    split: str
    drifts: bool
    folds: int
    test_rows: int
    total_variance: float
    keep: float | None
    max_error: float
    enforced_lipschitz: float | None
    listed: bool
    latent_dim: int | None
    latent_dim_range: tuple[int, int] | None
    range_is_open: bool
    reason: str | None
    pca_latent_dim: int | None
    pca_test_latent_dim: int | None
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
    given_up: tuple[str, ...] = field(repr=False)
    notes: tuple[str, ...]
    saved: Mapping[int, Saved] = field(repr=False, compare=False)

    @cached_property
    def model(self) -> Autoencoder | None:
        """The fitted estimator of size `best_latent_dim`."""
        return self.model_at(self.best_latent_dim) if self.best_latent_dim else None

    def model_at(self, size: int) -> Autoencoder:
        """The fitted estimator of any measured size."""
        # Imported on first use, as scikit-learn takes a second to load.
        from aebound.estimator.autoencoder import restored

        if size not in self.saved:
            measured = f"Choose from {size_ranges(list(self.saved))}" if self.saved else "No size was"
            raise InputError(f"Size {size!r} was not measured. {measured}.")
        return restored(self.saved[size])

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write every measured size's model into a folder, where `aebound.load` finds them."""
        from aebound.estimator.storage import write_models

        if self.best_latent_dim is None:
            raise InputError("There is no model to save, since floors ruled out every size.")
        models = list(self.saved.values())
        write_models(Path(path).expanduser(), models, self.best_latent_dim, overwrite=overwrite)

    @property
    def sentence(self) -> str:
        """The answer in plain words. It claims no more than the test rows show."""
        return f"{self._finding} {DRIFT}" if self.drifts else self._finding

    @property
    def _finding(self) -> str:
        goal = (
            f"keeps {percent(self.keep)} of the variance"
            if self.keep
            else f"has an error of at most {self.max_error:.4g}"
        )
        passing = (row for row in self.sizes if row.error is not None and row.error <= self.max_error)
        on_test = next((row.latent_dim for row in passing), None)
        but = f" That is on the validation rows; on the test rows, size {on_test} is enough."
        if self.latent_dim is None or self.latent_dim_range is None:
            tried = "listed size" if self.listed else "size that was tried" if self.saved else "size"
            return f"No {tried} {goal}. {self.reason}{but if on_test else ''}"
        if not self.met_on_test:
            instead = f"Size {on_test} is the smallest measured that" if on_test else "No measured size"
            return (
                f"The test rows miss the target. The validation rows chose size {self.latent_dim}, but on "
                f"the test rows it {self.outcome}. {instead} meets it there."
            )
        low, high = self.latent_dim_range
        answer = f"The smallest {'listed' if self.listed else 'latent'} size that {goal} is {self.latent_dim}"
        if self.range_is_open:
            answer += f" (plausibly {low} or more)"
        elif low < high:
            answer += f" (plausibly {low} to {high})"
        if self.model_kind == "pca":
            answer += "; plain PCA is the best model found for it."
        elif self.pca_latent_dim is None:
            answer += "; PCA does not get there."
        elif (by_pca := self.pca_test_latent_dim) is None or by_pca > self.pca_latent_dim:
            there = f"{by_pca} on" if by_pca else "never meets it on"
            answer += f"; PCA needs {self.pca_latent_dim} on the validation rows, and {there} the test rows."
        else:
            answer += f"; PCA needs {self.pca_latent_dim}."
        answer += " That compresses nothing." * (self.latent_dim >= self.columns)
        return answer + (but if on_test and on_test < low else "")

    @property
    def outcome(self) -> str:
        """How `model` does on the test rows, beside the target."""
        if self.keep is None or self.kept is None:
            return f"has an error of {self.error:.4g}, against a target of {self.max_error:.4g}"
        kept = rounded_percent(self.kept, 1 if self.keep < 0.999 else 3, short_of=self.keep)
        return f"keeps {kept} of the variance, against a target of {percent(self.keep)}"

    def to_dict(self) -> dict[str, Any]:
        """Everything but the model, as JSON types."""
        return plain_fields(self, without=("saved",))

    def plot(self) -> Figure:
        """The share of the variance that each size keeps, beside PCA's, with the target and the answer."""
        from aebound.report.size_plot import plot_sizes

        return plot_sizes(self)


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"
