import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import entr
from sklearn.datasets import load_digits

from aebound import bounds
from aebound.data import read_data
from aebound.floors.certified import ROUNDING_ALLOWANCE, certified_information, finest_level, revealed_nats
from aebound.floors.sample_floors import SampleFloors
from tests.floors.exact import best_curve_error, information


def certified(rows, latent_dims, lipschitzes, **options):
    return SampleFloors(rows, independent=True, **options).sound_floors(latent_dims, lipschitzes)


@pytest.mark.parametrize("seed", range(3))
def test_the_kernel_inequality_holds_against_optimised_curves(seed):
    rng = np.random.default_rng(seed)
    atoms, chances = rng.standard_normal((16, 2)) * [1, 0.6], rng.dirichlet(np.full(16, 4.0))
    levels = np.geomspace(0.03, 3, 8)
    for length in (0.3, 1.5):
        error = best_curve_error(atoms, chances, length, rng)
        floors = [
            2 * level * (information(atoms, chances, level * shape) - divergence - capacity)
            for shape in np.array([[1, 1], [0.7, 1], [0.2, 0.5], [1.5, 0.1]])
            for divergence in [np.sum(shape - 1 - np.log(shape)) / 2]
            for level, capacity in zip(levels, np.log1p(length / np.sqrt(2 * np.pi * levels)), strict=True)
        ]
        assert 0.2 * error < max(floors) <= error

        rows = atoms[rng.choice(16, 1500, p=chances)]
        assert certified(rows, 1, length)[0].value <= error


def test_certified_information_covers_the_population_where_the_samples_own_does_not():
    rng = np.random.default_rng(0)
    atoms, chances = 3.0 * np.arange(4)[:, None], np.array([0.55, 0.15, 0.15, 0.15])
    misses, naive_misses, shares = 0, 0, []
    for _ in range(40):
        labels = rng.choice(4, 2000, p=chances)
        levels, nats = certified_information(atoms[labels], 0.5, rng)
        truth = np.array([information(atoms, chances, level) for level in levels])
        misses += np.any(nats > truth)
        naive_misses += information(atoms, np.bincount(labels) / 2000, levels[-1]) > truth[-1]
        shares.append(nats[-1] / truth[-1])
    assert misses == 0
    assert naive_misses > 10
    assert np.median(shares) > 0.5


def test_the_variance_floor_is_nearly_attained_by_two_points():
    rows = np.random.default_rng(0).choice([-1.0, 1.0], (20_000, 1))
    (floor,) = certified(rows, 1, 1.0)
    assert floor.method == "variance"
    assert float(bounds.variance_floor(1.0, 1, 1.0)) == pytest.approx(0.25)
    assert 0.22 < floor.value < 0.25


def test_a_lucky_crop_of_outliers_does_not_raise_the_floor_above_the_variance():
    rng = np.random.default_rng(0)
    samples = [100.0 * (rng.random((100, 1)) < 0.02) for _ in range(60)]
    variance = 100**2 * 0.02 * 0.98
    assert sum(rows.var() > variance for rows in samples) > 15
    assert sum(certified(rows, 1, 0.0)[0].value > variance for rows in samples) <= 3


def test_a_constant_for_each_unit_can_stand_in_by_its_root_mean_square():
    """Clipping to a box of sides 12 and 0.5 is the best decoder for this law, whose tails are Gaussian."""
    rng, sides = np.random.default_rng(0), np.array([12.0, 0.5, 0.0, 0.0, 0.0, 0.0])
    outside = np.sqrt(2 * np.pi) / (np.sqrt(2 * np.pi) + sides)
    tails = rng.standard_normal((4000, 6))
    flat = sides * rng.uniform(-0.5, 0.5, tails.shape)
    rows = np.where(rng.random(tails.shape) < outside, tails + np.sign(tails) * sides / 2, flat)
    error = np.mean(np.sum((rows - np.clip(rows, -sides / 2, sides / 2)) ** 2, axis=1))
    entropy = np.sum(np.log(np.sqrt(2 * np.pi) + sides) + outside / 2)
    by_largest, by_mean = certified(rows, 2, [12.0, np.sqrt(np.mean(sides[:2] ** 2))], entropy=entropy)
    assert by_largest.value < by_mean.value <= error


def test_the_kernel_floor_beats_the_closed_form_from_kernel_sums_even_after_paying_for_confidence():
    rows = load_digits().data / 16
    squares = cdist(rows[:300], rows, "sqeuclidean")
    levels = np.geomspace(0.01, 1, 12)
    nats = [-np.log(np.exp(-squares / (8 * level)).mean(axis=1)).mean() for level in levels]
    closed_form = np.max(2 * levels * (nats - np.log1p(10 / np.sqrt(2 * np.pi * levels))))
    (floor,) = certified(rows, 1, 10.0)
    assert floor.method == "kernel"
    assert floor.value > closed_form > 0


def test_more_confidence_costs_some_of_the_floor():
    rows = np.random.default_rng(0).random((600, 20))
    loose, strict = (certified(rows, 1, [0.1, 3.0], confidence=level) for level in (0.5, 0.9999))
    assert {floor.method for floor in loose} == {"variance", "kernel"}
    assert all(0 < low.value < high.value for low, high in zip(strict, loose, strict=True))
    assert strict[0].confidence == 0.9999


def test_mnist_test_images(shared_data):
    rows = read_data(shared_data / "mnist" / "t10k-images-idx3-ubyte.gz").values / 255
    kernel, variance = certified(rows, [2, 60], [10.0, 0.3164])
    assert (kernel.method, variance.method) == ("kernel", "variance")
    assert 19 < kernel.value < 26
    assert 35.5 < variance.value < 36.7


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
