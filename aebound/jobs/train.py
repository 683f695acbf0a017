"""Train one size, and say how it does: on test rows, beside PCA, and against its floor."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from aebound._util.arguments import require_count
from aebound._util.blocks import sample_rows
from aebound._util.wording import rounded_percent
from aebound.data import as_dataset, standard_error
from aebound.data.prepare import PreparedRows, prepare_rows
from aebound.data.split.drift import DRIFT
from aebound.data.stream import hosts
from aebound.errors import InputError
from aebound.estimator.autoencoder import Autoencoder
from aebound.floors.monitor import OverfitMonitor
from aebound.floors.scaled import thin_copies
from aebound.floors.verdict import Verdict
from aebound.jobs.history import History, Point, measure
from aebound.jobs.sizes import require_trainable
from aebound.jobs.units import settle_units
from aebound.methods import make_method
from aebound.models import Model
from aebound.models.pca import Pca, at_size
from aebound.report.colouring import Colouring, colouring
from aebound.report.plain import plain_fields
from aebound.search.explain import given_up_columns
from aebound.training.fit import FitOptions, fit_model

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROWS_TO_DRAW = 5000
_IMAGES_TO_DRAW = 10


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


@dataclass(frozen=True)
class TrainingReport:
    """One trained autoencoder. Errors are summed over features, in scaled units.

    Attributes:
        scale, scale_reason: The scaling that was used, and why.
        given_up: The columns of whose variance the model keeps less than half, on the test rows.
        total_variance: The test rows' error when the training mean is predicted.
        error, error_se, kept, pca_error: On the test rows, which took no part in training.
        drifts: Whether the rows are in time order, and the later ones differ from the earlier.
        epoch: When the weights that were kept were taken.
        lipschitz: The decoder's certified constant on the unit box; `floor` is for it.
        overfitting: `overfit`, `likely` or `no evidence`, for the weights that were kept. `verdict` says why.
        sizes: Every width of an ordered model, or else the one size.
        history: The learning curve.
    """

    rows: int
    columns: int
    ignored: tuple[str, ...]
    scale: str
    scale_reason: str
    split: str
    drifts: bool
    test_rows: int
    total_variance: float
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
    enforced_lipschitz: float | None
    distance_scale: float | None
    floor: float | None
    floor_kind: str | None
    overfitting: str
    verdict: str
    sizes: tuple[WidthResult, ...] = field(repr=False)
    history: tuple[Point, ...] = field(repr=False)
    given_up: tuple[str, ...] = field(repr=False)
    notes: tuple[str, ...]
    model: Autoencoder = field(repr=False, compare=False)
    samples: Samples = field(repr=False, compare=False)

    @property
    def sentence(self) -> str:
        """The result in plain words."""
        return f"{self._finding} {DRIFT}" if self.drifts else self._finding

    @property
    def _finding(self) -> str:
        if self.kept is None:
            return f"At latent size {self.latent_dim} the test error is {self.error:.4g}."
        kept = rounded_percent(self.kept, 2)
        pca_kept = rounded_percent(1 - self.pca_error / self.total_variance, 2)
        return (
            f"At latent size {self.latent_dim} the model keeps {kept} of the test rows' variance; "
            f"PCA keeps {pca_kept}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Everything but the model and the samples, as JSON types."""
        return plain_fields(self, without=("model", "samples"))

    def plots(self) -> dict[str, Figure]:
        """The learning curve, the latent space and, for images, reconstructions, by name."""
        from aebound.report.training_plots import plot_training

        return plot_training(self)


def train_autoencoder(
    x: Any,
    latent_dim: int,
    *,
    method: str = "vanilla",
    method_options: Mapping[str, Any] | None = None,
    lipschitz: float | None = None,
    entropy: float | None = None,
    assume: str | None = None,
    test: Any = None,
    scale: str | None = None,
    network: str = "dense",
    effort: float = 1.0,
    epochs: int | None = None,
    split: str = "auto",
    keep_outliers: bool = False,
    color: str | None = None,
    seed: int = 0,
    progress: Callable[[str, float], None] | None = None,
    checkpoints: str | Path | None = None,
) -> TrainingReport:
    """Train as `Autoencoder` does, but with test rows set aside, and watched by an `OverfitMonitor`.

    Args:
        entropy, assume: What is known of the data, for the floor; see `SampleFloors`.
        test: Test rows from elsewhere. Then none of `x` is set aside for testing.
        color: The column that colours the picture of the latent space.
        progress: Called with a label and the share of that step that is done.
    """
    require_count("latent_dim", latent_dim)
    options = FitOptions(network, lipschitz, effort, epochs, seed)
    trainer = make_method(method, method_options)
    progress = progress or (lambda label, fraction: None)
    data = as_dataset(x, stream=True)
    require_trainable(latent_dim, data.values.shape[1])
    colours = None if color is None else colouring(data, color)
    units, entropy = settle_units(data, scale, entropy, network=network, fixed_units=lipschitz is not None)
    rows = prepare_rows(data, test=test, scale=units, split=split, keep_outliers=keep_outliers, seed=seed)
    training, validation = rows.training, rows.validation
    held_out = thin_copies(validation, rows, seed)
    monitor = OverfitMonitor(
        training,
        latent_dim=latent_dim,
        reduction="sum",
        latent_range=(0, 1),
        held_out=held_out if len(held_out) > 1 else None,
        entropy=entropy,
        assume=assume,
        independent=rows.independent,
        seed=seed,
    )

    progress("Training", 0)
    folder = Path(checkpoints) if checkpoints and hosts.is_writing_host() else None
    history = History(training, validation, (latent_dim, trainer, options), folder)
    hooks = [history.record, lambda check: progress("Training", check.step / check.steps)]
    pca = Pca.fit(training)
    trained = fit_model(
        training,
        validation,
        data.feature_shape,
        latent_dim,
        trainer,
        options,
        hooks=hooks,
        checkpoints=folder,
        windows=rows.windows,
        pca=pca,
        row_count=data.row_count,
    )
    progress("Computing floors", 0)
    kept = measure(trained.model, training, validation, history.epoch_at(trained.kept_at))
    *curve, kept = (_within(point, epochs) for point in (*history.points, kept))
    points, verdict, alarms = _judge(monitor, curve, kept)
    notes = (*rows.notes, *trained.notes, *alarms)
    if latent_dim >= training.shape[1]:
        notes += (f"A code of size {latent_dim} is no smaller than a row, so it compresses nothing.",)

    model = Autoencoder(
        latent_dim,
        method,
        rows.scaling.kind,
        method_options=method_options,
        split=split,
        keep_outliers=keep_outliers,
        **asdict(options),
    ).adopt(trained.model, rows.scaling, rows.data, (*rows.notes, *trained.notes))
    pca_errors = pca.row_errors(rows.test).mean(axis=1)
    errors = trained.model.row_errors(rows.test)
    sizes = _widths(trained.model, rows.test, pca_errors, trainer.ordered, verdict)
    return TrainingReport(
        rows=data.row_count,
        columns=data.values.shape[1],
        ignored=data.ignored,
        scale=rows.scaling.kind,
        scale_reason=rows.scale.why,
        split=rows.split,
        drifts=rows.drifts,
        test_rows=len(rows.test),
        total_variance=float(pca_errors[0]),
        latent_dim=latent_dim,
        method=method,
        method_options=asdict(trainer),
        network=network,
        epoch=kept.epoch,
        error=sizes[-1].error,
        error_se=standard_error(errors, rows.test_units),
        kept=float(1 - errors.mean() / pca_errors[0]) if pca_errors[0] else None,
        pca_error=sizes[-1].pca_error,
        train_error=kept.train_error,
        validation_error=kept.validation_error,
        lipschitz=kept.lipschitz,
        enforced_lipschitz=lipschitz,
        distance_scale=model.distance_scale_,
        floor=sizes[-1].floor,
        floor_kind=sizes[-1].floor_kind,
        overfitting=verdict.status,
        verdict=str(verdict),
        sizes=sizes,
        history=points,
        given_up=given_up_columns(rows, rows.test - trained.model.decode(trained.model.encode(rows.test))),
        notes=notes,
        model=model,
        samples=_samples(trained.model, rows, colours),
    )


def _within(point: Point, epochs: int | None) -> Point:
    """Batches are whole, so the last may run a few rows past the last epoch. That starts no new one."""
    return replace(point, epoch=float(epochs)) if epochs and epochs < point.epoch < epochs + 1 else point


def _judge(
    monitor: OverfitMonitor, points: list[Point], kept: Point
) -> tuple[tuple[Point, ...], Verdict, tuple[str, ...]]:
    """The learning curve with its floors, the verdict on the kept weights, and notes on other alarms."""
    verdicts, notes = [], []
    for point in (*points, kept):
        epoch = math.ceil(point.epoch)
        try:
            verdict = monitor.update(
                point.train_error,
                lipschitz=point.lipschitz,
                validation_error=point.validation_error,
                epoch=epoch,
            )
        except InputError:
            # Our own units are right, so this is a few odd rows or a wrong entropy. The model is still good.
            verdict = Verdict(epoch, point.train_error, None, point.lipschitz, None, None, monitor.task)
            notes = ["A floor was withdrawn, as the validation error is far below it. Check any --entropy."]
        verdicts.append(verdict)
    *earlier, last = verdicts
    if (alarm := monitor.first_alarm) is not None and alarm.status != last.status:
        notes.append(f"Weights that were not kept raised an alarm. {alarm}")
    curve = tuple(
        replace(point, floor=verdict.floor and verdict.floor.value, overfitting=verdict.status)
        for point, verdict in zip(points, earlier, strict=True)
    )
    return curve, last, tuple(notes)


def _widths(
    model: Model, test: np.ndarray, pca_errors: np.ndarray, ordered: bool, verdict: Verdict
) -> tuple[WidthResult, ...]:
    widths = range(1 if ordered else model.latent_dim, model.latent_dim + 1)
    *narrower, full = (
        WidthResult(width, None, None, None, float(at_size(pca_errors, width)), float(error))
        for width, error in zip(widths, model.errors_by_width(test, widths).mean(axis=1), strict=True)
    )
    full = replace(full, lipschitz=verdict.lipschitz)
    # An error that was reached refutes an estimate above it.
    if (floor := verdict.floor) is not None and (floor.is_sound or floor.value <= full.error):
        full = replace(full, floor=floor.value, floor_kind=floor.kind)
    return (*narrower, full)


def _samples(model: Model, rows: PreparedRows, colours: Colouring | None) -> Samples:
    drawn = sample_rows(len(rows.data.values), _ROWS_TO_DRAW)
    codes = model.encode(rows.scaling.apply(rows.data.values[drawn]))
    colours = colours and replace(colours, values=colours.values[drawn])
    shape = rows.data.feature_shape
    if not (len(shape) == 2 or (len(shape) == 3 and shape[2] in (1, 3, 4))) or min(shape[:2]) < 2:
        return Samples(codes, colours, None, None)
    images = rows.test[sample_rows(len(rows.test), _IMAGES_TO_DRAW)]
    pair = (images, model.decode(model.encode(images)))
    return Samples(codes, colours, *(rows.scaling.invert(side).reshape(-1, *shape) for side in pair))
