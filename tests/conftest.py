from pathlib import Path

import jax
import pytest
from hypothesis import HealthCheck, settings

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
    "tests/docs/test_examples.py::test_the_examples_work[docs/research/embeddings",
    "tests/docs/test_examples.py::test_the_examples_work[docs/research/ordered",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.startswith(SLOW):
            item.add_marker("slow")


def pytest_runtest_protocol(item):
    # scikit-learn's checks take a few steps with twenty shapes, so compiling is most of their time.
    jax.config.update("jax_disable_most_optimizations", "test_scikit_learns_checks[" in item.nodeid)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
