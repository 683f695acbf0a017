import numpy as np
import pytest

from aebound.floors.sources import mean_lower_bound

LAWS = {
    "exponential": (lambda rng, count: rng.exponential(size=count), 1.0),
    "infinite variance": (lambda rng, count: rng.pareto(1.5, count), 2.0),
    "rare ones": (lambda rng, count: (rng.random(count) < 0.05).astype(float), 0.05),
    "rare zeros": (lambda rng, count: (rng.random(count) < 0.97).astype(float), 0.97),
}


@pytest.mark.parametrize("name", LAWS)
def test_the_bound_covers_the_mean_where_the_sample_mean_does_not(name):
    draw, mean = LAWS[name]
    rng = np.random.default_rng(0)
    samples = [draw(rng, 40) for _ in range(200)]
    assert np.mean([mean_lower_bound(sample, 0.1) > mean for sample in samples]) <= 0.1
    assert np.mean([sample.mean() > mean for sample in samples]) > 0.2


def test_the_bound_is_within_a_few_standard_errors():
    values = np.random.default_rng(0).exponential(size=10_000)
    assert 0.02 < values.mean() - mean_lower_bound(values, 0.01) < 0.045


def test_the_bound_has_no_scale_of_its_own():
    values = np.random.default_rng(0).exponential(size=100)
    assert mean_lower_bound(1e-40 * values, 0.05) == pytest.approx(
        1e-40 * mean_lower_bound(values, 0.05), abs=0
    )


def test_zeros_give_zero():
    assert mean_lower_bound(np.zeros(10), 0.05) == 0
