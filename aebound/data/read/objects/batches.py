"""The rows of a loader, or of any other iterable of batches or examples, as one array."""

import time
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import numpy as np

from aebound.data import limits
from aebound.data.read.objects import loaders
from aebound.data.read.objects.items import Item, read_item
from aebound.data.read.objects.passes import in_lasting_order
from aebound.errors import InputError

# A source that does not give its length may have no end.
UNSIZED_BYTES, UNSIZED_SECONDS = 2**29, 20.0
# What an array takes beside its values.
_ITEM_BYTES = 256
_LEAST_SIDE = 8


def read_batches(source: Any, key: str | None) -> tuple[np.ndarray, tuple[str, ...]]:
    """The rows, in an order that is the same in every run where that can be had; and notes."""
    if loaders.reads_by_index(source):
        row = read_item(loaders.first_example(source), key).values
        loader, notes = loaders.unshuffled(source, 2 * row.nbytes)
        return _joined(_one_pass(loader, key), stack=False), notes

    items = _one_pass(source, key)
    stack, notes = _are_examples(source, items)
    rows, count, batch_size = _joined(items, stack=stack), len(items), len(np.atleast_1d(items[0].values))
    del items
    if isinstance(source, Iterator | list | tuple) or _is_torch_dataset(source):
        return rows, notes

    def later_passes() -> Iterator[np.ndarray]:
        # Some iterators pass for iterables, and have nothing to give a second time.
        while again := _one_pass(source, key, may_be_empty=True):
            yield _joined(again, stack=stack)

    rows, order_notes = in_lasting_order(
        rows, later_passes(), count, batch_size, shuffled=loaders.shuffles(source)
    )
    return rows, (*notes, *order_notes)


def _is_torch_dataset(source: Any) -> bool:
    return loaders.is_torch(source, "Dataset") and not loaders.is_torch(source, "IterableDataset")


def _one_pass(source: Any, key: str | None, *, may_be_empty: bool = False) -> list[Item]:
    length = loaders.declared_length(source)
    # Python would go on indexing until an IndexError, which many data sets never raise.
    indexed = length is not None and not isinstance(source, Iterable)
    stream = map(source.__getitem__, range(length or 0)) if indexed else iter(source)
    head = [read_item(item, key) for item in islice(stream, 1)]
    if not head and not may_be_empty:
        again = " An iterator can be read only once." * isinstance(source, Iterator)
        raise InputError(f"The {type(source).__name__} gave no rows.{again}")
    if head and length:
        _check_length(length, head[0].values.nbytes + _ITEM_BYTES)
    has_an_end = loaders.has_an_end(source)
    items, size, deadline = list[Item](), 0, time.monotonic() + UNSIZED_SECONDS
    for item in chain(head, (read_item(item, key) for item in stream)):
        size += item.values.nbytes + _ITEM_BYTES
        limits.check_bytes(2 * size)
        # Workers that each end on a short batch make a few more than were declared.
        if not has_an_end and (length is None or len(items) > 2 * length):
            _check_unsized(size, deadline)
        # A loader may fill the same buffer again.
        items.append(item._replace(values=item.values.copy()))
    return items


def _check_length(length: int, item_bytes: int) -> None:
    try:
        limits.check_bytes(2 * length * item_bytes)
    except InputError as error:
        raise InputError(f"There are {length:,} batches; leave out any repeat(). {error}") from error


def _check_unsized(size: int, deadline: float) -> None:
    if size > UNSIZED_BYTES or time.monotonic() > deadline:
        raise InputError(
            f"The batches may be endless. Where their number is not known, the limit is "
            f"{UNSIZED_BYTES // 2**20:,} MiB or {UNSIZED_SECONDS:g} seconds. Leave out any repeat(), take "
            "fewer, or join them into one array."
        )


def _are_examples(source: Any, items: list[Item]) -> tuple[bool, tuple[str, ...]]:
    """Whether each item is one row, and a note if that is in doubt."""
    batching, shape = loaders.makes_batches(source), items[0].values.shape
    if batching:
        return False, ()
    if _is_torch_dataset(source) or items[0].is_one_row:
        return True, ()
    if any(item.values.shape != shape for item in items) or shape[:1] in items[0].beside:
        return False, ()
    if batching is False or _is_picture(shape):
        raise InputError(
            f"Each item has shape {shape}, which could be one row or a batch of {shape[0]:,}. "
            "Give batches, as with .batch(256), or stack the rows into one array."
        )
    return False, (f"Each item was taken for a batch of {shape[0]:,} rows of shape {shape[1:]}.",)


def _is_picture(shape: tuple[int, ...]) -> bool:
    if len(shape) != 3:
        return False
    colours, *sides = shape if shape[0] <= shape[2] else shape[::-1]
    return colours in (1, 3) and min(sides) >= _LEAST_SIDE and sides[0] == sides[1]


def _joined(items: list[Item], *, stack: bool) -> np.ndarray:
    arrays = [item.values[None] if stack else np.atleast_1d(item.values) for item in items]
    for number, array in enumerate(arrays):
        if array.shape[1:] != arrays[0].shape[1:]:
            raise InputError(
                f"Rows have shape {arrays[0].shape[1:]} at first, and {array.shape[1:]} in item {number:,} "
                "(counted from 0). Pad or resize them to one shape."
            )
    rows = np.concatenate(arrays)
    if not rows.size:
        raise InputError(f"The data must have rows and columns, but its shape is {rows.shape}.")
    return rows
