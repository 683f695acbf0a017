"""Share independent pieces of NumPy work among the processor's cores."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from threadpoolctl import ThreadpoolController

# Each thread holds a piece's temporary arrays, and more would wait for the interpreter.
_MOST_THREADS = 16
_cores = threading.Lock()


def in_threads(function: Callable[[Any], Any], pieces: Iterable[Any], gather: Callable = list) -> Any:
    """`gather(map(function, pieces))`, on as many threads as BLAS is allowed.

    BLAS alone would leave all cores but one idle between its products. A call from within a piece
    stays on that piece's thread. Threads do not inherit `np.errstate`.
    """
    pieces = list(pieces)
    if len(pieces) < 2:
        return gather(map(function, pieces))
    with one_blas_thread() as freed:
        if freed == 1:
            return gather(map(function, pieces))
        with ThreadPoolExecutor(min(freed, _MOST_THREADS)) as pool:
            return gather(pool.map(function, pieces))


@contextmanager
def one_blas_thread() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number that it had: 1 if it is already held."""
    # The limit is the whole process's, so two that overlapped could restore each other's.
    if not _cores.acquire(blocking=False):
        yield 1
        return
    try:
        blas = _blas_libraries(len(sys.modules))
        threads = min((library["num_threads"] for library in blas.info()), default=os.cpu_count() or 1)
        with blas.limit(limits=1):
            yield threads
    finally:
        _cores.release()


@lru_cache(maxsize=1)
def _blas_libraries(module_count: int) -> ThreadpoolController:
    """Finding them takes milliseconds, so it is done again only after an import."""
    return ThreadpoolController().select(user_api="blas")
