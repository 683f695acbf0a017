import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from aebound import InputError, ReadOptions, find_latent_size, read_data
from aebound.cli import run
from aebound.search.goals.column import read_with_column

RNG = np.random.default_rng(0)
# Two factors hold nearly all the variance, and the fourth holds what is to be predicted.
FACTORS = RNG.normal(size=(2400, 8))
ROWS = FACTORS * [30, 20, 3, 2, 1, 0.5, 0.2, 0.1] @ np.linalg.qr(RNG.normal(size=(8, 8)))[0]
Y = FACTORS[:, 3] + RNG.normal(0, 0.3, 2400)
FRAME = pd.DataFrame(ROWS, columns=[f"v{j}" for j in range(8)])
QUICK = {"network": "pca", "scale": "none"}


def r_squared(model, train, held_out):
    assert not set(train) & set(held_out)
    fitted = LinearRegression().fit(model.transform(ROWS[train]), Y[train])
    return fitted.score(model.transform(ROWS[held_out]), Y[held_out])


@pytest.mark.parametrize("count", [300, 2400])
def test_a_score_gives_the_size_that_the_variance_would_miss(count):
    report = find_latent_size(ROWS[:count], score=r_squared, min_score=0.8, **QUICK)
    assert (report.latent_dim, report.pca_latent_dim, report.met_on_test) == (4, 4, True)
    assert report.latent_dim_range == ((4, 4) if count == 300 else None)
    assert "smallest latent size that scores at least 0.8 is 4" in report.sentence


def test_the_test_rows_never_choose_and_positions_allow_for_dropped_rows():
    spoilt, asked = ROWS.copy(), []
    spoilt[::50] = np.nan

    def score(model, train, held_out):
        asked.append(frozenset(held_out))
        assert not (np.concatenate([train, held_out]) % 50 == 0).any()
        # The first rows asked about are the validation rows.
        return float(model.latent_dim >= 3) if asked[-1] == asked[0] else 0.0

    data = read_data(spoilt, ReadOptions(missing="drop"))
    report = find_latent_size(data, score=score, min_score=1, **QUICK)
    assert len(set(asked)) == 2 and not frozenset.intersection(*asked)
    assert (report.latent_dim, report.met_on_test) == (3, False)
    assert report.sentence.startswith("The test rows miss the target")


def test_a_score_that_no_size_reaches_gives_no_answer():
    report = find_latent_size(ROWS, score=r_squared, min_score=0.99, latent_dims=[2, 5], **QUICK)
    assert (report.latent_dim, report.best_latent_dim) == (None, 5)
    assert report.sentence.startswith("No listed size scores at least 0.99.")


def test_each_folds_network_is_scored_on_rows_that_it_did_not_see():
    seen = {}

    def score(model, train, held_out):
        assert model.transform(ROWS[:2]).shape == (2, 2)
        seen.setdefault(model.transform(ROWS[:2]).tobytes(), set()).add(tuple(train))
        return 1.0 * (model.network == "dense")

    report = find_latent_size(ROWS[:200], score=score, min_score=1, latent_dims=[2], effort=0.02)
    assert report.model_kind == "dense" and len(seen) == 12 and all(len(each) == 1 for each in seen.values())


@pytest.mark.parametrize(
    ("column", "measure"), [(Y, "R²"), (np.where(Y > 0, "=high", "low"), "accuracy")], ids=["number", "class"]
)
def test_a_column_is_predicted_as_well_as_by_all_features_and_is_no_feature(column, measure):
    frame = FRAME.assign(grade=column)[:600].copy()
    frame.loc[::9, "grade"] = None
    report = find_latent_size(frame, predict="grade", **QUICK)
    assert (report.latent_dim, report.columns, report.scoring.measure) == (4, 8, measure)
    assert 0.8 < report.scoring.all_features < 0.97
    assert report.model.transform(FRAME[:5]).shape == (5, 4)


def test_a_column_that_names_subjects_is_not_kept_to_one_side():
    who = np.arange(600) % 12
    frame = (FRAME[:600] / 30 + np.eye(12, 8)[who] * 9 - np.eye(12, 8, -8)[who] * 9).assign(speaker_id=who)
    report = find_latent_size(frame, predict="speaker_id", latent_dims=[8], **QUICK)
    assert report.split == "random" and report.scoring.reached > 0.95


def test_the_command_predicts_a_column_of_a_test_file_too(tmp_path, capsys):
    frame = FRAME.assign(strength=Y)
    frame[:400].to_csv(tmp_path / "a.csv", index=False)
    frame[400:900].to_csv(tmp_path / "b.csv", index=False)
    files = [str(tmp_path / "a.csv"), "--test", str(tmp_path / "b.csv"), "--out", str(tmp_path / "out")]
    run(["size", *files, "--predict", "strength", "--network", "pca", "--scale", "none", "--latent", "3,4"])
    printed = " ".join(capsys.readouterr().out.split())
    assert "for 500 test rows" in printed and "4 PCA 0.9" in printed and "8 columns" in printed


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"score": r_squared}, "needs a number as min_score"),
        ({"min_score": 0.5}, "needs a score"),
        ({"score": "accuracy", "min_score": 0.5}, "must be a function"),
        ({"score": lambda *_: np.nan, "min_score": 0.5}, "one finite number, but gave nan"),
        ({"score": lambda *_: np.ones(3), "min_score": 0.5}, "but gave 3 values"),
        ({"score": r_squared, "min_score": 0.5, "test": ROWS}, "cannot go with test"),
        ({"predict": Y}, "2,400 for 300 rows"),
        ({"predict": np.random.default_rng(1).integers(2, size=300)}, "do not predict"),
        ({"predict": np.r_[Y[:10], np.full(290, np.nan)]}, "Too few rows have a value"),
    ],
)
def test_what_cannot_be_answered_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        find_latent_size(ROWS[:300], **arguments, **QUICK)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("tails", ["heavy", "skewed"])
def test_a_few_extreme_values_neither_excuse_a_size_that_predicts_nothing_nor_stop_the_run(tails, seed):
    rng = np.random.default_rng(seed)
    y = 0.8 * FACTORS[:, 4] + rng.standard_t(3, 2400)
    y = np.exp(FACTORS[:, 4] + 0.7 * rng.normal(size=2400)) if tails == "skewed" else y
    assert find_latent_size(ROWS, predict=y, latent_dims=[1, 5], **QUICK).latent_dim == 5


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["0.5", "NA", "?", "2"], {}, [0.5, None, None, 2]),
        (["0,5", "1.200,5", "", "2"], {}, [0.5, 1200.5, None, 2]),
        (["0", "1", "-999.0", "1"], {"missing_value": -999}, [0, 1, None, 1]),
        (["none", "NA", "mild", "unknown"], {"missing_value": "unknown"}, ["none", None, "mild", None]),
    ],
)
def test_the_column_is_read_as_a_feature_would_be(cells, options, values):
    frame = FRAME[:4].assign(price=cells)
    data = read_data(frame, ReadOptions(drop="price", transpose=False, **options))
    column = read_with_column(data, None, "price", stream=False)[2]
    assert [None if pd.isna(cell) else cell for cell in column] == values


def test_a_stray_word_and_a_wrong_name_are_named_and_a_series_is_no_feature():
    frame = FRAME[:4].assign(price=["0.3", "<0.1", "0.7", "0.4"])
    with pytest.raises(InputError, match=r"'<0\.1'"):
        read_with_column(frame, None, "price", stream=False)
    with pytest.raises(InputError, match="predict='Price' names no column"):
        read_with_column(frame, None, "Price", stream=False)
    assert "v7" not in read_with_column(FRAME, None, FRAME["v7"], stream=False)[0].columns
