import numpy as np
import pytest

from aebound.estimator.fitting import FitOptions
from aebound.estimator.rows import prepare_rows
from aebound.search import economy
from aebound.search.folds import Folds
from aebound.search.runs import Trainer
from aebound.training import plan_architecture, plan_schedules

LARGE = plan_architecture("dense", 50_000, (800,), 90, effort=0.5), 50_000
SMALL = plan_architecture("dense", 1500, (60,), 50, effort=0.5), 1500


@pytest.mark.parametrize(("problem", "share", "width"), [(LARGE, 0.5, 28), (SMALL, 1, 50)])
@pytest.mark.parametrize("effort", [1, 2])
def test_only_costly_runs_are_shortened_and_narrowed(problem, share, width, effort):
    schedule = economy.search_schedules(*problem, effort)[0]
    assert economy.brief(schedule, problem[0], effort).steps == share * schedule.steps
    assert economy.tuning_width(schedule, problem[0], 20) == width


@pytest.mark.parametrize("problem", [LARGE, SMALL])
def test_a_capped_run_decays_as_much_in_all(problem):
    plan, schedule = plan_schedules(*problem)[0], economy.search_schedules(*problem, 1)[0]
    assert schedule.steps * schedule.weight_decay == pytest.approx(plan.steps * plan.weight_decay / 2, 0.01)


def test_sizes_on_both_sides_of_the_narrowed_width_are_tuned(monkeypatch):
    monkeypatch.setattr(economy, "_WORK_OF_COMPILING", 0)
    rng = np.random.default_rng(0)
    folds = Folds(prepare_rows(np.sin(rng.normal(size=(300, 3)) @ rng.normal(size=(3, 12)))))
    trainer = Trainer(folds, 12, FitOptions(effort=0.3), lambda label, share: None, None)
    trainer.train_ordered(0.01)
    for size, width in ((4, 8), (9, 12), (7, 8), (10, 12), (8, 8)):
        run = trainer.tune(size)
        assert run.final.latent_dim == width
        assert run.validation_errors([size]).mean() < trainer.ordered.validation_errors([size]).mean()
