from types import SimpleNamespace

import jax
import numpy as np
import pytest

from aebound.errors import InputError
from aebound.methods import Batch, Net, available_methods
from aebound.methods.penalised import GraphPenalised
from aebound.training import StreamSource
from tests.training.steps import step_arguments


def source(*counts):
    """Windows of 16 places, of which `counts` are filled. A row holds its window's number and its place."""

    def read(seed, number):
        return np.column_stack([np.full(16, number), np.arange(16)]), counts[number % len(counts)]

    return StreamSource(SimpleNamespace(size=16, count=len(counts), identity=(), read=read))


def served(source, first_step, most):
    rows, batches = source.chunk(0, first_step, most, 4)
    return np.asarray(rows)[batches]


def test_a_window_serves_each_of_its_rows_and_no_padding_wherever_it_is_cut():
    second = served(source(16, 11), 4, 100)
    assert second.shape == (4, 4, 2) and set(second[..., 0].flat) == {1}
    assert set(second[..., 1].flat) == set(range(11))
    assert np.array_equal(served(source(16, 11), 5, 2), second[1:3])


def test_an_empty_window_is_passed_over():
    assert set(served(source(0, 0, 5), 0, 4)[..., 0].flat) == {2}
    with pytest.raises(InputError, match="none is left"):
        served(source(0, 0), 0, 4)


@pytest.mark.parametrize(
    "method", [m for m in available_methods().values() if not issubclass(m, GraphPenalised)]
)
def test_a_method_that_streams_has_no_use_for_row_numbers(method):
    (shape, method, _), (weights, _, constants, context, _, rows, *_) = step_arguments(method())
    net = Net(shape, {**constants, "params": weights.params}, jax.device_put(weights.extra))
    loss = jax.eval_shape(lambda: method.loss(net, Batch(rows, object(), context), jax.random.key(0)))
    assert loss.shape == ()
