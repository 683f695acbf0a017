import jax
import numpy as np
import pytest

from aebound.models import OrderedBottleneck


def test_a_width_closes_the_later_units():
    masked = OrderedBottleneck(fill=0.5).apply({}, np.ones((3, 2), "f"), np.array([0, 1, 2]))
    assert masked.tolist() == [[0.5, 0.5], [1, 0.5], [1, 1]]


@pytest.mark.parametrize(("chances", "expected"), [(None, [0.25] * 4), ((0, 0.7, 0, 0.3), [0, 0.7, 0, 0.3])])
def test_drawn_widths_run_from_none_to_all(chances, expected):
    masked = OrderedBottleneck(chances).apply({}, np.ones((4000, 3), "f"), rngs={"width": jax.random.key(0)})
    assert np.bincount(np.sum(masked, axis=1).astype(int)) / 4000 == pytest.approx(expected, abs=0.03)
