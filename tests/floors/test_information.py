import numpy as np
import pytest
from scipy.special import entr

from aebound.floors.information import ROUNDING_ALLOWANCE, finest_level, revealed_nats
from tests.floors.exact import information


def test_draws_average_to_the_information():
    rng = np.random.default_rng(0)
    points, levels = rng.standard_normal((7, 2)), np.array([4.0, 0.5, 0.05, 1e-7])
    draws = revealed_nats(points, levels, 20_000, rng)
    exact = [information(points, np.full(7, 1 / 7), level) for level in levels]
    assert np.all(np.abs(draws.mean(axis=1) - exact) < 4 * draws.std(axis=1) / np.sqrt(20_000) + 1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_stays_within_its_allowance_at_the_finest_level(dtype):
    near = np.random.default_rng(0).standard_normal((200, 30)) / 2
    far = near + 0.94 / np.sqrt(finest_level(np.ones((1, 30)), dtype))
    assert 0.8 < finest_level(far, dtype) <= 1
    moved, centred = (
        revealed_nats(points, np.ones(1), 200, np.random.default_rng(1)) for points in (far, near)
    )
    assert np.abs(moved - centred).max() < ROUNDING_ALLOWANCE / 4


def test_one_row_moves_the_information_by_at_most_the_entropy_of_picking_it():
    rng = np.random.default_rng(0)
    chances, limit = np.full(6, 1 / 6), entr(1 / 6) + entr(5 / 6)
    moves = []
    for spread in (0.0, 0.3, 3.0):
        points = spread * rng.standard_normal((6, 1))
        values = [information(np.vstack([points[1:], [[x]]]), chances, 1.0) for x in (*points[:, 0], 2, 100)]
        moves.append(np.ptp(values))
    assert max(moves) == pytest.approx(limit)
