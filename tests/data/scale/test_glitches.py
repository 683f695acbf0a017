import numpy as np
import pytest

from aebound._util.spelling import spelled_as_flags
from aebound.data import ReadOptions, check_glitches, read_data
from aebound.errors import InputError

ORDINARY = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "lognormal": lambda rng, shape: rng.lognormal(0, 1.5, shape),
    "student": lambda rng, shape: rng.standard_t(3, shape),
    "pareto": lambda rng, shape: rng.pareto(1.5, shape),
    "rare ones": lambda rng, shape: rng.random(shape) < 0.005,
    "counts": lambda rng, shape: rng.negative_binomial(0.5, 0.5 ** rng.uniform(0.1, 8, shape[1]), shape),
    "sparse amounts": lambda rng, shape: (rng.random(shape) < 0.02) * rng.lognormal(3, 1, shape),
    "rows of many sizes": lambda rng, shape: rng.normal(size=shape) * rng.lognormal(0, 1, (shape[0], 1)),
}


def measurements(rows=400):
    return np.random.default_rng(0).normal(20, 3, (rows, 6))


@pytest.mark.parametrize("scale", ["minmax", "standard", "shared", "none"])
@pytest.mark.parametrize("value", [-9999, 1234.5, 1e30])
@pytest.mark.parametrize("rows", [40, 3000])
def test_one_value_is_named_with_the_ways_out(scale, value, rows):
    x = measurements(rows)
    x[17, 4] = value
    with pytest.raises(
        InputError, match=r"row 17 \(counted from 0\), column 4.*scale='robust'.*keep_outliers=True"
    ) as caught:
        check_glitches(read_data(x), scale)
    suggested = str(caught.value).split("ReadOptions(missing_value='")[1].split("'")[0]
    cleaned = read_data(x, ReadOptions(missing_value=suggested))
    assert cleaned.dropped_rows == (17,)
    check_glitches(cleaned, scale)
    check_glitches(read_data(x), "robust")


@pytest.mark.parametrize("glitches", [[5000, 5100], [-7000, 7000], [-9999] * 60, [4321] * 3])
def test_glitches_do_not_hide_each_other(glitches):
    x = measurements()
    x[: len(glitches), 2] = glitches
    with pytest.raises(InputError, match="column 2"):
        check_glitches(read_data(x), "minmax")


@pytest.mark.parametrize("column", [0, 1, 36])
@pytest.mark.parametrize("value", [-9999, 54321])
def test_glitch_among_pixels(column, value):
    x = read_data("digits").values.astype(float)
    check_glitches(read_data(x), "minmax")
    x[100, column] = value
    with pytest.raises(InputError, match=rf"{value} at row 100 .* column {column},"):
        check_glitches(read_data(x), "minmax")


@pytest.mark.parametrize("scale, step", [("minmax", 0.01), ("shared", 0)])
def test_glitch_in_a_sensor_that_hardly_moves(scale, step):
    x = measurements() + 9000
    x[:, 1] = 21.6 + step * (np.arange(len(x)) % 20 == 0)
    x[7, 1] = 21600
    with pytest.raises(InputError, match="21600 at row 7 "):
        check_glitches(read_data(x), scale)


def test_advice_spares_honest_zeros_in_other_columns():
    x = measurements() + 1000
    x[:, 0], x[9, 3] = np.arange(len(x)) % 2, 0
    with spelled_as_flags(), pytest.raises(InputError, match="--missing-value 'column 3=0'"):
        check_glitches(read_data(x), "minmax")
    assert read_data(x, ReadOptions(missing_value="column 3=0")).dropped_rows == (9,)


def test_row_in_other_units():
    x = measurements()
    x[33] *= 4
    with pytest.raises(InputError, match=r"One row .* row 33 "):
        check_glitches(read_data(x), "minmax")


def test_small_column_matters_only_when_columns_are_scaled_apart():
    x = measurements() * [1e-6, 1, 1, 1, 1, 1]
    x[5, 0] = 0.01
    check_glitches(read_data(x), "shared")
    with pytest.raises(InputError, match="row 5 "):
        check_glitches(read_data(x), "minmax")


@pytest.mark.parametrize("draw", ORDINARY.values(), ids=ORDINARY)
@pytest.mark.parametrize("shape", [(30, 5), (500, 20), (60, 1000)])
def test_ordinary_data_passes(draw, shape):
    for seed in range(5):
        dataset = read_data(draw(np.random.default_rng(seed), shape).astype(float))
        check_glitches(dataset, "minmax")
        check_glitches(dataset, "shared")
