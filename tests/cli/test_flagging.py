from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aebound
from tests.estimator.samples import NAMES, frame


@pytest.fixture
def model(cli):
    assert cli("train data.csv --latent 2 --network pca --calibration-folds 2 --out model").status == 0
    return aebound.load("model")


def test_encode_flags_rows_and_names_their_worst_column(cli, model):
    rows = frame(seed=1).assign(is_anomaly="unknown", worst_column="mine")
    rows.loc[7, "flow"] += 5
    rows.to_csv("new.csv", index=False)
    report = cli("encode model new.csv --false-alarms 1% --out flags.csv --json").json
    flags = pd.read_csv("flags.csv")
    assert list(flags) == [
        *("is_anomaly (input)", "worst_column (input)"),
        *("code_0", "code_1", "row_error", "worst_column", "is_anomaly"),
    ]
    assert flags["is_anomaly"].tolist() == list(model.row_errors(rows) > model.threshold(0.01))
    assert flags["worst_column"].tolist() == list(np.array(NAMES)[model.column_errors(rows).argmax(axis=1)])
    assert flags.loc[7, ["worst_column", "is_anomaly"]].tolist() == ["flow", 1]
    assert (report["threshold"], report["anomalies"]) == (model.threshold(0.01), flags["is_anomaly"].sum())


def test_a_file_of_normal_rows_calibrates_a_model_of_an_earlier_release(cli):
    earlier = str(Path(__file__).parents[1] / "estimator" / "format-2")
    line = "encode --false-alarms 0.1 --out flags.csv"
    assert cli(line, earlier, "data.csv").refused(
        "rows to --calibrate, or train this size with --calibration-folds 5"
    )
    assert "Flagged 29 rows" in cli(line, earlier, "data.csv", "--calibrate", "data.csv").out


def test_wrong_requests_write_nothing(cli, model):
    for more, words in {
        "--false-alarms 0.1%": "errors of 999 rows",
        "--false-alarms 1": "such as 1% or 0.01",
        "--calibrate data.csv": "Give --false-alarms too",
        "--false-alarms 1% --calibrate data.csv": "trained on these rows",
    }.items():
        assert cli(f"encode model data.csv --out flags.csv {more}").refused(words)
    assert cli("encode model data.csv --out flags.npy --false-alarms 1%").refused(".npy cannot hold")
    assert not list(Path().glob("flags*"))
