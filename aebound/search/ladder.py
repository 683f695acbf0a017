"""The training behind a search: one network goes down the rungs, and other sizes branch from them."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np

from aebound.methods.vanilla import Vanilla
from aebound.models import Model
from aebound.search.folds import Folds, Point
from aebound.training import Hook, Schedule, Trained, train_together
from aebound.training.fit import FitOptions, Trainer
from aebound.training.plan import Above, ladder_top, largest_with_shared_layers, plan_rung, rungs

Progress = Callable[[str, float], None]


class Ladder:
    """A size's network depends on the rungs above it and on nothing else, whatever was trained before.

    Every rung trains one network for each fold. Under cross-validation the last trains on all their rows.
    `watch` is called with each size and its networks, once they are trained.
    """

    def __init__(
        self,
        folds: Folds,
        options: FitOptions,
        progress: Progress,
        checkpoints: Path | None,
        watch: Callable[[int, list[Model]], None] | None = None,
    ) -> None:
        self._watch = watch
        self.folds, self.options, self.progress, self.checkpoints = folds, options, progress, checkpoints
        prepared = folds.prepared
        # Under a limit on K, units beyond the data's rank still widen the decoder's reach.
        self.widest = prepared.rows.shape[1] if options.lipschitz else folds.pca.rank
        self.notes: list[str] = []
        data, members = prepared.data, [training for training, _ in prepared.folds]
        self._trainer = Trainer(
            options, Vanilla(), prepared.rows, data.feature_shape, data.row_count, prepared.windows, members
        )
        # Only the sizes up to this one take their weights from a rung, or hand them on.
        self._largest_shared = min(self.widest, largest_with_shared_layers(options.network, data.row_count))
        self._points: dict[int, Point] = {}
        # In the free box and with their closed units, as training goes on from them.
        self._models: dict[int, list[Model]] = {}
        self._label, self._done, self._expected = "Training", 0, 1

    def at(self, size: int) -> Point | None:
        """None where no network could improve on PCA."""
        if size not in self._points and self._path(size):
            self._trained(size)
        return self._points.get(size)

    def expect(self, sizes: list[int]) -> None:
        """Start a progress bar for these sizes, with room for one more."""
        ahead = {rung for size in sizes for rung in self._path(size)} - self._points.keys()
        self._label = f"Training sizes up to {max(sizes)}"
        self._done = 0
        self._expected = sum(self._schedule(size).steps for size in [*ahead, max(ahead, default=1)])

    def release(self, *, but_below: Iterable[int]) -> None:
        """Free the folds' networks, except those that the next sizes below these would start from."""
        kept = {rung for size in but_below for rung in self._path(size)[-2:]}
        self._models = {size: models for size, models in self._models.items() if size in kept}

    def _trained(self, size: int) -> list[Model]:
        if size in self._models:
            return self._models[size]
        if path := self._path(size)[:-1]:
            models, point = [_cut(model, size) for model in self._trained(path[-1])], self._points[path[-1]]
        else:
            models = [self._trainer.untrained(size, rows, pca) for rows, pca in self.folds.fits()]
            point = Point(size, self.folds.pca_errors(size))
        steps = 0
        # A rung is run again if its own result shows that it was far too short.
        while (schedule := self._schedule(size, self._shown_by(point, size))).steps > 2 * steps:
            models = self._run(models, size, schedule, 0 if steps else self._schedule(size).steps)
            point, steps = self.folds.measured(size, models), schedule.steps
        self._models[size], self._points[size] = models, point
        if self._watch:
            self._watch(size, models)
        return models

    def _run(self, starts: list[Model], size: int, schedule: Schedule, expected: int) -> list[Model]:
        seed = int(np.random.SeedSequence([self.options.seed, size]).generate_state(1)[0])

        def fit(fold: int, hook: Hook) -> Trained:
            return self._trainer.fit(
                starts[fold], schedule, source=fold, seed=seed, hooks=[hook], checkpoints=self.checkpoints
            )

        def show(share: float) -> None:
            self.progress(self._label, min(1, (self._done + share * expected) / self._expected))

        runs = [partial(fit, fold) for fold in range(len(starts))]
        fitted = train_together(runs, starts[0].architecture, show)
        self._done += expected
        self.notes = list(dict.fromkeys([*self.notes, *(note for each in fitted for note in each.notes)]))
        return [each.model for each in fitted]

    def _path(self, size: int) -> list[int]:
        """The sizes that one network is trained at, in turn, to end at `size`."""
        path = [*(rung for rung in rungs(size, self.widest) if size < rung <= self._largest_shared), size]
        if self.options.lipschitz is not None:
            return path
        return [rung for rung in path if self.options.network != "pca" and not self.folds.pca_is_exact(rung)]

    def _schedule(self, size: int, above: Above | None = None) -> Schedule:
        trainer = self._trainer
        if size > min(self._largest_shared, trainer.fewest_rows):
            return trainer.schedules(size)[-1]
        # A size between rungs is trained to settle the answer, and there are few, so it may take longer.
        budget = 1 if size in rungs(size, self.widest) else 2
        architecture = trainer.architecture(size)
        return trainer.adapted(
            plan_rung(architecture, trainer.fewest_rows, self.widest, above or Above(), budget=budget)
        )

    def _shown_by(self, above: Point, size: int) -> Above:
        pca, variance = self.folds.pca, self.folds.pca_curve[0]
        if not above.error or not variance:
            return Above()
        components = self._trainer.architecture(size).components or pca.rank
        residual = above.error / max(1, pca.rank - size) / (pca.variances[:components].sum() / components)
        gain = self.folds.pca_errors(above.size).mean() / above.error
        return Above(float(above.error / variance), math.sqrt(residual), float(gain))


def _cut(model: Model, size: int) -> Model:
    """Closed units cost as much as open ones, but each new width compiles. So a ladder has two widths."""
    narrow = ladder_top(size) // 4
    return (model.first_units(narrow) if size <= narrow < model.latent_dim else model).closed(size)
