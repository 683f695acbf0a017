"""Masked cells: reading them, drawing them, and weighting the others."""

import numpy as np
import pytest

from aebound.data import ReadOptions, limits, read_data
from aebound.data.gaps import Filler, cell_weights, complete_rows, own_weights
from aebound.data.prepare import RowOptions, prepare_rows
from aebound.errors import InputError
from aebound.models.pca import Pca

MASK = ReadOptions(missing="mask")


def factors(rows, columns=12, rank=3, noise=0.0):
    rng = np.random.default_rng(0)
    signal = rng.normal(size=(rows, rank)) @ rng.normal(size=(rank, columns))
    return signal + noise * rng.normal(size=signal.shape)


def holed(rows, chance):
    return np.where(np.random.default_rng(1).random(rows.shape) < chance, np.nan, rows)


@pytest.mark.parametrize("chance", [0.4, np.array([0.8, 0, 0] * 4)])
def test_pca_errors_are_those_of_complete_rows(chance):
    rows = factors(2000, noise=1.0)
    training, held_out = np.split(holed(rows, chance), 2)
    pca = Pca.fit(training, masked=True)
    estimated, true = (pca.row_errors(each).mean(axis=1) for each in (held_out, rows[1000:]))
    # At size 8, a row has more units than measured cells.
    np.testing.assert_allclose(estimated[:10], true[:10], rtol=0.12)


def test_gaps_create_no_components():
    variances = Pca.fit(holed(factors(500), 0.4), masked=True).variances
    assert variances[3:].sum() < 1e-3 * variances.sum()


def test_a_draw_belongs_to_its_row_and_keeps_to_the_columns_values():
    rows = holed((factors(300) > 0).astype(np.float32), 0.3)
    filler = Filler.fit(rows)
    drawn = filler.drawn(rows)
    assert set(drawn.ravel()) == {0, 1}
    np.testing.assert_array_equal(drawn[~np.isnan(rows)], rows[~np.isnan(rows)])
    np.testing.assert_array_equal(filler.drawn(rows[7:20]), drawn[7:20])


def test_weights():
    rows = np.array([[1, np.nan], [1, 1], [1, np.nan], [np.nan, 1]])
    np.testing.assert_allclose(cell_weights(rows).sum(axis=0), [4, 4])
    np.testing.assert_array_equal(own_weights(rows), [[2, 0], [1, 1], [2, 0], [0, 2]])
    assert not complete_rows(rows).any()


def test_gaps_do_not_change_a_columns_unit():
    rows = factors(600)
    gappy = holed(rows, np.array([0.8] + [0] * 11))
    prepared = prepare_rows(read_data(gappy, MASK), RowOptions("standard"))
    np.testing.assert_allclose(prepared.scaling.span, rows.std(axis=0), rtol=0.1)
    assert np.isnan(prepared.own_rows).sum() == np.isnan(gappy).sum()


def test_only_a_row_with_no_value_is_left_out():
    rows = factors(20)
    rows[3], rows[5, 1:] = np.nan, np.nan
    data = read_data(rows, MASK)
    assert data.dropped_rows == (3,)
    assert "Left out 1 row with no measured value." in data.notes


def test_a_column_needs_a_training_value():
    rows = factors(100)
    rows[:-1, 2] = np.nan
    with pytest.raises(InputError, match="No training row has a value in column 2"):
        prepare_rows(read_data(rows, MASK), RowOptions(split="last"))


def test_the_other_choices_mention_it():
    rows = holed(factors(50), 0.2)
    with pytest.raises(InputError, match="mask"):
        read_data(rows)
    assert "mask" in read_data(rows, ReadOptions(missing="mean")).notes[0]


def test_a_streamed_file_is_refused(tmp_path, monkeypatch):
    np.save(tmp_path / "rows.npy", holed(factors(50), 0.2))
    monkeypatch.setattr(limits, "streaming_bytes", lambda: 100)
    with pytest.raises(InputError, match="cannot train on a streamed file"):
        read_data(tmp_path / "rows.npy", MASK, stream=True)


def size_and_kept(errors):
    size = int(np.argmax(errors < 0.05 * errors[0]))
    return size, 1 - errors[size] / errors[0]


@pytest.mark.parametrize(("count", "chance"), [(2000, 0.0), (2000, 0.8), (2000, 0.95), (400, 0.8)])
def test_sparse_columns_do_not_come_to_predict_each_other(count, chance):
    sparse = np.arange(40) < 8
    noise = np.random.default_rng(2).normal(size=(count + 6000, 40))
    rows = np.where(sparse, 2.8 * noise, factors(len(noise), 40, 8) + 0.2 * noise)
    training, held_out = np.split(holed(rows, chance * sparse), [count])
    assert Filler.fit(training).loadings.shape[1] == 8
    pca = Pca.fit(training, masked=True)
    size, kept = size_and_kept(pca.row_errors(held_out).mean(axis=1))
    true_size, true_kept = size_and_kept(pca.row_errors(rows[count:]).mean(axis=1))
    assert size == true_size == 15
    assert kept == pytest.approx(true_kept, abs=0.006)


@pytest.mark.parametrize(("shape", "chance"), [((2000, 24), 0.7), ((100, 200), 0.4)])
def test_factors_are_found_through_many_gaps(shape, chance):
    assert Filler.fit(holed(factors(*shape, rank=5, noise=0.3), chance)).loadings.shape[1] == 5


def gaps_that_follow_a_column(noise_there, noise_elsewhere):
    rows = factors(2000, 24, 5)
    there = rows[:, :1] > np.quantile(rows[:, 0], 0.7)
    noise = np.random.default_rng(2).normal(size=(2000, 12))
    rows[:, 12:] = holed(rows[:, 12:] + noise * np.where(there, noise_there, noise_elsewhere), 0.9 * there)
    return read_data(rows, MASK)


def test_gaps_in_the_noisier_rows_are_refused():
    with pytest.raises(InputError, match=r"The gaps in column (1[2-9]|2\d) are not random"):
        prepare_rows(gaps_that_follow_a_column(2.0, 0.1), RowOptions())


@pytest.mark.parametrize("noises", [(0.5, 0.5), (0.1, 2.0)])
def test_gaps_that_hide_no_error_may_follow_a_column(noises):
    assert prepare_rows(gaps_that_follow_a_column(*noises), RowOptions()).masked


def test_random_gaps_in_heavy_tails_are_not_refused():
    rng = np.random.default_rng(3)
    for _ in range(20):
        rows = factors(200) + rng.standard_t(2, size=(200, 1)) * rng.normal(size=(200, 12))
        rows[rng.random(rows.shape) < rng.uniform(0, 0.8, 12)] = np.nan
        assert Filler.fit(rows).understated(rows) is None


def test_columns_that_are_never_measured_together_stay_unrelated():
    rows = factors(300, 24, noise=0.15)
    rows[:150, :12], rows[150:, 12:] = np.nan, np.nan
    loadings = Filler.fit(rows).loadings
    assert loadings.shape[1] == 6
    assert np.abs(loadings[:12] @ loadings[12:].T).max() < 0.01
