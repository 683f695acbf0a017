"""A user's modules, with nothing trained."""

import flax.linen as nn
import jax
import numpy as np
import pytest

from aebound import InputError
from aebound.models.custom.modules import Modules
from aebound.models.custom.network import CustomArchitecture
from aebound.models.custom.weights import inherited, initial_custom, range_notes
from aebound.training.fit import FitOptions
from tests.training.custom import PLANE, linear


def layers(x, train):
    return nn.Dropout(0.5, deterministic=not train)(nn.BatchNorm(use_running_average=not train)(x))


class Train(nn.Module):
    @nn.compact
    def __call__(self, x, train=True):
        return layers(x, train)


class Training(nn.Module):
    @nn.compact
    def __call__(self, x, *, training):
        return layers(x, training)


class Deterministic(nn.Module):
    deterministic: bool | None = None

    @nn.compact
    def __call__(self, x, deterministic=None):
        return layers(x, not nn.merge_param("deterministic", self.deterministic, deterministic))


class Field(nn.Module):
    use_running_average: bool = True

    def setup(self):
        self.norm = nn.BatchNorm(self.use_running_average)
        self.drop = nn.Dropout(0.5, deterministic=self.use_running_average)

    def __call__(self, x):
        return self.drop(self.norm(x))


class AlwaysOn(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.Dropout(0.5)(nn.BatchNorm(False)(x), False)


@pytest.mark.parametrize(
    "module",
    [Train(), Training(), Deterministic(), Field(), AlwaysOn(), nn.Sequential([nn.relu, Training()])],
    ids=lambda module: type(module).__name__,
)
def test_each_spelling_of_the_flag_gives_both_modes(module):
    modules, rows = Modules(lambda size: (module, nn.Sequential([nn.relu])), 4, (4,)), PLANE[:32]
    variables = modules.init(0, rows)
    assert modules.evaluated("encoder", variables, rows) == pytest.approx(rows, abs=1e-4)
    codes, state = modules.trained("encoder", variables, rows, jax.random.key(0))
    assert 0.3 < np.mean(np.asarray(codes) == 0) < 0.7
    assert jax.tree.leaves(state)[0] == pytest.approx(rows.mean(axis=0))


def ending(width, change):
    return nn.Sequential([lambda x: x.reshape(len(x), -1), nn.Dense(width), change])


class Sampling(nn.Module):
    @nn.compact
    def __call__(self, x):
        return ending(2, nn.relu)(x) + jax.random.normal(self.make_rng("noise"))


ENCODER, DECODER = ending(2, nn.relu), ending(24, nn.relu)


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        (ENCODER, "two Flax Linen modules, not Sequential"),
        ((ending(3, nn.relu), DECODER), r"encoder must .* shape \(7, 2\), but it returned shape \(7, 3\)"),
        ((ending(2, lambda z: (z, z)), DECODER), "returned a tuple"),
        ((ENCODER, ending(24, lambda x: x.reshape(-1, 6, 4))), r"decoder must .* \(7, 4, 6\)"),
        ((nn.Conv(2, (3, 3), strides=2), DECODER), "channel axis"),
        ((ENCODER, ending(24, lambda x: x.reshape(5, 5))), r"decoder failed on a batch of shape \(7, 2\)"),
        ((Sampling(), DECODER), "draws random numbers in evaluation mode"),
    ],
)
def test_modules_that_do_not_fit_the_rows_are_refused(pair, message):
    with pytest.raises(InputError, match=message):
        Modules(lambda size: pair, 2, (4, 6))


@pytest.mark.parametrize("shape", [(24,), (4, 6), (4, 6, 1)])
def test_rows_may_come_back_flat_or_with_a_channel_axis(shape):
    Modules(lambda size: (ENCODER, ending(24, lambda x: x.reshape(-1, *shape))), 2, (4, 6))


def test_rows_that_inform_each_other_are_refused():
    shape = CustomArchitecture.of(lambda size: (ending(2, lambda z: z - z.mean(0)), nn.Dense(4)), 2, (4,))
    with pytest.raises(InputError, match="depends on the other rows"):
        initial_custom(shape, PLANE, 0, None)


def test_a_bounded_decoder_gets_rows_that_it_can_reach():
    def bounded(size):
        return nn.Dense(size), ending(4, nn.sigmoid)

    assert [FitOptions(each).scaled_as((4,), 2) for each in (bounded, linear)] == ["sigmoid", "dense"]
    modules = Modules(bounded, 2, (4,))
    assert not range_notes(modules, PLANE) and "from 0 to 1" in range_notes(modules, PLANE - 0.5)[0]


def test_a_smaller_size_inherits_the_units_that_matter():
    larger, smaller = (CustomArchitecture.of(linear, size, (4,)) for size in (3, 2))
    basis = np.linalg.svd(PLANE, full_matrices=False)[2][[3, 0, 1]]
    encoder, decoder = ({"kernel": each, "bias": 0 * each[0]} for each in (basis.T, basis))
    model = initial_custom(larger, PLANE, 0, None).replacing("params", encoder=encoder, decoder=decoder)
    start = inherited(model, smaller, PLANE)
    assert (start.variables["params"]["decoder"]["kernel"] == basis[1:]).all()
