import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aebound.data import SCALES, Scaling, read_data
from aebound.errors import InputError

X = np.random.default_rng(0).normal(size=(500, 4)) * [1, 10, 0.1, 5] + [0, 50, -3, 2]
PER_COLUMN = ["minmax", "standard", "grouped", "robust"]


@pytest.mark.parametrize(
    "kind, expected",
    [
        ("minmax", (X - X.min(0)) / np.ptp(X, axis=0)),
        ("shared", (X - X.min()) / np.ptp(X)),
        ("standard", (X - X.mean(0)) / X.std(0)),
        ("robust", (X - np.median(X, 0)) / np.subtract(*np.percentile(X, [75, 25], axis=0))),
        ("none", X),
    ],
)
def test_formulas(kind, expected):
    scaled = Scaling.fit(X, kind, (4,)).apply(X)
    assert scaled.dtype == np.float32
    assert_allclose(scaled, expected, rtol=1e-6, atol=1e-7)


# The others forget a row's size.
@pytest.mark.parametrize("kind", [kind for kind in SCALES if kind not in ("counts", "unit")])
def test_held_out_rows_are_not_clipped(kind):
    scaling, far = Scaling.fit(X, kind), 1000 * X[:5]
    assert_allclose(scaling.invert(scaling.apply(far)), far, rtol=1e-4)


def test_images_have_one_range():
    pixels = np.array([[10, 20, 30, 40], [10, 60, 110, 40]], np.uint8)
    scaling = Scaling.fit(pixels, "auto", (2, 2))
    assert scaling.kind == "shared"
    assert_array_equal(scaling.apply(pixels), ((pixels - 10) / 100).astype(np.float32))
    assert scaling.apply(np.zeros((1, 4), np.uint8))[0, 0] == np.float32(-0.1)


def test_digits_total_variance():
    values = read_data("digits").values
    assert Scaling.fit(values).apply(values).var(axis=0).sum() == pytest.approx(4.77, abs=0.01)


@pytest.mark.parametrize("kind", PER_COLUMN)
def test_large_offsets_survive(kind):
    assert_allclose(Scaling.fit(X + 1e9, kind).apply(X + 1e9), Scaling.fit(X, kind).apply(X), atol=1e-4)


@pytest.mark.parametrize("kind", PER_COLUMN)
@pytest.mark.parametrize("unit, zero", [(1, 0), (1e-9, 0), (1e6, 0), (1.8, 32)])
def test_column_that_is_constant_in_training_has_no_unit(kind, unit, zero):
    train, held_out = np.zeros((5, 1)), np.array([[0.0], [3.0], [-40.0]])
    scaling = Scaling.fit(train * unit + zero, kind)
    assert scaling.apply(held_out * unit + zero).ravel().tolist() == [0, 1, -1]
    assert scaling.invert(np.array([[0.3]])) == zero


def test_rounding_error_is_not_a_feature():
    x = np.array([[0.3], [0.1 + 0.2]])
    assert not Scaling.fit(x).apply(x).any()
    assert not Scaling.fit(x).apply(x.astype(np.float32)).any()


A, B = X[:, :2].T
A32, B32 = A.astype(np.float32), B.astype(np.float32)
ROUNDED = {
    "one": np.sin(A) ** 2 + np.cos(A) ** 2,
    "one in float32": np.sin(A32) ** 2 + np.cos(A32) ** 2,
    "one as printed": np.round(1 + 4e-7 * np.clip(A, -2, 2), 6),
    "zero": (A + B) - A - B,
    "zero in float32": (A32 + B32) - B32 - A32,
}
SMALL = {
    "tiny units": 1e-17 * A,
    "a tiny flag": 1e-9 * (A > 0),
    "a large offset": 1e6 + 1e-2 * A,
    "dates": 20240101.0 + (A > 0),
    "a coarse sensor": np.where(A > 0, 21.61, 21.60),
}


@pytest.mark.parametrize("kind", PER_COLUMN)
@pytest.mark.parametrize("name", ROUNDED | SMALL)
def test_rounding_is_told_from_a_small_signal(name, kind):
    x = np.c_[X, (ROUNDED | SMALL)[name]]
    scaling = Scaling.fit(x[:100], kind)
    assert np.ptp(x[:100, -1]) > 0
    assert scaling.apply(x)[:, -1].any() == (name in SMALL)
    assert scaling.apply(x + 0.01)[:, -1].all()


def test_robust_scaling_takes_the_weight_off_a_glitch():
    x = X.copy()
    x[7, 0] = -9999
    variances = Scaling.fit(x, "robust").apply(x).var(axis=0)
    assert_allclose(variances / variances.sum(), 0.25, atol=0.04)


def test_robust_scaling_of_a_sparse_column():
    x = np.array([0.0] * 97 + [200, 300, 400])[:, None]
    assert Scaling.fit(x, "robust").span == 300


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: Scaling.fit(X, "log"), "scale must be"),
        (lambda: Scaling.fit(X + 1e12, "none"), "lost in float32"),
        (lambda: Scaling.fit(X * 1e200), "too large"),
        (lambda: Scaling.fit(X).apply(X * 1e30), "too large"),
        (lambda: Scaling.fit(X).apply(X[:, :1]), r"shape \(rows, 4\)"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()
