import jax
import numpy as np

from aebound.models.networks import build_network
from aebound.training.plan import plan_architecture


def test_convolutions_see_the_same_picture_whether_channels_are_first_or_last():
    last, first = (
        build_network(plan_architecture("conv", 100, shape, 2)) for shape in ((8, 12, 3), (3, 8, 12))
    )
    rng = np.random.default_rng(0)
    images = rng.random((2, 8, 12, 3), np.float32)
    shapes = jax.eval_shape(last.init, jax.random.key(0), images.reshape(2, -1))
    weights = jax.tree.map(lambda leaf: rng.normal(0, 0.1, leaf.shape).astype(np.float32), shapes)

    def through(network, pictures):
        apply = jax.jit(
            lambda x: network.apply(weights, x, method=lambda n, x: n.decoder(n.encoder(x)[:, :2]))
        )
        return np.reshape(apply(pictures.reshape(2, -1)), pictures.shape)

    moved = through(first, images.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)
    np.testing.assert_allclose(moved, through(last, images), atol=1e-6)
