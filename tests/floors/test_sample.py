import numpy as np
import pytest
from scipy import stats

from aebound.floors.sample import Sample, inner_rows, inner_share
from aebound.floors.sample_floors import SampleFloors, error_floor
from aebound.search import find_floors
from experiments.floors import laws

pytestmark = pytest.mark.filterwarnings("error")


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def by_column(rows, column=0):
    return rows[np.argsort(rows[:, column], kind="stable")]


FACTORS = normal(600, 2) @ normal(2, 8, seed=1) + 0.1 * normal(600, 8, seed=2)
SORTED = {
    "rising": by_column(FACTORS),
    "falling": by_column(FACTORS, 3)[::-1],
    "one column": by_column(FACTORS[:, :1]),
}
ARRIVALS = np.random.default_rng(0).exponential(size=600).cumsum()
NOT_DRAWS = {
    "a trend along a clock": np.arange(600)[:, None] * [1, 0.01, 0.02] + normal(600, 3) * [0, 1, 1],
    "a walk at uneven times": np.column_stack([ARRIVALS, normal(600, 5).cumsum(axis=0)]),
    "visits, sorted by age": by_column(normal(60, 8).repeat(10, axis=0) + normal(600, 8) * [0, *[0.2] * 7]),
    "subjects, sorted by a trait": by_column(
        normal(10, 3).repeat(200, axis=0) + normal(2000, 3) * [0, 0.3, 0.3]
    ),
    "a trend along a coarse clock": (np.arange(600) // 2)[:, None] * [1, 0.01, 0.02]
    + normal(600, 3) * [0, 1, 1],
    "shuffled near-copies": np.random.default_rng(0).permutation(
        normal(60, 3).repeat(30, axis=0) + 1e-6 * normal(1800, 3)
    ),
    "running totals": np.abs(FACTORS).cumsum(axis=0),
    "copied whole": np.tile(FACTORS[:30], (20, 1)),
}
DISCRETE = {
    "bits": laws.lattice(12, stats.bernoulli(0.5), 1),
    "rare flags": laws.lattice(40, stats.bernoulli(0.05), 1),
    "counts": laws.lattice(4, stats.poisson(1.0), 5),
    "categories": laws.one_hot(4, 6, 1.0),
}


@pytest.mark.parametrize("name", SORTED)
def test_sorted_rows_keep_their_certified_floor(name):
    rows = SORTED[name]
    floor, shuffled = (error_floor(x, 1, 0.5) for x in (rows, np.random.default_rng(0).permutation(rows)))
    assert floor.kind == "certified"
    assert floor.value == pytest.approx(shuffled.value, rel=0.3) and floor.value > 0


@pytest.mark.parametrize("name", NOT_DRAWS)
def test_an_ordered_column_does_not_excuse_dependent_rows(name):
    floor = error_floor(NOT_DRAWS[name], 1, 0.5)
    assert floor.value == 0 and "Nothing can be certified" in floor.note


@pytest.mark.parametrize("name", DISCRETE)
def test_discrete_rows_are_certified_until_their_repeats_are_removed(name):
    law, rng = DISCRETE[name], np.random.default_rng(0)
    assert all(SampleFloors(law.draw(count, rng)).independent for count in (30, 100, 300, 1000) * 3)
    floor = error_floor(laws.without_repeats(law).table(1000, rng), 1, 0.01)
    assert floor.value == 0 and "repeats are removed" in floor.note


@pytest.mark.parametrize(("dim", "levels"), [(12, 2), (6, 3), (2, 30)])
def test_a_complete_grid_gets_no_false_floor_even_if_taken_for_draws(dim, levels):
    law = laws.grid(dim, levels)
    rows, (_, sizes, constants, _) = law.table(0, np.random.default_rng(0)), zip(*law.witnesses, strict=True)
    assert not SampleFloors(rows).independent
    forced = SampleFloors(rows, independent=True)
    assert not any(floor.value for floor in forced.sound_floors(sizes, constants))
    assert 0.5 < forced.sound_floors(1, 0.0)[0].value / rows.var(axis=0).sum() <= 1


def test_no_floor_exceeds_the_variance_of_the_rows_at_hand():
    rows = np.eye(4)
    assert error_floor(rows, 1, 0.0, independent=True, confidence=1e-3).value <= rows.var(axis=0).sum()


def test_rotated_ternary_sources_get_no_floor_where_a_decoder_reaches_them():
    law = laws.rotated(laws.ternary(20))
    rows, (_, size, lipschitz, _) = law.draw(1000, np.random.default_rng(0)), law.witnesses[0]
    assert error_floor(rows, size, lipschitz).value == 0
    assert error_floor(rows, size, lipschitz, assume="gaussian").value > 0


def test_the_commands_judge_rows_as_the_library_does():
    flags = laws.without_repeats(DISCRETE["rare flags"]).table(1000, np.random.default_rng(0))
    report = find_floors(flags, [1], 0.01, keep=0.9, scale="none", keep_outliers=True)
    assert report.sizes[0].floor == report.sizes[0].least_lipschitz == 0
    assert "no floor can be certified" in report.notes[-1]
    (result,) = find_floors(SORTED["rising"], [1], 0.01).sizes
    assert result.floor > 0 and result.floor_kind == "certified"


def test_tied_and_correlated_columns_share_their_rows():
    line = np.array([3.0, 0.0, 1.0, 9.0, 9.0, 0.0])
    assert inner_rows(np.column_stack([line, -line, 2 * line])).tolist() == [0, 2, 4, 5]
    assert inner_rows(np.column_stack([line, np.ones(6)])).tolist() == [2, 4, 5]


@pytest.mark.parametrize("shape", [(30, 1), (60, 20), (400, 30)])
def test_the_share_covers_the_box_where_the_share_of_inner_rows_does_not(shape):
    rng = np.random.default_rng(0)
    samples = rng.random((300, *shape))
    volumes = np.ptp(samples, axis=1).prod(axis=1)
    counts = np.array([len(inner_rows(rows)) for rows in samples])
    shares = np.array([inner_share(shape[0], count, 0.1) for count in counts])
    assert np.mean(shares > volumes) <= 0.1
    assert np.mean(counts / shape[0] > volumes) > 0.3
    assert np.median(shares / volumes) > 0.6


def test_fewer_than_two_inner_rows_stand_for_nothing():
    assert inner_share(50, 0, 0.05) == inner_share(50, 1, 0.05) == 0 < inner_share(50, 2, 0.05)
    assert error_floor(np.eye(50), 1, 0.0, own_range=True).value == 0


def test_floors_leave_out_the_extreme_rows_and_are_multiplied_by_the_share():
    rows = np.random.default_rng(0).random((300, 40))
    floors = SampleFloors(rows, own_range=True, assume="neighbour")
    inner = SampleFloors(rows[inner_rows(rows)], confidence=0.955, assume="neighbour")
    assert 0.6 < floors.share < 0.8
    for cut, whole in zip(floors.floors(1, [0.1, 5.0]), inner.floors(1, [0.1, 5.0]), strict=True):
        assert cut.certified.value == pytest.approx(floors.share * whole.certified.value)
        assert cut.estimated.value == pytest.approx(floors.share * whole.estimated.value)
        assert cut.certified.value > 0
        assert cut.certified.confidence == 0.95


@pytest.mark.parametrize("shape", [(12, 40), (12, 12), (40, 12)])
def test_the_axes_are_orthonormal_and_hold_the_variance_however_weak_or_far_from_the_origin(shape):
    rows = 1e3 + normal(*shape) * np.logspace(0, -shape[1] + 1, shape[1])
    variances, axes = Sample(rows, np.random.default_rng(0)).spectrum
    assert 4 < len(variances) < 8
    assert axes.T @ axes == pytest.approx(np.eye(len(variances)), abs=1e-12)
    assert variances == pytest.approx((rows @ axes).var(axis=0, ddof=1), rel=1e-3, abs=0)
