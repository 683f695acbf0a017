import numpy as np

from aebound.data.synthetic import s_curve
from aebound.methods.vanilla import Vanilla
from aebound.training.fit import FitOptions, fit_model

ROWS = s_curve(4000).values.astype(np.float32)
TRAINING, VALIDATION = ROWS[:3500], ROWS[3500:]


def test_the_s_curve_is_unfolded_although_pca_flattens_it():
    model = fit_model(TRAINING, VALIDATION, (3,), 2, Vanilla(), FitOptions()).model
    assert model.row_errors(VALIDATION).mean() < 0.02 * ROWS.var(axis=0).sum()


def test_hooks_see_a_run_that_is_as_short_as_its_trials(tmp_path):
    checks, options = [], FitOptions(effort=0.01)
    fit_model(TRAINING, VALIDATION, (3,), 2, Vanilla(), options, hooks=[checks.append], checkpoints=tmp_path)
    assert checks[-1].step == checks[-1].steps
