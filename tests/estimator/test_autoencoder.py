import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist
from sklearn import config_context
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_transformer_get_feature_names_out,
    check_transformer_get_feature_names_out_pandas,
    parametrize_with_checks,
)

from aebound import Autoencoder, InputError, read_data
from aebound.data import ReadOptions, split_rows
from aebound.data.prepare import RowOptions, prepare_rows
from aebound.estimator import restored
from aebound.estimator.fitted import Recipe
from aebound.training.fit import FitOptions
from tests.estimator.samples import NAMES, fitted, frame, surface


def linear(latent_dim=2, **settings):
    """It needs no training, and so compiles almost nothing."""
    return Autoencoder(latent_dim, network="pca", **settings)


@parametrize_with_checks([linear(), Autoencoder(effort=0.01)])
def test_scikit_learns_checks(estimator, check):
    if "sparse" in check.func.__name__:  # These fit twenty times, and only how rows are read differs.
        estimator = linear()
    check(estimator)


@pytest.mark.parametrize(
    "check", [check_transformer_get_feature_names_out, check_transformer_get_feature_names_out_pandas]
)
def test_scikit_learns_checks_of_feature_names(check):
    check("Autoencoder", linear())


def test_a_pipeline_routes_validation_rows_to_it():
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(linear(scale="none").set_fit_request(validation=True))
        model = pipeline.fit(surface(), validation=surface(30, seed=1))[0]
    np.testing.assert_allclose(model.scaling_.mean, surface().mean(axis=0))


def test_input_features_may_hold_the_columns_that_were_left_out():
    x = frame().assign(site="north")
    assert list(make_pipeline(linear()).fit(x).get_feature_names_out(x.columns)) == ["code_0", "code_1"]


def test_a_trained_network_beats_pca_and_its_codes_stay_in_the_box():
    model, new = fitted(), frame(seed=1)
    codes = model.transform(pd.concat([new, new * 1000]))
    assert codes.shape == (600, 2) and codes.min() >= 0 and codes.max() <= 1
    assert model.score(new) > linear().fit(frame()).score(new) + 0.1


def test_errors_are_those_of_the_round_trip_in_scaled_units():
    model, new = fitted(), frame(seed=1)
    decoded = model.inverse_transform(model.transform(new))
    errors = np.square((decoded - new.to_numpy()) / model.scaling_.span).sum(axis=1)
    mean = surface()[split_rows(read_data(frame()), seed=0, test_share=0).folds[0][0]].mean(axis=0)
    baseline = np.square((new - mean).to_numpy() / model.scaling_.span).sum(axis=1)
    np.testing.assert_allclose(model.row_errors(new), errors, rtol=1e-3, atol=1e-7)
    np.testing.assert_array_equal(model.score_samples(new), -model.row_errors(new))
    assert model.score(new) == pytest.approx(1 - errors.sum() / baseline.sum(), rel=1e-5)


def test_a_row_off_the_surface_has_the_largest_error():
    new = frame(seed=1)
    new.loc[17, "heat"] += 400
    assert fitted().row_errors(new).argmax() == 17


def test_the_lipschitz_bound_holds_on_the_unit_box_in_scaled_units():
    model = fitted()
    codes = np.random.default_rng(0).uniform(size=(250, 2))
    steepest = (pdist(model.inverse_transform(codes) / model.scaling_.span) / pdist(codes)).max()
    assert 0 < steepest <= model.lipschitz_ < 100 * steepest


def test_columns_are_matched_by_name():
    model, new = fitted(), frame(seed=1)
    shuffled = new[NAMES[::-1]].assign(other=np.nan, name="a")
    np.testing.assert_array_equal(model.transform(shuffled), model.transform(new))
    np.testing.assert_array_equal(model.transform(new.to_numpy()), model.transform(new))
    assert list(model.feature_names_in_) == NAMES
    with pytest.raises(InputError, match=r"lacks 1 column.*'heat'"):
        model.transform(new.rename(columns={"heat": "warmth"}))


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, np.ndarray.tolist])
def test_unnamed_columns_are_all_features_even_a_counter(wrap):
    x = surface()
    x[:, 0] = np.arange(len(x))
    model = linear().fit(frame()).fit(wrap(x))
    assert model.n_features_in_ == 5 and model.ignored_ == ()
    assert not hasattr(model, "feature_names_in_")
    with pytest.raises(InputError, match="X has 6 features"):
        model.transform(wrap(np.column_stack([x[:, 0], x])))


def test_positions_are_matched_only_in_a_table_of_the_same_width():
    x = np.column_stack([surface(), np.ones(300)])
    model = linear().fit(read_data(x, ReadOptions(drop="5")))
    np.testing.assert_array_equal(model.transform(x), model.transform(x[:, :5]))
    with pytest.raises(InputError, match="7 columns without names"):
        model.transform(np.column_stack([np.ones(300), x]))


def test_every_column_of_numbers_in_a_frame_is_a_feature_unless_it_is_read_first():
    x = frame().assign(label=1, site="north")
    model = linear().fit(x)
    assert (model.ignored_, model.n_features_in_) == (("site",), 6) and "even 'label'" in model.notes_[0]
    assert linear().fit(read_data(x)).ignored_ == ("label", "site")


def test_a_pipeline_gives_back_a_frames_target():
    x = frame().assign(target=lambda x: 2 * x["flow"])
    pipeline = make_pipeline(StandardScaler(), linear(5)).set_output(transform="pandas").fit(x)
    decoded = pipeline.inverse_transform(pipeline.transform(x))
    np.testing.assert_allclose((decoded - x) / x.std(), 0, atol=0.02)


def test_images_come_back_in_their_shape_and_another_shape_is_refused():
    images = np.random.default_rng(0).uniform(size=(40, 2, 5))
    model = linear().fit(images)
    assert model.inverse_transform(model.transform(images)).shape == images.shape
    with pytest.raises(InputError, match=r"shape \(5, 2\)"):
        model.transform(images.transpose(0, 2, 1))


def test_pandas_output_keeps_the_index_and_decodes():
    new = frame(seed=1).set_axis([f"r{i}" for i in range(300)])
    model = linear().set_output(transform="pandas").fit(frame())
    codes = model.transform(new)
    assert list(codes) == ["code_0", "code_1"] and codes.index.equals(new.index)
    np.testing.assert_array_equal(
        model.inverse_transform(codes[["code_1", "code_0"]]), model.inverse_transform(codes.to_numpy())
    )


def test_it_works_in_a_pipeline_and_a_grid_search(tmp_path):
    x = frame()
    pipeline = make_pipeline(clone(fitted()), KNeighborsRegressor()).fit(x, x["load"])
    assert pipeline.score(x, x["load"]) > 0.8
    search = GridSearchCV(linear(), {"latent_dim": np.array([1, 2])}, cv=2).fit(x)
    assert search.best_params_ == {"latent_dim": 2}
    search.best_estimator_.save(tmp_path)


def test_given_validation_rows_leave_all_the_others_for_training():
    x = surface()
    model = linear(scale="none").fit(x, validation=surface(30, seed=1))
    reference = PCA(2).fit(x)
    expected = reference.inverse_transform(reference.transform(x))
    np.testing.assert_allclose(model.inverse_transform(model.transform(x)), expected, atol=0.01)


def test_given_validation_rows_are_the_ones_that_hooks_see():
    checks, validation = [], frame(30, seed=1)
    model = clone(fitted()).fit(frame()[:270], validation=validation[NAMES[::-1]], hooks=[checks.append])
    errors = checks[-1].model.row_errors(model.scaling_.apply(validation.to_numpy()))
    assert checks[-1].validation_error == pytest.approx(errors.mean(), rel=1e-3)


def test_every_row_gets_a_result_or_none_does(tmp_path):
    options = ReadOptions(missing_value=-9999)
    x = frame()
    x.loc[4, "flow"] = -9999
    x.to_csv(tmp_path / "x.csv", index=False)
    model = linear().fit(read_data(tmp_path / "x.csv", options))
    with pytest.raises(InputError, match="Row 4 "):
        model.transform(x)
    assert len(model.transform(model.read(x))) == 299


def test_a_glitch_stops_the_fit_unless_it_is_kept():
    x = frame()
    x.loc[4, "flow"] = -9999
    with pytest.raises(InputError, match="'flow'"):
        linear().fit(x)
    assert linear(keep_outliers=True).fit(x).n_features_in_ == 5


def test_an_ordered_model_works_at_any_width():
    model, new = fitted("ordered"), frame(seed=1)
    codes, narrow = model.transform(new), model.narrowed(1)
    np.testing.assert_allclose(narrow.transform(new), codes[:, :1], atol=1e-5)
    np.testing.assert_allclose(
        narrow.inverse_transform(codes[:, :1]), model.inverse_transform(codes[:, :1]), atol=1e-2
    )
    np.testing.assert_allclose(narrow.row_errors(new), model.row_errors(new, width=1), atol=1e-5)
    assert list(narrow.get_feature_names_out()) == ["code_0"] and narrow.latent_dim == 1
    assert narrow.lipschitz_ <= model.lipschitz_ and model.score(new) > narrow.score(new) > 0


def test_least_widths_are_the_first_that_meet_the_tolerance():
    model, new = fitted("ordered"), frame(seed=1)
    one, two = (model.row_errors(new, width) for width in (1, 2))
    tolerance = np.quantile(two, 0.8)
    widths = model.least_widths(new, tolerance)
    np.testing.assert_array_equal(widths, np.where(one <= tolerance, 1, np.where(two <= tolerance, 2, 0)))
    assert set(widths) == {0, 1, 2}


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda model: model.narrowed(1), "needs all its units"),
        (lambda model: model.least_widths(frame(), 0.1), "needs all its units"),
        (lambda model: model.row_errors(frame(), width=3), "from 1 to 2"),
        (lambda model: model.inverse_transform([[0.5]]), "exactly 2"),
        (lambda model: model.inverse_transform([[0.5, 0.5, 0.5]]), "exactly 2"),
        (lambda model: model.inverse_transform([[0.5, np.nan]]), "NaN"),
        (lambda model: model.transform(surface()[0]), "Reshape your data"),
        (lambda model: model.transform(np.ma.masked_greater(surface(), 900)), "missing"),
        (lambda model: linear(99_999).fit(frame()), "far more than"),
        (lambda model: read_data(model.read(frame()), ReadOptions(drop="flow")), "read already"),
        (lambda model: linear(0).fit(frame()), "latent_dim must"),
        (lambda model: Autoencoder(method="magic").fit(frame()), "no method"),
    ],
)
def test_misuse_is_refused(use, message):
    with pytest.raises(InputError, match=message):
        use(fitted())


def test_the_distance_scale_turns_code_distances_into_data_distances():
    rng = np.random.default_rng(0)
    flat = rng.uniform(size=(300, 2)) * [7, 2] @ np.linalg.qr(rng.normal(size=(5, 2)))[0].T
    # PCA is an exact isometry of a flat sheet, so the right answer is known.
    options = RowOptions("none")
    rows = prepare_rows(read_data(flat), options)
    pca = Recipe(2, FitOptions("pca"), options).fit(rows).model
    model = restored(Recipe(2, FitOptions(), options, "cae").saved(pca, rows, ()))
    np.testing.assert_allclose(model.distance_scale_ * pdist(model.transform(flat)), pdist(flat), atol=0.01)
    assert fitted().distance_scale_ is None


def test_columns_that_pandas_numbered_are_never_taken_in_the_wrong_order():
    numbered = pd.DataFrame(surface())
    backwards = numbered.iloc[:, ::-1]
    with pytest.raises(InputError, match="out of order"):
        linear().fit(numbered).transform(backwards)
    model = linear().fit(backwards)
    np.testing.assert_array_equal(model.transform(numbered), model.transform(backwards))
