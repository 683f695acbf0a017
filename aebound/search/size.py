"""The search for the smallest latent size that meets a target."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from aebound._util.arguments import require_trainable
from aebound._util.memory import memory_errors
from aebound.data import read_data, standard_error
from aebound.data.gaps import complete_rows
from aebound.data.prepare import RowOptions
from aebound.estimator.fitted import Recipe
from aebound.evaluate import intrinsic_dimension
from aebound.floors.policy import lenient_target, ruling_out
from aebound.floors.results import Floor
from aebound.floors.sample_floors import SampleFloors
from aebound.floors.scaled import scaled_floors
from aebound.jobs.request import SIGNAL, Target, check_signal_request, sorted_sizes
from aebound.jobs.rows import row_variances, rows_and_entropy, top_columns, what_was_tested
from aebound.report.findings import HiddenShare
from aebound.report.reports import SizeReport
from aebound.search.curve import Curve
from aebound.search.descent import descend
from aebound.search.evidence import (
    error_answer,
    removed_rows,
    signal_answer,
    size_for_share,
    tested,
    trained_rows,
    why_none,
)
from aebound.search.folds import Folds, first_size_within
from aebound.search.ladder import Ladder, Progress
from aebound.search.signal import SignalCurve
from aebound.training.fit import FitOptions

_SHARES = (0.9, 0.95, 0.99, 0.999)


@memory_errors()
def find_latent_size(
    x: Any,
    keep: float | str | None = None,
    *,
    max_error: float | None = None,
    latent_dims: Iterable[int] | None = None,
    lipschitz: float | None = None,
    entropy: float | None = None,
    noise: Any = None,
    assume: str | None = None,
    test: Any = None,
    scale: str | None = None,
    network: str = "dense",
    effort: float = 1.0,
    answer_only: bool = False,
    split: str = "auto",
    keep_outliers: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
    checkpoints: Path | None = None,
) -> SizeReport:
    """The smallest latent size whose held-out error meets a target, with a floor and an error for each size.

    Args:
        x: An array of shape (rows, ...), a DataFrame, a `Dataset`, a path or a built-in name.
        keep: The share of the variance to keep; 0.95 unless `max_error` is given. `signal` asks for the size
            beyond which more units only copy noise.
        max_error: The target as a squared error, summed over features, in scaled units.
        latent_dims: The sizes to choose from. By default, all up to the data's rank.
        lipschitz: A limit on the decoder's constant. Training enforces it, and proved or certified floors
            remove sizes beforehand.
        entropy: The entropy of a row in nats, if known. It describes `x` as given, so `x` is not scaled.
        noise: The standard deviation of known noise, in the units of `x`; see `SampleFloors`.
        assume: A model of the data for the estimated floors; see `error_floor`.
        test: Rows to report on. By default some are set aside from `x`.
        scale: `auto`, `shared`, `standard`, `grouped`, `minmax`, `robust`, `counts` or `none`. The default is
            `auto`, which takes what suits `x`, unless `max_error` or `lipschitz` is given.
        effort: Trades time for quality: 2 trains twice as long.
        answer_only: Stop at the answer, and leave the smaller sizes unmeasured.
        split: `random`, `blocks` or `last`; `auto` follows the rows' identifiers and their order.
        keep_outliers: Go on even if a single value or row dominates.
        progress: Called with what is being done and the share of it that is finished.
        checkpoints: A folder in which the same call, made again, finds what was already trained.
    """
    target = Target.of(keep, max_error)
    check_signal_request(target, latent_dims=latent_dims, lipschitz=lipschitz)
    options = FitOptions(network, lipschitz, effort, seed=seed)
    row_options = RowOptions(scale, split, keep_outliers, seed)
    listed = None if latent_dims is None else sorted_sizes(latent_dims)
    show = progress or (lambda label, fraction: None)

    show("Splitting the rows and fitting PCA", 0.0)
    data = read_data(x, stream=True)
    if listed:
        require_trainable(listed[-1], data.values.shape[1])
    prepared, entropy = rows_and_entropy(
        data,
        row_options,
        test=test,
        entropy=entropy,
        network=network,
        fixed_units=max_error is not None or lipschitz is not None,
        cross_validate=True,
    )
    floors, floor_notes = scaled_floors(prepared, entropy=entropy, noise=noise, assume=assume, seed=seed)
    folds = Folds(prepared)
    pca_test = folds.pca.row_errors(prepared.test)
    pca_errors = pca_test.mean(axis=1)
    hidden = SignalCurve(folds, _why_no_signal(target, options, listed, answer_only))
    ladder = Ladder(folds, options, show, checkpoints, hidden.add)
    curve = Curve(folds, target, with_pca=lipschitz is None)
    sizes = hidden.rungs[::-1] if target.is_signal else listed or list(range(1, ladder.widest + 1))

    removed = {}
    if lipschitz is not None:
        show("Ruling out sizes by their floors", 0.0)
        removed = _ruled_out(sizes, floors, lipschitz, _lenient(target, curve))
    while True:
        left = [size for size in sizes if size not in removed]
        descend(curve, ladder, left, listed=bool(listed), answer_only=answer_only and not target.is_signal)
        signal = hidden.signal()
        if target.is_signal and signal.dim:
            curve.add(signal.dim, ladder.at(signal.dim))

        show("Bounding the decoders' slopes and computing the floors", 0.0)
        models = {size: tested(curve.points[size], folds) for size in sorted(curve.points)}
        trained, refutations, withdrawn = trained_rows(curve, models, floors, pca_errors, lipschitz)
        if not any(floor.kind in withdrawn for floor in removed.values()):
            break
        # A floor that was refuted rules nothing out, so its sizes are tried after all.
        removed = {size: floor for size, floor in removed.items() if floor.kind not in withdrawn}
    rows = sorted([*removed_rows(removed, pca_errors), *trained], key=lambda row: row.latent_dim)
    notes = [*prepared.notes, *floor_notes, *ladder.notes, *refutations]

    why = partial(why_none, curve, rows, signal, lipschitz, listed=listed is not None)
    answer = signal_answer(signal) if target.is_signal else error_answer(curve, left, why)
    best = answer.best_latent_dim
    model, errors = models[best] if best else (None, None)
    dimension = intrinsic_dimension(complete_rows(prepared.training), curve.reached(), seed=seed)
    # Noise adds dimensions of its own, so a lower limit above the signal size would only count those.
    only_noise = signal.dim is not None and (dimension.at_least or 0) > signal.dim
    at_least = None if only_noise else dimension.at_least
    total_variance = float(pca_errors[0])
    test_target = None if target.is_signal else target.error(pca_test[0])
    met = None
    if errors is not None and answer.latent_dim and test_target is not None:
        met = bool(errors.mean() <= test_target)
    forbidden = None
    if floors.noise is not None and test_target is not None and "proved" not in withdrawn:
        forbidden = floors.noise.forbids(max(_lenient(target, curve), test_target))
        # Where the floor is tight, lucky rows may pass a size just under it.
        passing = (size for size, each in models.items() if each.errors.mean() <= test_target)
        forbidden = min([forbidden, *(size - 1 for size in (curve.answer, *passing) if size)])
    residuals = None
    if model and best and not folds.pca_is_exact(best):
        residuals = prepared.test - model.decode(model.encode(prepared.test))
    saved = {
        size: Recipe(size, options, row_options).saved(each.model, prepared, notes)
        for size, each in models.items()
    }
    return SizeReport(
        **what_was_tested(prepared, residuals),
        folds=len(prepared.folds),
        total_variance=total_variance,
        keep=SIGNAL if target.is_signal else target.keep,
        max_error=test_target,
        enforced_lipschitz=lipschitz,
        listed=listed is not None,
        **answer._asdict(),
        noise_forbids=forbidden,
        pca_test_latent_dim=None if test_target is None else first_size_within(pca_errors, test_target),
        intrinsic_dim=dimension.dim,
        intrinsic_dim_at_least=at_least,
        signal_dim=signal.dim,
        signal_reason=signal.reason,
        unshared_variance=signal.unshared,
        signal_curve=tuple(HiddenShare(size, 1 - error) for size, error in signal.curve),
        model_kind=model.architecture.network if model else None,
        error=None if errors is None else float(errors.mean()),
        error_se=None if errors is None else standard_error(errors, prepared.test_units),
        kept=None if errors is None or not total_variance else float(1 - errors.mean() / total_variance),
        met_on_test=met,
        sizes=tuple(rows),
        sizes_for=tuple(size_for_share(share, curve) for share in _SHARES),
        variance_columns=top_columns(prepared, prepared.test - folds.pca.mean),
        error_columns=() if residuals is None else top_columns(prepared, residuals),
        notes=tuple(notes),
        saved=saved,
    )


def _why_no_signal(
    target: Target, options: FitOptions, listed: list[int] | None, answer_only: bool
) -> str | None:
    """The signal size takes every rung, freely trained."""
    if options.lipschitz is not None:
        return "the decoder was held to a limit"
    # The sigmoid network trains only the listed sizes, where the others pass through every rung above.
    partial_list = listed is not None and (listed[0] > 1 or options.network == "sigmoid")
    return "some sizes were left out" if partial_list or (answer_only and not target.is_signal) else None


def _lenient(target: Target, curve: Curve) -> float:
    """A few rare rows can hold much of the variance, and the validation rows alone may miss them."""
    prepared = curve.folds.prepared
    on_all = lenient_target(target.allowance(row_variances(prepared.rows)), prepared.units)
    return max(on_all, lenient_target(curve.allowance, curve.folds.units))


def _ruled_out(
    sizes: Sequence[int], floors: SampleFloors, lipschitz: float, target: float
) -> dict[int, Floor]:
    ruling = (ruling_out(each, target) for each in floors.floors(sizes, lipschitz))
    return {floor.latent_dim: floor for floor in ruling if floor}
