"""Errata 3 and 4: what the paper's entropy estimate measures, and where its figure for MNIST comes from."""

import numpy as np
import pytest

from aebound import bounds
from aebound.data import read_data
from aebound.data.synthetic import gaussian, uniform
from aebound.floors.entropy import estimate_entropy

PAPER_LIPSCHITZ = 2.25**4 / 256
ROWS, DIM = 1000, 100


def entropy_of_the_kernels_alone(x):
    """ln N plus the logarithm of Eq. 18's normaliser: what Eq. 20 gives if no two kernels overlap."""
    rows, dim = x.shape
    bandwidth = (4 / (dim + 2) / rows) ** (1 / (dim + 4))
    return np.log(rows) + np.log(np.sqrt(2 * np.pi) * bandwidth * x.std(axis=0, ddof=1)).sum()


@pytest.mark.parametrize("sample", [uniform(ROWS), gaussian(ROWS, variances=np.ones(DIM))])
def test_erratum_3_in_high_dimension_equation_20_measures_only_its_own_kernel(sample):
    estimate = estimate_entropy(sample.values, "paper")
    assert estimate.nats == pytest.approx(entropy_of_the_kernels_alone(sample.values), abs=1e-6)
    assert "measures the kernel, not the data" in str(estimate)


def test_erratum_3_where_the_entropy_is_0_it_gives_minus_35_and_leaving_the_row_out_over_40():
    x = uniform(ROWS).values
    assert estimate_entropy(x, "paper").nats == pytest.approx(-35, abs=1)
    assert 43 < estimate_entropy(x, "leave-one-out").nats < 52


def test_erratum_3_near_a_plane_it_gives_a_false_floor():
    rng = np.random.default_rng(0)
    directions = rng.uniform(0.1, 0.49, (2, DIM)) * rng.choice([-1, 1], (2, DIM))
    plane = rng.uniform(-0.5, 0.5, (ROWS, 2))
    x = 0.5 + plane @ directions + rng.uniform(-0.001, 0.001, (ROWS, DIM))
    # The plane's own chart is a decoder on the unit box, and leaves only the noise.
    lipschitz, reached = (
        np.linalg.norm(directions, 2),
        np.square(x - 0.5 - plane @ directions).sum(axis=1).mean(),
    )

    assert bounds.paper_floor(DIM, 2, lipschitz, estimate_entropy(x, "paper").nats) > 1000 * reached
    assert estimate_entropy(x, "gaussian").nats < -588


@pytest.fixture(scope="module")
def mnist(shared_data):
    return read_data(shared_data / "mnist" / "t10k-images-idx3-ubyte.gz").values / 255


def test_erratum_4_equation_18_gives_minus_127_on_mnist(mnist):
    assert estimate_entropy(mnist, "paper", min_variance=0.01).nats == pytest.approx(-127, abs=0.5)


def test_erratum_4_a_full_covariance_kernel_gives_the_published_entropy(mnist):
    estimate = estimate_entropy(mnist, "paper-released")
    assert (estimate.dim, estimate.nats) == (436, pytest.approx(-494.745, abs=1e-3))
    assert bounds.paper_floor_approx(436, 60, PAPER_LIPSCHITZ, estimate.nats) == pytest.approx(
        0.588, abs=1e-3
    )
