import gc
import os
from contextlib import contextmanager
from pathlib import Path

import jax
import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from aebound._util import threads

# The first example of a test compiles, so there is no deadline.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# They train at length for the research pages.
SLOW = (
    "tests/experiments/test_geometry.py::test_quick",
    "tests/experiments/test_geometry.py::test_a_full_run",
    "tests/experiments/test_ordered.py::test_quick",
    "tests/experiments/test_training_figures.py",
    "tests/docs/test_examples.py::test_the_examples_work[docs/research/embeddings",
    "tests/docs/test_examples.py::test_the_examples_work[docs/research/ordered",
)
# They run compiled code for long enough to repay optimising it.
OPTIMISED = (
    "tests/docs/test_examples.py::test_the_examples_work[README",
    "tests/methods/test_geometric.py::test_blae_unrolls",
    "tests/models/test_proportions.py",
    "tests/search/test_signal.py",
    "tests/theory/test_trained_networks.py",
    "tests/training/test_fit.py",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW):
            item.add_marker("slow")


def pytest_collection_finish():
    # As in the program: imports and tracing make millions of objects that stay.
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_configure(config):
    # Each worker keeps to its own cores, or XLA's threads would wait for the other workers'.
    if (worker := getattr(config, "workerinput", None)) and hasattr(os, "sched_setaffinity"):
        cores, number = sorted(os.sched_getaffinity(0)), int(worker["workerid"].removeprefix("gw"))
        os.sched_setaffinity(0, cores[number :: worker["workercount"]] or cores)


def pytest_runtest_protocol(item):
    # Most tests take a few steps with many shapes, so compiling is most of their time.
    jax.config.update("jax_disable_most_optimizations", not item.nodeid.startswith((*SLOW, *OPTIMISED)))


@contextmanager
def _two_threads_at_least(hold=threads.one_blas_thread):
    with hold() as freed:
        yield max(freed, 2) if threads._holds == 1 else freed


@pytest.fixture(scope="module", autouse=True)
def shared_work(request):
    """`nox` gives BLAS one thread. `in_threads` must not follow it, or no test would share its work."""
    if hasattr(request.module, "threadpool_limits"):
        # These tests are about the limit itself.
        with threadpool_limits(2, "blas"):
            yield
    else:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(threads, "one_blas_thread", _two_threads_at_least)
            yield


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
