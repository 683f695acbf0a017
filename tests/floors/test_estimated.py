import numpy as np
import pytest
from scipy.stats import ortho_group
from sklearn.datasets import load_digits

from aebound import bounds
from aebound.floors.sample_floors import SampleFloors, error_floor
from aebound.floors.sources import gaussian_tradeoff
from experiments.floors import laws
from experiments.floors.catalogue import synthetic_entries

LAWS = {entry.name: entry.build for entry in synthetic_entries()}
VARIANCES = 1 / np.arange(1.0, 21)
GAUSSIAN = np.random.default_rng(0).standard_normal((2000, 20)) * np.sqrt(VARIANCES)


def estimates(rows, latent_dims, lipschitzes, assume="neighbour"):
    floors = SampleFloors(rows, independent=False, assume=assume).floors(latent_dims, lipschitzes)
    return np.array([floor_set.estimated.value for floor_set in floors])


@pytest.mark.parametrize(
    "name",
    [
        "waves 2 50 20",
        "torus 10",
        "field 1 20 1000000.0",
        "field 5 20 25",
        "field 10 20 3",
        "ripples 10 20 12 0.3",
        "clusters 30 20",
        "clusters 500 20",
        "plateau 1 20 1.0",
        "plateau 1 2 5.0",
        "bits 20",
        "binomial 20 rotated",
        "Gaussian moments 20 rotated",
        "peaks 6 40 0.03",
        "spirals 10 2",
        "one_hot 1 50",
        "uniform 2",
        "heavy_tailed_curve 20 1.5",
        "Gaussian rows, 100 distinct",
        "rounded waves",
    ],
)
def test_no_floor_exceeds_an_error_that_an_explicit_decoder_reaches(name):
    law, rng = LAWS[name](), np.random.default_rng(1)
    _, sizes, constants, errors = zip(*law.witnesses, strict=True)
    for count in (60, 800):
        floors = SampleFloors(law.draw(count, rng), assume="neighbour").floors(sizes, constants)
        assert np.all([floor_set.best.value for floor_set in floors] <= np.array(errors))


@pytest.mark.parametrize("dim", [1, 2, 3])
def test_with_no_noise_floors_reach_zero_just_before_the_true_constant(dim):
    rng = np.random.default_rng(0)
    for count in (100, 300, 1000):
        codes = rng.random((count, dim))
        torus = np.hstack([np.cos(2 * np.pi * codes), np.sin(2 * np.pi * codes)]) / (2 * np.pi)
        for rows in (codes, torus, codes.round()):
            below, at = SampleFloors(rows, assume="neighbour").floors(dim, [0.4, 1.0])
            assert below.best.value > at.best.value == 0


@pytest.mark.parametrize(("dim", "count", "noise"), [(6, 700, 0.0), (9, 700, 0.1), (12, 3000, 0.0)])
def test_bits_get_no_floor_above_the_error_of_a_box_too_small_to_reach_them(dim, count, noise):
    rng, sides = np.random.default_rng(0), np.array([0.3, 0.8, 1.25, 1.5])
    rows = rng.choice([-1.0, 1.0], (count, dim)) + noise * rng.standard_normal((count, dim))
    shares = estimates(rows, dim, sides) / (dim * ((1 - sides / 2) ** 2 + noise**2))
    assert 0.7 < shares.max() <= 1


def test_a_sample_that_is_wide_by_luck_gets_no_estimate_above_the_variance():
    """A tenth of this law sits at its centre, and these rows hold a third of their due."""
    rows = np.random.default_rng(0).choice([-1.0, 1.0], (60, 200))
    rows[:2] = 0
    assert 0.8 * 180 < estimates(rows, 1, 0.0) < 180


def test_a_manifold_that_looks_gaussian_gets_a_false_floor_only_when_that_is_assumed():
    law = laws.field(5, 20, 25)
    rows, (_, size, lipschitz, error) = law.draw(1000, np.random.default_rng(0)), law.witnesses[0]
    floor = error_floor(rows, size, lipschitz)
    assert (floor.value, floor.kind) == (0, "certified")
    for assume in ("gaussian", "local-gaussian"):
        assumed = error_floor(rows, size, lipschitz, assume=assume)
        assert assumed.value > 10 * error
        assert (assumed.kind, assumed.method) == ("estimated", assume)
        assert "as asked" in assumed.note


def test_gaussian_data_gets_most_of_its_spectral_floor():
    sizes = np.arange(1, 11)
    shares = estimates(GAUSSIAN, sizes, 10.0, "gaussian") / np.asarray(
        bounds.spectral_floor(VARIANCES, sizes, 10.0)
    )
    assert shares == pytest.approx(1, abs=0.03)


def test_the_grid_of_gaussian_costs_finds_the_spectral_floor():
    variances, sizes = np.array([1.0] + [1e-4] * 19), np.arange(1.0, 11)
    constants = np.geomspace(30, 0.1, 10)
    exact = np.asarray(bounds.spectral_floor(variances, sizes, constants))
    assert gaussian_tradeoff(variances).floors(sizes, constants) == pytest.approx(exact, rel=2e-3)


def test_a_gaussian_on_a_grid_has_no_floor_where_a_decoder_visits_every_point():
    step = 0.1
    rows = step * np.round(np.random.default_rng(0).standard_normal((500, 4)) / step)
    assert estimates(rows, 2, step * (8 / step) ** 2) == 0


def test_repeated_rows_count_as_evidence_of_atoms():
    assert estimates(GAUSSIAN[:600], 1, 1e3) > 0.2
    assert estimates(np.tile(GAUSSIAN[:600], (3, 1)), 1, 1e3) == 0


CHANGES = {
    "sorted": lambda rows: rows[np.argsort(rows[:, 10])],
    "rotated": lambda rows: rows @ ortho_group.rvs(rows.shape[1], random_state=0),
    "constant columns": lambda rows: np.pad(rows, ((0, 0), (3, 5)), constant_values=0.1),
    "offset": lambda rows: rows + 2.0**30,
}


@pytest.fixture(scope="module", params=["neighbour", "gaussian"])
def baseline(request):
    rows = load_digits().data[:700] / 16 if request.param == "neighbour" else GAUSSIAN[:700]
    expected = estimates(rows, [1, 2], [30.0, 3.0], request.param)
    assert min(expected) > 0
    return rows, request.param, expected


@pytest.mark.parametrize("change", CHANGES)
def test_an_estimate_does_not_depend_on_how_the_rows_are_presented(baseline, change):
    rows, assume, expected = baseline
    tolerance = 0.08 if change == "sorted" else 0.01
    assert estimates(CHANGES[change](rows), [1, 2], [30.0, 3.0], assume) == pytest.approx(
        expected, rel=tolerance
    )


@pytest.mark.parametrize("scale", [1e-50, 1e50])
def test_an_estimate_scales_with_the_square_of_the_unit(baseline, scale):
    rows, assume, expected = baseline
    assert estimates(scale * rows, [1, 2], [30 * scale, 3 * scale], assume) / scale**2 == pytest.approx(
        expected, rel=0.01
    )
