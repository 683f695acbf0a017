from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from aebound.errors import InputError
from aebound.models.chain_bound import lipschitz_bound
from aebound.models.dense_chain import SLOPES

METHODS = ["frobenius", "spectral", "eclipse", "balanced", "tightest"]


def chain(*widths, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(size=shape) for shape in zip(widths[1:], widths, strict=False)]


def bound(matrices, activations, method="tightest"):
    return lipschitz_bound(matrices, activations, layout="out_in", method=method)


def test_the_three_published_bounds_follow_their_formulas():
    matrices, activations, slopes = chain(3, 8, 6, 5), ["relu", "sigmoid", "sigmoid"], 1 / 16
    eclipse, metric = slopes, np.eye(3)
    for matrix in matrices:
        gram = matrix @ np.linalg.inv(metric) @ matrix.T
        top = np.linalg.eigvalsh(gram)[-1]
        eclipse, metric = eclipse * top**0.5, 2 * np.eye(len(gram)) - gram / top

    for method, order in [("frobenius", "fro"), ("spectral", 2)]:
        product = slopes * np.prod([np.linalg.norm(matrix, order) for matrix in matrices])
        assert bound(matrices, activations, method) == pytest.approx(product, rel=1e-8)
    assert bound(matrices, activations, "eclipse") == pytest.approx(eclipse, rel=1e-8)


@pytest.mark.parametrize("name", list(SLOPES))
def test_listed_slopes_hold_the_activations_derivative_closely(name):
    function = (lambda x: x) if name in ("identity", "linear") else getattr(jax.nn, name)
    slopes = jax.jit(jax.vmap(jax.grad(function)))(jnp.linspace(-30, 30, 6001))
    low, high = SLOPES[name]
    assert low - 1e-6 <= slopes.min() <= low + 0.011
    assert high - 0.011 <= slopes.max() <= high + 1e-6


def test_rescaling_relu_units_changes_neither_the_network_nor_the_balanced_bound():
    first, second = chain(4, 12, 6)
    scales = np.logspace(-2, 2, 12)
    rescaled = [scales[:, None] * first, second / scales]
    original = bound([first, second], ["relu", None], "balanced")

    assert bound(rescaled, ["relu", None], "balanced") == pytest.approx(original)
    assert bound(rescaled, ["relu", None], "eclipse") > 100 * original


@pytest.mark.parametrize("method", METHODS)
def test_rounding_never_takes_a_bound_below_the_exact_value(method):
    for weights in np.random.default_rng(0).random((50, 3)):
        exact = np.prod([Fraction(weight) for weight in weights]) / 4
        assert exact <= bound(weights.reshape(3, 1, 1), ["relu", None, "sigmoid"], method) <= exact * 1.000001


@pytest.mark.parametrize("method", METHODS)
def test_rounding_is_covered_where_linear_layers_cancel(method):
    first, second = np.array([[1.0], [1.0 + 2**-30]]), np.array([[1.0, -1.0]])
    assert bound([first, second], [None, None], method) >= 2**-30


@pytest.mark.parametrize("method", METHODS)
def test_extreme_and_dead_weights(method):
    first, second = chain(3, 5, 4)
    plain = bound([first, second], ["tanh", None], method)
    assert bound([first * 1e200, second * 1e-200], ["tanh", None], method) == pytest.approx(plain)
    assert bound([first * 1e200, second * 1e200], ["tanh", None], method) == np.inf
    assert bound([first * 1e-200, second * 1e-200], ["tanh", None], method) > 0
    assert bound([first, 0 * second], ["tanh", None], method) == 0

    first[0], second[:, 1] = 0, 0
    assert np.linalg.norm(second @ first, 2) <= bound([first, second], ["tanh", None], method) < np.inf


def test_layout_must_be_given_because_it_decides_the_bound_for_square_kernels():
    kernels, activations = [np.array([[0, 1], [0, 0]]), np.array([[1, 0], [0, 0]])], ["relu", None]
    for layout in ("out_in", "torch", "pytorch"):
        assert lipschitz_bound(kernels, activations, layout=layout) == pytest.approx(1)
    for layout in ("in_out", "flax", "keras"):
        assert lipschitz_bound(kernels, activations, layout=layout) < 1e-6
    with pytest.raises(TypeError, match="layout"):
        lipschitz_bound(kernels, activations)


def test_jax_bfloat16_is_read_exactly():
    kernels = [jnp.asarray(matrix, jnp.bfloat16) for matrix in chain(3, 5, 4)]
    widened = [np.asarray(kernel, np.float32) for kernel in kernels]
    assert bound(kernels, ["relu", None]) == bound(widened, ["relu", None])


@pytest.mark.torch
def test_torch_parameters_are_read_exactly():
    torch = pytest.importorskip("torch")
    kernels = [torch.tensor(matrix, dtype=torch.bfloat16, requires_grad=True) for matrix in chain(3, 5, 4)]
    widened = [kernel.detach().float().numpy() for kernel in kernels]
    assert bound(iter(kernels), ["ReLU", None]) == bound(widened, ["relu", None])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"layout": "flax"}, "do not form a chain"),
        ({"layout": "rows"}, "layout must be"),
        ({"method": "power"}, "method must be"),
        ({"activations": "sigmoid"}, "one entry for each of the 2 layers"),
        ({"activations": ["relu"]}, "one entry for each of the 2 layers"),
        ({"activations": ["relu", "softmax"]}, "Unknown activation 'softmax'"),
        ({"activations": ["relu", (1, 0)]}, "Unknown activation"),
        ({"kernels": []}, "no kernels"),
        ({"kernels": [np.ones((5, 3)), np.ones(5)]}, "without biases"),
        ({"kernels": [np.ones((5, 3)), np.full((4, 5), np.nan)]}, "Kernel 2 holds NaN"),
        ({"kernels": [np.ones((5, 3)) * 1j, np.ones((4, 5))]}, "real numbers"),
        ({"kernels": {"first": np.ones((5, 3))}}, "real numbers"),
    ],
)
def test_bad_input_is_named(change, message):
    good = {"kernels": chain(3, 5, 4), "activations": ["relu", None], "layout": "torch"}
    with pytest.raises(InputError, match=message):
        lipschitz_bound(**good | change)
