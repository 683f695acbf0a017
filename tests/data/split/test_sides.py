from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from aebound.data import read_data, rows_look_dependent, split_rows, standard_error
from aebound.errors import InputError

X = np.random.default_rng(0).normal(size=(1000, 5))
WALK = X.cumsum(axis=0)
GROUPED = replace(read_data(X), groups=np.arange(1000) % 23)
REPEATED = read_data(X[np.random.default_rng(1).integers(0, 300, 1000)])


@pytest.mark.parametrize("folds", [1, 5])
@pytest.mark.parametrize("test_share", [0, 0.15])
@pytest.mark.parametrize(
    "dataset, how, kind, independent",
    [
        (read_data(X), "auto", "random", True),
        (read_data(X[:6]), "auto", "random", True),
        (read_data(X), "blocks", "blocks", False),
        (read_data(WALK), "blocks", "blocks", False),
        (read_data(WALK), "random", "random", False),
        (read_data(WALK), "last", "last", False),
        (read_data(np.tile(WALK, (2, 1))), "auto", "last", False),
        (REPEATED, "auto", "random", False),
        (GROUPED, "auto", "group", False),
    ],
)
def test_sides_partition_rows_and_units(dataset, how, kind, independent, test_share, folds):
    split = split_rows(dataset, seed=3, how=how, test_share=test_share, folds=folds)
    rows = len(dataset.values)
    assert (split.kind, split.independent, len(split.folds)) == (kind, independent, folds)
    assert len(split.test) == pytest.approx(test_share * rows, rel=0.2, abs=0.5)
    if kind == "last" and folds > 1:
        # Only the last fold has all the rows; each of them validates on a tenth.
        split, folds = replace(split, folds=split.folds[-1:]), 1
    for train, validation in split.folds:
        sides = train, validation, split.test
        assert len(validation) == pytest.approx(
            (rows - len(split.test)) / (10 if folds == 1 else 5), rel=0.5, abs=0.9
        )
        assert_array_equal(np.sort(np.concatenate(sides)), np.arange(rows))
        assert sum(len(set(split.units[side])) for side in sides) == len(set(split.units))
        assert sum(len(np.unique(dataset.values[side], axis=0)) for side in sides) == len(
            np.unique(dataset.values, axis=0)
        )
    if folds > 1:
        held_out = np.concatenate([split.test, *(validation for _, validation in split.folds)])
        assert_array_equal(np.sort(held_out), np.arange(rows))


@pytest.mark.parametrize("how", ["random", "blocks"])
def test_seed_decides_the_validation_rows(how):
    first, again, other = (
        split_rows(read_data(X), seed=seed, how=how).folds[0][1].tolist() for seed in (1, 1, 2)
    )
    assert first == again != other


def test_blocks_keep_every_class_of_a_sorted_file_on_every_side():
    classes = np.arange(1000) // 250
    for seed in range(10):
        split = split_rows(read_data(X + 5 * classes[:, None]), seed=seed)
        assert len(set(split.units)) == 100
        assert all(set(classes[side]) == {0, 1, 2, 3} for side in (split.test, *split.folds[0]))


def test_last_holds_out_the_end():
    split = split_rows(read_data(WALK), seed=0, how="last")
    assert_array_equal(np.concatenate([*split.folds[0], split.test]), np.arange(1000))


@pytest.mark.parametrize("how", ["random", "blocks", "last"])
def test_held_out_rows_are_capped(how):
    split = split_rows(read_data(np.random.default_rng(0).random((150_000, 1))), seed=0, how=how)
    assert 9000 < len(split.test) <= 10_000
    assert 9000 < len(split.folds[0][1]) <= 10_000


def test_rows_are_identical_by_value():
    x = np.array([[0.0, 1], [-0.0, 1], [1, 0], [-1, 0], [0, -1], [1, 1], [-1, -1]])
    assert split_rows(read_data(x), seed=0).units.tolist() == [0, 0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    "dataset, options, message",
    [
        (read_data(np.ones((50, 3))), {}, "1 distinct row, and holding some out needs at least 4"),
        (read_data(X[:5]), {"folds": 5}, "5 distinct rows.*at least 6"),
        (replace(GROUPED, groups=np.arange(1000) % 2), {}, r"2 groups.*ReadOptions\(group="),
        (GROUPED, {"how": "last"}, "only one of them"),
        (GROUPED, {"how": "first"}, "^split must be"),
    ],
)
def test_refusals(dataset, options, message):
    with pytest.raises(InputError, match=message):
        split_rows(dataset, seed=0, **options)


def test_dependence_is_seen_only_where_it_is():
    glitched = WALK.copy()
    glitched[500] = 1e9
    assert rows_look_dependent(WALK)
    assert rows_look_dependent(glitched)
    assert not rows_look_dependent(np.random.default_rng(0).permutation(WALK))
    assert not rows_look_dependent(read_data("digits").values)
    assert not any(rows_look_dependent(part) for part in np.split(X, 40))


def test_standard_error_counts_units_not_rows():
    errors = X[:50, 0]
    usual = errors.std(ddof=1) / np.sqrt(50)
    assert standard_error(errors, np.arange(50)) == pytest.approx(usual)
    assert standard_error(np.repeat(errors, 7), np.repeat(np.arange(50) * 3, 7)) == pytest.approx(usual)


@pytest.mark.parametrize("how", ["random", "blocks"])
def test_the_seed_moves_the_folds_and_not_the_test_rows(how):
    data = read_data(np.random.default_rng(0).random((500, 3)))
    first, second = (split_rows(data, seed=seed, how=how, folds=5) for seed in (1, 2))
    assert np.array_equal(first.test, second.test)
    assert not np.array_equal(first.folds[0][1], second.folds[0][1])
