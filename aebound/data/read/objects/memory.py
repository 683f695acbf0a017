"""Rows that another library holds or computes, as an array or a table that can be read at will."""

import sys
from collections.abc import Iterable, Mapping, Sequence, Set
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from aebound.data.dataset import Dataset
from aebound.data.read.objects.batches import read_batches
from aebound.data.read.objects.items import has_parts
from aebound.data.read.objects.tensors import is_torch_tensor, to_numpy


class Gathered(NamedTuple):
    rows: Any
    notes: tuple[str, ...] = ()


def gathered(x: Any, key: str | None = None) -> Gathered:
    """Tensors and batches become an array, and Polars' and Arrow's objects a table. The rest is unchanged."""
    if isinstance(x, np.ndarray | str | bytes | memoryview | PathLike | Dataset | Mapping | Set):
        return Gathered(x)
    if is_torch_tensor(x):
        return Gathered(to_numpy(x))
    if _is_columnar(x):
        from aebound.data.read.objects.columnar import read_columnar  # noqa: PLC0415

        return Gathered(*read_columnar(x))
    if isinstance(x, Sequence):
        return _from_list(x, key)
    is_array = any(hasattr(x, name) for name in ("shape", "__array__", "to_pandas"))
    if not is_array and (isinstance(x, Iterable) or (hasattr(x, "__len__") and hasattr(x, "__getitem__"))):
        return Gathered(*read_batches(x, key))
    return Gathered(x)


def _is_columnar(x: Any) -> bool:
    if hasattr(x, "iloc"):
        return False
    is_lazy = isinstance(x, getattr(sys.modules.get("polars"), "LazyFrame", ()))
    is_scan = hasattr(x, "to_batches") and hasattr(x, "count_rows")
    return is_lazy or is_scan or hasattr(x, "__arrow_c_stream__") or hasattr(x, "__arrow_c_array__")


def _from_list(x: Sequence[Any], key: str | None) -> Gathered:
    """As for NumPy, arrays of one shape are rows. A shorter last one, or labels, show them to be batches."""
    if not x or not (has_parts(x[0]) or hasattr(x[0], "shape")):
        return Gathered(x)
    if has_parts(x[0]):
        return Gathered(x) if _is_nested_array(x[0]) else Gathered(*read_batches(x, key))
    shapes = [tuple(getattr(each, "shape", ())) for each in x]
    first, last = shapes[0], shapes[-1]
    if len(first) > 1 and set(shapes[:-1]) == {first} and last[1:] == first[1:] and last < first:
        return Gathered(*read_batches(x, key))
    rows = [to_numpy(each) for each in x] if is_torch_tensor(x[0]) else x
    note = f"The list was taken for {len(x):,} rows of shape {first}. If those are batches, concatenate them."
    return Gathered(rows, (note,) if len(first) > 1 else ())


def _is_nested_array(item: Any) -> bool:
    """Whether NumPy would make one row of these parts, which are then not data and labels."""
    if isinstance(item, Mapping) or not all(isinstance(part, np.ndarray | list) for part in item):
        return False
    shapes = {getattr(part, "shape", (len(part),)) for part in item}
    return len(shapes) == 1 and (isinstance(item, list) or len(shapes.pop()) == 1)
