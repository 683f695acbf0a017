import numpy as np
import pytest
from scipy import stats

from aebound.data import synthetic
from aebound.errors import InputError
from aebound.graphs import nearest_neighbours


@pytest.mark.parametrize("name", synthetic.BUILTIN_NAMES)
def test_builtins_follow_their_seed(name):
    generate = synthetic._GENERATORS[name]
    first, again, other = (generate(7, seed).values for seed in (0, 0, 1))
    assert len(first) == 7
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    with pytest.raises(InputError, match="rows must be at least 1"):
        generate(0)


def test_other_names_are_not_builtin():
    assert synthetic.builtin("readings.csv") is None


def test_uniform_has_the_published_size():
    sample = synthetic.builtin("uniform")
    assert (sample.values.shape, sample.entropy) == ((15_000, 100), 0)


def test_truncated_normal_matches_scipy():
    sample, reference = synthetic.truncated_normal(500), stats.truncnorm(0, 1)
    assert sample.entropy == pytest.approx(100 * reference.entropy())
    assert sample.entropy == pytest.approx(-1.03612, abs=1e-5)
    assert stats.kstest(sample.values.ravel(), reference.cdf).pvalue > 0.01


def test_gaussian_has_its_spectrum_and_entropy():
    variances = [0.25, 1, 9]
    sample = synthetic.gaussian(variances=variances)
    np.testing.assert_allclose(np.linalg.eigvalsh(np.cov(sample.values.T)), variances, rtol=0.05)
    assert sample.entropy == pytest.approx(stats.multivariate_normal(cov=np.diag(variances)).entropy())


@pytest.mark.parametrize("sample", [synthetic.swiss_roll(3000), synthetic.s_curve(3000, noise=0)])
def test_charts_are_isometric(sample):
    in_chart, nearest = nearest_neighbours(sample.factors, 1)
    in_space = np.linalg.norm(sample.values - sample.values[nearest[:, 0]], axis=1)
    np.testing.assert_allclose(in_space, in_chart[:, 0], rtol=0.01)


def test_swiss_roll_has_its_hole():
    arc, height = synthetic.swiss_roll().factors.T
    assert not np.any((abs(arc - 4) < 2.5) & (abs(height - 3) < 0.5))
    assert np.mean(abs(height - 3) < 0.5) == pytest.approx(7 / 67, abs=0.01)


def test_smooth_manifold_is_curved_and_locally_flat():
    values = synthetic.smooth_manifold(5000, intrinsic_dim=2, dim=12).values
    patch = values[nearest_neighbours(values, 12, values[:1])[1][0]]
    local, overall = (np.linalg.eigvalsh(np.cov(rows.T))[::-1] for rows in (patch, values))
    assert local[:2].sum() > 0.99 * local.sum()
    assert overall[:2].sum() < 0.9 * overall.sum()


def test_smooth_manifold_has_its_share_of_noise():
    clean, noisy = (synthetic.smooth_manifold(noise_share=share).values for share in (0, 0.2))
    assert noisy.var(axis=0).sum() == pytest.approx(1, abs=0.02)
    assert (noisy - 0.8**0.5 * clean).var(axis=0).sum() == pytest.approx(0.2, abs=0.005)


def test_every_disk_is_drawn_and_nothing_else():
    sample = synthetic.mixed_disks(40)
    rows, columns = np.mgrid[:32, :32] + 0.5
    for image, disks in zip(sample.values, sample.factors.reshape(40, 4, 3), strict=True):
        inside = [np.hypot(rows - row, columns - column) <= radius for row, column, radius in disks]
        assert np.array_equal(image, np.any(inside, axis=0))
    assert set(np.count_nonzero(sample.factors, axis=1)) == {3, 6, 9, 12}


def test_sprites_move_with_their_factors():
    sample = synthetic.sprites(20, vary=["x", "y"])
    pixels = (np.arange(32) + 0.5) / 32
    centres = sample.values.sum(axis=1) @ pixels / sample.values.sum(axis=(1, 2))
    np.testing.assert_allclose(centres, 0.22 + 0.56 * sample.factors[:, 3], atol=0.002)
    assert sample.intrinsic_dim == 2


def test_sprites_turn_and_scale():
    upright, turned, half = synthetic.render_sprites(
        [[2, 1, 0, 0.5, 0.5], [2, 1, np.pi / 2, 0.5, 0.5], [2, 0.5, 0, 0.5, 0.5]], size=64
    )
    np.testing.assert_allclose(turned, np.rot90(upright), atol=1e-4)
    assert half.sum() == pytest.approx(upright.sum() / 4, rel=0.03)


@pytest.mark.parametrize(
    ("generate", "message"),
    [
        (lambda: synthetic.sprites(vary=["colour"]), "no factor 'colour'"),
        (lambda: synthetic.render_sprites([[3, 1, 0, 0, 0]]), "shape must be"),
        (lambda: synthetic.gaussian(variances=[1, 0]), "positive"),
        (lambda: synthetic.smooth_manifold(intrinsic_dim=5, dim=4), "at least intrinsic_dim"),
        (lambda: synthetic.smooth_manifold(noise_share=1), "below 1"),
    ],
)
def test_bad_options_are_named(generate, message):
    with pytest.raises(InputError, match=message):
        generate()
