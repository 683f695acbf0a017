import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone

import aebound
from aebound import InputError, find_latent_size
from aebound.floors.results import Floor
from aebound.floors.sample_floors import SampleFloors
from tests.data.prepared import prepare


def sheet(count, seed):
    """Two factors, curved through eight columns, with 1% noise."""
    rng = np.random.default_rng(seed)
    u, v = rng.uniform(-1, 1, (2, count))
    curved = [u, v, u * v, u**2, v**2, np.sin(2 * u + v), np.cos(u - 2 * v), np.cos(3 * u)]
    return np.column_stack(curved) + 0.005 * rng.normal(size=(count, 8))


X, NEW = sheet(600, 0), sheet(300, 1)
EFFORT = 0.2


@pytest.fixture(scope="module")
def report():
    return find_latent_size(X, 0.98, test=NEW, effort=EFFORT)


def test_a_curved_sheet_needs_two_units_where_pca_needs_many(report):
    assert (report.latent_dim, report.folds) == (2, 5)
    assert report.latent_dim_range in [(2, 2), (2, 3)]
    assert report.pca_latent_dim >= 5
    assert report.met_on_test
    assert "98% of the variance is 2" in report.sentence


def test_the_model_reaches_the_reported_error(report):
    codes = report.model.transform(NEW)
    residuals = (report.model.inverse_transform(codes) - NEW) / np.ptp(X)
    baseline = np.sum(((NEW - X.mean(axis=0)) / np.ptp(X)) ** 2, axis=1).mean()
    assert codes.shape == (300, 2)
    assert np.sum(residuals**2, axis=1).mean() == pytest.approx(report.error, rel=1e-3)
    assert report.kept == pytest.approx(1 - report.error / baseline)
    assert report.sizes[1].error == pytest.approx(report.error, rel=1e-4)
    assert report.sizes[1].lipschitz == pytest.approx(report.model.lipschitz_, rel=1e-4)


def test_every_size_has_an_error_above_its_floor(report):
    assert [row.latent_dim for row in report.sizes] == [1, 2, 3, 4, 6, 8]
    assert all(0 <= row.floor <= row.error and row.lipschitz > 0 for row in report.sizes)
    assert [share.keep for share in report.sizes_for] == [0.9, 0.95, 0.99, 0.999]
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["latent_dim_range"] == [
        *report.latent_dim_range
    ]


def test_each_size_has_a_model_of_its_own_with_the_error_shown(report, tmp_path):
    report.save(tmp_path)
    for row in report.sizes:
        for model in (report.model_at(row.latent_dim), aebound.load(tmp_path, row.latent_dim)):
            assert (model.transform(NEW).shape[1], model.network) == (row.latent_dim, row.model_kind)
            assert model.row_errors(NEW).mean() == pytest.approx(row.error, rel=1e-3, abs=1e-9)
    assert aebound.load(tmp_path).latent_dim == 2
    with pytest.raises(InputError, match="Choose from sizes 1-4, 6, 8"):
        report.model_at(5)


def test_pca_is_the_model_where_it_does_better(report):
    assert [report.sizes[at].model_kind for at in (1, -1)] == ["dense", "pca"]


def test_a_clone_builds_the_same_network(report):
    again = clone(report.model).set_params(epochs=1).fit(X)
    assert again.model_.architecture == report.model.model_.architecture


def test_another_target_adds_sizes_and_changes_none(report):
    between = min(row.validation_error for row in report.sizes[:-1]) / 2
    other = find_latent_size(X, max_error=between, test=NEW, scale=report.scale, effort=EFFORT)
    assert [row.latent_dim for row in other.sizes] == [1, 2, 3, 4, 6, 7, 8]
    assert [row for row in other.sizes if row.latent_dim != 7] == list(report.sizes)


def test_listed_sizes_and_the_answer_alone_are_on_the_same_curve():
    whole, alone, listed = (
        find_latent_size(X, 0.999, effort=0.1, **more)
        for more in ({}, {"answer_only": True}, {"latent_dims": [2, 6]})
    )
    assert (alone.latent_dim, alone.latent_dim_range) == (whole.latent_dim, whole.latent_dim_range)
    assert set(alone.sizes) < set(whole.sizes) > set(listed.sizes)
    assert [row.latent_dim for row in listed.sizes] == [2, 6]


def test_the_plot_rises_through_the_reports_numbers(report):
    axes = report.plot().axes[0]
    (line,) = (line for line in axes.lines if line.get_label().startswith("trained network"))
    assert line.get_ydata() == pytest.approx([1 - row.error / report.total_variance for row in report.sizes])
    assert not axes.yaxis_inverted()
    bars = [bar[0][0] for bars in axes.collections for bar in bars.get_segments()]
    assert sorted(bars) == [row.latent_dim for row in report.sizes if row.floor]


def test_an_interrupted_search_resumes_without_training_again(tmp_path, monkeypatch):
    def search(progress=None, checkpoints=tmp_path):
        return find_latent_size(X, 0.9, effort=0.05, progress=progress, checkpoints=checkpoints)

    def interrupt(label, fraction):
        if fraction > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search(interrupt)
    assert (resumed := search()) == search(checkpoints=None)
    monkeypatch.delattr("aebound.training.loop.run_steps")
    assert search() == resumed


def test_one_bar_moves_forward_over_all_the_rungs():
    seen = []
    find_latent_size(X, 0.9, effort=0.05, progress=lambda *step: seen.append(step))
    labels, fractions = zip(*(step for step in seen if step[1]), strict=True)
    assert len(set(labels)) == 1 and list(fractions) == sorted(fractions) and 0.8 < fractions[-1] <= 1


@pytest.mark.parametrize("network, effort", [("conv", 0.01), ("sigmoid", 0.1)])
def test_other_networks_are_searched_too(network, effort):
    images = np.tile(X, 2).reshape(-1, 4, 4)
    found = find_latent_size(images, 0.5, latent_dims=[2], network=network, effort=effort, lipschitz=100)
    assert found.model.network == network and found.kept > 0.3
    assert found.model.row_errors(images).mean() == pytest.approx(found.error, rel=0.3)


def test_the_test_rows_do_not_choose(report):
    other = find_latent_size(X, 0.98, test=np.random.default_rng(0).permuted(NEW, axis=0), effort=EFFORT)
    assert other.latent_dim == report.latent_dim
    assert np.array_equal(other.model.transform(NEW), report.model.transform(NEW))
    assert other.met_on_test is False
    assert other.sentence.startswith("The test rows miss the target. The validation rows chose size 2, ")
    assert f"keeps {other.kept:.1%} of the variance, against a target of 98%" in other.sentence
    assert f"size 2 keeps {other.kept:.1%}" in other.plot().axes[0].get_title("left")


def test_the_answer_is_never_worse_than_pca():
    found = find_latent_size(X, 0.98, test=NEW, effort=1e-4)
    assert found.latent_dim == found.pca_latent_dim
    (row,) = (row for row in found.sizes if row.latent_dim == found.latent_dim)
    assert found.error <= row.pca_error * 1.05


def test_listed_sizes_that_all_fail_give_the_reason_and_the_closest():
    found = find_latent_size(X, 0.9999, latent_dims=[2, 1], test=NEW, effort=0.1)
    assert (found.latent_dim, found.best_latent_dim, found.met_on_test) == (None, 2, None)
    assert found.sentence.startswith("No listed size keeps 99.99% of the variance. PCA needs")


def test_a_heavy_tail_that_the_size_below_leaves_out_widens_the_range():
    rng = np.random.default_rng(1)
    x = np.c_[
        rng.normal(size=(400, 2)) * [9, 7], 0.7 * rng.standard_t(2.5, 400), rng.normal(0, 0.1, (400, 8))
    ]
    linear = {"network": "pca", "scale": "none", "keep_outliers": True}
    at_two = find_latent_size(x, latent_dims=[2], **linear).sizes[0].validation_error
    assert find_latent_size(x, max_error=0.85 * at_two, **linear).latent_dim_range == (2, 3)


def test_pcas_size_is_checked_on_the_test_rows_too(report):
    worse = replace(report, pca_test_latent_dim=8)
    assert worse.sentence.endswith(f"{report.pca_latent_dim} on the validation rows, and 8 on the test rows.")
    found = find_latent_size(X, 0.98, network="pca", test=np.random.default_rng(0).permuted(NEW, axis=0))
    assert found.pca_test_latent_dim == 8 > found.pca_latent_dim


def test_a_narrow_pass_or_miss_is_not_stated_as_certain():
    def sentence(share, stretch):
        test = X.mean(axis=0) + stretch * (NEW - X.mean(axis=0))
        return find_latent_size(
            X, max_error=share * error, latent_dims=[1], network="pca", test=test, scale="auto"
        ).sentence

    error = find_latent_size(X, latent_dims=[1], network="pca", test=NEW).sizes[0].validation_error
    assert "is 1 (plausibly 1 or more)" in sentence(1.001, 0.5)
    assert sentence(0.999, 0.5).endswith("on the test rows, size 1 is enough.")
    assert "enough" not in sentence(0.999, 2)


def test_too_few_rows_are_named():
    found = find_latent_size(np.random.default_rng(0).normal(size=(20, 100)), network="pca")
    assert found.latent_dim is None
    assert "rows are too few" in found.reason


def test_proved_floors_remove_sizes_without_training(monkeypatch):
    monkeypatch.delattr("aebound.training.fit.train")
    sizes = [1, 2, 4, 10, 20, 40, 46, 48]
    found = find_latent_size("uniform", max_error=4.5, latent_dims=sizes, lipschitz=0.1001)
    assert (found.latent_dim, found.model, found.scale) == (None, None, "none")
    assert all(row.removed and row.error is None and row.floor > 5.01 for row in found.sizes)
    assert {row.floor_kind for row in found.sizes} == {"proved"}
    assert "Nothing was trained" in found.reason


def test_a_limit_on_k_removes_some_sizes_and_binds_the_rest():
    cube = np.random.default_rng(0).uniform(size=(2500, 6))
    found = find_latent_size(cube, max_error=0.12, lipschitz=1.0, entropy=0.0, effort=0.3)
    assert found.sizes[0].removed
    assert all(row.removed == (row.error is None) for row in found.sizes)
    assert all(0 < row.floor < row.error for row in found.sizes if row.latent_dim in (4, 5))
    assert found.latent_dim == 5
    assert found.model.lipschitz_ <= 1


def inflate(monkeypatch, kind):
    honest = SampleFloors.floors

    def floors(self, sizes, constants):
        false = [
            Floor(5.0, kind, size, constant, "test") for size, constant in zip(sizes, constants, strict=True)
        ]
        return [
            replace(each, **{kind: floor})
            for each, floor in zip(honest(self, sizes, constants), false, strict=True)
        ]

    monkeypatch.setattr(SampleFloors, "floors", floors)


def test_a_refuted_estimate_is_withdrawn_not_clipped(monkeypatch):
    inflate(monkeypatch, "estimated")
    found = find_latent_size(X, 0.98, test=NEW, effort=0.02)
    assert {row.floor_kind for row in found.sizes} == {"certified"}
    assert "withdrawn" in found.notes[-1]


def test_a_size_is_tried_after_all_if_the_floor_that_ruled_it_out_is_refuted(monkeypatch):
    honest = SampleFloors.floors

    def floors(self, sizes, constants):
        false = [Floor(50.0 if size == 1 else 5.0, "certified", size, 3.0, "test") for size in sizes]
        return [
            replace(each, certified=floor)
            for each, floor in zip(honest(self, sizes, constants), false, strict=True)
        ]

    monkeypatch.setattr(SampleFloors, "floors", floors)
    found = find_latent_size(X, max_error=8, lipschitz=3.0, latent_dims=[1, 2], network="pca", effort=0.02)
    assert found.latent_dim == 1 and not any(row.removed for row in found.sizes)
    assert "certified floors are withdrawn" in found.notes[-1]


def test_a_refuted_entropy_is_an_error(monkeypatch):
    inflate(monkeypatch, "proved")
    with pytest.raises(InputError, match=r"^entropy is too high"):
        find_latent_size(X, 0.98, test=NEW, effort=0.02)


@pytest.mark.parametrize(
    "arguments",
    [
        {"keep": 95},
        {"keep": 0.9, "max_error": 1},
        {"max_error": float("nan")},
        {"latent_dims": []},
        {"latent_dims": [0]},
        {"latent_dims": [1.5]},
        {"latent_dims": [10**9]},
        {"lipschitz": 0},
        {"effort": -1},
        {"network": "wide"},
        {"entropy": 0, "scale": "minmax"},
    ],
)
def test_impossible_options_are_refused(arguments):
    with pytest.raises(InputError):
        find_latent_size(X, **arguments)


@pytest.mark.parametrize("cross_validate", [False, True])
def test_the_scaling_never_sees_test_rows_and_copies_stay_together(cross_validate):
    prepared = prepare(np.tile(X[:100], (3, 1)), scale="minmax", cross_validate=cross_validate)
    assert prepared.training.min(axis=0) == pytest.approx(0)
    assert prepared.training.max(axis=0) == pytest.approx(1)
    for training, validation in prepared.folds:
        sides = [prepared.rows[training], prepared.rows[validation], prepared.test]
        assert sum(len(np.unique(side, axis=0)) for side in sides) == 100


def test_the_test_rows_do_not_decide_what_is_removed():
    cube = np.random.default_rng(0).uniform(size=(3000, 10))
    found = find_latent_size(
        cube[:2500], 0.5, latent_dims=[1], lipschitz=0.1, entropy=0.0, test=3 * cube[2500:]
    )
    assert found.sizes[0].removed


def test_64_cell_lines_are_too_few(shared_data):
    found = find_latent_size(shared_data / "real" / "NCI60_X.csv", latent_dims=[45], effort=0.05)
    assert found.latent_dim is None
    assert "rows are too few" in found.reason
    assert 0.2 < found.kept < 0.45
