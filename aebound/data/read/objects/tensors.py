"""Tensors of any framework as NumPy arrays. No framework is imported."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from aebound.data.limits import check_shape
from aebound.errors import InputError

_COLOURS, _LEAST_SIDE = 3, 4


def is_torch_tensor(x: Any) -> bool:
    return hasattr(x, "detach") and hasattr(x, "is_meta")


def to_numpy(x: Any) -> np.ndarray:
    """A PyTorch tensor may have gradients, a narrow dtype or a sparse layout, and be on any device."""
    if not is_torch_tensor(x):
        return np.asarray(x)
    if x.is_meta or x.is_nested:
        fault = "on the meta device holds no values" if x.is_meta else "that is nested has no one shape"
        raise InputError(f"A tensor {fault}. Give a tensor of rows.")
    # NumPy lacks bfloat16 and the 8-bit floats. float32 holds them all exactly.
    narrow = x.is_floating_point() and x.element_size() < 4
    check_shape(x.shape, 4 if narrow or x.is_quantized else x.element_size())
    x = x.detach().cpu()
    x = x.dequantize() if x.is_quantized else x.float() if narrow else x
    return x.to_dense().numpy(force=True)


def channels_first(feature_shape: Sequence[int]) -> bool:
    """Whether rows of this shape are images as PyTorch holds them: (channels, height, width)."""
    return len(feature_shape) == 3 and feature_shape[0] <= _COLOURS and min(feature_shape[1:]) >= _LEAST_SIDE
