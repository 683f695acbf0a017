import numpy as np
import pytest
from sklearn.decomposition import PCA

from aebound.models import pca
from aebound.models.pca import Pca


def rows(count, features, seed):
    return (
        np.random.default_rng(seed).normal(size=(count, features)) * 0.7 ** np.arange(features) + 3
    ).astype("f")


@pytest.mark.parametrize(
    ("count", "features", "largest_exact"), [(200, 12, 100), (10, 25, 100), (200, 12, 5)]
)
def test_held_out_errors_match_scikit_learn(count, features, largest_exact, monkeypatch):
    monkeypatch.setattr(pca, "_LARGEST_EXACT", largest_exact)
    training, new = rows(count, features, 0), rows(30, features, 1)
    errors = Pca.fit(training).row_errors(new)
    assert errors[0] == pytest.approx(np.sum((new - training.mean(axis=0)) ** 2, axis=1), rel=1e-4)
    for size in (1, 4, 7):
        peer = PCA(size, svd_solver="full").fit(training.astype(float))
        expected = np.sum((new - peer.inverse_transform(peer.transform(new))) ** 2, axis=1)
        assert errors[size] == pytest.approx(expected, rel=1e-3)


def test_rank_leaves_out_constant_and_repeated_columns():
    x = rows(50, 3, 0)
    assert Pca.fit(np.column_stack([x, x[:, 0], np.ones(50, "f")])).rank == 3
    assert Pca.fit(rows(5, 20, 0)).rank == 4


def test_the_weakest_directions_of_wide_rows_are_orthonormal_too():
    fitted = Pca.fit(rows(60, 200, 0))
    assert fitted.variances[-1] < 1e-11 * fitted.variances[0]
    assert fitted.basis.T @ fitted.basis == pytest.approx(np.eye(fitted.rank), abs=1e-12)


@pytest.mark.parametrize("shape", [(3, 10), (10, 3)])
def test_equal_rows_have_no_components(shape):
    fitted = Pca.fit(np.ones(shape, "f"))
    assert (fitted.rank, fitted.row_errors(np.zeros((1, shape[1]))).tolist()) == (0, [[shape[1]]])
