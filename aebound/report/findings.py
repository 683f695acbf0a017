"""What each job found, as plain records. Errors are squared, summed over features, and in scaled units."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aebound.report.scoring import Scoring, Stored

# An error below this share of the variance is the rounding of 32-bit numbers.
ROUNDING_SHARE = 1e-10


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What was read.

    Attributes:
        rows: None where floors were asked for without data.
        scale, scale_reason: The scaling that was used, and why.
    """

    rows: int | None
    columns: int
    ignored: tuple[str, ...]
    scale: str
    scale_reason: str
    notes: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class TestedFindings(Findings):
    """What was read, and the test rows that were set aside from it.

    Attributes:
        drifts: Whether the rows are in time order, and the later ones differ from the earlier.
        total_variance: The test rows' error when the training mean is predicted.
        enforced_lipschitz: The limit on the decoder's constant, if there was one.
        given_up: The columns of whose variance the model keeps less than half, on the test rows.
    """

    split: str
    drifts: bool
    test_rows: int
    total_variance: float
    enforced_lipschitz: float | None
    given_up: tuple[str, ...] = field(repr=False)


@dataclass(frozen=True)
class SizeResult:
    """One latent size, with its errors on the test rows.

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


@dataclass(frozen=True, kw_only=True)
class ScoredSize(SizeResult):
    """With the scores of the size's model and of PCA on the test rows, and that which chose the answer."""

    score: float
    pca_score: float | None
    validation_score: float

    @property
    def scores(self) -> tuple[float, float | None, float]:
        return self.score, self.pca_score, self.validation_score


@dataclass(frozen=True, kw_only=True)
class RecallSize(SizeResult):
    """As `ScoredSize`. `pca_recall` is that of PCA or of an uncentred SVD, as the validation rows prefer."""

    recall: float
    pca_recall: float | None
    validation_recall: float
    stored: tuple[Stored, ...]

    @property
    def scores(self) -> tuple[float, float | None, float]:
        return self.recall, self.pca_recall, self.validation_recall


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
class HiddenShare:
    """The share of the variance of the validation rows' hidden cells that a size's best model predicts."""

    latent_dim: int
    predicted: float


@dataclass(frozen=True)
class ColumnShare:
    column: str
    share: float


@dataclass(frozen=True, kw_only=True)
class SizeFindings(TestedFindings):
    """The smallest latent size that meets a target, with the evidence for it.

    Attributes:
        keep: The target as a share of the variance, if it was given so, or `signal`.
        max_error: The target as an error. None for the signal size, and where there is `scoring`.
        scoring: The target, if it is a recall, a score or a column to predict.
        listed: Whether the user listed the sizes to choose from.
        latent_dim: The answer, chosen on validation rows. If it is None, `reason` says why.
        latent_dim_range: Where the answer may fall, given the luck of the validation rows and of training.
        range_is_open: No size passed beyond doubt, so another run may find none in that range.
        pca_latent_dim, pca_test_latent_dim: What PCA needs on the validation rows, and on the test rows.
        best_latent_dim: The size of `model`: the answer, or else the size that came closest.
        model_kind: `pca` if plain PCA is `model`, and otherwise the network's name.
        error, error_se, kept, met_on_test: How `model` does on the test rows.
        intrinsic_dim: The data's dimension, if it can be told; `intrinsic_dim_at_least` may bound it if not.
        signal_dim: The size beyond which more units only copy what no other column shares: noise, or
            independent measurements. If it is None, `signal_reason` says why.
        unshared_variance: The share of the variance that could not be predicted from other columns.
        signal_curve: What `signal_dim` was read from.
        noise_forbids: With a stated noise, no code of so many float32 units meets the target, at any K.
        folds: 1 for one validation split, or the number of folds in cross-validation.
    """

    folds: int
    keep: float | str | None = None
    max_error: float | None = None
    scoring: Scoring | None = None
    listed: bool
    latent_dim: int | None
    latent_dim_range: tuple[int, int] | None
    range_is_open: bool
    reason: str | None
    pca_latent_dim: int | None
    pca_test_latent_dim: int | None = None
    intrinsic_dim: int | None
    intrinsic_dim_at_least: int | None
    signal_dim: int | None
    signal_reason: str | None
    unshared_variance: float | None
    signal_curve: tuple[HiddenShare, ...] = field(repr=False)
    best_latent_dim: int | None
    model_kind: str | None
    error: float | None
    error_se: float | None
    kept: float | None
    met_on_test: bool | None = None
    sizes: tuple[SizeResult, ...] = field(repr=False)
    sizes_for: tuple[SizeForShare, ...] = ()
    variance_columns: tuple[ColumnShare, ...]
    error_columns: tuple[ColumnShare, ...]
    noise_forbids: int | None = None


@dataclass(frozen=True)
class FloorResult:
    """One latent size. The floors need a K, and the least K needs a target; otherwise they are None.

    Attributes:
        floor: The largest floor of any kind for decoders of at most `lipschitz`.
        sound_floor: The largest that is proved or certified.
        paper_floor: The lower-bound paper's F*, given for a dimension and an entropy.
        ruled_out: Whether `sound_floor` is above the target.
        least_lipschitz: Below this constant, a floor of `least_lipschitz_kind` is above the target.
            0 if the floors exclude no decoder, and infinite if a stated noise excludes all.
    """

    latent_dim: int
    lipschitz: float | None = None
    floor: float | None = None
    floor_kind: str | None = None
    floor_method: str | None = None
    sound_floor: float | None = None
    sound_floor_kind: str | None = None
    paper_floor: float | None = None
    ruled_out: bool | None = None
    least_lipschitz: float | None = None
    least_lipschitz_kind: str | None = None


@dataclass(frozen=True, kw_only=True)
class FloorFindings(Findings):
    """The floor at each size for a given K, the least K that could reach a given target, or both."""

    total_variance: float | None
    entropy: float | None
    lipschitz: float | None
    keep: float | None
    max_error: float | None
    sizes: tuple[FloorResult, ...] = field(repr=False)
    noise_forbids: int | None = None


@dataclass(frozen=True)
class EpochResult:
    """The errors of the weights at one epoch, with their bound on K, its floor and the monitor's status."""

    epoch: float
    train_error: float
    validation_error: float
    lipschitz: float
    floor: float | None = None
    overfitting: str | None = None


@dataclass(frozen=True, eq=False)
class Colouring:
    """A column's name, and its text or number for each row."""

    name: str
    values: np.ndarray


@dataclass(frozen=True)
class WidthResult:
    """The model's test error at one width, with PCA's. The floor is given at the full width."""

    latent_dim: int
    floor: float | None
    floor_kind: str | None
    lipschitz: float | None
    pca_error: float
    error: float


@dataclass(frozen=True, eq=False)
class Samples:
    """What the pictures show: some rows' codes and colours, and some test images with their outputs."""

    codes: np.ndarray
    colours: Colouring | None
    images: np.ndarray | None
    reconstructions: np.ndarray | None


@dataclass(frozen=True, kw_only=True)
class TrainingFindings(TestedFindings):
    """One trained autoencoder.

    Attributes:
        error, error_se, kept, pca_error: On the test rows, which took no part in training.
        epoch: When the weights that were kept were taken.
        lipschitz: A proved bound on the decoder's constant on the unit box; `floor` is for it.
        overfitting: The monitor's status for the weights that were kept. `verdict` says why.
        sizes: Every width of an ordered model, or else the one size.
        history: The learning curve.
    """

    latent_dim: int
    method: str
    method_options: dict[str, Any]
    network: str
    epoch: float
    error: float
    error_se: float
    kept: float | None
    pca_error: float
    train_error: float
    validation_error: float
    lipschitz: float
    distance_scale: float | None
    floor: float | None
    floor_kind: str | None
    overfitting: str
    verdict: str
    sizes: tuple[WidthResult, ...] = field(repr=False)
    history: tuple[EpochResult, ...] = field(repr=False)
    samples: Samples = field(repr=False, compare=False)
