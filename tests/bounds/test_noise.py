"""The noise floors, against formulas and against decoders that are written out."""

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import brentq

from aebound import bounds
from experiments.floors.noise import best_grid

DEVIATIONS = arrays(float, 6, elements=st.floats(0.01, 100))
EXAMPLES = settings(deadline=None, max_examples=30, derandomize=True)


@EXAMPLES
@given(deviations=DEVIATIONS, size=st.integers(1, 2), columns=st.integers(1, 3), levels=st.integers(2, 9))
def test_no_walk_through_a_grid_beats_either_floor(deviations, size, columns, levels):
    variances, (step, share) = np.sort(deviations**2)[::-1], best_grid(levels)
    error = variances.sum() - (1 - share) * variances[: size * columns].sum()
    lipschitz = step * deviations.max() * (levels**columns - 1)
    assert 0 < bounds.noise_floor(deviations**2, size, lipschitz) <= error
    assert 0 < bounds.bits_floor(deviations**2, size * columns * np.log2(levels)) <= error


@EXAMPLES
@given(deviations=DEVIATIONS, bits=st.floats(0.01, 60))
def test_the_bits_floor_is_reverse_water_filling(deviations, bits):
    logs = np.log2(deviations**2)
    level = 2 ** brentq(lambda log: np.maximum(logs - log, 0).sum() / 2 - bits, -200, 20)
    expected = np.minimum(deviations**2, level).sum()
    assert bounds.bits_floor(deviations**2, bits) == pytest.approx(expected, rel=1e-4)


def test_the_values_for_equal_variances():
    variances, sizes = np.full(784, 0.01), np.array([10, 20, 50])
    np.testing.assert_allclose(
        bounds.noise_floor(variances, sizes, 100) / 7.84, [0.86, 0.73, 0.44], atol=6e-3
    )
    np.testing.assert_allclose(
        bounds.bits_floor(variances, 32 * sizes), 7.84 * 4 ** (-sizes / 24.5), rtol=1e-5
    )


def test_the_bits_floor_at_its_limits_and_its_derivatives():
    variances = np.array([[4.0, 1, 0], [4, 1, 0], [4, 1, 0], [0, 0, 0], [1, 1, 1]])
    bits = np.array([0, 0.5, np.inf, 1, 3])
    value, slopes = jax.jit(jax.vmap(jax.value_and_grad(bounds.bits_floor, (0, 1))))(variances, bits)
    np.testing.assert_allclose(value, [5, 3, 0, 0, 0.75], rtol=1e-6)
    assert all(np.isfinite(slope).all() for slope in slopes)
    np.testing.assert_allclose(slopes[0][1], [0.5, 1, 1], rtol=1e-6)
    np.testing.assert_allclose(slopes[0][4], 0.25, rtol=1e-6)
    assert slopes[1][1] == pytest.approx(-4 * np.log(2))
