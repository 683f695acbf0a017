"""Thresholds, the rows that they come from, and each column's error."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aebound
from aebound import Autoencoder, InputError, ReadOptions, find_latent_size, read_data, train_autoencoder
from aebound.data import split_rows
from aebound.data.prepare import RowOptions, prepare_rows
from aebound.estimator.calibration import Calibration, Dependence
from aebound.estimator.spare_rows import spare_rows, with_spare_rows
from tests.estimator.samples import fitted, frame

MIXING = np.random.default_rng(0).normal(size=(2, 5))
EARLIER_RELEASE = Path(__file__).parent / "format-2"


def normal(count, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(count, 2)) @ MIXING + 0.1 * rng.normal(size=(count, 5))


def linear(**settings):
    return Autoencoder(2, network="pca", **settings)


def assert_calibrated_on(model, rows):
    np.testing.assert_allclose(model.calibration_.errors[-1], np.sort(model.row_errors(rows)), rtol=2e-3)


def held_out(x, **settings):
    return split_rows(read_data(x), seed=0, test_share=0, **settings).folds[0][1]


@pytest.mark.parametrize(
    ("count", "together", "rate", "above"),
    [(99, 1, 0.01, 0), (198, 1, 0.01, 0), (199, 1, 0.01, 1), (99, 1, 0.29, 28), (990, 10, 0.05, 40)],
)
def test_the_threshold_is_the_conformal_quantile(count, together, rate, above):
    errors = np.random.default_rng(0).permutation(count)[None]
    assert Calibration.of(errors, Dependence(together), None).threshold(rate) == count - 1 - above


def test_the_rate_holds_on_average_for_uneven_groups():
    rng, shares = np.random.default_rng(0), []
    for _ in range(1500):
        units = np.repeat(np.arange(40), rng.integers(1, 20, 40))
        shares.append(
            1
            - Calibration.of(rng.random(40)[units][None], Dependence.of(units, "group"), None).threshold(0.1)
        )
    assert 0.08 < np.mean(shares) <= 0.1


def test_fit_calibrates_on_rows_that_neither_train_nor_validate():
    x, rows = frame().to_numpy(), prepare_rows(read_data(frame()), RowOptions(), set_test_aside=False)
    used = with_spare_rows(rows)
    spare, _ = spare_rows(used)
    parts = [x[used.positions[side]] for side in used.folds[0]]
    assert [len(part) for part in (*parts, spare.values)] == [270, 15, 15]
    assert len(np.unique(np.vstack([*parts, spare.values]), axis=0)) == 300
    assert_calibrated_on(fitted(), spare.values)


def test_the_spared_rows_never_choose_the_weights():
    checks = []
    model = Autoencoder(2, effort=0.1).fit(frame(), hooks=[checks.append])
    errors = checks[-1].model.row_errors(model.scaling_.apply(frame().to_numpy()[held_out(frame())]))
    assert checks[-1].validation_error == pytest.approx(errors[::2].mean(), rel=1e-3)


def test_rows_in_time_order_calibrate_on_the_latest_and_drift_is_said():
    x = np.random.default_rng(0).normal(size=(1000, 5)).cumsum(axis=0)
    model = linear().fit(x)
    assert_calibrated_on(model, x[-50:])
    with pytest.warns(UserWarning, match="drifts"):
        model.threshold(0.05)


def test_each_block_of_a_sorted_file_gives_its_second_half():
    x = normal(1000)
    assert_calibrated_on(
        linear(split="blocks").fit(x), x[held_out(x, how="blocks").reshape(10, 10)[:, 5:].ravel()]
    )


def test_train_and_every_size_of_a_search_calibrate_on_the_test_rows(tmp_path):
    x = normal(300)
    test = x[split_rows(read_data(x), seed=0).test]
    assert_calibrated_on(train_autoencoder(x, 2, network="pca").model, test)
    report = find_latent_size(x, latent_dims=[1, 2], network="pca")
    report.save(tmp_path)
    for size in (1, 2):
        assert_calibrated_on(report.model_at(size), test)
        assert aebound.load(tmp_path, size).threshold(0.05) == report.model_at(size).threshold(0.05)


def test_test_rows_from_elsewhere_never_calibrate():
    x, faulty = normal(300), 5 * normal(300, seed=1)[:, ::-1]
    assert_calibrated_on(train_autoencoder(x, 2, network="pca", test=faulty).model, x[held_out(x)[1::2]])
    with pytest.raises(InputError, match="it has none"):
        find_latent_size(x, latent_dims=[2], network="pca", test=faulty).model.threshold(0.1)


def test_a_narrowed_model_has_its_own_threshold(tmp_path):
    new = normal(99, seed=1)
    model = linear(method="ordered").fit(normal(300)).calibrate(new)
    model.save(tmp_path)
    assert_calibrated_on(model.narrowed(1), new)
    assert aebound.load(tmp_path, 1).threshold() == model.threshold(width=1) > 5 * model.threshold()


def test_out_of_fold_errors_are_those_of_new_rows():
    """With more columns than rows, the training errors are far smaller."""
    x = np.random.default_rng(0).normal(size=(1100, 200))
    model = Autoencoder(40, network="pca", calibration_folds=3).fit(x[:100])
    assert model.calibration_.errors.shape == (1, 100)
    assert 0.05 < np.mean(model.row_errors(x[100:]) > model.threshold(0.2)) < 0.25
    assert model.row_errors(x[100:]).min() > np.median(model.row_errors(x[:100]))


def test_out_of_fold_errors_of_a_series_are_of_its_later_half():
    assert linear(split="last", calibration_folds=2).fit(normal(200)).calibration_.errors.shape == (1, 100)


@pytest.mark.parametrize("kind", ["copies", "groups", "identifier"])
def test_rows_that_belong_together_count_once(kind):
    x = pd.DataFrame(np.repeat(normal(60, seed=1), 4, axis=0)).add_prefix("x")
    if kind != "copies":
        x = (x + 0.1 * normal(240, seed=2)).assign(patient_id=np.repeat([f"p{n}" for n in range(60)], 4))
    data = read_data(x, ReadOptions(group="patient_id" if kind == "groups" else None))
    for model in (linear(calibration_folds=2).fit(data), linear().fit(normal(300)).calibrate(data)):
        with pytest.raises(InputError, match=r"of 396 rows .* has 240, enough for 1\.7%.* about 4\.0 rows"):
            model.threshold(0.01)


def test_a_row_that_ties_with_the_threshold_is_no_alarm():
    x = np.random.default_rng(0).integers(2, size=(1000, 5))
    model = linear().fit(x[:600])
    errors, threshold = model.row_errors(x[600:]), model.threshold(0.033)
    assert (tied := errors[np.isclose(errors, threshold, rtol=1e-4)]).size > 1
    assert (tied * (1 + 1e-6) < threshold).all()


def test_too_few_rows_are_counted():
    with pytest.raises(
        InputError, match=r"1% needs .* 99 rows .* has 15, enough for 6\.3%.*calibration_folds=5"
    ):
        fitted().threshold()
    assert fitted().threshold(0.063) == fitted().calibration_.errors.max()


@pytest.mark.parametrize("rate", [0, 1, 5, -0.1, np.nan, "1%", None])
def test_a_rate_is_a_share(rate):
    with pytest.raises(InputError, match="above 0 and below 1"):
        fitted().threshold(rate)


def test_the_training_rows_and_a_single_fold_are_refused():
    with pytest.raises(InputError, match="trained on these rows"):
        fitted().calibrate(frame())
    with pytest.raises(InputError, match="calibration_folds must"):
        linear(calibration_folds=1).fit(frame())


def test_a_model_of_an_earlier_release_is_calibrated_on_a_file(tmp_path):
    model = aebound.load(EARLIER_RELEASE)
    with pytest.raises(InputError, match=r"99 rows .* earlier release .* calibrate"):
        model.threshold()
    frame(seed=1).to_csv(tmp_path / "normal.csv", index=False)
    model.calibrate(tmp_path / "normal.csv").save(tmp_path)
    assert_calibrated_on(aebound.load(tmp_path), frame(seed=1))
    assert "calibration" not in json.loads((tmp_path / "model.json").read_text())["models"]["2"]["needs"]


def test_errors_that_do_not_fit_the_saved_model_are_refused(tmp_path):
    saved = fitted()._saved
    damaged = replace(saved, calibration=replace(saved.calibration, errors=np.ones(3)))
    aebound.estimator.write_models(tmp_path, [damaged], 2, overwrite=False)
    with pytest.raises(InputError, match="calibration errors do not fit"):
        aebound.load(tmp_path)


def test_column_errors_are_those_of_the_round_trip():
    model, new = fitted(), frame(seed=1)
    decoded = model.inverse_transform(model.transform(new))
    expected = np.square((decoded - new.to_numpy()) / model.scaling_.span)
    np.testing.assert_allclose(model.column_errors(new), expected, atol=1e-5)


def test_masked_cells_have_no_error_and_the_others_add_up():
    x = np.column_stack([normal(400), np.full(400, 5.0)])
    x[np.random.default_rng(0).random(x.shape) < 0.1] = np.nan
    model = linear(scale="standard").fit(read_data(x[:300], ReadOptions(missing="mask")))
    x[300:320, -1] += 1
    errors = model.column_errors(x[300:])
    assert np.array_equal(errors[:, :5] == 0, np.isnan(x[300:, :5]))
    np.testing.assert_allclose(errors.sum(axis=1), model.row_errors(x[300:]), rtol=1e-3)
    assert_calibrated_on(model.calibrate(x[300:]), x[300:])


@pytest.mark.parametrize("unit", [1, 1e-9, 1e6])
def test_a_set_point_counts_by_how_far_it_has_moved(unit):
    model = linear(scale="standard").fit(np.column_stack([normal(300), np.full(300, 5 * unit)]))
    new = np.column_stack(
        [np.tile(normal(1, seed=1), (5, 1)), unit * np.array([5, 5.00001, 5.05, 4.5, 5000])]
    )
    expected, errors = [0, 4e-8, 1, 100, 99_900**2], model.row_errors(new)
    np.testing.assert_allclose(errors - errors[0], expected, rtol=1e-4)
    np.testing.assert_allclose(model.column_errors(new)[:, -1], expected, rtol=1e-4, atol=1e-10)


def test_a_set_point_of_zero_takes_the_finest_unit_and_is_calibrated_in_it():
    x = np.column_stack([normal(300) / 1000, np.zeros(300)])
    x[moved := held_out(x)[-1], -1] = 0.01
    model = linear(scale="standard", keep_outliers=True).fit(x)
    expected = (0.01 / model.scaling_.span[:5].min()) ** 2
    assert model.column_errors(x)[moved, -1] == pytest.approx(expected)
    assert model.threshold(0.063) == pytest.approx(expected, rel=0.01)
