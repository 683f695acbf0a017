"""What the bounds do with arguments outside their domain, at its edges, and in other types."""

import inspect
import math
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from aebound import bounds
from aebound.errors import InputError

GOOD = {
    "s": 0.01,
    "theta": 0.05,
    "input_dim": 100,
    "latent_dim": 10,
    "lipschitz": 0.5,
    "entropy": -1.0,
    "variances": [1.0, 0.5],
    "negentropy": 0.1,
    "total_variance": 8.0,
    "max_norm": 2.25,
    "layers": 2,
    "subset_dims": [50, 100],
    "subset_entropies": [-1.0, -2.0],
    "threshold": 0.01,
    "bits": 32,
}
BAD = {
    "s": [-1e-3],
    "theta": [0, np.inf, 1e-60],
    "input_dim": [0, np.inf],
    "latent_dim": [0, 0.5, np.inf],
    "lipschitz": [-1e-3, -np.inf],
    "entropy": [np.inf],
    "variances": [[1.0, -1e-9], [np.inf, 1.0], [1.0, np.nan], [], 1.0, [[1.0], [1.0, 2.0]]],
    "negentropy": [-1e-3],
    "total_variance": [-1e-3, np.inf],
    "max_norm": [-1],
    "layers": [0],
    "subset_dims": [[-1, 2]],
    "subset_entropies": [[np.inf, 0]],
    "threshold": [-1],
    "bits": [-1],
}
CEILING = 100 / (2 * math.pi * math.e) * math.exp(-2 / 100)


def good_arguments(function):
    return {name: GOOD[name] for name in inspect.signature(function).parameters}


@pytest.mark.parametrize("name", bounds.__all__)
def test_a_known_bad_value_is_named(name):
    function = getattr(bounds, name)
    for argument in good_arguments(function):
        for value in [*BAD[argument], np.nan, None, "3", 1j, True]:
            with pytest.raises(InputError, match=f"^{argument} must"):
                function(**good_arguments(function) | {argument: value})


@pytest.mark.parametrize(
    "name", [name for name in bounds.__all__ if "paper" in name and "lipschitz" not in name]
)
def test_only_the_paper_refuses_positive_entropy(name):
    function = getattr(bounds, name)
    positive = {"subset_entropies": [0.1, 0]} if "subset" in name else {"entropy": 0.1}
    with pytest.raises(InputError, match=r"at most 0.*got 0\.1"):
        function(**good_arguments(function) | positive)
    assert bounds.sharp_floor(100, 10, 0.5, 0.1) > bounds.sharp_floor(100, 10, 0.5, 0)


@pytest.mark.parametrize("function", [bounds.paper_argmax_approx, bounds.paper_floor_approx])
def test_the_closed_form_needs_l_below_half_of_d(function):
    with pytest.raises(InputError, match=r"below half of input_dim.*got 50 and 100"):
        function(100, [49, 50], 1.0, 0.0)
    assert np.isnan(jax.jit(function)(100, jnp.array([49, 50, 51]), 1.0, 0.0)).tolist() == [False, True, True]


def test_a_constant_is_still_checked_inside_jit():
    with pytest.raises(InputError, match="latent_dim"):
        jax.jit(lambda k: bounds.sharp_floor(100, 0, k, 0.0))(1.0)


def test_shapes_that_do_not_broadcast_are_listed():
    with pytest.raises(InputError, match=r"latent_dim \(2,\), lipschitz \(3,\)"):
        bounds.sharp_floor(100, [1, 2], [1, 2, 3], 0)
    with pytest.raises(InputError, match=r"variances \(3, 2\), latent_dim \(2,\)"):
        bounds.spectral_floor(np.ones((3, 2)), [1, 2], 1)


def test_a_traced_bad_spectrum_spoils_only_its_own_floor():
    floors = jax.jit(bounds.spectral_floor)(jnp.array([[1.0, 0.5], [1.0, -0.5]]), 1, 0.5)
    assert floors[0] > 0
    assert np.isnan(floors[1])


# Rows of (l, K, h) at d = 100.
ORDINARY, RIGID = (10, 0.5, -1.0), (10, 0.0, -1.0)
NO_FLOOR = [(10, 0.5, -np.inf), (10, 0.0, -np.inf), (10, np.inf, -1.0), (10, np.inf, -np.inf)]
TOO_WIDE = [(100, 5.0, -1.0), (150, 5.0, -1.0)]
OUTSIDE = [(0, 0.5, -1.0), (10, -0.5, -1.0), (10, 0.5, np.inf), (10, np.nan, -1.0), (10, 0.5, np.nan)]


@pytest.mark.parametrize(
    ("name", "at_zero", "when_rigid"),
    [
        ("paper_floor", 0, CEILING),
        ("log_paper_floor", -np.inf, math.log(CEILING)),
        ("paper_argmax", 0, np.inf),
        ("paper_floor_approx", 0, CEILING),
        ("sharp_floor", 0, CEILING),
        ("log_sharp_floor", -np.inf, math.log(CEILING)),
    ],
)
def test_limits_have_finite_derivatives_and_traced_bad_values_have_none(name, at_zero, when_rigid):
    zero = NO_FLOOR if "approx" in name else NO_FLOOR + TOO_WIDE
    rows = jnp.array([ORDINARY, RIGID, *zero, *OUTSIDE])
    value_and_gradient_fn = jax.value_and_grad(lambda row: getattr(bounds, name)(100, *row))

    def with_gradient(row):
        value, gradient = value_and_gradient_fn(row)
        return gradient, (value, gradient)

    second, (value, first) = jax.tree.map(
        np.asarray, jax.jit(jax.vmap(jax.jacfwd(with_gradient, has_aux=True)))(rows)
    )
    inside = 2 + len(zero)
    assert value[1] == pytest.approx(when_rigid, rel=1e-6)
    assert (value[2:inside] == at_zero).all()
    assert (first[2:inside] == 0).all()
    assert np.isfinite(first[:inside]).all()
    assert np.isfinite(second[:inside]).all()
    assert all(np.isnan(result[inside:]).all() for result in (value, first, second))
    if name in ("sharp_floor", "paper_floor"):
        assert first[1, 2] == pytest.approx(2 * CEILING / 100, rel=1e-5)


def test_the_sharp_floor_is_smooth_as_k_reaches_zero():
    gradient_fn = jax.grad(lambda k: bounds.sharp_floor(100, 30, k, -1.0))
    with jax.enable_x64():
        first, second = jax.jit(lambda k: jax.jvp(jax.vmap(gradient_fn), (k,), (jnp.ones(2),)))(
            jnp.array([0, 1e-6])
        )
    np.testing.assert_allclose(first[0], first[1], rtol=1e-4)
    np.testing.assert_allclose(second[0], second[1], rtol=1e-4)


def test_the_paper_bound_at_its_limits():
    s, k, h = np.array([[0, 1, 0], [0, np.inf, 0], [np.inf, 0, -1], [np.inf, 1, 0], [1, 1, -np.inf]]).T
    value, gradient = jax.vmap(jax.value_and_grad(bounds.paper_bound, (3, 4)), (0, None, None, 0, 0))(
        s, 100, 1, k, h
    )
    np.testing.assert_allclose(value, [0, 0, CEILING, -np.inf, -20], rtol=1e-6)
    assert np.isfinite(gradient).all()


def test_the_variance_floor_has_finite_gradients_where_it_is_zero():
    variance, k = np.array([[0, 0], [0, 1], [1, np.inf], [1, 1]], float).T
    value, gradient = jax.vmap(jax.value_and_grad(lambda v, k: bounds.variance_floor(v, 4, k), (0, 1)))(
        variance, k
    )
    assert not np.any(value)
    assert not np.any(gradient)


def test_a_lipschitz_constant_beyond_float32_gives_zero():
    assert bounds.sharp_floor(784, 10, 4e40, 0) == 0


@pytest.mark.parametrize(
    ("variance", "dtype"),
    [(8, "float64"), (np.float32(8), "float32"), (jnp.bfloat16(8), "float32"), (np.array([8]), "float64")],
)
def test_the_result_follows_the_dtype_of_the_arguments(variance, dtype):
    with jax.enable_x64():
        assert bounds.variance_floor(variance, np.int64(2), 0.1).dtype == dtype
    assert bounds.variance_floor(variance, np.int64(2), 0.1).dtype == "float32"


def test_broadcasting_matches_single_calls():
    sizes, constants = [1, 50, 120], [0.01, 10.0]
    singles = [[bounds.sharp_floor(100, latent, k, -1.0) for latent in sizes] for k in constants]
    np.testing.assert_allclose(bounds.sharp_floor(100, sizes, np.c_[constants], -1.0), singles, rtol=1e-5)


def test_importing_the_bounds_is_light_and_leaves_precision_alone():
    script = (
        "import sys, jax; from aebound import bounds; "
        "heavy = {'flax', 'sklearn', 'pandas', 'matplotlib', 'optax'} & set(sys.modules); "
        "print(sorted(heavy), jax.config.jax_enable_x64)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[] False"
