"""The search with a user's network or method."""

import pytest

from aebound import SampleFloors, find_latent_size
from aebound.methods import make_method
from aebound.search.folds import Folds
from aebound.search.given_limit import given_floors
from aebound.search.ladder import Ladder
from aebound.training.fit import FitOptions
from tests.data.prepared import prepare
from tests.training.custom import PLANE, following, linear


@pytest.fixture(scope="module")
def folds():
    return Folds(prepare(PLANE, scale="none"))


def test_every_size_is_the_users_own_network_even_where_pca_is_exact():
    report = find_latent_size(PLANE, 0.99, network=linear, scale="none", latent_dims=[1, 2, 3], effort=0.5)
    assert (report.latent_dim, report.enforced_lipschitz) == (2, None)
    assert report.sizes[0].validation_error > report.max_error
    for row in report.sizes:
        model = report.model_at(row.latent_dim)
        assert (row.model_kind, row.floor, row.lipschitz, model.network) == ("custom", None, None, linear)
        assert model.model_.variables["params"]["decoder"]["kernel"].shape == (row.latent_dim, 4)


def test_a_size_inherits_only_if_the_rung_above_has_the_same_layers(folds):
    def only_small(size):
        assert size < 3
        return linear(size)

    ladders = [Ladder(folds, FitOptions(each), print, None) for each in (linear, following, only_small)]
    assert [ladder._path(1) for ladder in ladders] == [[4, 3, 2, 1], [1], [2, 1]]
    assert ladders[1]._schedule(2).steps == ladders[0]._schedule(4).steps > ladders[0]._schedule(2).steps


def test_each_fold_prepares_a_method_on_its_own_training_rows():
    folds = Folds(prepare(PLANE[:100], scale="none", cross_validate=True))
    ladder = Ladder(folds, FitOptions(), print, None, method=make_method("cae"))
    assert not ladder.with_pca and ladder._path(2) == [2]
    for fold, (rows, pca) in enumerate(folds.fits()):
        assert (ladder._trainer.sources[fold].rows == rows).all()
        spread = ladder._trainer.prepared(2, pca, fold).context.spread
        assert spread**2 == pytest.approx(rows.var(axis=0).sum(), rel=1e-3)


def test_an_error_under_the_floor_refutes_the_given_k():
    floors = SampleFloors(PLANE)
    found, notes = given_floors(floors, {1: 1.0}, 0.01)
    assert found[1].value > 0 and found[1].lipschitz == 0.01 and not notes
    found, notes = given_floors(floors, {1: 0.99 * found[1].value, 2: 1.0}, 0.01)
    assert not found and "refutes lipschitz=0.01" in notes[0]
