"""The training behind a search: one ordered run, then fine-tuning at single sizes, on every fold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from aebound.estimate.pca import Pca
from aebound.estimator.fitting import FitOptions
from aebound.methods import Prepared
from aebound.methods.ordered import Ordered
from aebound.models import Model, initial_model
from aebound.search.economy import brief, search_schedules, tuning_width
from aebound.search.folds import Folds
from aebound.training import (
    Check,
    Hook,
    RowSource,
    Schedule,
    Source,
    StreamSource,
    Trained,
    plan_architecture,
    train,
    train_together,
)

Progress = Callable[[str, float], None]

# A size within this share of a tuned one starts nearly trained.
_NEXT_DOOR = 0.07


@dataclass(frozen=True, eq=False)
class Run:
    """One model for each fold, and the `final` one, which trained on all training rows."""

    folds: Folds
    models: tuple[Model, ...]
    final: Model

    # Training continues in the free box. What is scored and returned is in the tight one.
    @cached_property
    def boxed_final(self) -> Model:
        return self.final.tightened(self.folds.prepared.training)

    @cached_property
    def _boxed_models(self) -> list[Model]:
        prepared = self.folds.prepared
        if not self.folds.crossed:
            return [self.boxed_final]
        pairs = zip(self.models, prepared.folds, strict=True)
        return [model.tightened(prepared.rows[training]) for model, (training, _) in pairs]

    def narrowed(self, width: int) -> "Run":
        if width >= self.final.latent_dim:
            return self
        return Run(
            self.folds, tuple(model.narrowed(width) for model in self.models), self.final.narrowed(width)
        )

    def validation_errors(self, widths: Sequence[int]) -> np.ndarray:
        pairs = zip(self._boxed_models, self.folds.validation, strict=True)
        return np.concatenate([model.errors_by_width(rows, widths) for model, rows in pairs], axis=1)


class Trainer:
    """Runs close their spare units by a mask, so that nearby sizes share one compilation."""

    def __init__(
        self, folds: Folds, width: int, options: FitOptions, progress: Progress, checkpoints: Path | None
    ) -> None:
        prepared = folds.prepared
        self.folds, self.options, self.progress, self.checkpoints = folds, options, progress, checkpoints
        self.source = RowSource(prepared.rows)
        self.fold_sources: list[Source] = [self.source.subset(training) for training, _ in prepared.folds]
        if prepared.windows is not None:
            self.fold_sources = [StreamSource(prepared.windows)]
        self.architecture = plan_architecture(
            options.network,
            max(len(prepared.training), len(self.fold_sources[0])),
            prepared.data.feature_shape,
            width,
            effort=options.effort / 2,
            constrained=options.lipschitz is not None,
        )
        fewest_rows = min(map(len, self.fold_sources))
        self.schedules = search_schedules(self.architecture, fewest_rows, options.effort)
        self.tuned: dict[int, Run] = {}
        self.notes: list[str] = []

    def train_ordered(self, max_error: float) -> Run:
        prepared, options = self.folds.prepared, self.options

        def start(rows: np.ndarray, pca: Pca) -> Model:
            return initial_model(
                self.architecture, rows, seed=options.seed, lipschitz=options.lipschitz, pca=pca
            )

        final = start(prepared.training, self.folds.pca)
        pairs = zip(prepared.folds, self.folds.pcas, strict=True)
        models = (
            [start(prepared.rows[fold[0]], pca) for fold, pca in pairs] if self.folds.crossed else [final]
        )
        method = Ordered(negligible=max_error / self.folds.pca.variances.sum())
        self.inputs = method.prepare(prepared.training, self.architecture.latent_dim, options.seed)
        plan = self._brief(self.schedules[0])
        # Serving every width is a regulariser in itself, so less decay is needed.
        schedule = replace(
            plan, learning_rate=method.learning_rate(plan.learning_rate), weight_decay=plan.weight_decay / 3
        )
        untrained = Run(self.folds, tuple(models), final)
        self.ordered, _ = self._run("Training every size at once", untrained, self.inputs, [schedule])
        return self.ordered

    def tune(self, size: int) -> Run:
        """Continue from the ordered run, or from a tuned size close by, whose training is then not lost."""
        compiled = [run.final.latent_dim for run in self.tuned.values() if run.final.latent_dim >= size]
        width = min(compiled, default=tuning_width(self.schedules[0], self.architecture, size))
        usable = [other for other, run in self.tuned.items() if run.final.latent_dim >= width]
        nearest = min(usable, key=lambda other: (abs(other - size), -other), default=None)
        start, schedules = self.ordered, self.schedules
        if nearest is not None and abs(nearest - size) <= size / 2:
            start = self.tuned[nearest]
            if abs(nearest - size) <= _NEXT_DOOR * size:
                schedules = [self._brief(plan) for plan in schedules]
        weights = (np.arange(width + 1) == size).astype(np.float32)
        only_this_size = replace(
            self.inputs,
            context=self.inputs.context._replace(weights=weights),
            extra=self.inputs.extra[: width + 1],
        )
        self.tuned[size], best = self._run(
            f"Fine-tuning size {size}", start.narrowed(width), only_this_size, schedules, judged_at=size
        )
        # The first size settles the regularisation for the others.
        self.schedules = [self.schedules[schedules.index(best)]]
        return self.tuned[size]

    @property
    def ordered_share(self) -> float:
        """The length of the ordered run, as a share of the first fine-tuning's."""
        return self._brief(self.schedules[0]).steps / self.schedules[0].steps

    def _brief(self, schedule: Schedule) -> Schedule:
        return brief(schedule, self.architecture, self.options.effort)

    def _run(
        self, label: str, start: Run, inputs: Prepared, schedules: Sequence[Schedule], judged_at: int = 0
    ) -> tuple[Run, Schedule]:
        """Train every fold by every schedule, and return the best schedule at one width, with its run."""
        folds, count = self.folds, len(start.models)
        share = count / (count + folds.crossed)

        def fit(
            model: Model, source: Source, validation: np.ndarray | None, plan: Schedule, hook: Hook
        ) -> Trained:
            return train(
                model,
                Ordered(),
                source,
                plan,
                seed=self.options.seed,
                prepared=inputs,
                validation=validation,
                hooks=[hook],
                checkpoints=self.checkpoints,
            )

        parts = list(zip(start.models, self.fold_sources, folds.validation, strict=True))
        fitted = train_together(
            [partial(fit, *part, plan) for plan in schedules for part in parts],
            self.architecture,
            lambda done: self.progress(label, share * done),
        )
        by_plan = {plan: fitted[at * count : (at + 1) * count] for at, plan in enumerate(schedules)}
        runs = {
            plan: Run(folds, tuple(trained.model for trained in own), own[0].model)
            for plan, own in by_plan.items()
        }
        best = schedules[0]
        if len(schedules) > 1:
            best = min(runs, key=lambda plan: runs[plan].validation_errors([judged_at]).mean())
        run = runs[best]
        if folds.crossed:

            def show(check: Check) -> None:
                self.progress(label, share + (1 - share) * check.step / check.steps)

            # No rows are left to validate on, so it stops where the folds did.
            replay = replace(best, stop_after=float(np.median([each.kept_at for each in by_plan[best]])))
            fitted.append(fit(start.final, self.source, None, replay, show))
            run = replace(run, final=fitted[-1].model)
        self.notes = list(dict.fromkeys([*self.notes, *(note for each in fitted for note in each.notes)]))
        self.progress(label, 1.0)
        return run, best
