"""A network with its weights, used on NumPy rows. Here codes lie in the unit box [0, 1]^l."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np

from aebound.errors import InputError
from aebound.models.architecture import Architecture
from aebound.models.bottleneck import keep_first
from aebound.models.lipschitz import certify, decoder_paths
from aebound.models.networks import CODE_LAYERS, build_network

_UNITS_PER_COMPILATION = 16
# Only the model that was used last keeps its copy on the device: a search holds dozens of them.
_latest_copy: WeakKeyDictionary[Model, tuple[Architecture, Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Model:
    """Rows are scaled float32 arrays of shape (rows, features). A `width` closes the later latent units."""

    architecture: Architecture
    variables: dict[str, Any]

    @property
    def latent_dim(self) -> int:
        return self.architecture.latent_dim

    @property
    def sides(self) -> np.ndarray:
        """The length of each side of the latent box, in the units that the network was trained in."""
        return 2 * np.asarray(self.variables["constants"]["half_width"])

    def encode(self, rows: np.ndarray) -> np.ndarray:
        return self._codes(rows) / np.where(self.sides > 0, self.sides, 1) + 0.5

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Codes are clipped to the box. Those of fewer units are filled up with its centre."""
        width = codes.shape[1]
        if width > self.latent_dim:
            raise InputError(f"The codes have {width} units, but the model has only {self.latent_dim}.")
        centred = np.zeros((len(codes), self._on_device()[0].latent_dim), np.float32)
        centred[:, :width] = (np.clip(codes, 0, 1) - 0.5) * self.sides[:width]
        return self._in_blocks(_decode, centred)

    def row_errors(self, rows: np.ndarray, width: int | None = None) -> np.ndarray:
        """Each row's squared error, summed over features."""
        return self.errors_by_width(rows, [self.latent_dim if width is None else width])[0]

    def errors_by_width(self, rows: np.ndarray, widths: Sequence[int]) -> np.ndarray:
        """`row_errors` at several widths, with shape (widths, rows). The rows are encoded once."""

        def errors(architecture: Architecture, variables: Any, block: jax.Array) -> np.ndarray:
            codes = _encode(architecture, variables, block)
            pending = [_errors(architecture, variables, block, codes, np.int32(width)) for width in widths]
            return np.stack(jax.device_get(pending), axis=1)

        return self._in_blocks(errors, rows).T.astype(np.float64)

    def lipschitz(self, width: int | None = None) -> float:
        """A certified Lipschitz constant of `decode` on the unit box."""
        exact = jax.tree.map(partial(np.asarray, dtype=np.float64), self.variables)
        paths = [
            path._replace(kernels=[path.kernels[0][:width], *path.kernels[1:]])
            for path in decoder_paths(self.architecture, exact)
        ]
        return self._gain() * certify(self.architecture, paths)

    def tightened(self, rows: np.ndarray) -> Model:
        """The same model in the smallest cube that holds these rows' codes with a margin, for a lower K.

        With equal sides, codes in the unit box keep their distances up to one scale.
        """
        if self.architecture.constrained or self.architecture.network == "sigmoid":
            return self
        reach = _reach(self._codes(rows)).max() or math.inf
        if self.architecture.network == "pca":
            # Plain PCA clips nothing. It is not offered for its K.
            reach *= 2
        return self.replacing("constants", half_width=np.minimum(reach, self.sides / 2).astype(np.float32))

    def stretched(self, scales: np.ndarray) -> Model:
        """The same function with each unit multiplied by its scale, in a cube that holds the old box."""
        model = self._with_units(
            self.latent_dim,
            lambda values, axis: values * scales if axis else (values.T / scales).T,
        )
        half_width = np.where(self.sides > 0, (self.sides * scales).max() / 2, 0)
        return model.replacing("constants", half_width=half_width)

    def narrowed(self, width: int) -> Model:
        """The model that this one is at `width`, with the closed units removed."""
        params = jax.tree.map(np.array, self.variables["params"])
        if self.architecture.network == "sigmoid":
            first = params["decoder"]["dense_0"]
            first["bias"] += 0.5 * first["kernel"][width:].sum(axis=0)
        if self.architecture.constrained:
            # Fewer units have a lower bound, so the gain would rise and change the function. Fold it in.
            gain = self._gain()
            for layer in filter(None, (params.get("decoder", {}).get("output"), params.get("decoder_skip"))):
                layer["kernel"] *= gain
        return self.replacing("params", **params).first_units(width)

    def closed(self, width: int) -> Model:
        """The units past `width` held at the centre of the box. The shapes stay, so nothing compiles anew."""
        half_width = np.where(np.arange(self.latent_dim) < width, self.sides / 2, 0)
        return self.replacing("constants", half_width=half_width)

    def first_units(self, width: int) -> Model:
        """The weights of the first units, as they are. This undoes `padded`."""
        if width == self.latent_dim:
            return self
        return self._with_units(width, lambda values, axis: np.take(values, range(width), axis))

    @property
    def padded(self) -> Model:
        """The same function with a round number of units, so that nearby sizes share their compiled code.

        The added units have no weights and a box of no width, so training leaves them at 0.
        """
        added = -self.latent_dim % _UNITS_PER_COMPILATION
        # The sigmoid network's hidden widths change with its size, so it has nothing to share.
        if not added or self.architecture.network == "sigmoid":
            return self

        def pad(values: np.ndarray, axis: int) -> np.ndarray:
            return np.insert(values, [self.latent_dim] * added, 0, axis)

        return self._with_units(self.latent_dim + added, pad)

    def _with_units(self, width: int, change: Callable[[np.ndarray, int], np.ndarray]) -> Model:
        """`change` gets each array with an axis of units, and that axis: -1 in the encoder, else 0."""
        variables = jax.tree.map(np.asarray, self.variables)
        params, constants = variables["params"], variables["constants"]
        for name in params.keys() & CODE_LAYERS:
            params[name] = jax.tree.map(lambda values: change(values, -1), params[name])
        body = params.get("decoder", {})
        for layer in filter(None, (body.get("dense_0", body.get("output")), params.get("decoder_skip"))):
            layer["kernel"] = change(layer["kernel"], 0)
        constants["half_width"] = change(constants["half_width"], 0)
        return Model(replace(self.architecture, latent_dim=width), variables)

    def replacing(self, collection: str, **values: Any) -> Model:
        return replace(
            self, variables={**self.variables, collection: {**self.variables[collection], **values}}
        )

    def blocks(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """The rows in blocks of a few fixed sizes, the last padded, so that new row counts do not compile."""
        size = 32 if self.architecture.input_dim > 4096 else 256 if len(rows) < 4096 else 1024
        for start in range(0, max(1, len(rows)), size):
            block = rows[start : start + size]
            yield np.pad(block, ((0, size - len(block)), (0, 0))) if len(block) < size else block

    def _codes(self, rows: np.ndarray) -> np.ndarray:
        return self._in_blocks(_encode, rows)[:, : self.latent_dim]

    def _gain(self) -> float:
        return float(_gain(*self._on_device())) if self.architecture.constrained else 1.0

    def _on_device(self) -> tuple[Architecture, Any]:
        if (copy := _latest_copy.get(self)) is None:
            _latest_copy.clear()
            padded = self.padded
            copy = _latest_copy[self] = padded.architecture, jax.device_put(padded.variables)
        return copy

    def _in_blocks(self, function: Callable[..., Any], rows: np.ndarray) -> np.ndarray:
        on_device = self._on_device()
        results = [function(*on_device, jax.device_put(block)) for block in self.blocks(rows)]
        return np.concatenate(results)[: len(rows)]


def box_margin(rows: int) -> float:
    """Room for new rows beyond the codes seen so far; the fewer were seen, the more is needed."""
    return 1.05 + 5 / math.sqrt(rows)


def _reach(codes: np.ndarray) -> np.ndarray:
    """How far from 0 each unit should let the codes of new rows go."""
    largest = np.abs(codes).max(axis=0)
    # A unit that has gone further than Gaussian codes would has a heavy tail. New rows will go further
    # still, and clipping those few would cost more than all the other error.
    gaussian = np.sqrt(2 * math.log(2 * len(codes)) * np.square(codes, dtype=np.float64).mean(axis=0))
    excess = np.divide(largest, gaussian, out=np.ones_like(gaussian), where=largest > gaussian)
    return box_margin(len(codes)) * largest * excess**2


def _apply(architecture: Architecture, variables: Any, method: str, *arguments: jax.Array) -> Any:
    # GPUs and TPUs would otherwise round products, and the function would not be the certified one.
    with jax.default_matmul_precision("highest"):
        return build_network(architecture).apply(variables, *arguments, method=method)


@partial(jax.jit, static_argnums=0)
def _encode(architecture: Architecture, variables: Any, rows: jax.Array) -> jax.Array:
    return _apply(architecture, variables, "encode", rows)


@partial(jax.jit, static_argnums=0)
def _decode(architecture: Architecture, variables: Any, codes: jax.Array) -> jax.Array:
    return _apply(architecture, variables, "decode", codes)


@partial(jax.jit, static_argnums=0)
def _errors(
    architecture: Architecture, variables: Any, rows: jax.Array, codes: jax.Array, width: jax.Array
) -> jax.Array:
    return jnp.sum((_apply(architecture, variables, "decode", keep_first(codes, width)) - rows) ** 2, axis=-1)


@partial(jax.jit, static_argnums=0)
def _gain(architecture: Architecture, variables: Any) -> jax.Array:
    return _apply(architecture, variables, "gain")
