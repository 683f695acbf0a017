import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import aebound
from aebound import Autoencoder, InputError
from aebound.data import Dataset, ReadOptions, Scaling, read_data
from aebound.data.prepare import RowOptions, prepare_rows
from aebound.data.scale.raw_counts import looks_like_counts, tail_ratio
from aebound.floors.scaled import scaled_floors
from aebound.jobs.codes import decode_file
from experiments.counts import recognition, tables
from tests.data.large import shrink_limits
from tests.data.prepared import prepare

FILL = ReadOptions(missing="mean")


def counts(rows=400, depth=300, spread=0.7, columns=30):
    rng = np.random.default_rng(0)
    weights = np.exp(rng.normal(size=columns) + rng.normal(size=(rows, 3)) @ rng.normal(0, 0.5, (3, columns)))
    depths = depth * rng.lognormal(0, spread, (rows, 1))
    return rng.poisson(depths * weights / weights.sum(axis=1, keepdims=True))


def pca(**more):
    return Autoencoder(3, network="pca", scale="counts", **more)


def test_the_formula_and_its_inverse():
    x = np.array([[1, 3, 0], [0, 0, 0], [4, 4, 0], [100, 0, 0]])
    scaling = Scaling.fit(x, "counts")
    common = np.array([[2, 6, 0], [0, 0, 0], [4, 4, 0], [8, 0, 0]])
    assert scaling.counts.depth == 8
    assert_allclose(scaling.apply(x), np.log1p(common) / np.log(9), rtol=1e-6)
    assert_allclose(scaling.invert(scaling.apply(x)), common, rtol=1e-6)
    assert_allclose(scaling.scaled_mean, scaling.apply(x).mean(axis=0), rtol=1e-6)
    assert_allclose(scaling.mean, [14 / 3, 10 / 3, 0])
    # A column that was 0 in training counts like any other.
    assert_allclose(
        scaling.apply([[0, 1, 1]]), [[0, np.log(5) / np.log(9), np.log(5) / np.log(9)]], rtol=1e-6
    )
    assert_allclose(scaling.invert([[-0.3, 1e9, 1]]), [[0, 4, 4]])


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, np.float16, np.float32])
def test_totals_do_not_overflow_the_dtype(dtype):
    x = counts().clip(max=127)
    expected = Scaling.fit(x.astype(float), "counts").apply(x)
    assert_array_equal(Scaling.fit(x.astype(dtype), "counts").apply(x.astype(dtype)), expected)


@pytest.mark.parametrize("factor", [1e-300, 1e-3, 1e12, 1e140])
def test_any_depth_gives_the_same_shares(factor):
    x = counts()
    usual, scaling = Scaling.fit(x, "counts"), Scaling.fit(x * factor, "counts")
    assert_allclose(usual.apply(x * factor), usual.apply(x), rtol=1e-6)
    assert_allclose(usual.apply(np.full((1, 30), 1e308)), usual.apply(np.ones((1, 30))))
    back = scaling.invert(scaling.apply(x)) / scaling.counts.depth
    assert_allclose(back, x / x.sum(axis=1, keepdims=True), rtol=1e-4)


def test_what_is_no_table_of_counts_is_refused():
    good, bad = counts(), counts()
    bad[17, 4] = -1
    for attempt in (
        lambda: prepare(bad, "counts", keep_outliers=True),
        lambda: prepare(good, "counts", test=bad),
        lambda: pca().fit(bad, validation=good),
        lambda: pca().fit(good).transform(bad),
    ):
        with pytest.raises(InputError, match=r"negative.* -1( at row 17 .*column 4)?\. .*missing_value='-1'"):
            attempt()
    with pytest.raises(InputError, match=r"row 17 .*column 4"):
        prepare(good, "counts", test=bad)
    with pytest.raises(InputError, match="above 0"):
        Scaling.fit(0 * good, "counts")
    with pytest.raises(InputError, match="2 columns"):
        Scaling.fit(good[:, :1], "counts")


def test_only_training_rows_set_the_depth_and_empty_rows_are_named():
    x = counts()
    x[[5, 9]] = 0
    rows = prepare(x, "counts", validation=1000 * x[10:], test=7 * x[10:40])
    assert rows.scaling.counts.depth == np.median(np.delete(x, [5, 9], axis=0).sum(axis=1))
    assert_array_equal(rows.test, rows.training[10:40])
    assert "no counts in 2 of 400 rows, the first at row 5" in rows.notes[0]
    assert "30 of the 30 test rows are also in the data" in rows.notes[1]


def test_a_gap_is_filled_at_its_own_rows_depth():
    rng = np.random.default_rng(0)
    whole = rng.lognormal(5, 3, (200, 1)) * np.arange(1, 11)
    x = np.where(rng.random(whole.shape) < 0.1, np.nan, whole)
    data = read_data(x, ReadOptions(missing="mean", transpose=False))
    rows = prepare_rows(data, RowOptions("counts"), validation=data)
    assert_allclose(rows.rows, np.tile(rows.scaling.apply(whole), (2, 1)), atol=1e-3)
    model = pca().fit(read_data(np.where(np.eye(400, 30), np.nan, counts()), FILL))
    later = np.where(np.eye(3, 30), np.nan, counts()[:3])
    assert_allclose(model.transform(1000 * later), model.transform(later), atol=1e-5)


def test_one_huge_count_is_normal():
    x = counts(depth=30)
    x[17, 4] = 10**6
    assert prepare(x, "counts").own_rows.max() <= 1
    with pytest.raises(InputError, match=r"One value.*scale='counts'"):
        prepare(x)


def test_the_split_sees_through_depth():
    rng = np.random.default_rng(0)
    assert prepare(counts(spread=2), "counts").split == "random"
    walk = np.exp(rng.normal(0, 0.03, (600, 30)).cumsum(axis=0))
    series = Dataset(rng.poisson(walk * rng.lognormal(4, 1, (600, 1))), (30,))
    assert [prepare(series, scale, keep_outliers=True).split for scale in ("counts", "none")] == [
        "last",
        "random",
    ]
    # Each sample is counted three times, to different depths.
    sample = rng.permutation(600) % 200
    repeats = rng.poisson(rng.lognormal(size=(200, 30))[sample] * rng.lognormal(8, 1, (600, 1)))
    rows = prepare(repeats, "counts")
    assert (len(np.unique(np.concatenate([rows.units, rows.test_units]))), rows.independent) == (200, False)


@pytest.mark.parametrize("gaps", [False, True])
def test_a_streamed_file_trains_on_all_but_its_held_out_rows(tmp_path, monkeypatch, gaps):
    shrink_limits(monkeypatch.setattr)
    x, path = counts(3000).astype(np.float32), tmp_path / "x.npy"
    x[gaps & (np.random.default_rng(1).random(x.shape) < 0.05)] = np.nan
    np.save(path, x)
    rows = prepare_rows(read_data(path, FILL, stream=True), RowOptions("counts"))
    parts = [rows.windows.read(0, number) for number in range(rows.windows.count)]
    seen = {row.tobytes() for window, real in parts for row in window[:real]}
    assert len(seen) == 3000 - len(rows.test) - len(rows.validation)
    assert all(row.tobytes() in seen for row in rows.training)
    assert not any(row.tobytes() in seen for row in rows.test)

    unsampled = np.setdiff1d(np.arange(3000), rows.data.source_rows)[-1]
    x[unsampled, 2] = -0.5
    np.save(path, x)
    with pytest.raises(InputError, match=rf"negative.*row {unsampled} .*column 2"):
        prepare_rows(read_data(path, FILL, stream=True), RowOptions("counts"))


def test_no_floor_is_certified_from_the_rows_that_set_the_depth():
    rows = prepare(counts(), "counts")
    floors, notes = scaled_floors(rows)
    assert floors.independent
    assert f"come from the {len(rows.validation)} rows that were held out" in notes[0]
    floors, _ = scaled_floors(prepare(counts(), "counts", cross_validate=True))
    assert not floors.independent


def test_a_saved_model_needs_its_depth_and_decodes_to_it(tmp_path):
    x = counts()
    model = clone(pca()).fit(x)
    model.save(tmp_path / "model")
    loaded, depth = aebound.load(tmp_path / "model"), model.scaling_.counts.depth
    codes = loaded.transform(5 * x)
    assert_array_equal(codes, model.transform(x))
    assert clone(loaded).scale == "counts"
    scaled = model.scaling_.apply(x)
    assert loaded.score(x) == model.score(x)
    assert loaded.baseline_error(x) == pytest.approx(400 * scaled.var(axis=0).sum(), rel=2e-3)

    pd.DataFrame(codes, columns=model.get_feature_names_out()).to_csv(tmp_path / "codes.csv", index=False)
    written = decode_file(tmp_path / "model", tmp_path / "codes.csv", tmp_path / "rows.npy")
    back = np.load(tmp_path / "rows.npy")
    assert back.min() >= 0
    assert_allclose(back.sum(axis=1), depth, rtol=1e-6)
    assert f"expected counts at a common depth of {depth:g}" in written.notes[0]

    file = tmp_path / "model" / "model.json"
    description = json.loads(file.read_text())
    assert "counts" in description["models"]["3"]["needs"]
    for part in ({"depth": 0}, None):
        description["parts"]["counts"] = part
        file.write_text(json.dumps(description))
        with pytest.raises(InputError, match="damaged"):
            aebound.load(tmp_path / "model")


def test_the_sigmoid_network_takes_counts():
    model = Autoencoder(3, network="sigmoid", scale="counts", epochs=1).fit(counts())
    assert np.isfinite(model.row_errors(np.eye(30))).all()


def test_the_ratio_is_that_of_the_rates():
    rng = np.random.default_rng(0)
    for rates, expected in ((np.ones((2000, 50)), 1), (rng.gamma(1, size=(2000, 50)), 1.5)):
        x = rng.poisson(2 * rates)
        assert tail_ratio(Dataset(x, (50,))) == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("kind", [*tables.COUNTS, *tables.OTHERS])
def test_counts_are_told_from_other_whole_numbers(kind):
    for seed in range(2):
        x = kind(np.random.default_rng(seed))
        assert looks_like_counts(Dataset(x, x.shape[1:])) == (kind in tables.COUNTS)


def test_raw_counts_get_a_note_unless_they_are_scaled_as_counts():
    x = counts(depth=30)

    def noted(x, scale):
        notes = Autoencoder(3, network="pca", scale=scale).fit(x).notes_
        return any("raw counts" in note and "scale='counts'" in note for note in notes)

    assert noted(x, "auto")
    assert noted(read_data(np.where(np.eye(400, 30), np.nan, x), FILL), "standard")
    assert not noted(x, "counts")
    assert not noted(x / 3, "auto")
    assert not noted("digits", "auto")
    assert any("raw counts" in note for note in aebound.jobs.find_floors(x, keep=0.9).notes)


def test_the_experiment_runs(tmp_path):
    recognition.main(["--quick", "--out", str(tmp_path)])
    assert len(json.loads((tmp_path / "recognition.json").read_text())) == 9
