import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV

from aebound.evaluate.prediction import _PENALTIES, Column, _ridge

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("cells", "name", "classes"),
    [
        (["a", "b", "", "a"], "y", 2),
        (["1", "1.0", "2", None], "y", 2),
        ([0.5, 1.5, 0.5], "label", 0),
        (list(range(40)), "age", 0),
        (list(range(40)), "class_id", 40),
        ([True, False], "y", 2),
    ],
)
def test_a_column_holds_classes_or_a_quantity(cells, name, classes):
    assert Column(pd.Series(cells, name=name)).classes == classes


@pytest.mark.parametrize("features", [5, 90])
def test_the_ridge_is_scikit_learns(features):
    x = RNG.normal(size=(70, features))
    y = x[:60, :2] + RNG.normal(size=(60, 2))
    y -= y.mean(axis=0)
    penalties = _PENALTIES * 60 * x[:60].var(axis=0).sum() / min(60, features)
    assert _ridge(x, y)[2] == pytest.approx(RidgeCV(penalties).fit(x[:60], y).predict(x[60:]), abs=1e-6)


def test_classes_that_no_line_separates_are_predicted():
    x = RNG.normal(size=(600, 2))
    column, sides = Column(pd.Series(x[:, 0] * x[:, 1] > 0)), np.split(np.arange(600), [400])
    assert column.losses(x, *sides).mean() < 0.1 < 0.4 < column.losses(x[:, :0], *sides).mean()


def test_a_class_between_others_is_predicted():
    classes = np.arange(120) % 12
    x = classes[:, None] + RNG.normal(0, 0.05, (120, 1))
    assert Column(pd.Series(classes)).losses(x, *np.split(np.arange(120), [96])).mean() == 0
