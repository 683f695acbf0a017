import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import aebound
from aebound.data import ReadOptions, Schema, limits, read_data
from aebound.data.read import table
from aebound.data.stream import scan
from tests.data.large import SAMPLE, shrink_limits
from tests.data.matrices import STREAMED, annotated, counts, saved_as

X = counts(1000, 8)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    shrink_limits(monkeypatch.setattr)


def stored_rows(data):
    records, numbers = data.stream.stored.read([0, 700, 300], 300)
    return records["values"], numbers


@pytest.mark.parametrize("name", STREAMED)
@pytest.mark.parametrize("turned", [False, True])
def test_every_row_is_streamed(tmp_path, name, turned):
    path = saved_as(tmp_path, name, X.T if turned else X)
    data = read_data(path, ReadOptions(transpose=turned), stream=True)
    assert (data.row_count, len(data.values)) == (len(X), SAMPLE)
    assert_array_equal(data.values, X[data.source_rows])
    values, numbers = stored_rows(data)
    assert_array_equal(values, X[numbers])
    parts = list(Schema.of(data).read_parts(path))
    assert len(parts) == 4
    assert_array_equal(np.concatenate([part.values for part in parts]), X)


def test_groups_and_gaps_in_a_streamed_anndata():
    holed = X.copy()
    holed[[5, 301], 2] = np.nan
    data = read_data(
        annotated(sparse.csr_array(holed)), ReadOptions(group="donor", missing="drop"), stream=True
    )
    assert data.extras["obs_names"].tolist() == [f"cell{row}" for row in data.source_rows]
    records, numbers = data.stream.stored.read([0], 1000)
    assert_array_equal(records["values"], np.delete(X, [5, 301], axis=0))
    assert len(set(zip(numbers % 10, records["groups"][:, 0], strict=True))) == 10


def test_a_checkpoint_can_tell_two_matrices_apart():
    def version(x):
        return read_data(sparse.csr_array(x), stream=True).stream.version

    assert version(X) == version(X.copy()) != version(X[::-1])


def test_a_sparse_matrix_is_never_dense_as_a_whole(monkeypatch):
    monkeypatch.setattr(table, "_PART_BYTES", 2**18)
    monkeypatch.setattr(scan, "_SAMPLE_ROWS", (100, 100))
    matrix = sparse.random_array((12_000, 300), density=0.005, dtype=np.float32, rng=0)
    dense_bytes = 4 * 12_000 * 300
    monkeypatch.setattr(limits, "memory_budget", lambda: dense_bytes // 2)
    model = aebound.Autoencoder(2, network="pca", keep_outliers=True).fit(matrix)
    codes = model.transform(matrix)
    tracemalloc.start()
    read_data(matrix, ReadOptions(transpose=False), stream=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < dense_bytes / 3
    assert_allclose(codes[-50:], model.transform(matrix.tocsr()[-50:].toarray()), atol=1e-5)


@pytest.mark.parametrize("hold", [sparse.csc_matrix, lambda x: annotated(sparse.csr_array(x))])
def test_functions_that_take_rows(hold):
    rows = X + np.random.default_rng(0).random(X.shape, np.float32)
    held, model = hold(rows), aebound.Autoencoder(2, network="pca").fit(hold(rows[:200]))
    for function in (
        model.transform,
        model.row_errors,
        model.score,
        lambda x: aebound.estimate_entropy(x).nats,
        lambda x: aebound.graphs.nearest_neighbours(x, 2)[0],
        lambda x: (
            aebound.OverfitMonitor(x, latent_dim=2, reduction="sum", latent_range=(0, 1))._watch.input_dim
        ),
    ):
        assert_allclose(function(held), function(rows), atol=1e-5)
