import gc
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

# They train at length, and would take the default run past ten minutes.
SLOW = (
    "tests/cli/test_large_files.py::test_an_epoch_of_the_estimator",
    "tests/docs/test_examples.py::test_the_examples_work[docs/research/embeddings",
    "tests/docs/test_examples.py::test_the_examples_work[docs/research/ordered",
    "tests/estimator/test_autoencoder.py::test_scikit_learns_checks[Autoencoder(effort",
    "tests/experiments/test_geometry.py::test_a_full_run",
    "tests/experiments/test_geometry.py::test_quick",
    "tests/experiments/test_ordered.py::test_quick",
    "tests/experiments/test_training_figures.py",
    "tests/methods/test_geometric.py::test_blae_unrolls",
    "tests/models/test_proportions.py::test_neighbours_among_the_codes",
    "tests/search/test_algorithm_one.py::test_default_training",
    "tests/search/test_signal.py::test_a_curved_set",
    "tests/search/test_size.py::test_64_cell_lines",
    "tests/search/test_size.py::test_a_clone_builds",
    "tests/search/test_size.py::test_an_interrupted_search",
    "tests/search/test_size.py::test_other_networks_are_searched_too[conv",
    "tests/training/test_fit.py::test_the_s_curve",
)
# They take a few steps with many shapes, so compiling is most of their time.
UNOPTIMISED = (
    *(f"tests/{folder}/" for folder in ("bounds", "evaluate", "floors", "methods", "models")),
    "tests/estimator/test_autoencoder.py::test_scikit_learns_checks[",
    "tests/estimator/test_storage.py",
    "tests/training/test_export.py",
    "tests/training/test_loop.py",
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


def pytest_runtest_protocol(item):
    jax.config.update("jax_disable_most_optimizations", item.nodeid.startswith(UNOPTIMISED))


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
