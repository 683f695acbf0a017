"""Every command and entry point on a file that counts as too large to hold."""

import numpy as np
import pandas as pd
import pytest

import aebound
from aebound.data import limits
from aebound.data.stream import windows
from aebound.jobs import codes as files
from aebound.training import Trained
from aebound.training import fit as fitting
from tests.data.large import ROWS, arc, shrink_limits

X = arc()


@pytest.fixture(autouse=True)
def windows_read(cli, monkeypatch):
    shrink_limits(monkeypatch.setattr)
    np.save("x.npy", X)
    numbers, read = [], windows.Windows.read

    def recording(self, seed, number):
        numbers.append(number)
        return read(self, seed, number)

    monkeypatch.setattr(windows.Windows, "read", recording)
    return numbers


def test_floor_counts_every_row_and_says_what_was_sampled(cli):
    report = cli("floor x.npy --lipschitz 0.2 --latent 1 --json").json
    assert report["rows"] == ROWS and "random sample of 400" in report["notes"][0]


def test_size_streams(windows_read):
    report = aebound.find_latent_size("x.npy", 0.95, latent_dims=[1], effort=0.2)
    assert (report.rows, report.latent_dim, report.folds) == (ROWS, 1, 1)
    assert set(windows_read) >= set(range(8))


def test_an_epoch_of_the_estimator_is_the_whole_file(windows_read):
    aebound.Autoencoder(1, epochs=1).fit("x.npy")
    assert sorted(set(windows_read)) == list(range(8))


def test_the_estimator_plans_its_network_for_the_whole_file():
    planned = fitting.FitOptions().architecture(ROWS, X.shape[1:], 1)
    assert aebound.Autoencoder(1, epochs=1).fit("x.npy").model_.architecture == planned


def test_a_method_with_a_graph_trains_on_the_sample_and_says_so(monkeypatch):
    def train(model, method, source, *schedule, **more):
        assert len(source) == 360
        return Trained(model, None, 0.0)

    monkeypatch.setattr(fitting, "train", train)
    notes = aebound.Autoencoder(1, "spae", epochs=1).fit("x.npy").notes_
    assert "spae needs all its rows at once, so it trained on 360 sampled rows." in notes


def test_a_streamed_file_is_trained_on_and_encoded_as_a_whole_one_is(cli, windows_read, monkeypatch):
    table = pd.DataFrame(X, columns=list("abcd")).assign(name=[f"row {n}" for n in range(ROWS)])
    table.loc[500:1299, "b"] = table.loc[3600:, "b"] = np.nan
    table.to_parquet("x.parquet", row_group_size=700)
    report = cli("train x.parquet --missing drop --latent 1 --epochs 20 --out model --json").json
    assert (report["rows"], len(set(windows_read))) == (2800, 160) and report["kept"] > 0.95

    with monkeypatch.context() as patch:
        patch.setattr(files, "_VALUES_DECODED_AT_ONCE", 1000)
        in_parts = cli("encode model x.parquet --errors --out parts.csv --json").json
        cli("decode model parts.csv --out parts-back.parquet")
    monkeypatch.setattr(limits, "STREAMED_BYTES", 2**30)
    whole = cli("encode model x.parquet --errors --out whole.csv --json").json
    cli("decode model whole.csv --out whole-back.parquet")
    assert in_parts == whole | {"out": "parts.csv"} | {
        name: pytest.approx(whole[name]) for name in ("error", "kept")
    }
    pd.testing.assert_frame_equal(pd.read_csv("parts.csv"), pd.read_csv("whole.csv"))
    pd.testing.assert_frame_equal(
        pd.read_parquet("parts-back.parquet"), pd.read_parquet("whole-back.parquet")
    )


def test_a_late_gap_leaves_no_half_written_codes(cli, tmp_path):
    aebound.Autoencoder(1, network="pca").fit(X).save("model")
    np.save("gap.npy", np.concatenate([X, np.full((1, 4), np.nan)]))
    assert cli("encode model gap.npy --out codes.npy").refused("row 4000 (counted from 0), column 0")
    assert sorted(path.name for path in tmp_path.glob("*.npy")) == ["gap.npy", "x.npy"]


def test_the_options_for_hosts_go_together(cli):
    assert cli("train x.npy --latent 1 --hosts 2").refused("go together")
