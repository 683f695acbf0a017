import numpy as np
import pytest

from aebound.search.folds import Folds
from aebound.search.ladder import Ladder
from aebound.training.fit import FitOptions
from tests.data.prepared import prepare


@pytest.fixture(scope="module")
def folds():
    return Folds(prepare(np.random.default_rng(0).random((200, 50)), scale="none"))


@pytest.mark.parametrize(
    ("network", "size", "path"),
    [
        ("dense", 17, [50, 45, 32, 23, 17]),
        ("dense", 23, [50, 45, 32, 23]),
        ("dense", 60, [60]),
        ("sigmoid", 17, [17]),
    ],
)
def test_a_size_branches_from_the_rung_above_if_it_shares_its_layers(folds, network, size, path):
    assert Ladder(folds, FitOptions(network, lipschitz=5), print, None)._path(size) == path
