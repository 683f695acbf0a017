import tracemalloc

import numpy as np
import pytest
from scipy import special, stats

from aebound.data import read_data
from aebound.errors import InputError
from aebound.floors.entropy import estimate_entropy, log_kernel_sums

METHODS = ["nearest-neighbour", "gaussian", "leave-one-out", "paper", "paper-released"]
NORMAL_ENTROPY = stats.norm.entropy()


def normal(rows, dim, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, dim))


@pytest.mark.parametrize("rows", [2, 513, 700])
@pytest.mark.parametrize("spread", [1.0, 100.0])
def test_blocked_kernel_sums_match_the_whole_matrix_even_where_every_term_underflows(rows, spread):
    points = spread * normal(rows, 4)
    exponents = -np.square(points[:, None] - points).sum(axis=-1) / 2
    np.fill_diagonal(exponents, -np.inf)
    np.testing.assert_allclose(log_kernel_sums(points), special.logsumexp(exponents, axis=1), atol=1e-5)


@pytest.mark.parametrize("spread", [0.1, 5.0, 1000.0])
def test_wide_rows_lose_under_a_hundredth_of_a_nat_each_to_rounding(spread):
    points = spread * normal(100, 200)
    exponents = -np.square(points[:, None] - points).sum(axis=-1) / 2
    np.fill_diagonal(exponents, -np.inf)
    expected = special.logsumexp(exponents, axis=1)
    np.testing.assert_allclose(log_kernel_sums(points), expected, rtol=0, atol=0.01)


def test_kernel_sums_never_hold_the_whole_matrix():
    points = normal(4000, 2)
    tracemalloc.start()
    log_kernel_sums(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2 * 8 / 10


def test_released_recipe_is_scipys_kernel_density():
    x = normal(600, 5) @ normal(5, 5, seed=1)
    expected = -stats.gaussian_kde(x.T).logpdf(x.T).mean()
    assert estimate_entropy(x, "paper-released").nats == pytest.approx(expected, abs=1e-6)


def test_paper_and_leave_one_out_follow_equations_18_to_20():
    rows, dim = 200, 3
    x = normal(rows, dim) @ normal(dim, dim, seed=1)
    bandwidth = (4 / (dim + 2)) ** (1 / (dim + 4)) * rows ** (-1 / (dim + 4))
    kernels = stats.norm.pdf(x[:, None] - x, scale=bandwidth * x.std(axis=0, ddof=1)).prod(axis=-1)
    others = (kernels.sum(axis=1) - kernels.diagonal()) / (rows - 1)

    assert estimate_entropy(x, "paper").nats == pytest.approx(-np.log(kernels.mean(axis=1)).mean(), abs=1e-6)
    assert estimate_entropy(x, "leave-one-out").nats == pytest.approx(-np.log(others).mean(), abs=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_is_right_where_the_rows_resolve_the_density(method):
    estimate = estimate_entropy(normal(2000, 2) * [3.0, 0.5], method)
    assert estimate.nats == pytest.approx(2 * NORMAL_ENTROPY + np.log(1.5), abs=0.08)
    assert (estimate.dim, estimate.rows, estimate.caveats) == (2, 2000, ())


def test_default_sees_that_data_is_not_gaussian():
    x = np.random.default_rng(0).exponential(size=(3000, 2))
    assert estimate_entropy(x).nats == pytest.approx(2.0, abs=0.08)
    assert estimate_entropy(x, "gaussian").nats > 2.7


@pytest.mark.parametrize("method", METHODS)
def test_scaling_adds_its_logarithm_and_shifting_nothing(method):
    x = normal(300, 3)
    moved = estimate_entropy(1e6 + 50 * x, method).nats
    assert moved == pytest.approx(estimate_entropy(x, method).nats + 3 * np.log(50), abs=1e-5)


def test_gaussian_entropy_is_unbiased_with_barely_more_rows_than_columns():
    estimates = [estimate_entropy(normal(24, 20, seed), "gaussian").nats for seed in range(100)]
    assert np.mean(estimates) == pytest.approx(20 * NORMAL_ENTROPY, abs=3 * stats.sem(estimates))


def test_two_thousand_dimensions_give_the_right_number_and_say_that_the_rows_are_few():
    estimate = estimate_entropy(normal(2100, 2000))
    assert estimate.nats == pytest.approx(2000 * NORMAL_ENTROPY, abs=5)
    assert "too few to resolve 2000 dimensions" in str(estimate)


def test_thin_noise_around_a_plane_is_measured_and_not_called_collinear():
    x = (normal(1000, 2) @ np.eye(2, 3) + [0, 0, 1e-4] * normal(1000, 3, seed=1)) @ stats.ortho_group.rvs(
        3, random_state=0
    )
    assert estimate_entropy(x).nats == pytest.approx(3 * NORMAL_ENTROPY + np.log(1e-4), abs=0.15)


def with_column(values):
    x = normal(200, 3)
    return np.column_stack([x, values(x)])


@pytest.mark.parametrize("method", ["nearest-neighbour", "gaussian", "leave-one-out", "paper"])
@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (with_column(lambda x: np.full(200, 0.1)), "constant column 3"),
        (with_column(lambda x: x[:, 0]), "collinear: drop column 3"),
        (with_column(lambda x: (x[:, 0] + x[:, 1]) / 2), "collinear"),
        (with_column(lambda x: (x[:, 0] + x[:, 1]) / 2).astype(np.float32) + 100, "collinear"),
        (np.tile(normal(100, 3), (2, 1)), "100 of the 200 rows are repeated"),
        (normal(20, 30), "20 distinct rows lie in a flat of fewer than their 30"),
        (normal(3, 1), "more than 4 rows"),
        (with_column(lambda x: np.full(200, np.nan)), "NaN"),
        (np.array([["a", "b"]] * 9), "real numbers"),
    ],
)
def test_rows_without_an_entropy_are_refused_by_cause(x, cause, method):
    with pytest.raises(InputError, match=cause):
        estimate_entropy(x, method)


def test_ties_are_refused_except_by_the_papers_recipes_which_name_them():
    x = with_column(lambda x: np.maximum(normal(200, 1, seed=1), 0))
    with pytest.raises(InputError, match="tied in column 3"):
        estimate_entropy(x)
    assert "tied in column 3" in str(estimate_entropy(x, "paper"))


def test_fine_rounding_and_a_few_copies_do_no_harm():
    x = normal(2000, 2).round(3)
    estimate = estimate_entropy(np.vstack([x, *[x[:1]] * 10]))
    assert estimate.nats == pytest.approx(2 * NORMAL_ENTROPY, abs=0.08)
    assert estimate.caveats[0] == "10 repeated rows were left out."


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("dim", "rounded"), [(1, 1), (2, 2), (2, 1)])
def test_rounded_rows_give_the_entropy_before_rounding(dim, rounded, dtype):
    x = 100 + normal(8000, dim)
    x[:, :rounded] = x[:, :rounded].round(1)
    estimate = estimate_entropy(x.astype(dtype))
    assert estimate.nats == pytest.approx(dim * NORMAL_ENTROPY, abs=0.04)
    assert "before the rounding of column" in str(estimate)


def test_rounding_that_hides_the_entropy_is_named():
    x = normal(1000, 2)
    total = np.column_stack([x, x.sum(axis=1)]).round(2)
    three_digits = np.array([[float(f"{value:.3g}")] for value in x[:, 0]])
    for rows in (total, three_digits, x.round()):
        with pytest.raises(InputError, match="rounding"):
            estimate_entropy(rows)


@pytest.mark.parametrize("method", ["nearest-neighbour", "leave-one-out"])
@pytest.mark.parametrize(
    ("copies", "jitter"), [(2, 1e-3), (5, 0.08), (5, 1e-12), (60, 1e-4), (np.arange(200) % 9 + 1, 1e-2)]
)
def test_near_copies_are_named(copies, jitter, method):
    x = np.repeat(normal(200 if np.max(copies) < 60 else 20, 4), copies, axis=0)
    with pytest.raises(InputError, match="near-copies"):
        estimate_entropy(x + jitter * normal(*x.shape, seed=1), method)


def test_clusters_and_thin_curves_are_not_near_copies():
    clusters = np.repeat(20 * normal(10, 3), 150, axis=0) + normal(1500, 3, seed=1)
    assert estimate_entropy(clusters).nats == pytest.approx(3 * NORMAL_ENTROPY + np.log(10), abs=0.15)
    angles = 3 * normal(1000, 1)
    helix = np.hstack([np.cos(angles), np.sin(angles), angles]) + 1e-4 * normal(1000, 3, seed=1)
    assert estimate_entropy(helix).nats < 0


def test_min_variance_gives_the_entropy_and_dimension_of_the_other_columns():
    x = normal(200, 4) * [1, 0, 1e-3, 1]
    assert estimate_entropy(x, min_variance=0).columns == (0, 2, 3)
    estimate = estimate_entropy(x.reshape(200, 2, 2), min_variance=0.01)
    assert (estimate.nats, estimate.dim) == (estimate_entropy(x[:, [0, 3]]).nats, 2)
    with pytest.raises(InputError, match="No column has a variance above"):
        estimate_entropy(x, min_variance=9)


def test_unknown_method_lists_the_known_ones():
    with pytest.raises(InputError, match="leave-one-out"):
        estimate_entropy(normal(20, 2), "kde")


def test_a_data_set_or_its_name_gives_what_its_values_give():
    data = read_data("gaussian")
    expected = estimate_entropy(data.values, "gaussian")
    assert estimate_entropy(data, "gaussian") == estimate_entropy("gaussian", "gaussian") == expected
