"""Models that were trained with missing cells masked."""

import json

import numpy as np
import pytest

from aebound import Autoencoder, ReadOptions, find_latent_size, load, read_data
from aebound.data import limits
from aebound.errors import InputError
from aebound.jobs.codes import encode_file
from aebound.jobs.floors import find_floors
from aebound.methods import Net
from aebound.methods.vanilla import Vanilla
from aebound.training import Schedule, train
from aebound.training.source import RowSource

MASK = ReadOptions(missing="mask")
RNG = np.random.default_rng(0)
ROWS = RNG.normal(size=(400, 3)) @ RNG.normal(size=(3, 12)) + 0.1 * RNG.normal(size=(400, 12))
GAPPY = np.where(RNG.random(ROWS.shape) < 0.3, np.nan, ROWS)


@pytest.fixture(scope="module")
def model():
    return Autoencoder(3, network="pca").fit(read_data(GAPPY[:200], MASK))


def test_the_size_is_that_of_the_complete_table():
    report = find_latent_size(read_data(GAPPY[:200], MASK), network="pca")
    assert report.latent_dim == 3
    assert report.model.score(ROWS[200:]) == pytest.approx(report.kept, abs=0.002)
    filled = find_latent_size(read_data(GAPPY[:200], ReadOptions(missing="mean")), network="pca")
    assert filled.latent_dim > 7


def test_errors_are_comparable_with_those_of_complete_rows(model):
    gappy, complete = GAPPY[200:], ROWS[200:]
    assert model.row_errors(gappy).mean() == pytest.approx(model.row_errors(complete).mean(), rel=0.15)
    assert 1 - model.score(gappy) == pytest.approx(1 - model.score(complete), rel=0.15)
    np.testing.assert_allclose(model.row_errors(gappy[:5]), model.row_errors(gappy)[:5], rtol=1e-3)
    assert np.square(model.inverse_transform(model.transform(gappy)) - complete).mean() < 0.03


def test_a_saved_model_remembers(model, tmp_path):
    model.save(tmp_path)
    np.testing.assert_array_equal(load(tmp_path).transform(GAPPY), model.transform(GAPPY))
    assert "gaps" in json.loads((tmp_path / "model.json").read_text())["models"]["3"]["needs"]


def test_the_loss_is_over_the_measured_cells(model):
    inner, rows = model.model_, model.scaling_.apply(ROWS)
    rows[np.isnan(GAPPY)] = np.nan
    checks = []
    still = Schedule(steps=1, batch_size=len(rows), learning_rate=0.0, steps_per_check=1)
    train(inner, Vanilla(), RowSource(rows), still, seed=0, validation=rows, hooks=[checks.append])
    error, unit = inner.row_errors(rows).mean(), inner.network.feature_unit(inner.variables)
    assert checks[0].validation_error == pytest.approx(error, rel=1e-3)
    assert checks[0].loss * unit**2 == pytest.approx(error, rel=1e-3)
    net = Net(inner.network, inner.variables, cell_weights=np.array([[2.0, 0.0]]))
    assert net.errors(np.array([[1.0, 50.0]]), np.zeros((1, 2))) == 2


def test_no_floor_rests_on_a_fill():
    report = find_floors(read_data(GAPPY, MASK), [1], lipschitz=0.01)
    assert report.sizes[0].floor_kind != "certified"
    assert report.total_variance == pytest.approx(find_floors(ROWS, [1], 0.01).total_variance, rel=0.2)


def test_refusals(model):
    with pytest.raises(InputError, match=r"Row 0 .* no measured value"):
        model.transform(np.vstack([np.full(12, np.nan), ROWS[0]]))
    with pytest.raises(InputError, match="blae needs complete rows"):
        Autoencoder(3, "blae").fit(read_data(GAPPY[:50], MASK))
    with pytest.raises(InputError, match="trained without"):
        Autoencoder(3, network="pca").fit(ROWS).transform(read_data(GAPPY, MASK))


def test_test_rows_may_have_gaps_where_the_training_rows_have_none():
    report = find_latent_size(read_data(ROWS[:200], MASK), test=GAPPY[200:], network="pca")
    assert report.kept == pytest.approx(report.model.score(ROWS[200:]), abs=0.002)


def test_a_large_file_is_encoded_in_parts(model, tmp_path, monkeypatch):
    np.save(tmp_path / "rows.npy", GAPPY)
    model.save(tmp_path)
    monkeypatch.setattr(limits, "streaming_bytes", lambda: 100)
    written = encode_file(tmp_path, tmp_path / "rows.npy", tmp_path / "codes.npy")
    np.testing.assert_allclose(np.load(tmp_path / "codes.npy"), model.transform(GAPPY), atol=1e-5)
    assert written.kept == pytest.approx(model.score(GAPPY), abs=1e-3)


def test_an_entropy_is_refused():
    with pytest.raises(InputError, match="checked against complete rows"):
        find_floors(read_data(GAPPY, MASK), [1], 1.0, entropy=-5.0)
