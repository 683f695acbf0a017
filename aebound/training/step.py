"""The compiled part of training: many optimiser steps in one call, with no trip to the host."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax.typing import ArrayLike

from aebound.methods import Batch, Method, Net
from aebound.models import Network
from aebound.training.devices import ONE_DEVICE, Devices


class Weights(NamedTuple):
    """All that is trained: the network's parameters and the method's own."""

    params: Any
    extra: Any


class Settings(NamedTuple):
    """Numbers that can change between calls without compiling again."""

    weight_decay: Any
    noise: Any
    frozen_units: Any
    seed: Any


class Masked(NamedTuple):
    """Rows with a draw in each missing cell, and what each cell counts in the loss."""

    rows: Any
    cell_weights: Any


def optimiser(betas: tuple[float, float]) -> optax.GradientTransformation:
    # The tiny epsilon keeps the steps the same at any scale of the data.
    return optax.scale_by_adam(*betas, eps=1e-16)


def steps_per_call(network: Network) -> int:
    """The length of `batches` in `run_steps`. A fixed one lets runs of any length share the compilation."""
    # Inside a loop, XLA leaves a convolution's gradient to a CPU kernel that is over ten times slower.
    return 1 if network.convolutional and jax.default_backend() == "cpu" else 256


@partial(jax.jit, static_argnums=(0, 1, 2), static_argnames="devices")
def run_steps(
    network: Network,
    method: Method,
    betas: tuple[float, float],
    weights: Weights,
    moments: Any,
    fixed: Any,
    context: Any,
    settings: Settings,
    rows: Any,
    batches: jax.Array,
    rates: jax.Array,
    count: jax.Array,
    *,
    devices: Devices = ONE_DEVICE,
) -> tuple[Weights, Any, jax.Array]:
    """Take `count` steps; step i uses the row numbers `batches[i]` and the learning rate `rates[i]`.

    `fixed` holds the network's collections other than `params`. Returns the new weights and optimiser state,
    and the mean loss. `rows` is an array, or `Masked`.
    """

    def loss(weights: Weights, index: jax.Array, key: jax.Array) -> jax.Array:
        x, cells = _apart(jax.tree.map(lambda each: devices.split(each[devices.split(index)]), rows))
        net = Net(network, {**fixed, "params": weights.params}, weights.extra, settings.noise, cells)
        return method.loss(net, Batch(x, index, context), key)

    def step(position: ArrayLike, carry: tuple[Weights, Any, jax.Array]) -> tuple[Weights, Any, jax.Array]:
        weights, moments, total = carry
        key = jax.random.fold_in(jax.random.key(settings.seed), moments.count)
        value, gradients = jax.value_and_grad(loss)(weights, batches[position], key)
        direction, moments = optimiser(betas).update(devices.whole(gradients), moments)
        decay = optax.add_decayed_weights(settings.weight_decay, mask=network.decayed)
        decayed, _ = decay.update(direction.params, decay.init(weights.params), weights.params)
        # Masking the update, not the gradient: Adam's momentum would outlive a zeroed gradient.
        direction = direction._replace(params=network.freeze(decayed, settings.frozen_units))
        weights = jax.tree.map(lambda weight, change: weight - rates[position] * change, weights, direction)
        return weights._replace(params=method.project(weights.params)), moments, total + value

    start = (weights, moments, jnp.zeros((), jnp.float32))
    weights, moments, total = (
        step(0, start) if len(batches) == 1 else jax.lax.fori_loop(0, count, step, start)
    )
    return devices.whole((weights, moments, total / count))


@partial(jax.jit, static_argnums=(0, 1), static_argnames="devices")
def validation_errors(
    network: Network,
    method: Method,
    weights: Weights,
    fixed: Any,
    context: Any,
    rows: Any,
    block: jax.Array,
    *,
    devices: Devices = ONE_DEVICE,
) -> jax.Array:
    x, cells = _apart(jax.tree.map(devices.split, rows))
    net = Net(network, {**fixed, "params": weights.params}, weights.extra, cell_weights=cells)
    return devices.whole(method.validation_errors(net, x, context, jax.random.key(block)))


def _apart(rows: Any) -> tuple[jax.Array, jax.Array | None]:
    return rows if isinstance(rows, Masked) else (rows, None)
