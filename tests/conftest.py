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

# These take only a few steps with each network, so optimising its code would be most of their time.
MOSTLY_COMPILING = (
    "tests/cli/",
    "tests/estimator/",
    "tests/jobs/",
    "tests/report/",
    "tests/test_sweeps.py",
    "tests/docs/test_examples.py::test_the_examples_work[docs/",
    "tests/experiments/test_geometry.py::test_quick",
)


def pytest_runtest_protocol(item):
    jax.config.update("jax_disable_most_optimizations", item.nodeid.startswith(MOSTLY_COMPILING))


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder
