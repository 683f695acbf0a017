"""A user's network, optimiser and method, in `Autoencoder`."""

import json
from dataclasses import dataclass
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from sklearn.base import clone

import aebound
from aebound import Autoencoder, InputError
from aebound.errors import TrainingError
from aebound.jobs.codes import encode_file
from aebound.methods import Method
from aebound.methods.vanilla import Vanilla
from aebound.models.custom.network import CustomArchitecture
from aebound.models.custom.weights import initial_custom
from aebound.training import RowSource, Schedule, train
from aebound.training.loop import _Run
from aebound.training.optimizers import GivenOptimizer
from tests.training.custom import PLANE, linear, make
from tests.training.problem import fit, start

ROWS, NEW = PLANE[:400], PLANE[400:600]


@dataclass(frozen=True)
class Absolute(Method):
    size: object = jnp.abs

    def loss(self, net, batch, key):
        return self.size(net.decode(net.encode(batch.x)) - batch.x).mean()


@pytest.fixture(scope="module")
def fitted():
    optimizer = optax.adam(optax.cosine_decay_schedule(0.02, 600))
    return clone(Autoencoder(2, Absolute(), "none", network=make, optimizer=optimizer, effort=0.2)).fit(ROWS)


def test_the_weights_work_in_the_users_own_modules(fitted):
    variables, (encoder, decoder) = fitted.model_.variables, make(2)

    @jax.jit
    def by_hand(rows):
        first, second = (
            {c: variables[c][side] for c in ("params", "batch_stats")} for side in ("encoder", "decoder")
        )
        layers = [nn.Dense(16), nn.BatchNorm(True), nn.relu, nn.Dense(4)]
        return decoder.clone(layers=layers).apply(second, encoder.apply(first, rows, False))

    codes = fitted.transform(NEW)
    assert fitted.inverse_transform(codes) == pytest.approx(np.asarray(by_hand(NEW)), abs=1e-4)
    assert fitted.score(NEW) > 0.97 and fitted.lipschitz_ == np.inf
    assert 0 < codes.min() < 0.3 and 0.7 < codes.max() < 1
    assert codes.mean(axis=0) == pytest.approx(0.5, abs=0.05)


def test_the_batch_statistics_are_those_of_the_weights_that_were_kept(fitted):
    variables = fitted.model_.variables
    layer, found = (
        variables["params"]["encoder"]["Dense_0"],
        variables["batch_stats"]["encoder"]["BatchNorm_0"],
    )
    inputs = ROWS @ layer["kernel"] + layer["bias"]
    assert (np.abs(found["mean"] - inputs.mean(axis=0)) < 0.06 * inputs.std(axis=0)).all()
    assert found["var"] == pytest.approx(inputs.var(axis=0), rel=0.1)


def test_it_loads_with_the_same_function_and_no_other(fitted, tmp_path):
    fitted.save(tmp_path)
    loaded = aebound.load(tmp_path, network=make)
    assert (loaded.transform(NEW) == fitted.transform(NEW)).all() and loaded.network is make
    assert "custom_network" in json.loads((tmp_path / "model.json").read_text())["models"]["2"]["needs"]
    with pytest.raises(InputError, match=r"no command has its code.*network=make"):
        encode_file(tmp_path, NEW, tmp_path / "codes.csv")
    with pytest.raises(InputError, match=r"not the function .* was saved"):
        aebound.load(tmp_path, network=linear)
    with pytest.raises(InputError, match="compute something else"):
        aebound.load(tmp_path, network=partial(make, activation=nn.gelu))


def test_an_optimisers_own_schedule_is_all_that_moves_a_built_in_network():
    @dataclass(frozen=True)
    class Slope(Method):
        def loss(self, net, batch, key):
            return net.variables["params"]["bias"].sum()

    def trained(optimizer):
        schedule = Schedule(10, 32, 0.5, 4, weight_decay=0.5, optimizer=GivenOptimizer(optimizer))
        return fit(Slope(), schedule, validation=None).model.variables["params"]

    before, after = start().variables["params"], trained(optax.sgd(lambda step: 0.01 * step))
    assert after["bias"] == pytest.approx(-0.45)
    assert (after["decoder"]["dense_0"]["kernel"] == before["decoder"]["dense_0"]["kernel"]).all()
    with pytest.raises(TrainingError, match="given optimizer"):
        trained(optax.sgd(np.inf))


def test_a_checkpoint_serves_only_the_same_function_optimiser_and_loss(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(
        _Run, "_advance", lambda run, state, *rest: calls.append(1) or (state._replace(position=1), 0)
    )
    model = initial_custom(CustomArchitecture.of(linear, 2, (4,)), ROWS, 0, None)

    def trains(activation=nn.relu, rate=0.1, power=2):
        @dataclass(frozen=True)
        class Power(Method):
            def loss(self, net, batch, key):
                return (net.decode(net.encode(batch.x)) ** power).mean()

        class Decoder(nn.Dense):
            def __call__(self, z):
                return activation(super().__call__(z))

        shape = CustomArchitecture.of(lambda size: (nn.Dense(size), Decoder(4)), 2, (4,))
        schedule, before = Schedule(1, 32, 0.1, 1, optimizer=GivenOptimizer(optax.sgd(rate))), len(calls)
        train(
            type(model)(shape, model.variables),
            Power(),
            RowSource(ROWS),
            schedule,
            seed=0,
            checkpoints=tmp_path,
        )
        return len(calls) > before

    assert trains() and not trains()
    assert trains(activation=nn.tanh) and trains(rate=0.2) and trains(power=4)


class Loose(Vanilla):
    def __init__(self):
        self.weight = 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"network": nn.Dense(2)}, "function from a size"),
        ({"network": linear(2)}, "function from a size"),
        ({"optimizer": optax.adam}, "not the function adam"),
        ({"method": Absolute}, "the class Absolute"),
        ({"method": Absolute(), "method_options": {"size": abs}}, "goes with a method's name"),
        ({"method": Absolute(np.ones(2))}, "hashable"),
        ({"method": Loose()}, "frozen=True"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Autoencoder(**arguments).fit(ROWS)
