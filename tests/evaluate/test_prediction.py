import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

from aebound.evaluate.prediction import _PENALTIES, Column, _ridge

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("cells", "name", "classes"),
    [
        (["a", "b", None, "a"], "y", 2),
        ([1.0, 1.0, 2.0, None], "y", 2),
        ([0.5, 1.5, 0.5], "label", 0),
        (np.arange(40.0), "age", 0),
        (np.arange(40.0), "class_id", 40),
    ],
)
def test_a_column_holds_classes_or_a_quantity(cells, name, classes):
    assert Column(pd.Series(cells, name=name), np.arange(len(cells))).classes == classes


@pytest.mark.parametrize("features", [5, 90])
def test_the_ridge_is_scikit_learns(features):
    x = RNG.normal(size=(70, features))
    y = x[:60, :2] + RNG.normal(size=(60, 2))
    y -= y.mean(axis=0)
    penalties = _PENALTIES * 60 * x[:60].var(axis=0).sum() / min(60, features)
    assert _ridge(x, y, np.arange(60))[2] == pytest.approx(
        RidgeCV(penalties).fit(x[:60], y).predict(x[60:]), abs=1e-6
    )


def test_classes_that_no_line_separates_are_predicted():
    x = RNG.normal(size=(600, 2))
    column, sides = Column(pd.Series(x[:, 0] * x[:, 1] > 0), np.arange(600)), np.split(np.arange(600), [400])
    assert column.losses(x, *sides).mean() < 0.1 < 0.4 < column.losses(x[:, :0], *sides).mean()


def test_a_class_between_others_is_predicted():
    classes = np.arange(120) % 12
    x = classes[:, None] + RNG.normal(0, 0.05, (120, 1))
    assert Column(pd.Series(classes), np.arange(120)).losses(x, *np.split(np.arange(120), [96])).mean() == 0


def test_replicates_do_not_make_the_predictor_memorise():
    x = RNG.normal(size=(150, 40))
    y, units = x[:, 0] + RNG.normal(0, 0.5, 150), np.arange(750) // 5
    losses = Column(pd.Series(y[units]), units).losses(x[units], *np.split(np.arange(750), [500]))
    assert losses.mean() < 0.5
