import numpy as np
import pytest
from scipy.spatial.distance import pdist

from aebound.graphs import diffusion_map, nearest_neighbours, neighbour_graph, phate
from aebound.graphs.diffusion import diffusion_time


def spiral(rows):
    along = np.linspace(1, 10, rows)
    return np.column_stack([along * np.cos(along), along * np.sin(along)])


@pytest.mark.parametrize("rows", [60, 600, 2000])
def test_a_ring_has_its_fourier_modes(rows):
    angles = np.linspace(0, 2 * np.pi, rows, endpoint=False)
    found = diffusion_map(neighbour_graph(np.column_stack([np.cos(angles), np.sin(angles)]), 2), 2)
    expected = np.cos(2 * np.pi / rows)
    np.testing.assert_allclose(1 - found.eigenvalues, 1 - expected, rtol=1e-3)
    np.testing.assert_allclose(np.linalg.norm(found.coordinates, axis=1), 2**0.5 * expected, rtol=1e-3)


def test_coordinates_are_eigenvectors_of_the_walk():
    found = diffusion_map(neighbour_graph(np.random.default_rng(0).normal(size=(100, 3))), 4)
    np.testing.assert_allclose(found.walk.sum(axis=1), 1)
    np.testing.assert_allclose(
        found.walk @ found.coordinates, found.eigenvalues * found.coordinates, atol=1e-9
    )


@pytest.mark.parametrize("landmarks", [100, 1000])
def test_phate_sees_a_spiral_as_a_line(landmarks):
    line = np.r_[0, np.linalg.norm(np.diff(spiral(200), axis=0), axis=1).cumsum()]
    wound, straight = (phate(neighbour_graph(each), 2, landmarks=landmarks) for each in (spiral(200), line))
    assert np.corrcoef(pdist(wound), pdist(straight))[0, 1] > 0.999
    assert abs(nearest_neighbours(wound, 1)[1][:, 0] - np.arange(200)).max() <= 3


def test_diffusion_time_outlasts_the_fast_modes():
    times = [diffusion_time(np.r_[np.ones(3), np.full(100, fast)]) for fast in (0.1, 0.5, 0.8)]
    assert times == sorted(set(times))
    assert 100 * 0.8 ** times[-1] < 1


@pytest.mark.parametrize("embed", [phate, lambda graph, dim: diffusion_map(graph, dim).coordinates])
class TestBothEmbeddings:
    def test_ignore_the_scale(self, embed):
        points = np.random.default_rng(0).normal(size=(50, 3))
        small, large = (abs(embed(neighbour_graph(scale * points), 2)) for scale in (1e-6, 1e6))
        np.testing.assert_allclose(small, large, atol=1e-5)

    def test_split_bridged_clusters(self, embed):
        points = np.random.default_rng(0).normal(size=(60, 2)) + np.repeat([0, 1e6], 30)[:, None]
        first = embed(neighbour_graph(points), 1)[:, 0]
        assert np.all(first[:30, None] * first[30:] < 0)

    @pytest.mark.parametrize("rows", [1, 2, 3])
    def test_pad_what_few_rows_cannot_give(self, embed, rows):
        placed = embed(neighbour_graph(spiral(rows)), 4)
        assert placed.shape == (rows, 4)
        assert np.isfinite(placed).all()
        assert not placed[:, rows - 1 :].any()
