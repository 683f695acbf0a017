"""The numbers and rows that a training loop gives the overfitting monitor, from any framework."""

import math
from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np

from aebound.data import Dataset, read_data
from aebound.data.read.reader import as_array
from aebound.errors import InputError
from aebound.floors.noise import Noise
from aebound.models.dense_chain import as_float64


def checked_noise(
    stated: Any, given: list[Any], rows: Iterable[np.ndarray | None], input_dim: int
) -> Noise | None:
    """The noise, checked against the first rows that there are."""
    if stated is None or isinstance(stated, Noise):
        return stated
    for source, values in zip(given, rows, strict=True):
        if values is not None:
            if isinstance(source, Dataset):
                return Noise.of(stated, source)
            names = tuple(map(str, getattr(source, "columns", ()))) or None
            return Noise.of(stated, Dataset(values, tuple(np.shape(source)[1:]), names))
    return Noise.unchecked(stated, input_dim)


def number(value: Any, name: str, least: float = 0.0, *, finite: bool = True) -> float:
    try:
        result = as_float64(value).item()
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be one number, not {type(value).__name__}.") from error
    if not least <= result < math.inf or (finite and result == -math.inf):
        limit = f" of at least {least:g}" if least > -math.inf else ""
        raise InputError(f"{name} must be a finite number{limit}, not {result}.")
    return result


def latent_limits(given: Any) -> tuple[float, float]:
    if given is None:
        return -math.inf, math.inf
    if np.shape(given) != (2,) or not given[0] < given[1]:
        raise InputError(
            f"latent_range must be (low, high), or None if nothing confines the codes, not {given!r}."
        )
    return float(given[0]), float(given[1])


def read_rows(source: Any) -> Any:
    """A file as a `Dataset`, and tensors or batches as an array."""
    return read_data(source) if isinstance(source, str | PathLike) else as_array(source, any_order=True)


def finite_rows(values: Any, name: str) -> np.ndarray | None:
    if values is None:
        return None
    values = values.values if isinstance(values, Dataset) else values
    try:
        is_plain = isinstance(values, np.ndarray) and values.dtype.kind == "f"
        rows = values if is_plain else as_float64(values)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name} must be an array of real numbers, with one row for each example."
        ) from error
    if rows.ndim < 2 or rows.size == 0 or not np.isfinite([rows.min(), rows.max()]).all():
        raise InputError(
            f"{name} needs finite values in the shape (rows, features); its shape is {rows.shape}."
        )
    return rows.reshape(len(rows), -1)
