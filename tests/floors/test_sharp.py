from itertools import product

import jax
import numpy as np

from aebound import bounds
from aebound.floors.sharp import sharp_floors


def test_it_agrees_with_the_bound_in_jax():
    constants = np.array([0, 1e-30, 1e-3, 0.1, 1, 3, 1e3, 1e30, np.inf])
    for features, nats in product((1, 2, 20, 784, 500_000), (-np.inf, -100, -3, 0, 1.4, 100)):
        sizes = np.array(
            [1, 2, features // 2 + 1, max(1, features - 1), features, features + 1, 5 * features]
        )
        pairs = np.broadcast_arrays(sizes[:, None].astype(float), constants)
        with jax.enable_x64():
            expected = np.exp(np.asarray(bounds.log_sharp_floor(features, *pairs, nats * features)))
        floors = sharp_floors(features, *pairs, nats * features)
        np.testing.assert_allclose(floors, expected, rtol=1e-7, atol=1e-300)
