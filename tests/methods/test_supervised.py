import jax
import numpy as np
import pytest

from aebound.errors import InputError
from aebound.methods import Batch, Net, available_methods
from aebound.methods.supervised import Supervised
from aebound.models import initial_model, sigmoid_architecture
from aebound.training import RowSource, Schedule, train

ROWS = np.random.default_rng(0).random((64, 6), np.float32)
TARGETS = {"regression": 3 * ROWS[:, 0] - 1, "classification": (3 * ROWS[:, 0]).astype(int)}
START = initial_model(sigmoid_architecture(6, 2), ROWS, seed=0)


@pytest.mark.parametrize("task", list(TARGETS))
def test_head_and_decoder_both_learn(task):
    method = Supervised(task)
    start, prepared = method.attach(START, ROWS, TARGETS[task], seed=0)
    schedule = Schedule(steps=1500, batch_size=32, learning_rate=0.02, steps_per_check=1500)
    model = train(start, method, RowSource(ROWS), schedule, seed=0, prepared=prepared).model

    before, after = (method.row_errors(m, ROWS, TARGETS[task]).mean() for m in (start, model))
    assert after < before / 10
    assert method.predict(model, ROWS).shape == (64, 1 if task == "regression" else 3)
    # The codes hold the first column, since the task needs it, and the decoder finds it there.
    assert np.square(model.decode(model.encode(ROWS)) - ROWS)[:, 0].mean() < ROWS[:, 0].var() / 3


def test_reconstruction_never_trains_the_encoder():
    method = Supervised("regression")
    model, prepared = method.attach(START, ROWS, TARGETS["regression"], seed=0)
    model.variables["params"]["head"][-1]["kernel"][:] = 0  # Now the task sends the encoder no gradient.

    def loss(params):
        net = Net(model.network, model.variables | {"params": params})
        return method.loss(net, Batch(ROWS, np.arange(64), prepared.context), jax.random.key(0))

    gradients = jax.device_get(jax.jit(jax.grad(loss))(model.variables["params"]))
    assert not any(leaf.any() for leaf in jax.tree.leaves([gradients["encoder"], gradients["code"]]))
    assert all(leaf.any() for leaf in jax.tree.leaves(gradients["decoder"]))


def test_it_is_not_offered_where_there_are_no_targets():
    assert Supervised not in available_methods().values()


@pytest.mark.parametrize(
    ("task", "targets", "message"),
    [
        ("ranking", np.zeros(64), "task must be"),
        ("regression", np.zeros(63), "each of the 64 rows"),
        ("regression", np.full(64, np.nan), "finite"),
        ("classification", np.full(64, 0.5), "whole number"),
        ("classification", np.full(64, -1), "counted from 0"),
    ],
)
def test_bad_targets_are_named(task, targets, message):
    with pytest.raises(InputError, match=message):
        Supervised(task).attach(START, ROWS, targets, seed=0)


def test_a_class_that_the_head_lacks_is_refused():
    method = Supervised("classification")
    model, _ = method.attach(START, ROWS, TARGETS["classification"], seed=0)
    with pytest.raises(InputError, match="3 outputs"):
        method.row_errors(model, ROWS, np.full(64, 3))
