import weakref
from dataclasses import replace

import jax
import numpy as np
import pytest

from aebound.errors import InputError
from aebound.models import Model, build_network, initial_model
from aebound.models.lipschitz import Path, enforced_gain
from aebound.models.pca import Pca
from aebound.training import plan_architecture

SHAPE, LATENT = (7, 9), 3
ROWS = np.random.default_rng(0).uniform(size=(120, 63)).astype("f")


def start(network, lipschitz=None, rows=ROWS):
    architecture = plan_architecture(network, len(rows), SHAPE, LATENT, constrained=lipschitz is not None)
    return initial_model(architecture, rows, seed=0, lipschitz=lipschitz)


def shaken(network, lipschitz=None):
    """Far from the start, so that every path of the decoder is in use."""
    model, rng = start(network, lipschitz), np.random.default_rng(1)
    params = jax.tree.map(lambda w: w + 0.3 * rng.normal(size=w.shape).astype("f"), model.variables["params"])
    return Model(model.architecture, {**model.variables, "params": params}).tightened(ROWS)


def steepest_slope(model):
    def decode(codes):
        return build_network(model.architecture).apply(
            model.variables, (codes - 0.5) * model.sides, method="decode"
        )

    codes = np.random.default_rng(2).uniform(size=(300, model.latent_dim)).astype("f")
    return np.linalg.matrix_norm(jax.jit(jax.vmap(jax.jacfwd(decode)))(codes), ord=2).max()


@pytest.mark.parametrize("network", ["dense", "conv", "pca"])
def test_training_starts_from_pca(network):
    assert start(network).row_errors(ROWS) == pytest.approx(Pca.fit(ROWS).row_errors(ROWS)[LATENT], rel=1e-4)


@pytest.mark.parametrize("network", ["dense", "conv", "sigmoid"])
def test_the_box_holds_for_any_input(network):
    codes = shaken(network).encode(1e6 * (ROWS - 0.5))
    assert 0 <= codes.min() < 0.1 and 0.8 < codes.max() <= 1


@pytest.mark.parametrize("network", ["dense", "conv", "sigmoid", "pca"])
def test_the_bound_is_above_every_slope_and_not_vacuous(network):
    model = shaken(network)
    assert steepest_slope(model) <= model.lipschitz() * (1 + 1e-5) <= 100 * steepest_slope(model)


def test_the_bound_is_exact_for_a_linear_decoder():
    model = start("dense").tightened(ROWS)
    assert model.lipschitz() == pytest.approx(model.sides.max(), rel=1e-5)


def test_codes_outside_the_box_decode_as_its_edge():
    model, codes = shaken("dense"), np.array([[-5, 0.3, 9]], "f")
    assert np.array_equal(model.decode(codes), model.decode(codes.clip(0, 1)))


@pytest.mark.parametrize("network", ["dense", "conv", "sigmoid"])
def test_a_limit_holds_for_any_weights(network):
    model = shaken(network, lipschitz=0.2)
    assert steepest_slope(model) <= model.lipschitz() <= 0.2
    assert model.lipschitz() > 0.05


@pytest.mark.parametrize(
    ("network", "limit"), [("dense", None), ("dense", 0.2), ("sigmoid", None), ("sigmoid", 0.2)]
)
def test_narrowing_keeps_the_function_and_its_bound(network, limit):
    model = shaken(network, limit)
    narrow = model.narrowed(2)
    assert narrow.decode(narrow.encode(ROWS)) == pytest.approx(
        model.decode(model.encode(ROWS)[:, :2]), abs=1e-4
    )
    assert narrow.row_errors(ROWS) == pytest.approx(model.row_errors(ROWS, 2), rel=1e-4)
    assert narrow.lipschitz() == pytest.approx(model.lipschitz(2), rel=1e-3)


def test_tightening_lowers_k_and_changes_no_training_row():
    loose = start("dense")
    tight = loose.tightened(ROWS)
    assert tight.lipschitz() < loose.lipschitz() / 5
    assert np.array_equal(tight.row_errors(ROWS), loose.row_errors(ROWS))
    assert np.ptp(tight.sides) == 0


def test_tightening_leaves_room_for_the_new_rows_of_heavy_tailed_data():
    rng = np.random.default_rng(0)
    rows = (rng.lognormal(size=(4000, LATENT)) @ rng.normal(size=(LATENT, 63))).astype("f")
    seen, new = rows[:1000], rows[1000:]
    loose = start("dense", rows=seen)
    tight = loose.tightened(seen)
    assert tight.row_errors(new).mean() < 1e-4 * new.var(axis=0).sum()
    assert tight.sides.prod() < loose.sides.prod()


def test_a_limit_beyond_float32_binds_nothing():
    model = start("dense", lipschitz=1e40)
    assert model.row_errors(ROWS) == pytest.approx(start("dense").row_errors(ROWS), rel=1e-4)


def test_outputs_are_clipped_only_where_values_pile_up():
    rows = ROWS.copy()
    rows[:60, 0] = 0
    model = start("dense", rows=rows)
    decoded = model.decode(np.random.default_rng(0).integers(2, size=(50, LATENT)).astype("f"))
    assert decoded[:, 0].min() == 0
    assert decoded[:, 1:].min() < 0


def test_the_sigmoid_network_refuses_data_that_it_cannot_reach():
    with pytest.raises(InputError, match="scale='minmax'"):
        start("sigmoid", rows=ROWS - 1)


def test_pca_codes_spread_over_the_box_and_new_rows_are_not_clipped():
    loose = start("pca")
    model = loose.tightened(ROWS)
    assert np.ptp(model.encode(ROWS), axis=0).min() > 0.2
    assert np.array_equal(model.row_errors(2 * ROWS - 0.5), loose.row_errors(2 * ROWS - 0.5))


def test_the_enforced_bound_has_the_gradient_of_the_spectral_norm():
    kernel = np.float32([[3, 1, 0], [0, 1, 2]])
    left, singular, right = np.linalg.svd(kernel)
    gain, slope = jax.value_and_grad(lambda w: enforced_gain([Path(1.0, [w], "relu")], 1.0))(kernel)
    assert gain == pytest.approx(1 / singular[0], rel=1e-3)
    assert slope == pytest.approx(-np.outer(left[:, 0], right[0]) / singular[0] ** 2, abs=1e-4)


@pytest.mark.parametrize(("network", "lipschitz"), [("dense", None), ("dense", 0.5), ("conv", None)])
def test_padding_changes_neither_the_function_nor_its_constant(network, lipschitz):
    model = shaken(network, lipschitz)
    plain = jax.jit(build_network(model.architecture).apply)(model.variables, ROWS)
    assert model.padded.latent_dim == 16
    assert model.decode(model.encode(ROWS)) == pytest.approx(np.asarray(plain), rel=1e-4, abs=1e-4)
    assert model.padded.lipschitz() == pytest.approx(model.lipschitz(), rel=1e-4)
    assert jax.tree.all(jax.tree.map(np.array_equal, model.padded.first_units(3).variables, model.variables))


def test_a_decoder_without_hidden_layers_is_padded_too():
    linear = initial_model(replace(start("dense").architecture, decoder=()), ROWS, seed=0)
    assert linear.row_errors(ROWS) == pytest.approx(Pca.fit(ROWS).row_errors(ROWS)[LATENT], rel=1e-4)


def test_codes_with_too_many_units_do_not_vanish_into_the_padding():
    with pytest.raises(InputError, match="4 units"):
        start("dense").decode(np.zeros((2, LATENT + 1)))


def test_models_that_were_used_do_not_each_keep_a_copy_on_the_device():
    models = [start("dense") for _ in range(4)]
    before = {id(array): array for array in jax.live_arrays()}
    for model in models:
        model.encode(ROWS)
    copies = [array for array in jax.live_arrays() if id(array) not in before and array.shape == (16, 63)]
    assert len(copies) == 1


def test_a_used_model_is_freed_without_the_garbage_collector():
    model = start("dense").padded
    model.row_errors(ROWS)
    alive = weakref.ref(model)
    del model
    assert alive() is None
