"""Read a chain of dense layers, from any framework, into float64 matrices and activation slopes."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from aebound.errors import InputError

Activation = str | tuple[float, float] | None


class Slopes(NamedTuple):
    """An interval that holds every difference quotient of an activation."""

    low: float
    high: float

    @property
    def steepest(self) -> float:
        return max(abs(self.low), abs(self.high))


SLOPES = {
    "identity": Slopes(1.0, 1.0),
    "linear": Slopes(1.0, 1.0),
    "sigmoid": Slopes(0.0, 0.25),
    "relu": Slopes(0.0, 1.0),
    "leaky_relu": Slopes(0.0, 1.0),  # For any negative-side slope in [0, 1].
    "elu": Slopes(0.0, 1.0),  # For any alpha in [0, 1].
    "tanh": Slopes(0.0, 1.0),
    "softplus": Slopes(0.0, 1.0),
    "squareplus": Slopes(0.0, 1.0),
    "gelu": Slopes(-0.13, 1.13),  # The exact form and its tanh approximation.
    "silu": Slopes(-0.1, 1.1),
    "swish": Slopes(-0.1, 1.1),
}

_INPUTS_FIRST = {
    "in_out": True,
    "flax": True,
    "keras": True,
    "out_in": False,
    "torch": False,
    "pytorch": False,
}


def as_float64(values: Any) -> np.ndarray:
    """A NumPy, JAX or PyTorch array as float64, which holds every narrower float exactly."""
    if hasattr(values, "detach"):  # NumPy cannot read PyTorch's gradients, devices or bfloat16.
        values = values.detach().cpu()
        values = (values.double() if values.is_floating_point() else values).numpy()
    return np.asarray(values).astype(np.float64, casting="same_kind", copy=False)


def read_kernels(kernels: Iterable[Any], layout: str) -> list[np.ndarray]:
    """The weight matrices, first layer first, each as outputs by inputs."""
    if layout not in _INPUTS_FIRST:
        raise InputError(f'layout must be "in_out" (Flax, Keras) or "out_in" (PyTorch), not {layout!r}.')
    matrices = [_read_kernel(kernel, number) for number, kernel in enumerate(kernels, start=1)]
    if not matrices:
        raise InputError("There are no kernels: give each dense layer's weight matrix, first layer first.")
    shapes = [matrix.shape for matrix in matrices]
    if _INPUTS_FIRST[layout]:
        matrices = [matrix.T for matrix in matrices]
    if any(first.shape[0] != second.shape[1] for first, second in pairwise(matrices)):
        raise InputError(
            f"Kernels of shapes {shapes} do not form a chain in layout {layout!r}: give the first layer "
            'first, with layout="in_out" for Flax and Keras or "out_in" for PyTorch.'
        )
    return matrices


def read_slopes(activations: Iterable[Activation], layers: int) -> list[Slopes]:
    """The slopes of the activation that follows each of the layers."""
    # One name is not spread over all layers: a linear output taken for a sigmoid would quarter K.
    listed = (
        list(activations) if isinstance(activations, Iterable) and not isinstance(activations, str) else []
    )
    if len(listed) != layers:
        raise InputError(
            f"activations must list one entry for each of the {layers} layers, the last included "
            f"(None where there is none), not {activations!r}."
        )
    return [_read_activation(activation) for activation in listed]


def _read_kernel(kernel: Any, number: int) -> np.ndarray:
    try:
        matrix = as_float64(kernel)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Kernel {number} is not an array of real numbers: give the layer's weight matrix."
        ) from error
    if matrix.ndim != 2 or matrix.size == 0:
        raise InputError(
            f"Kernel {number} has shape {matrix.shape}: give a list of dense weight matrices, "
            "without biases or convolutions."
        )
    if not np.isfinite(matrix).all():
        raise InputError(f"Kernel {number} holds NaN or infinity, so the network has no Lipschitz constant.")
    return matrix


def _read_activation(activation: Activation) -> Slopes:
    match activation:
        case None:
            return SLOPES["identity"]
        case str() if activation.lower() in SLOPES:
            return SLOPES[activation.lower()]
        case (int() | float() as low, int() | float() as high) if -np.inf < low <= high < np.inf:
            return Slopes(float(low), float(high))
    raise InputError(
        f"Unknown activation {activation!r}: name one of {', '.join(SLOPES)}, "
        "or give an elementwise function's (least, greatest) slope."
    )
