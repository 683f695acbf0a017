import numpy as np
import pytest

from aebound import InputError, bounds
from aebound.floors.proved import EntropyFloors
from aebound.floors.sample_floors import SampleFloors, error_floor

UNIFORM = np.random.default_rng(0).random((300, 100))


def gaussian_entropy(dim):
    return dim * np.log(2 * np.pi * np.e) / 2


@pytest.mark.parametrize("scale", [1.0, 1e-25, 1e25])
def test_a_known_entropy_gives_the_sharp_floor_at_any_scale(scale):
    floor = error_floor(scale * UNIFORM, 10, 10 * scale, entropy=100 * np.log(scale))
    assert (floor.kind, floor.method, floor.confidence) == ("proved", "sharp", None)
    assert floor.value / scale**2 == pytest.approx(3.1271, abs=1e-4)


def test_rounding_does_not_lift_the_floor_above_the_error_of_the_law_that_attains_it():
    """Noise of variance 1 around a box, which a decoder that clips leaves as its error."""
    dim, size, side = 1000, np.array([999.0]), np.array([300.0])
    outside = np.sqrt(2 * np.pi) / (np.sqrt(2 * np.pi) + side)
    entropy = size * (np.log(np.sqrt(2 * np.pi) + side) + outside / 2) + gaussian_entropy(dim - size)
    floor = EntropyFloors(dim, entropy.item()).source().floor_fn(size, side)
    assert floor == pytest.approx(size * outside + dim - size, rel=1e-9)


def test_a_built_in_distribution_brings_its_entropy():
    assert error_floor("uniform", 10, 10.0).kind == "proved"


def test_nothing_is_estimated_unless_an_assumption_is_added():
    assert SampleFloors(UNIFORM, entropy=0.0).floors(10, 10.0)[0].estimated is None
    assert SampleFloors(UNIFORM, entropy=0.0, assume="gaussian").floors(10, 10.0)[0].estimated.value > 0


@pytest.mark.parametrize(("entropy", "lipschitz"), [(-np.inf, 10.0), (0.0, np.inf), (-1e6, 10.0)])
def test_limits_give_zero(entropy, lipschitz):
    assert SampleFloors(UNIFORM, entropy=entropy).floors(10, lipschitz)[0].proved.value == 0


@pytest.mark.parametrize("shape", [(10, 3), (60, 700), (300, 20), (2000, 1)])
def test_the_largest_possible_entropy_is_accepted_and_a_plainly_larger_one_is_not(shape):
    rng = np.random.default_rng(0)
    for _ in range(10):
        SampleFloors(rng.standard_normal(shape), entropy=gaussian_entropy(shape[1]))
    with pytest.raises(InputError, match="at most about"):
        SampleFloors(rng.standard_normal(shape) / 4, entropy=gaussian_entropy(shape[1]))


@pytest.mark.parametrize("shape", [(2, 1), (2, 40), (3, 3), (5, 3), (7, 100)])
def test_a_handful_of_rows_can_contradict_an_entropy(shape):
    rng = np.random.default_rng(0)
    for _ in range(20):
        SampleFloors(rng.standard_normal(shape), entropy=gaussian_entropy(shape[1]))
    with pytest.raises(InputError, match="at most about"):
        SampleFloors(rng.random(shape), entropy=50 / 3 * shape[1])


def test_an_entropy_that_ignores_correlation_is_refused():
    rng = np.random.default_rng(0)
    plane = rng.random((500, 2)) @ rng.standard_normal((2, 30)) + 1e-3 * rng.random((500, 30))
    with pytest.raises(InputError, match="at most about"):
        SampleFloors(plane, entropy=0.0)


def test_a_constant_column_contradicts_any_finite_entropy():
    with pytest.raises(InputError, match="constant"):
        SampleFloors(np.column_stack([UNIFORM, np.full(300, 0.1)]), entropy=-50.0)


def test_an_entropy_alone_gives_the_floors_that_it_gives_with_rows():
    known = EntropyFloors(100, 0.0)
    assert known.floors([10], 10.0)[0].proved == SampleFloors(UNIFORM, entropy=0.0).floors(10, 10.0)[0].proved
    (least,) = known.least_lipschitz([10], 3.1271)
    assert (least.value, least.kind) == (pytest.approx(10, rel=1e-3), "proved")
    with pytest.raises(InputError, match="too large to represent"):
        EntropyFloors(100, 1e6).floors([10], 10.0)


def test_the_closed_form_is_zero_from_half_the_input_size_on():
    values = EntropyFloors(100, 0.0).values("paper-approx", [2, 50], 0.1)
    assert values.tolist() == [pytest.approx(float(bounds.paper_floor_approx(100, 2, 0.1, 0.0)), rel=1e-4), 0]
