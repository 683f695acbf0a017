"""Held-out rows decide nothing, and are read as the data was."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from aebound import Autoencoder, InputError, ReadOptions, read_data, train_autoencoder
from tests.data.prepared import prepare
from tests.estimator.samples import NAMES, frame, surface

MEAN = ReadOptions(missing="mean")


def with_gaps(shift=0.0, rows=300, seed=0):
    """Every seventh speed is missing, and the last 25 are shifted."""
    table = frame(rows, seed)
    table.loc[rows - 25 :, "speed"] += shift
    table.loc[::7, "speed"] = np.nan
    return table


def test_gaps_are_filled_from_the_training_rows_alone():
    plain, shifted = (prepare(read_data(with_gaps(shift), MEAN), split="last") for shift in (0, 2))
    assert_array_equal(plain.rows, shifted.rows)
    mean = with_gaps()["speed"][: len(plain.training)].mean()
    assert_allclose(shifted.data.values[::7, 0], mean)
    assert_allclose(shifted.scaling.invert(shifted.test)[-6, 0], mean, atol=1e-6)

    models = [Autoencoder(network="pca", split="last").fit(read_data(with_gaps(s), MEAN)) for s in (0, 2)]
    assert_array_equal(*(model.transform(with_gaps()) for model in models))


@pytest.mark.parametrize("read", [lambda rows: rows, lambda rows: read_data(rows[NAMES[::-1]], MEAN)])
def test_the_model_fills_test_rows_as_its_report_did(read):
    test = with_gaps(2, rows=50, seed=1)
    report = train_autoencoder(read_data(with_gaps(), MEAN), 2, network="pca", test=read(test))
    assert report.model.row_errors(test).mean() == pytest.approx(report.error, rel=1e-5)
    assert report.model.score(test) == pytest.approx(report.kept, rel=1e-5)


def test_a_tamed_glitch_does_not_flatter_the_score():
    table, test = frame(), frame(50, seed=1)
    table.loc[:1, "flow"] = -9999
    report = train_autoencoder(table, 2, network="pca", scale="robust", test=test)
    assert report.model.score(test) == pytest.approx(report.kept, rel=1e-5)


@pytest.mark.parametrize("titled", [True, False])
@pytest.mark.parametrize("marks", [{}, {"sep": ";", "decimal": ","}])
def test_a_test_file_loses_no_row_to_the_layout_of_the_data(tmp_path, titled, marks):
    data, test = tmp_path / "data.csv", tmp_path / "test.csv"
    data.write_text("Rig 4\nMonday\n" + frame().to_csv(index=False, sep=";", decimal=","))
    test.write_text("Rig 4\nFriday\n" * titled + frame(50, seed=1).to_csv(index=False, **marks))
    prepared = prepare(read_data(data, ReadOptions(skip_rows=2, separator=";")), test=test)
    assert_array_equal(prepared.test, prepared.scaling.apply(surface(50, seed=1)))


def test_test_images_must_have_the_shape_of_the_data():
    images = np.random.default_rng(0).uniform(size=(40, 2, 5))
    with pytest.raises(InputError, match=r"shape \(5, 2\)"):
        prepare(images, test=images.transpose(0, 2, 1))


def test_a_test_file_without_names_is_said_to_be_matched_by_position():
    assert "taken in order as 'speed'" in prepare(frame(), test=surface(50, seed=1)).notes[0]
    assert prepare(frame(), test=frame(50, seed=1)).notes == ()


def test_standard_errors_of_a_test_file_are_over_its_blocks_or_groups():
    def units(test, **options):
        data = read_data(frame().assign(crew=list("abcdefghij") * 30), ReadOptions(**options))
        return len(set(prepare(data, test=test).test_units))

    test = frame(seed=1).assign(crew=list("xyz") * 100)
    assert (units(test), units(test.sort_values("load")), units(test, group="crew")) == (300, 100, 3)


def test_categories_are_on_every_side():
    prepared = prepare(np.eye(5)[np.random.default_rng(0).integers(5, size=300)])
    assert len(np.unique(prepared.training, axis=0)) == len(np.unique(prepared.test, axis=0)) == 5


def test_other_rows_that_recur_can_be_held_out_as_the_note_says():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(5, 5))[rng.integers(5, size=300)], columns=NAMES)
    assert "give it to read_data(x, ReadOptions(group=" in prepare(table).notes[-1]
    prepared = prepare(read_data(table.assign(row=range(300)), ReadOptions(group="row")))
    assert len(np.unique(prepared.training, axis=0)) == len(np.unique(prepared.test, axis=0)) == 5


def test_with_validation_rows_from_elsewhere_all_the_data_trains():
    given = with_gaps(2, rows=50, seed=1)
    prepared = prepare(read_data(with_gaps(), MEAN), validation=given[NAMES[::-1]])
    means = with_gaps()[NAMES].mean()
    for rows, table in ((prepared.training, with_gaps()), (prepared.validation, given)):
        assert_allclose(prepared.scaling.invert(rows), table[NAMES].fillna(means), atol=1e-4)
    assert len(prepared.test) == 0 and not prepared.independent


def test_without_test_rows_a_tenth_validates_and_the_rest_trains():
    prepared = prepare(frame(), set_test_aside=False)
    assert list(map(len, (prepared.training, prepared.validation, prepared.test))) == [270, 30, 0]


def test_identical_training_rows_are_refused_only_where_they_would_be_tested():
    same, others = np.ones((20, 3)), np.random.default_rng(0).normal(size=(5, 3))
    assert len(prepare(same, validation=others, set_test_aside=False).training) == 20
    with pytest.raises(InputError, match="all the same"):
        prepare(same, validation=others)


def test_test_rows_that_are_in_the_data_but_for_rounding_are_counted():
    rows = np.random.default_rng(0).normal(size=(350, 5))
    assert prepare(rows[:300], test=rows[270:].round(4)).notes[0].startswith("30 of the 80 test rows")
