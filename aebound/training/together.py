"""Independent runs at the same time. The step of a small network cannot keep two cores busy."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue

import jax

from aebound.models import Architecture
from aebound.training.loop import Check, Hook

# With more than this for a row, one run fills the cores, and several only cost memory.
_MOST_MULTIPLY_ADDS = 2**20
_MOST_RUNS = 10


def train_together[Result](
    runs: Sequence[Callable[[Hook], Result]],
    architecture: Architecture,
    progress: Callable[[float], None] = lambda share: None,
) -> list[Result]:
    """Call every run, and return what they return. The results are those of calling them in turn.

    Args:
        runs: Each is given a hook to pass to `train`. It stops there if another fails or is interrupted.
        architecture: That of the runs, or the largest of them.
        progress: Called in the caller's thread, with the share of all steps that is done.
    """
    shares = [0.0] * len(runs)

    def show(position: int, check: Check) -> None:
        shares[position] = check.step / check.steps
        progress(sum(shares) / len(runs))

    small = architecture.multiply_adds <= _MOST_MULTIPLY_ADDS
    # Runs that share several devices must reach them in the same order.
    if len(runs) < 2 or not small or jax.default_backend() != "cpu" or jax.device_count() > 1:
        return [run(partial(show, position)) for position, run in enumerate(runs)]

    messages: SimpleQueue[Future | tuple[int, Check]] = SimpleQueue()
    stopped = threading.Event()

    def hook(position: int, check: Check) -> None:
        if stopped.is_set():
            raise CancelledError
        messages.put((position, check))

    pool = ThreadPoolExecutor(_MOST_RUNS)
    try:
        futures = [pool.submit(run, partial(hook, position)) for position, run in enumerate(runs)]
        for future in futures:
            future.add_done_callback(messages.put)
        for _ in futures:
            while not isinstance(message := messages.get(), Future):
                show(*message)
            message.result()
        return [future.result() for future in futures]
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
