import math
import os
from contextlib import contextmanager
from pathlib import Path

import jax
import pytest


@contextmanager
def room_for(size):
    """The system refuses to let any file grow past `size` bytes, as it does on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    # No entry of the compile cache, which the tests share, may be cut short.
    least_seconds = jax.config.jax_persistent_cache_min_compile_time_secs
    jax.config.update("jax_persistent_cache_min_compile_time_secs", math.inf)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", least_seconds)


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def with_this_checkout(**variables):
    """The environment for a new Python."""
    return os.environ | {"PYTHONPATH": str(Path(__file__).parents[2]), **variables}
