"""The hosts of one `jax.distributed` run. A program that has joined none is its own only host."""

import io
import sys
from typing import Any

import numpy as np


def host_count() -> int:
    jax = sys.modules.get("jax")
    return jax.process_count() if jax and jax.distributed.is_initialized() else 1


def host_number() -> int:
    return sys.modules["jax"].process_index() if host_count() > 1 else 0


def is_writing_host() -> bool:
    """Every host reaches the same results, and the first one writes them."""
    return host_number() == 0


def own_rows(count: int) -> range:
    """This host's stretch of a file of `count` rows."""
    host, hosts = host_number(), host_count()
    return range(count * host // hosts, count * (host + 1) // hosts)


def gather(arrays: dict[str, Any]) -> list[dict[str, Any]]:
    """What each host passed, in the order of the hosts. All must call it; names and shapes may differ."""
    if host_count() == 1:
        return [arrays]
    from jax.experimental.multihost_utils import process_allgather  # noqa: PLC0415

    packed = io.BytesIO()
    np.savez(packed, **arrays)
    own = np.frombuffer(packed.getbuffer(), np.uint8)
    lengths = process_allgather(np.int32(len(own)))
    # Each length compiles, so they are rounded up to a few.
    unit = 1 << max(12, int(lengths.max()).bit_length() - 3)
    padded = process_allgather(np.pad(own, (0, -(-int(lengths.max()) // unit) * unit - len(own))))
    return [dict(np.load(io.BytesIO(row[:length]))) for row, length in zip(padded, lengths, strict=True)]
