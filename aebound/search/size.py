"""The search for the smallest latent size that meets a target."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from aebound.data import as_dataset, standard_error
from aebound.estimator.adoption import adopted
from aebound.estimator.fitting import FitOptions
from aebound.estimator.rows import prepare_rows
from aebound.evaluate.dimension import intrinsic_dimension
from aebound.models import Model, initial_model
from aebound.search.evidence import Candidate, Evidence
from aebound.search.explain import size_for_share, top_columns, why_none
from aebound.search.floor_rows import scaled_floors
from aebound.search.folds import Folds
from aebound.search.report import SizeReport
from aebound.search.runs import Progress, Trainer
from aebound.search.sizes import require_trainable, sorted_sizes
from aebound.search.table import removed_rows, trained_rows
from aebound.search.target import Target
from aebound.search.units import settle_units
from aebound.training import plan_architecture

_SHARES = (0.9, 0.95, 0.99, 0.999)
# The ordered run is this wide even where the target needs less, for the other shares and the dimension.
_USUAL_WIDTH = 64
# By default every size up to here is shown, and then sizes about 6% apart.
_EVERY_SIZE_UP_TO = 32


def find_latent_size(
    x: Any,
    keep: float | None = None,
    *,
    max_error: float | None = None,
    latent_dims: Iterable[int] | None = None,
    lipschitz: float | None = None,
    entropy: float | None = None,
    assume: str | None = None,
    test: Any = None,
    scale: str | None = None,
    network: str = "dense",
    effort: float = 1.0,
    split: str = "auto",
    keep_outliers: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
    checkpoints: Path | None = None,
) -> SizeReport:
    """The smallest latent size whose held-out error meets a target, with a floor and an error for each size.

    Args:
        x: An array of shape (rows, ...), a DataFrame, a `Dataset`, a path or a built-in name.
        keep: The share of the variance to keep; 0.95 unless `max_error` is given.
        max_error: The target as a squared error, summed over features, in scaled units.
        latent_dims: The sizes to choose from. By default, all that are worth trying.
        lipschitz: A limit on the decoder's constant. Training enforces it, and proved or certified floors
            remove sizes beforehand.
        entropy: The entropy of a row in nats, if known. It describes `x` as given, so `x` is not scaled.
        assume: A model of the data for the estimated floors; see `error_floor`.
        test: Rows to report on. By default some are set aside from `x`.
        scale: `minmax`, `shared`, `standard`, `robust` or `none`; by default what suits `x`.
        effort: Trades time for quality: 2 trains twice as long.
        split: `random`, `blocks` or `last`; `auto` takes blocks where neighbouring rows are alike.
        keep_outliers: Go on even if a single value or row dominates.
        progress: Called with what is being done and the share of it that is finished.
        checkpoints: A folder in which the same call, made again, finds what was already trained.
    """
    target = Target.of(keep, max_error)
    options = FitOptions(network, lipschitz, effort, seed=seed)
    listed = None if latent_dims is None else sorted_sizes(latent_dims)
    show = progress or (lambda label, fraction: None)

    show("Splitting the rows and fitting PCA", 0.0)
    data = as_dataset(x, stream=True)
    if listed:
        require_trainable(listed[-1], data.values.shape[1])
    scale, entropy = settle_units(data, scale, entropy)
    prepared = prepare_rows(
        data, test=test, scale=scale, split=split, keep_outliers=keep_outliers, cross_validate=True, seed=seed
    )
    floors, floor_notes = scaled_floors(prepared, entropy=entropy, assume=assume, seed=seed)
    folds = Folds(prepared)
    pca_test = folds.pca.row_errors(prepared.test)
    pca_errors, allowed = pca_test.mean(axis=1), target.error(folds.pca_errors(0))
    sizes = listed or list(range(1, _widest(folds, allowed, limited=lipschitz is not None) + 1))

    removed = {}
    if lipschitz is not None:
        show("Ruling out sizes by their floors", 0.0)
        # A share of the variance is only known from samples, so rule out against a lenient reading of it.
        lenient = allowed + 3 * standard_error(target.allowance(folds.pca_errors(0)), folds.units)
        sound = zip(sizes, floors.sound_floors(sizes, lipschitz), strict=True)
        removed = {size: floor for size, floor in sound if floor and floor.value > lenient}
        if entropy is not None:
            # A proof that is enough says more than a higher floor that holds with 95% confidence.
            proofs = [each.proved for each in floors.floors(sizes, lipschitz)]
            removed |= {proof.latent_dim: proof for proof in proofs if proof and proof.value > lenient}
    rows = removed_rows(removed, pca_errors)
    sizes = [size for size in sizes if size not in removed]

    evidence, chosen, notes = None, None, [*prepared.notes, *floor_notes]
    if sizes:
        shown = sizes if listed else _thinned(sizes)
        trainer = Trainer(folds, sizes[-1], options, show, checkpoints)
        evidence = Evidence(trainer, folds, target, sizes, shown, with_pca=lipschitz is None)
        chosen = evidence.best(evidence.answer or evidence.closest())
        show("Certifying the decoders and computing the floors", 0.0)
        trained, withdrawn = trained_rows(
            evidence, sorted({*shown, *evidence.tuned}), floors, pca_errors, lipschitz
        )
        rows += trained
        notes += trainer.notes + withdrawn

    answer = evidence.answer if evidence else None
    model = _model_of(chosen, folds) if chosen else None
    errors = model.row_errors(prepared.test) if model else None
    dimension = intrinsic_dimension(
        prepared.training, evidence.unbroken_curve() if evidence else None, seed=seed
    )
    total_variance, test_target = float(pca_errors[0]), target.error(pca_test[0])
    saved = None
    if model:
        saved = adopted(
            model,
            prepared.scaling,
            data,
            notes,
            latent_dim=model.latent_dim,
            scale=scale,
            network=model.architecture.network,
            lipschitz=lipschitz,
            effort=effort,
            split=split,
            keep_outliers=keep_outliers,
            seed=seed,
        )
    return SizeReport(
        rows=data.row_count,
        columns=data.values.shape[1],
        ignored=data.ignored,
        scale=prepared.scaling.kind,
        split=prepared.split,
        folds=len(prepared.folds),
        test_rows=len(prepared.test),
        total_variance=total_variance,
        keep=target.keep,
        max_error=test_target,
        enforced_lipschitz=lipschitz,
        listed=listed is not None,
        latent_dim=answer,
        latent_dim_range=evidence.plausible_range(answer) if evidence and answer else None,
        reason=None
        if answer
        else why_none(folds, chosen, rows, allowed, lipschitz, listed=listed is not None),
        pca_latent_dim=folds.pca_size(allowed),
        intrinsic_dim=dimension.dim,
        intrinsic_dim_at_least=dimension.at_least,
        best_latent_dim=model.latent_dim if model else None,
        model_kind=model.architecture.network if model else None,
        error=None if errors is None else float(errors.mean()),
        error_se=None if errors is None else standard_error(errors, prepared.test_units),
        kept=None if errors is None or not total_variance else float(1 - errors.mean() / total_variance),
        met_on_test=None if errors is None or not answer else bool(errors.mean() <= test_target),
        sizes=tuple(sorted(rows, key=lambda row: row.latent_dim)),
        sizes_for=tuple(size_for_share(share, folds, evidence) for share in _SHARES),
        variance_columns=top_columns(prepared, prepared.test - folds.pca.mean),
        error_columns=top_columns(prepared, prepared.test - model.decode(model.encode(prepared.test)))
        if model
        else (),
        notes=tuple(notes),
        saved=saved,
    )


def _widest(folds: Folds, max_error: float, *, limited: bool) -> int:
    """The largest size worth trying."""
    enough = folds.pca_size(max_error) or folds.pca.rank
    if limited:
        # Under a limit on K, units beyond PCA's still widen the decoder's reach.
        return min(folds.prepared.rows.shape[1], max(_USUAL_WIDTH, 2 * enough))
    nearly_all = folds.pca_size((1 - _SHARES[-1]) * folds.pca_curve[0]) or folds.pca.rank
    return max(enough, min(nearly_all, _USUAL_WIDTH))


def _thinned(sizes: Sequence[int]) -> list[int]:
    kept = [sizes[0]]
    for size in sizes[1:]:
        if size <= _EVERY_SIZE_UP_TO or size >= math.ceil(1.06 * kept[-1]) or size == sizes[-1]:
            kept.append(size)
    return kept


def _model_of(candidate: Candidate, folds: Folds) -> Model:
    prepared = folds.prepared
    if candidate.run is not None:
        return candidate.run.boxed_final.narrowed(candidate.size)
    linear = plan_architecture("pca", len(prepared.training), prepared.data.feature_shape, candidate.size)
    return initial_model(linear, prepared.training, seed=0, pca=folds.pca).tightened(prepared.rows)
