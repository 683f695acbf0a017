"""One error for running out of memory, on the host or on a device."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from aebound._util.spelling import option

# XLA has no class for it. A computation whose input could not be allocated fails as INTERNAL.
_EXHAUSTED = re.compile(r"RESOURCE_EXHAUSTED: |INTERNAL: .*Out of memory")


def out_of_memory() -> str:
    return f"Out of memory. Use fewer rows, fewer columns, or a smaller {option('latent_dim')}."


@contextmanager
def memory_errors() -> Iterator[None]:
    """Raise `MemoryError` where XLA runs out of memory, as NumPy does. It also serves as a decorator."""
    try:
        yield
    except (RuntimeError, ValueError) as error:
        if _EXHAUSTED.match(str(error)):
            raise MemoryError(out_of_memory()) from error
        raise
