"""No Lipschitz certificate is below a slope that the network can have."""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from aebound.models.chain_bound import lipschitz_bound
from aebound.models.dense_chain import SLOPES

METHODS = ["frobenius", "spectral", "eclipse", "balanced", "tightest"]
SECTORS = [*sorted({tuple(slopes) for slopes in SLOPES.values()}), (-1.0, 1.0), (-2.0, 0.5), (0.2, 1.0)]


@st.composite
def chains(draw, sectors=SECTORS):
    """Small chains whose units differ widely in scale, with an interval of slopes for each layer."""
    widths = draw(st.lists(st.integers(1, 3), min_size=2, max_size=4))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    spread = draw(st.sampled_from([0, 1, 4]))
    matrices = [
        rng.normal(size=shape) * np.exp(spread * rng.normal(size=(shape[0], 1)))
        for shape in zip(widths[1:], widths, strict=False)
    ]
    return matrices, [draw(st.sampled_from(sectors)) for _ in matrices]


def certificates(matrices, activations):
    return {name: lipschitz_bound(matrices, activations, layout="out_in", method=name) for name in METHODS}


@given(chains())
def test_no_certificate_is_below_any_jacobian_that_the_slopes_allow(chain):
    # The norm is convex in each unit's slope, so the corners hold its maximum.
    jacobians = np.eye(chain[0][0].shape[1])[None]
    for matrix, sector in zip(*chain, strict=True):
        corners = np.array(list(product(sector, repeat=len(matrix))))
        jacobians = np.concatenate(corners[:, None, :, None] * (matrix @ jacobians))
    assert min(certificates(*chain).values()) >= np.linalg.norm(jacobians, 2, axis=(1, 2)).max()


@given(chains())
def test_certificates_run_from_loose_to_tight(chain):
    found, slack = certificates(*chain), 1 + 1e-9
    assert found["eclipse"] <= found["spectral"] * slack
    assert found["spectral"] <= found["frobenius"] * slack
    assert found["tightest"] <= min(found.values()) * slack


@given(chains(sectors=[(0.0, 1.0), (0.0, 0.25)]))
def test_eclipse_gains_at_most_root_two_a_hidden_layer(chain):
    found = certificates(*chain)
    assert found["eclipse"] >= found["spectral"] / 2 ** ((len(chain[0]) - 1) / 2)


@pytest.mark.parametrize("name", ["sigmoid", "relu", "tanh", "elu", "gelu", "silu"])
def test_no_certificate_is_below_an_observed_jacobian_norm(name):
    rng = np.random.default_rng(0)
    matrices = [rng.normal(size=shape) for shape in [(6, 2), (6, 6), (5, 6)]]

    def network(y):
        for matrix in matrices:
            y = getattr(jax.nn, name)(jnp.matmul(matrix, y, precision="highest"))
        return y

    jacobians = jax.jit(jax.vmap(jax.jacfwd(network)))(rng.normal(size=(2000, 2)))
    observed = np.linalg.norm(jacobians, 2, axis=(1, 2)).max()
    assert observed <= min(certificates(matrices, [name] * 3).values()) < 10 * observed


def test_power_iteration_cannot_certify():
    matrix = np.random.default_rng(0).normal(size=(200, 200))
    vector = np.ones(200)
    for _ in range(10):
        vector = matrix.T @ (matrix @ vector)
    iterated = np.linalg.norm(matrix @ vector) / np.linalg.norm(vector)
    assert iterated < np.linalg.norm(matrix, 2) <= lipschitz_bound([matrix], [None], layout="out_in")
