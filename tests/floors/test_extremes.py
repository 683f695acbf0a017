import numpy as np
import pytest

from aebound.floors.extremes import inner_rows, inner_share
from aebound.floors.sample_floors import SampleFloors, error_floor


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


def test_floors_leave_out_the_extreme_rows_and_are_cut_to_the_share():
    rows = np.random.default_rng(0).random((300, 40))
    floors = SampleFloors(rows, own_range=True, assume="neighbour")
    inner = SampleFloors(rows[inner_rows(rows)], confidence=0.955, assume="neighbour")
    assert 0.6 < floors.share < 0.8
    for cut, whole in zip(floors.floors(1, [0.1, 5.0]), inner.floors(1, [0.1, 5.0]), strict=True):
        assert cut.certified.value == pytest.approx(floors.share * whole.certified.value)
        assert cut.estimated.value == pytest.approx(floors.share * whole.estimated.value)
        assert cut.certified.value > 0
        assert cut.certified.confidence == 0.95
