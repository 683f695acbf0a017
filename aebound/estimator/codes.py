"""Codes as users hold them: their names and types, and reading them back."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np

from aebound._util.spelling import option
from aebound._util.wording import counted
from aebound.data import Dataset, ReadOptions, read_data, read_matching
from aebound.data.options import DEFAULT_OPTIONS
from aebound.data.read.pipes import rereadable
from aebound.errors import InputError
from aebound.models import Model

CODE_TYPES = ("float32", "float16", "int8")
_INT8_REACH = 127


def as_type(codes: np.ndarray, model: Model, name: str) -> np.ndarray:
    """A model's codes, rounded for storing. int8 spans its box, with the centre at 0."""
    if name not in CODE_TYPES:
        raise InputError(f"{option('dtype')} must be one of {', '.join(CODE_TYPES)}, not {name!r}.")
    if name == "int8":
        centre, reach = _box(model)
        return np.rint(((codes - centre) / reach).clip(-1, 1) * _INT8_REACH).astype(np.int8)
    if (largest := np.abs(codes).max(initial=0)) > np.finfo(name).max:
        raise InputError(
            f"A code of size {largest:.3g} does not fit in {name}. Use another {option('dtype')}."
        )
    return codes.astype(name, copy=False)


def as_floats(codes: np.ndarray, model: Model) -> np.ndarray:
    """Undo `as_type`, but for its rounding."""
    # In the unit box, other whole numbers are its corners.
    if codes.dtype != np.int8 and not (model.architecture.metric and codes.dtype.kind == "i"):
        return codes.astype(np.float32)
    centre, reach = _box(model)
    return centre + codes.astype(np.float32) * (reach / _INT8_REACH)


def _box(model: Model) -> tuple[float, float]:
    return (0.0, float(model.sides[0]) / 2) if model.architecture.metric else (0.5, 0.5)


def code_names(width: int) -> list[str]:
    return [f"code_{unit}" for unit in range(width)]


def read_codes(source: Any, latent_dim: int, ordered: bool) -> Dataset:
    """The code columns for one model. An `ordered` model also takes the first few units alone."""
    source = rereadable(source)
    width = code_width(source)
    if width > latent_dim or (width < latent_dim and not ordered):
        raise wrong_width(width, f"up to {latent_dim}" if ordered else f"exactly {latent_dim}")
    return read_matching(source, code_names(width), width, DEFAULT_OPTIONS)


def code_width(source: Any, options: ReadOptions = DEFAULT_OPTIONS) -> int:
    """The number of code columns, by name where there are names. Nothing is guessed from their values."""
    try:
        first = read_matching(source, code_names(1), 1, options)
    except InputError:
        first = None
    if first is not None and first.columns == ("code_0",):
        return 1 + _leading(code_names(len(first.ignored) + 1)[1:], first.ignored)
    # No column has our names, so all the numbers must be codes.
    return (source if isinstance(source, Dataset) else read_data(source, options)).values.shape[1]


def wrong_width(width: int, wanted: str) -> InputError:
    return InputError(
        f"The codes have {counted(width, 'column')}, but the model takes {wanted}, as it writes them."
    )


def _leading(names: Sequence[str], present: Sequence[str]) -> int:
    return len(list(takewhile(set(present).__contains__, names)))
