import numpy as np
import pytest
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from aebound.errors import InputError
from aebound.graphs import nearest_neighbours


def assert_matches_direct_search(points, count):
    direct = cdist(points, points)
    np.fill_diagonal(direct, np.inf)
    distances, indices = nearest_neighbours(points, count)
    np.testing.assert_allclose(distances, np.sort(direct)[:, :count], rtol=1e-9)
    np.testing.assert_allclose(distances, np.take_along_axis(direct, indices, axis=1), rtol=1e-9)


@pytest.mark.parametrize("features", [3, 40])
class TestAgainstDirectSearch:
    def test_plain_rows(self, features):
        assert_matches_direct_search(np.random.default_rng(0).normal(size=(80, features)), 5)

    def test_clusters_far_from_each_other_and_from_zero(self, features):
        points = np.random.default_rng(0).normal(size=(80, features))
        points[:40] += 1e9
        assert_matches_direct_search(points + 1e10, 5)

    def test_near_duplicates(self, features):
        rng = np.random.default_rng(0)
        points = np.repeat(rng.normal(size=(8, features)), 10, axis=0)
        assert_matches_direct_search(points + 1e-10 * rng.normal(size=points.shape), 3)

    def test_copies_are_neighbours_but_the_point_itself_is_not(self, features):
        points = np.repeat(np.random.default_rng(0).normal(size=(8, features)), 10, axis=0)
        assert_matches_direct_search(points, 3)


def test_queries_may_match_a_point():
    images = np.random.default_rng(0).integers(0, 256, (30, 5, 5), dtype=np.uint8)
    distances, indices = nearest_neighbours(images, 30, queries=images[:4])
    flat = images.reshape(30, -1).astype(float)
    np.testing.assert_allclose(distances, np.sort(cdist(flat[:4], flat)))
    assert indices[:, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(3), 3), "among 2 rows"),
        ((np.eye(3), 0), "Cannot find 0"),
        ((np.eye(3), 1, np.eye(2)), "2 features"),
        ((np.full((3, 2), np.nan), 1), "NaN"),
        ((np.empty((0, 2)), 1), "at least one row"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        nearest_neighbours(*arguments)


def hard_clouds():
    rng = np.random.default_rng(0)
    plain = rng.normal(size=(1500, 20))
    # Within each cluster the distances differ by less than float32 can tell at that distance from the mean.
    clusters = np.repeat(300 * rng.normal(size=(5, 20)), 300, axis=0) + plain
    yield from (plain, clusters, 1e-25 * plain, 1e25 * plain, rng.integers(2, size=(1500, 20)))
    yield np.vstack([plain, np.full(20, 1e6)])
    # Products cannot rank these near-copies, of which there are fewer, then more, than the spare candidates.
    yield from (np.repeat(plain[::size], size, axis=0) + 1e-10 * plain for size in (12, 50))
    yield np.vstack([plain, np.full((8, 20), 1e160)])  # The squares overflow.


@pytest.mark.parametrize("points", list(hard_clouds()))
def test_rounding_in_the_products_loses_no_neighbour(points):
    assert_matches_direct_search(points, 7)


def test_ties_fall_the_same_way_on_any_number_of_threads():
    bits = np.random.default_rng(0).integers(2, size=(3000, 9))
    with threadpool_limits(1):
        _, alone = nearest_neighbours(bits, 10, queries=bits[:100])
    np.testing.assert_array_equal(nearest_neighbours(bits, 10, queries=bits[:100])[1], alone)


def test_the_earlier_row_wins_a_tie():
    assert nearest_neighbours(np.eye(12), 3)[1][[0, 2, 11]].tolist() == [[1, 2, 3], [0, 1, 3], [0, 1, 2]]
