import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import datasets

from aebound.data import Dataset, ReadOptions, Scaling, read_data, synthetic
from aebound.data.scale.choice import ScaleChoice


def factors(rng, columns, positive=False):
    loadings = rng.random((4, columns)) if positive else rng.normal(size=(4, columns))
    return rng.normal(size=(300, 4)) @ loadings + 0.1 * rng.normal(size=(300, columns))


def spectra(rng, columns=80, width=2.0, noise=0.002):
    centres = np.linspace(0, columns, 5)[1:-1, None] + rng.random()
    peaks = np.exp(-0.5 * ((np.arange(columns) - centres) / width) ** 2)
    return rng.uniform(0.2, 1, (300, 3)) @ peaks + noise * rng.normal(size=(300, columns))


def embeddings(rng):
    """With a common direction, dead dimensions and a loud one, as sentence models have."""
    x = rng.normal(size=(300, 20)) @ rng.normal(size=(20, 384)) + rng.normal(size=384)
    x[:, :3] *= 1e-7
    x[:, 9] = 5 * x[:, 9] + 30
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def blobs(rng, height, width):
    y, x = rng.uniform(0.35, 0.65, (2, 300, 1, 1))
    squares = (np.linspace(0, 1, height)[:, None] - y) ** 2 + (np.linspace(0, 1, width) - x) ** 2
    return np.exp(-squares / 0.02) + 0.01 * rng.normal(size=squares.shape)


def windows(rng, channels=3):
    return rng.normal(size=(200, 20, channels)).cumsum(axis=1)


def lines(rng, columns=64):
    """Peaks of one column each, as in a mass spectrum."""
    peaks = rng.random((3, columns)) * (np.arange(columns) % 7 == 0)
    return rng.gamma(4, 1, (300, 3)) @ peaks + 0.01 * rng.normal(size=(300, columns))


ONE_UNIT = {
    "lines": lines,
    "many lines": lambda rng: lines(rng, 2000),
    "few genes vary": lambda rng: rng.uniform(2, 14, 64) + lines(rng) / 10,
    "falling embedding": lambda rng: rng.normal(size=(300, 64)) / np.arange(1, 65) ** 0.8,
    "raw counts": lambda rng: rng.poisson(rng.lognormal(1, 2, 100) * rng.lognormal(0, 0.4, (300, 1))),
    "noisy digits": lambda rng: rng.normal(datasets.load_digits().data, 0.05),
    "peaks": spectra,
    "narrow peaks": lambda rng: spectra(rng, 1000, width=1.2),
    "clean peaks on a slope": lambda rng: spectra(rng, width=4, noise=1e-5) + np.linspace(0, 5, 80),
    "embeddings": embeddings,
    "log counts": lambda rng: np.log1p(rng.poisson(np.exp(rng.normal(-1, 1.5, 200)), (300, 200))),
    "expression": lambda rng: rng.normal(rng.uniform(3, 13, 999), rng.lognormal(-0.7, 0.5, 999), (60, 999)),
    "roll": lambda _: synthetic.swiss_roll(500, 0).values,
    "s-curve": lambda _: synthetic.s_curve(500, 0).values,
    "flat digits": lambda _: datasets.load_digits().data,
    "digits": lambda _: datasets.load_digits().images,
    "dark margins": lambda rng: blobs(rng, 10, 16),
    "three accelerometers": windows,
}
MANY_UNITS = {
    "an embedding and ages": lambda rng: np.c_[0.05 * factors(rng, 64), rng.normal(40, 12, 300)],
    "noise and three amounts": lambda rng: rng.normal(size=(300, 64)) * ([100] * 3 + [1] * 61),
    "walks": lambda rng: rng.normal(size=(600, 20)).cumsum(axis=0) + 100 * np.arange(20),
    "centred": lambda rng: rng.normal(size=(300, 64)) * 10 ** rng.uniform(-1, 1, 64),
    "whole amounts": lambda rng: (rng.gamma(2, 1, (300, 40)) * 10 ** rng.uniform(1, 5, 40)).round(),
    "wine": lambda _: datasets.load_wine().data,
    "breast cancer": lambda _: datasets.load_breast_cancer().data,
    "one small column": lambda rng: rng.normal(size=(300, 12)) * ([1] * 11 + [0.01]),
    "levels": lambda rng: rng.normal([170, 70, 45], [10, 15, 15], (300, 3)),
    "wide": lambda rng: factors(rng, 600) * 10 ** rng.uniform(-2, 2, 600),
    "sorted by size": lambda rng: factors(rng, 127, positive=True) * np.logspace(-1, 2, 127),
    "trends": lambda rng: rng.normal(0.3, 1, (300, 127)).cumsum(axis=0) * 10 ** rng.uniform(-1, 3, 127),
    "two banks": lambda rng: factors(rng, 40, positive=True) * np.repeat([100, 1], 20),
    "flags and amounts": lambda rng: np.c_[rng.random((300, 15)) < 0.4, 100 * rng.poisson(2, (300, 25))],
    "one-hot and ages": lambda rng: np.c_[rng.random((300, 60)) < 0.1, rng.integers(0, 60, (300, 3))],
    "a far constant": lambda rng: np.c_[rng.normal(size=(300, 3)), np.full(300, -1e7)],
}


def fitted(x, kind="auto"):
    rows = x.reshape(len(x), -1)
    scaling = Scaling.fit(rows, kind, x.shape[1:])
    return scaling.kind, scaling.apply(rows).reshape(x.shape)


@pytest.mark.parametrize("name", ONE_UNIT | MANY_UNITS)
def test_columns_share_a_scale_only_where_they_seem_to_share_a_unit(name):
    for seed in range(3):
        x = (ONE_UNIT | MANY_UNITS)[name](np.random.default_rng(seed))
        assert fitted(x)[0] == ("shared" if name in ONE_UNIT else "standard")


@pytest.mark.parametrize(
    "name, kind",
    [
        ("milk-powder.csv", "shared"),
        ("NCI60_X.csv", "shared"),
        ("ECG5000_TRAIN.arff", "shared"),
        ("test_FD001.txt", "standard"),
        ("anomaly-free.csv", "standard"),
    ],
)
def test_real_files(shared_data, name, kind):
    assert fitted(read_data(shared_data / "real" / name).values)[0] == kind


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1)])
@pytest.mark.parametrize("units", [[1, 1, 8], [1e-3, 100, 1], np.repeat([1, 50, 0.3], 3)])
def test_channels_get_equal_variance_and_keep_their_shape(units, axes):
    x = windows(np.random.default_rng(0), len(units))
    kind, scaled = fitted((x * units + 20).transpose(axes))
    assert kind == "grouped"
    assert_allclose(scaled.transpose(axes), (x - x.mean(0)) / np.sqrt(x.var(0).mean(0)), atol=1e-5)


def test_a_spectrum_keeps_one_scale_beside_a_column_in_another_unit():
    rng = np.random.default_rng(0)
    x = np.c_[rng.normal(20, 3, 300), spectra(rng)]
    kind, scaled = fitted(x)
    assert kind == "grouped"
    assert_allclose(scaled.var(0), [1, *x[:, 1:].var(0) / x[:, 1:].var(0).mean()], rtol=1e-4)


def test_test_rows_do_not_sway_the_choice_through_filled_gaps():
    x = np.random.default_rng(0).normal(size=(600, 4))
    x[:180, 0] = np.nan
    x[500:, 0] += 60
    data = read_data(x, ReadOptions(missing="mean"))
    assert ScaleChoice.of(data, None).settled(data, np.arange(500)).kind == "shared"


def test_only_training_rows_can_leave_the_range_of_the_sigmoid_network():
    x = np.random.default_rng(0).random((100, 4))
    x[-1] = 2
    data = Dataset(x, (4,), default_scale="none")
    choice = ScaleChoice.of(data, None, network="sigmoid")
    assert [choice.settled(data, np.arange(rows)).kind for rows in (99, 100)] == ["none", "shared"]


def test_a_named_scaling_is_used_on_any_array():
    x = windows(np.random.default_rng(0))
    assert_allclose(np.ptp(fitted(x, "minmax")[1], axis=0), 1)
    assert_allclose(fitted(x * [1, 2, 1], "grouped")[1].var(0).mean(0), 1, rtol=1e-4)
    assert fitted(x * [1, 10, 100], "shared")[0] == "shared"
