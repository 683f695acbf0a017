"""The two modules that a user's function makes for one size, checked, and applied to flat rows."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from flax.errors import InvalidRngError, ModifyScopeVariableError
from flax.traverse_util import flatten_dict

from aebound._util.spelling import option
from aebound._util.wording import first_line
from aebound.errors import InputError
from aebound.models.custom.modes import FLAGS, in_mode

Make = Callable[[int], tuple[nn.Module, nn.Module]]

# Two batch sizes, so that a module that takes the batch for another axis does not pass by chance.
_BATCHES = (7, 11)
_PROBES = 8


class Modules:
    """Variables are laid out as ``{collection: {"encoder": ..., "decoder": ...}}``.

    Attributes:
        shapes: The variables' shapes and types.
        program: What the two modules compute in evaluation mode, as text.

    Raises:
        InputError: They do not turn rows into codes of this size, and back.
    """

    def __init__(self, make: Make, size: int, feature_shape: tuple[int, ...]) -> None:
        self.make, self.size, self.feature_shape = make, size, feature_shape
        with _failing(f"The function given as {option('network')} failed for size {size}"):
            pair = make(size)
        parts = pair if isinstance(pair, tuple | list) else [pair]
        if len(parts) != 2 or not all(isinstance(part, nn.Module) for part in parts):
            raise InputError(
                f"The function given as {option('network')} must return (encoder, decoder), two Flax Linen "
                f"modules, not {', '.join(type(part).__name__ for part in parts) or 'nothing'}."
            )
        self._modules = dict(zip(("encoder", "decoder"), parts, strict=True))
        self._input_shapes = {"encoder": feature_shape, "decoder": (size,)}
        rows, more = (jax.ShapeDtypeStruct((n, math.prod(feature_shape)), np.float32) for n in _BATCHES)
        self.shapes = jax.eval_shape(self.init, np.uint32(0), rows)
        if not jax.tree.leaves(self.shapes["params"]):
            raise InputError(f"At size {size}, the encoder and the decoder have no parameters to train.")
        self.program = str(jax.make_jaxpr(self.round_trip)(self.shapes, more))

    def __repr__(self) -> str:
        return f"Modules(size={self.size})"

    def __reduce__(self) -> tuple:
        # For joblib, which sends fitted estimators between processes. Flax's layers hold local functions.
        return Modules, (self.make, self.size, self.feature_shape)

    def init(self, seed: Any, rows: jax.Array) -> dict[str, Any]:
        """From the modules' own initialisers."""
        variables: dict[str, Any] = {"params": {}}
        for (side, module), key in zip(
            self._modules.items(), jax.random.split(jax.random.key(seed)), strict=True
        ):
            with self._running(side, rows) as x, in_mode(module, training=True) as ready:
                output, own = ready.init_with_output(_streams(key), x)
            if side == "encoder" and isinstance(output, jax.Array):
                self._input_shapes["decoder"] = output.shape[1:]
            rows = self._flat(side, output, rows.shape[0])
            for collection, values in nn.meta.unbox(own).items():
                # What `sow` collects grows with every call, and nothing reads it.
                if collection == "params" or not any(
                    isinstance(v, tuple) for v in flatten_dict(values).values()
                ):
                    variables.setdefault(collection, {})[side] = jax.tree.map(_single_precision, values)
        return variables

    def evaluated(self, side: str, variables: Any, rows: jax.Array) -> jax.Array:
        """One side's output in evaluation mode. The last axis holds a row, or a code."""
        return self._applied(side, variables, rows, None)[0]

    def trained(self, side: str, variables: Any, rows: jax.Array, key: jax.Array) -> tuple[jax.Array, Any]:
        """In training mode, with the side's collections other than `params` as it leaves them."""
        return self._applied(side, variables, rows, key)

    def round_trip(self, variables: Any, rows: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The codes and the reconstructions, in evaluation mode."""
        with jax.default_matmul_precision("highest"):
            codes = self.evaluated("encoder", variables, rows)
            return codes, self.evaluated("decoder", variables, codes)

    @cached_property
    def output_range(self) -> tuple[float, float]:
        """The limits of a last sigmoid, tanh or ReLU, found by driving the decoder with large weights."""
        rng = np.random.default_rng(0)

        def draw(leaf: jax.ShapeDtypeStruct) -> np.ndarray:
            deviation = 2 / math.sqrt(math.prod(leaf.shape[:-1]) or 1) if leaf.ndim > 1 else 10
            return (deviation * rng.standard_normal(leaf.shape, np.float32)).astype(leaf.dtype)

        decode = jax.jit(partial(self.evaluated, "decoder"))
        fixed = jax.tree.map(lambda leaf: np.ones(leaf.shape, leaf.dtype), self.shapes)
        codes = 10 * rng.standard_normal((_PROBES, self.size), np.float32)
        weights = {"decoder": self.shapes["params"].get("decoder", {})}
        outputs = np.array([decode(fixed | {"params": jax.tree.map(draw, weights)}, codes) for _ in codes])
        low, high = outputs.min(), outputs.max()
        return 0.0 if low >= 0 else -1.0 if low >= -1 else -math.inf, 1.0 if high <= 1 else math.inf

    def _applied(self, side: str, variables: Any, rows: jax.Array, key: Any) -> tuple[jax.Array, Any]:
        own = {name: variables[name][side] for name, sides in self.shapes.items() if side in sides}
        mutable = [] if key is None else [name for name in own if name != "params"]
        flat = rows.reshape(-1, rows.shape[-1])
        with self._running(side, flat) as x, in_mode(self._modules[side], training=key is not None) as ready:
            output, state = ready.apply(own, x, rngs=None if key is None else _streams(key), mutable=mutable)
        output = self._flat(side, output, flat.shape[0])
        return output.reshape(*rows.shape[:-1], -1), jax.tree.map(_single_precision, state)

    @contextmanager
    def _running(self, side: str, rows: jax.Array) -> Iterator[jax.Array]:
        """The rows in the shape that this side takes."""
        shape = (rows.shape[0], *self._input_shapes[side])
        with _failing(f"At size {self.size}, the {side} failed on a batch of shape {shape}"):
            yield rows.reshape(shape)

    def _flat(self, side: str, output: Any, count: int) -> jax.Array:
        wanted = (self.size,) if side == "encoder" else self.feature_shape
        is_array = isinstance(output, jax.Array)
        if is_array and output.shape[:1] == (count,) and _same_layout(output.shape[1:], wanted):
            return output.reshape(count, -1).astype(jnp.float32)
        batch = (count, *self._input_shapes[side])
        found = f"shape {output.shape}" if is_array else f"a {type(output).__name__}"
        raise InputError(
            f"At size {self.size}, the {side} must turn a batch of shape {batch} "
            f"into one array of shape {(count, *wanted)}, but it returned {found}."
            + self.channel_advice
            * (side == "encoder" and is_array and output.shape[:1] != (count,))
        )

    @property
    def channel_advice(self) -> str:
        """`nn.Conv` takes a batch with no channel axis for one image."""
        return " A convolution needs a channel axis: start with x[..., None]." * (len(self.feature_shape) < 3)


@contextmanager
def _failing(what: str) -> Iterator[None]:
    try:
        yield
    except (InvalidRngError, ModifyScopeVariableError) as error:
        act = "draws random numbers" if isinstance(error, InvalidRngError) else "changes its variables"
        raise InputError(
            f"{what}: it {act} in evaluation mode. Switch that off by a flag named {', '.join(FLAGS)}."
        ) from error
    except MemoryError:
        raise
    except Exception as error:
        raise InputError(f"{what}: {type(error).__name__}: {first_line(error)}") from error


def _streams(key: jax.Array) -> dict[str, jax.Array]:
    """Flax draws a stream of any other name from `params`."""
    return dict(zip(("params", "dropout"), jax.random.split(key), strict=True))


def _single_precision(values: Any) -> jax.Array:
    values = jnp.asarray(values)
    return values.astype(jnp.float32) if jnp.issubdtype(values.dtype, jnp.floating) else values


def _same_layout(found: tuple[int, ...], wanted: tuple[int, ...]) -> bool:
    """Either may be flat, or have more axes of length 1. Swapped axes would scramble a row."""
    first, second = ([length for length in shape if length != 1] for shape in (found, wanted))
    return math.prod(found) == math.prod(wanted) and (first == second or min(len(first), len(second)) < 2)
