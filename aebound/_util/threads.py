"""Share independent pieces of NumPy work among the processor's cores."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from threadpoolctl import get_cached_controller

# Each thread holds a piece's temporary arrays, and more would wait for the interpreter.
_MOST_THREADS = 16
# BLAS's limit is the whole process's, so holds that overlap are undone together, when the last one ends.
_holds, _undo, _lock = 0, ExitStack(), threading.Lock()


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
    global _holds
    with _lock:
        blas = get_cached_controller().select(user_api="blas")
        threads = min((library["num_threads"] for library in blas.info()), default=os.cpu_count() or 1)
        freed = 1 if _holds else threads
        _undo.callback(blas.limit(limits=1).restore_original_limits)
        _holds += 1
    try:
        yield freed
    finally:
        with _lock:
            _holds -= 1
            if not _holds:
                _undo.close()
