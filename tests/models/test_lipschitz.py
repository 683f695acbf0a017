"""Weights that attain the bounds. Random ones stay so far below them that a lost factor would not show."""

import jax
import numpy as np
import pytest
from flax.traverse_util import flatten_dict, unflatten_dict
from scipy import signal

from aebound.models import Architecture, Model, build_network, initial_model
from aebound.models.lipschitz import _convolution_norm, _norm_from_above

SIDE, LATENT, LIMIT = 32, 2, 0.01
ROWS = np.random.default_rng(0).uniform(0.2, 0.6, (40, SIDE**2)).astype("f")
# Where each activation is steepest, and its value there.
STEEPEST = {"relu": (1.0, 1.0), "silu": (2.4, 2.2004), "sigmoid": (0.0, 0.5)}


def aligned(network, activation, limit):
    """Every decoder kernel is constant, and each dense unit is at its steepest at the centre of the box."""
    architecture = Architecture(
        network,
        (SIDE, SIDE),
        LATENT,
        encoder=(3,),
        decoder=(3,),
        channels=(2, 2) if network == "conv" else (),
        components=LATENT,
        activation=activation,
        constrained=limit is not None,
    )
    model = initial_model(architecture, ROWS, seed=0, lipschitz=limit)
    params = flatten_dict(model.variables["params"])
    for path, value in params.items():
        if path[0].startswith("decoder") and path[-1] == "kernel":
            params[path] = np.full_like(value, 1 / np.prod(value.shape[:-1]))
    point, value = STEEPEST[activation]
    for path, bias in params.items():
        if path[0] == "decoder" and path[-1] == "bias":
            centre = 0.5 if network == "sigmoid" else 0.0
            params[path] = np.full_like(bias, point - (centre if path[1] == "dense_0" else value))
    params["bias",] = np.full_like(params["bias",], -0.5 if network == "sigmoid" and limit is None else 0)
    model = Model(architecture, {**model.variables, "params": unflatten_dict(params)})
    return model if network == "sigmoid" else model.replacing("constants", half_width=np.float32([2, 5]))


def slope_at_centre(model):
    def decode(codes):
        with jax.default_matmul_precision("highest"):
            network = build_network(model.architecture)
            return network.apply(model.variables, codes * model.sides, method="decode")

    return np.linalg.norm(jax.jit(jax.jacfwd(decode))(np.zeros(LATENT, "f")), 2)


@pytest.mark.parametrize("limit", [None, LIMIT])
@pytest.mark.parametrize(
    ("network", "activation", "share"),
    # A convolution falls short at the image's border, and the sigmoid's output once its gain is applied.
    [("dense", "silu", 0.999), ("sigmoid", "sigmoid", 0.99), ("conv", "relu", 0.85)],
)
def test_aligned_weights_nearly_attain_the_proved_and_the_enforced_constant(
    network, activation, share, limit
):
    model = aligned(network, activation, limit)
    slope, proved = slope_at_centre(model), model.lipschitz()
    assert share * (limit or proved) < slope <= proved * (1 + 1e-5)
    assert limit is None or proved <= limit


def test_a_convolutions_bounds_are_above_the_norm_of_its_matrix():
    kernel = np.random.default_rng(0).normal(size=(3, 3, 1, 2))
    images = np.eye(7 * 9).reshape(-1, 7, 9)
    outputs = [
        [signal.correlate2d(image, taps, "same") for taps in kernel[:, :, 0].transpose(2, 0, 1)]
        for image in images
    ]
    exact = np.linalg.norm(np.reshape(outputs, (len(images), -1)), 2)
    assert exact <= _convolution_norm(kernel, 7, 9) < 1.2 * exact
    assert exact <= jax.jit(_norm_from_above)(kernel)
