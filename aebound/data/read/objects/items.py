"""One item of a loader: an array, a pair such as ``(x, y)``, or a dictionary."""

from collections.abc import Mapping
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from aebound._util.wording import listing
from aebound.data.read.arrays.named_arrays import choose_key
from aebound.data.read.objects.tensors import to_numpy
from aebound.errors import InputError

_IMAGE_KEYS = ("image", "pixel_values")


class Item(NamedTuple):
    """The data, and the shapes of what came with it, such as labels."""

    values: np.ndarray
    beside: tuple[tuple[int, ...], ...] = ()

    @property
    def is_one_row(self) -> bool:
        """A batch has an axis of rows before its features, and as many labels as rows."""
        rows = self.values.shape[:1]
        return self.values.ndim < 2 or (bool(self.beside) and all(shape[:1] != rows for shape in self.beside))


def has_parts(item: Any) -> bool:
    """Whether it is a dictionary, or a tuple or list of arrays."""
    if isinstance(item, tuple | list):
        return bool(item) and (np.ndim(item[0]) > 0 if hasattr(item[0], "shape") else has_parts(item[0]))
    return isinstance(item, Mapping)


def read_item(item: Any, key: str | None) -> Item:
    if not has_parts(item):
        return Item(_numbers(item))
    if isinstance(item, Mapping):
        name = _data_key(item, key)
        data, others = item[name], [part for other, part in item.items() if other != name]
    elif len(item) > 2 and len({_shape(part) for part in item}) == 1:
        raise InputError(
            f"Each item holds {len(item):,} parts of one shape, which could be rows, columns or views. "
            "Stack them into one array, or give only the one to use."
        )
    else:
        data, *others = item
    values, beside = read_item(data, key)
    shapes = (_shape(part) for part in others)
    return Item(values, (*beside, *(shape for shape in shapes if shape is not None)))


def _shape(part: Any) -> tuple[int, ...] | None:
    if isinstance(part, Number | str | bytes):
        return ()
    if isinstance(part, list | tuple) and not has_parts(part):
        return (len(part),)
    return tuple(part.shape) if hasattr(part, "shape") else None


def _data_key(item: Mapping[Any, Any], key: str | None) -> Any:
    names = {str(name): name for name in item}
    shapes = {name: _shape(item[given]) or () for name, given in names.items()}
    if key is None:
        if () in shapes.values() and max(map(len, shapes.values())) == 1:
            # It is one example, and the choice looks for an axis of rows.
            shapes = {name: (1, *shape) for name, shape in shapes.items()}
        elif len(shapes) > 1 and max(map(len, shapes.values())) < 2 and len(set(shapes.values())) == 1:
            raise InputError(
                f"Each item holds separate columns, {listing(list(shapes))}. "
                "Stack them into one array, or pass a DataFrame."
            )
        key = next((name for name in _IMAGE_KEYS if name in shapes), None)
    return names[choose_key(shapes, key)]


def _numbers(data: Any) -> np.ndarray:
    if hasattr(data, "columns"):
        raise InputError("Each batch is a table, whose column names would be lost. Join them into one table.")
    try:
        values = to_numpy(data)
    except InputError:
        raise
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"Each batch must be an array of numbers, not {type(data).__name__}.") from error
    if values.dtype.kind == "V" and np.can_cast(values.dtype, np.float32):
        values = values.astype(np.float32)
    if values.dtype.kind not in "biuf":
        raise InputError(
            f"Each batch must hold real numbers, not {values.dtype} ({type(data).__name__}). "
            "Give arrays, (x, y) pairs or dictionaries of arrays."
        )
    return values
