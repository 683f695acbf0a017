from dataclasses import replace

import numpy as np
import pytest

from aebound import InputError, find_latent_size
from aebound._util.spelling import spelled_as_flags
from aebound.data import read_data
from aebound.floors.scaled import scaled_floors
from aebound.search import find_floors
from tests.data.prepared import prepare

RATE = 6e-3
SPARSE = (np.random.default_rng(1).random((200, 1500)) < RATE) * 1.0
CUBE = np.random.default_rng(0).random((600, 4))


def sparse_variance(prepared):
    """The population's, in scaled units: what a constant decoder reaches."""
    low, high = prepared.scaling.apply(np.repeat([[0.0], [1.0]], SPARSE.shape[1], axis=1))
    return RATE * (1 - RATE) * np.sum((high - low) ** 2)


@pytest.mark.parametrize("cross_validate", [False, True])
@pytest.mark.parametrize("scale", ["standard", "robust", "minmax", "shared"])
def test_a_scaling_that_stretches_rare_columns_gives_no_false_floor(scale, cross_validate):
    prepared = prepare(SPARSE, scale=scale, cross_validate=cross_validate)
    floors, notes = scaled_floors(prepared)
    floor = floors.floors(1, 0.01)[0].best.value
    assert floor <= sparse_variance(prepared)
    assert (floor > 0) == ((scale, cross_validate) != ("robust", True))
    assert bool(notes) == (scale in ("robust", "minmax"))
    if scale == "standard":
        assert prepared.training.var(axis=0).sum() > 1.15 * sparse_variance(prepared)


def test_find_floors_certifies_from_the_rows_that_the_scaling_never_saw():
    prepared = prepare(SPARSE, scale="robust")
    reached = sparse_variance(prepared)
    report = find_floors(SPARSE, [1], 0.01, max_error=reached, scale="robust")
    (result,) = report.sizes
    assert 0 < result.sound_floor <= result.floor <= reached
    assert not result.ruled_out
    assert f"the {len(SPARSE) - len(prepared.training)} rows that were held out" in report.notes[0]


def test_the_search_keeps_a_size_that_predicting_the_mean_would_pass(monkeypatch):
    def train(*_, **__):
        raise InterruptedError

    monkeypatch.setattr("aebound.training.fit.train", train)
    reached = sparse_variance(prepare(SPARSE, scale="standard", cross_validate=True))
    with pytest.raises(InterruptedError):
        find_latent_size(SPARSE, max_error=1.01 * reached, latent_dims=[1], lipschitz=0.01, scale="standard")


def test_under_cross_validation_minmax_certifies_and_robust_does_not():
    by_range, notes = scaled_floors(prepare(CUBE, scale="minmax", cross_validate=True))
    assert 0.9 < by_range.share < 1 and not notes
    assert 0.2 < by_range.sound_floors(1, 0.01)[0].value < 1 / 3

    robust, (note,) = scaled_floors(prepare(CUBE, scale="robust", cross_validate=True))
    assert robust.sound_floors(1, 0.01) == [None]
    assert "no floor can be certified" in note


@pytest.mark.parametrize("shape, kind", [((4,), "standard"), ((2, 2), "grouped")])
def test_a_small_file_in_mixed_units_gets_a_certified_floor(shape, kind):
    prepared = prepare((CUBE * [1, 100, 1, 100]).reshape(-1, *shape), cross_validate=True)
    floors, notes = scaled_floors(prepared)
    assert prepared.scaling.kind == kind and not notes
    assert (
        2
        < floors.sound_floors(1, 0.01)[0].value
        < np.sum(1 / 12 * ([1, 100, 1, 100] / prepared.scaling.span) ** 2)
    )
    assert floors.confidence > 0.98


def test_filling_gaps_is_fitting_too():
    data = replace(read_data(CUBE), filled=np.random.default_rng(1).random(CUBE.shape) < 0.1)
    floors, (note,) = scaled_floors(prepare(data, scale="none", cross_validate=True))
    assert floors.sound_floors(1, 0.01) == [None]
    assert "Missing values" in note


def test_the_search_takes_no_floor_from_test_rows():
    prepared = prepare(CUBE, scale="standard")
    first, second = (
        scaled_floors(rows)[0].floors(1, 0.1)
        for rows in (prepared, replace(prepared, test=9 * prepared.test))
    )
    assert first == second


def test_copies_that_fall_on_the_validation_side_do_not_count_ten_times():
    rows = np.random.default_rng(0).random((10_000, 1))
    rows[::105] = 30.0
    options = {"scale": "standard", "keep_outliers": True, "test": rows[1:20]}
    splits = (prepare(rows, seed=seed, **options) for seed in range(100))
    prepared = next(split for split in splits if split.validation.max() > 10)
    variance = prepared.scaling.apply(rows).var()
    assert prepared.independent and prepared.validation.var() > 5 * variance
    assert 0 < scaled_floors(prepared)[0].sound_floors(1, 0.0)[0].value < variance


def test_one_range_for_constant_training_rows_is_refused():
    with pytest.raises(InputError, match="distinct row"):
        find_floors(np.full((50, 3), 7.0), [1], 0.01, scale="shared")


def test_a_note_says_how_much_minmax_scaling_lowers_the_floors_and_what_would_not():
    prepared = prepare(np.random.default_rng(0).random((100, 40)), scale="minmax", cross_validate=True)
    floors, (note,) = scaled_floors(prepared)
    assert f"each floor is only {floors.share:.0%} of" in note and "scale='shared'" in note
    with spelled_as_flags():
        assert "--scale shared or --scale none" in scaled_floors(prepared)[1][0]
