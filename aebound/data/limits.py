"""The largest input that is read. Each check runs before the memory is taken."""

import math
import os
from collections.abc import Sequence
from functools import cache

from aebound._util.cgroups import memory_limit
from aebound.errors import InputError

MAX_COLUMNS = 500_000
# Honest data seldom compresses a hundredfold, and a small archive does no harm however well it does.
MAX_EXPANSION = 100
ALWAYS_UNPACKED_BYTES = 2**29
STREAMED_BYTES = 2**30


@cache
def memory_budget() -> int:
    """Half the memory of the machine, or of its container or job, in bytes."""
    if not hasattr(os, "sysconf"):
        return 2**33
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min(memory, memory_limit() or memory) // 2


def streaming_bytes() -> int:
    """The size above which a file is streamed, if its format allows. Training in memory takes four copies."""
    return min(STREAMED_BYTES, memory_budget() // 4)


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"The data has {count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "If rows and columns are swapped, transpose it; if these are images, shrink them."
        )


def check_bytes(size: int) -> None:
    if size > (budget := memory_budget()):
        raise InputError(
            f"The data needs at least {_gibibytes(size)}, and the limit is {_gibibytes(budget)}, half of "
            "this machine's memory. Use fewer rows. To train on all of them, save them as .npy or Parquet."
        )


def check_shape(shape: Sequence[int], itemsize: int) -> None:
    check_columns(math.prod(shape[1:]))
    check_bytes(math.prod(shape) * itemsize)


def check_unpacking(packed: int, unpacked: int) -> None:
    check_expansion(packed, unpacked)
    check_bytes(unpacked)


def check_expansion(packed: int, unpacked: int) -> None:
    if unpacked > max(ALWAYS_UNPACKED_BYTES, MAX_EXPANSION * packed):
        raise InputError(
            f"The file would unpack to at least {_gibibytes(unpacked)}, over {MAX_EXPANSION} times its size, "
            "which is the limit. If the data really is that large, save it as an uncompressed .npy file."
        )


def _gibibytes(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"
