"""What the loaders of PyTorch, tf.data and Grain tell of themselves. None of them is imported."""

import sys
from collections.abc import Sized
from itertools import batched, chain, islice
from typing import Any

from aebound.data.limits import check_bytes
from aebound.data.read.objects.passes import SHUFFLED, passes_to_compare
from aebound.errors import InputError

IN_OWN_ORDER = "The loader shuffles, so its rows were read in the order of its dataset."

_TF_ENDLESS = -1
# Grain gives an endless data set the largest length that there is, less whatever later steps divide it by.
_GRAIN_ENDLESS = 2**40
_INDEX_BYTES = 100


def is_torch(x: Any, name: str) -> bool:
    """Whether `x` is of this class of ``torch.utils.data``."""
    return isinstance(x, getattr(sys.modules.get("torch.utils.data"), name, ()))


def declared_length(source: Any) -> int | None:
    if hasattr(source, "cardinality") and source.cardinality() == _TF_ENDLESS:
        raise InputError("The data set repeats without end. Leave out repeat(), or end it with take().")
    try:
        return len(source)
    except TypeError, NotImplementedError:
        return None


def makes_batches(source: Any) -> bool | None:
    """Whether the source joins its examples into batches; None if it does not say."""
    if is_torch(source, "DataLoader"):
        return True if source.batch_sampler is not None else None
    return _has_step(source, "Batch") if _is_pipeline(source) else None


def shuffles(source: Any) -> bool:
    """Whether a pipeline says that it shuffles. With a seed, the passes may not show it."""
    by_sampler = getattr(getattr(source, "_sampler", None), "_shuffle", False)  # As in Grain's DataLoader.
    return by_sampler or (_is_pipeline(source) and _has_step(source, "Shuffle"))


def has_an_end(pipeline: Any) -> bool:
    """Grain's iterators have no length, but the steps that they read from do."""
    parents = getattr(pipeline, "parents", ())
    ends = (len(each) < _GRAIN_ENDLESS if isinstance(each, Sized) else has_an_end(each) for each in parents)
    return bool(parents) and "Repeat" not in type(pipeline).__name__ and all(ends)


def _is_pipeline(source: Any) -> bool:
    return hasattr(source, "parents") or (hasattr(source, "_inputs") and hasattr(source, "element_spec"))


def _has_step(pipeline: Any, kind: str) -> bool:
    # tf.data has no public way to a step's inputs.
    earlier = pipeline._inputs() if hasattr(pipeline, "_inputs") else getattr(pipeline, "parents", ())
    return kind in type(pipeline).__name__ or any(_has_step(step, kind) for step in earlier)


def reads_by_index(source: Any) -> bool:
    """Whether this is a `DataLoader` whose batches depend only on the indices that it draws."""
    return (
        is_torch(source, "DataLoader")
        and type(source).__iter__ is sys.modules["torch.utils.data"].DataLoader.__iter__
        and source.batch_sampler is not None
        and not is_torch(source.dataset, "IterableDataset")
        and isinstance(source.dataset, Sized)
    )


def first_example(loader: Any) -> Any:
    """A batch of one, to size the rest by. A shuffling sampler would first list all its indices."""
    if not len(loader.dataset):
        raise InputError("The loader's dataset has no rows.")
    return loader.collate_fn([loader.dataset[0]])


def unshuffled(loader: Any, row_bytes: int) -> tuple[Any, tuple[str, ...]]:
    """A loader of the same rows, in a fixed order and with no last batch dropped; and notes."""
    data = sys.modules["torch.utils.data"]
    plain = type(loader.batch_sampler) is data.BatchSampler
    sampler = loader.batch_sampler.sampler if plain else loader.batch_sampler
    size = len(loader.dataset)
    check_bytes(((plain and declared_length(sampler)) or size) * (row_bytes + _INDEX_BYTES))

    def draw() -> list[Any]:
        return list(islice(sampler if plain else chain.from_iterable(sampler), size + 1))

    indices, notes = draw(), tuple[str, ...]()
    others = (draw() for _ in range(passes_to_compare(len(indices) if plain else 2)))
    other = next((other for other in others if other != indices), None)
    if len(indices) > size or (other is not None and sorted(other) != sorted(indices)):
        raise InputError("The loader's sampler repeats rows, or draws others each time. Pass loader.dataset.")
    # A DistributedSampler keeps one shuffled order until it is told of a new epoch.
    if other is not None or getattr(sampler, "shuffle", False) is True:
        indices = sorted(indices)
        # Nothing says in which order the user holds a part of the data set.
        notes = (IN_OWN_ORDER if len(set(indices)) == size else SHUFFLED,)
    batch_size = loader.batch_sampler.batch_size if plain else len(next(iter(sampler), ()))
    settings = ("collate_fn", "num_workers", "worker_init_fn", "multiprocessing_context", "timeout")
    batches = [list(batch) for batch in batched(indices, max(1, batch_size), strict=False)]
    kept = {name: getattr(loader, name) for name in settings}
    return data.DataLoader(loader.dataset, batch_sampler=batches, **kept), notes
