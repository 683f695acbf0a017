"""The search on made-up curves, with nothing trained."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aebound.jobs.request import Target
from aebound.search.curve import Curve
from aebound.search.descent import descend
from aebound.search.folds import Folds
from aebound.search.goals.error import ErrorGoal, size_for_share
from aebound.search.points import Point
from tests.data.prepared import prepare

WIDEST = 150
ROWS = np.random.default_rng(0).normal(size=(2500, WIDEST)) / np.arange(1, WIDEST + 1) ** 0.7
FOLDS = Folds(prepare(ROWS, scale="none"))
NETWORK = SimpleNamespace(network=SimpleNamespace(linear=False))
EVERY = list(range(1, WIDEST + 1))


def searched(gain, keep, sizes=EVERY, answer_only=False):
    """The networks' errors are `gain(size)` times PCA's."""
    ladder = SimpleNamespace(
        widest=WIDEST,
        at=lambda size: Point(size, gain(size) * FOLDS.pca_errors(size), NETWORK),
        expect=lambda sizes: None,
        release=lambda but_below: None,
    )
    curve = Curve(ErrorGoal(FOLDS, Target.of(keep)), with_pca=True)
    descend(curve, ladder, sizes, listed=sizes is not EVERY, answer_only=answer_only)
    return curve


@given(st.floats(0.2, 0.9999), st.floats(0.1, 1.5), st.integers(1, WIDEST), st.booleans())
def test_the_smallest_passing_size_is_found_in_few_steps(keep, level, cliff, answer_only):
    def gain(size):
        return level * (1 if size < cliff else 0.1)

    curve = searched(gain, keep, answer_only=answer_only)
    passing = [size for size in EVERY if min(1, gain(size)) * FOLDS.pca_curve[size] <= curve.goal.limit]
    low, high = curve.plausible_range(curve.answer, EVERY)
    assert low <= curve.answer == passing[0] <= high
    assert len(curve.points) <= 24


def test_the_second_ladder_is_trained_only_when_the_first_falls_short():
    assert max(searched(lambda size: 0.5, 0.8).points) == 64
    assert {1, 64, 91, 128, WIDEST} < set(searched(lambda size: 0.5, 0.995).points)


def test_a_lucky_small_size_is_found_past_a_flat_stretch_that_fails():
    def gain(size):
        return (0.049 if size == 8 else 0.052) * FOLDS.pca_curve[0] / FOLDS.pca_curve[size]

    assert [searched(gain, 0.95, answer_only=only).answer for only in (False, True)] == [8, 8]


def test_a_short_list_is_measured_whole_and_a_long_one_near_the_answer():
    assert sorted(searched(lambda size: 0.5, 0.5, [5, 9, 10, 100]).points) == [5, 9, 10, 100]
    sizes = list(range(5, WIDEST, 5))
    curve = searched(lambda size: 0.5, 0.95, sizes)
    assert {5, curve.answer - 5, sizes[-1]} < set(curve.points) < set(sizes)


def test_a_share_is_exact_at_the_target_and_bracketed_elsewhere():
    curve = searched(lambda size: 0.5, 0.9)
    own, other = size_for_share(0.9, curve), size_for_share(0.95, curve)
    assert own.at_least == own.latent_dim == curve.answer
    truth = searched(lambda size: 0.5, 0.95).answer
    assert other.at_least <= truth <= other.latent_dim and other.at_least < other.latent_dim


def test_training_luck_widens_the_range_even_where_the_rows_all_agree():
    curve = Curve(ErrorGoal(FOLDS, Target.of(0.9)), with_pca=False)
    for size, share in {4: 2, 5: 1.01, 6: 0.99, 7: 0.5}.items():
        curve.add(size, Point(size, share * curve.goal.allowance, NETWORK))
    assert curve.plausible_range(curve.answer, range(4, 8)) == (5, 7)
    assert curve.predicted([5, 7]) == pytest.approx([1.01 * curve.goal.limit, 0.5 * curve.goal.limit])
