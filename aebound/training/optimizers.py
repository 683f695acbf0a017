"""A user's optax transformation, which takes the place of our Adam, its rates and its weight decay."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import optax

from aebound._util.spelling import option
from aebound.errors import InputError


class Moments(NamedTuple):
    """The number of steps taken, and the transformation's own state."""

    count: Any
    inner: Any


def require_optimizer(optimizer: Any) -> None:
    if isinstance(optimizer, type) or not all(hasattr(optimizer, name) for name in ("init", "update")):
        found = f"the function {optimizer.__name__}" if hasattr(optimizer, "__name__") else repr(optimizer)
        raise InputError(
            f"{option('optimizer')} must be an optax transformation, such as optax.adam(1e-3), not {found}."
        )


@dataclass(frozen=True)
class GivenOptimizer:
    """It sees the network's `params`, with a method's own parameters beside them under ``"method"``."""

    transformation: optax.GradientTransformation

    @partial(jax.jit, static_argnums=0)
    def init(self, weights: Any) -> Moments:
        return Moments(np.int32(0), _without_keys(self.transformation.init(_joined(weights))))

    def update(
        self, gradients: Any, moments: Moments, weights: Any, value: jax.Array, loss: Callable[[Any], Any]
    ) -> tuple[Any, Moments]:
        """What to add to the weights. Line searches, and rates that follow the loss, need the last two."""

        def apart(tree: dict[str, Any]) -> Any:
            return weights._replace(
                params={name: tree[name] for name in weights.params}, extra=tree.get("method")
            )

        params, slopes = _joined(weights), _joined(gradients)
        state = jax.tree.map(_as_typed, jax.eval_shape(self.transformation.init, params), moments.inner)
        given = self.transformation
        # `optax.MultiSteps` is no tuple, and passes extra arguments on.
        given = optax.with_extra_args_support(given) if isinstance(given, tuple) else given
        updates, state = given.update(
            slopes, state, params, value=value, grad=slopes, value_fn=lambda tree: loss(apart(tree))
        )
        return apart(updates), Moments(moments.count + 1, _without_keys(state))


def _joined(weights: Any) -> dict[str, Any]:
    return weights.params if weights.extra is None else {**weights.params, "method": weights.extra}


def _is_key(leaf: Any) -> bool:
    return hasattr(leaf, "dtype") and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)


def _without_keys(state: Any) -> Any:
    """A checkpoint holds only plain arrays."""
    return jax.tree.map(lambda leaf: jax.random.key_data(leaf) if _is_key(leaf) else leaf, state)


def _as_typed(like: Any, leaf: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(leaf, dtype=like.dtype) if _is_key(like) else leaf
