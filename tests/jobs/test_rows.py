import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from aebound import Autoencoder, find_latent_size, load
from aebound.data import read_data
from aebound.data.prepare import RowOptions, prepare_rows
from aebound.jobs.rows import rows_and_entropy
from aebound.search import find_floors

RNG = np.random.default_rng(0)
ALIKE = RNG.normal(size=(200, 3))
MIXED = ALIKE * [1, 100, 0.01]
WINDOWS = (RNG.normal(size=(200, 3, 2)) @ RNG.normal(size=(2, 8))).transpose(0, 2, 1) * [200, 2, 0.002]
QUICK = {"network": "pca", "answer_only": True}


def test_no_sensor_is_lost_and_a_clone_scales_alike():
    report = find_latent_size(WINDOWS, 0.99, **QUICK)
    assert (report.latent_dim, report.scale, report.given_up) == (6, "grouped", ())
    again = clone(report.model).fit(WINDOWS).scaling_
    assert again.kind == "grouped"
    assert_allclose(again.span, report.model.scaling_.span, rtol=0.1)


def test_the_report_names_the_scaling_and_the_columns_that_are_given_up():
    report = find_latent_size(np.c_[MIXED, np.ones(200)], scale="shared", **QUICK)
    assert (report.latent_dim, report.given_up) == (1, ("column 0", "column 2"))
    text = "\n".join(map(str, report.tables("x")))
    assert "(shared), since it was asked for." in text and "kept): column 0, column 2\n" in text


@pytest.mark.parametrize("x, kind", [(ALIKE, "minmax"), (MIXED, "minmax"), (WINDOWS, "shared")])
@pytest.mark.parametrize("given", [{"lipschitz": 0.1}, {"max_error": 0.1}])
def test_a_number_in_scaled_units_does_not_depend_on_a_judgement(x, kind, given):
    report = find_floors(x, [1], **given)
    assert report.scale == kind and "lipschitz" in report.scale_reason


def test_auto_can_be_asked_for_with_such_a_number():
    assert find_latent_size(MIXED, max_error=0.1, scale="auto", **QUICK).scale == "standard"


def test_the_estimator_chooses_as_the_commands_do():
    assert [Autoencoder(network="pca").fit(x).scaling_.kind for x in (ALIKE, MIXED)] == ["shared", "standard"]
    held = Autoencoder(network="pca", lipschitz=1.0, epochs=1).fit(ALIKE)
    assert held.scaling_.kind == "minmax" and "lipschitz" in held.notes_[0]


@pytest.mark.parametrize(
    "x", [ALIKE, MIXED, WINDOWS, "s-curve"], ids=["alike", "mixed", "windows", "built-in"]
)
def test_the_sigmoid_network_gets_rows_in_the_unit_range(x):
    rows, _ = rows_and_entropy(
        read_data(x), RowOptions(), test=None, entropy=None, network="sigmoid", fixed_units=False
    )
    assert (rows.training.min(), rows.training.max()) == (0, 1)


def test_test_rows_take_no_part_in_the_choice():
    x = ALIKE.copy()
    x[-10:, 0] *= 1000
    assert prepare_rows(read_data(x), RowOptions(split="last", keep_outliers=True)).scaling.kind == "shared"


def test_a_saved_model_still_knows_what_is_rounding(tmp_path):
    x = np.c_[MIXED, (ALIKE[:, 0] + ALIKE[:, 1]) - ALIKE[:, 0] - ALIKE[:, 1]]
    Autoencoder(network="pca").fit(x).save(tmp_path)
    assert x[:, 3].any() and not load(tmp_path).scaling_.apply(x)[:, 3].any()
