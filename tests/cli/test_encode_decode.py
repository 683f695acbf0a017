import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from aebound import Autoencoder, load
from aebound.estimator.storage import write_models
from tests.estimator.samples import NAMES, fitted, frame, surface

SIZES_2_AND_3 = Path(__file__).parents[1] / "estimator" / "format-2"


def read(path):
    if path.endswith(".parquet"):
        return pd.read_parquet(path)
    return pd.read_csv(path, dtype={"id": str}, sep="\t" if path.endswith(".tsv") else ",")


@pytest.fixture
def model(cli):
    fitted("ordered").save("model")
    return fitted("ordered")


@pytest.fixture
def sizes(cli):
    """The default size is 2."""
    shutil.copytree(SIZES_2_AND_3, "sizes")


@pytest.fixture
def wide(cli):
    """Sizes 2 and 4, the default. Their models are not ordered."""
    models = [Autoencoder(size, network="pca").fit(frame())._saved for size in (2, 4)]
    write_models(Path("wide"), models, 4, overwrite=False)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_rows_make_the_round_trip_with_their_identifiers(cli, model, suffix):
    written = cli(f"encode model data.csv --out codes.{suffix} --json").json
    assert cli(f"decode model codes.{suffix} --out rows.{suffix}").status == 0
    data, codes, rows = read("data.csv"), read(f"codes.{suffix}"), read(f"rows.{suffix}")
    assert list(codes) == ["id", "site", "code_0", "code_1"] and list(rows) == ["id", "site", *NAMES]
    assert rows["id"].tolist() == data["id"].tolist() and rows["site"].tolist() == data["site"].tolist()
    np.testing.assert_allclose(codes[["code_0", "code_1"]], model.transform(data), atol=1e-6)
    np.testing.assert_allclose(rows[NAMES], model.inverse_transform(model.transform(data)), atol=1e-3)
    assert written["error"] == pytest.approx(model.row_errors(data).mean())


def test_arrays_make_the_round_trip_in_their_shape(cli):
    images = np.random.default_rng(0).uniform(size=(40, 2, 5))
    model = Autoencoder(network="pca").fit(images)
    model.save("model")
    np.save("images.npy", images)
    assert cli("encode model images.npy --out codes.npy").status == 0
    assert cli("decode model codes.npy --out decoded.npy").status == 0
    np.testing.assert_array_equal(np.load("decoded.npy"), model.inverse_transform(model.transform(images)))


@pytest.mark.parametrize("name", ["codes.csv", "codes.npy"])
def test_an_ordered_model_makes_it_at_any_width(cli, model, name):
    cli(f"encode model data.csv --latent 1 --out {name}")
    written = cli(f"decode model {name} --out rows.csv --json").json
    assert (written["latent_dim"], written["notes"]) == (1, [])
    expected = model.inverse_transform(model.transform(frame())[:, :1])
    np.testing.assert_allclose(read("rows.csv")[NAMES], expected, atol=0.05)


@pytest.mark.parametrize("name", ["codes.csv", "codes.npy"])
@pytest.mark.parametrize(("option", "size"), [("", 2), ("--latent 2", 2), ("--latent 3", 3)])
def test_every_saved_size_makes_it_with_its_own_model(cli, sizes, name, option, size):
    assert cli(f"encode sizes data.csv {option} --out {name} --json").json["latent_dim"] == size
    written = cli(f"decode sizes {name} --out rows.csv --json").json
    assert (written["latent_dim"], len(written["notes"])) == (size, size != 2)
    model = load("sizes", size)
    np.testing.assert_allclose(
        read("rows.csv")[NAMES], model.inverse_transform(model.transform(frame())), atol=0.01
    )


def test_dropped_code_columns_never_pass_silently_for_a_smaller_size(cli, wide):
    cli("encode wide data.csv --out codes.csv")

    def decode_without(*columns):
        read("codes.csv").drop(columns=list(columns)).to_csv("cut.csv", index=False)
        return cli("decode wide cut.csv --out rows.csv")

    assert decode_without("code_3").refused("3 columns, but the model takes 2 or 4")
    assert decode_without("code_2").refused("'code_3', but no 'code_2'")
    assert decode_without("code_0", "code_1").refused("'code_0'")
    result = decode_without("code_2", "code_3")
    note = " ".join(result.err.split())
    assert (
        result.status == 0 and "size 2 decoded them, not the default of size 4" in note and "dropped" in note
    )


def test_a_size_that_was_not_saved_is_refused(cli, sizes):
    assert cli("encode sizes data.csv --latent 1 --out codes.csv").refused("Saved sizes: 2, 3.")
    fitted().save("single")
    np.save("codes.npy", np.full((4, 1), 0.5))
    assert cli("decode single codes.npy --out rows.csv").refused("1 column, but the model takes exactly 2")


@pytest.mark.parametrize(
    "first", [[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], [0.5] * 40 + [1], [1e-9] * 20 + [2e-9] * 20 + [1], [0]], ids=len
)
def test_codes_are_never_taken_for_counters_or_glitches(cli, model, first):
    codes = pd.DataFrame({"code_1": 0.25, "code_0": first})
    codes.to_csv("codes.csv", index=False)
    result = cli("decode model codes.csv --out rows.csv")
    expected = model.inverse_transform(codes[["code_0", "code_1"]].to_numpy().clip(0, 1))
    np.testing.assert_allclose(read("rows.csv")[NAMES], expected)
    assert ("Clipped" in result.err) == (max(first) > 1)


def test_other_columns_stay_text_and_are_never_taken_for_codes(cli, model):
    frame(3).assign(id=["=1+1", "007", "a,b"], code_1=0.9).to_csv("odd.csv", index=False)
    cli("encode model odd.csv --latent 1 --errors --out codes.csv")
    codes = read("codes.csv")
    assert list(codes) == ["id", "code_1 (input)", "code_0", "row_error", "worst_column"]
    assert codes["id"].tolist() == ["'=1+1", "007", "a,b"]
    np.testing.assert_allclose(codes["row_error"], model.row_errors(frame(3), width=1), atol=1e-5)
    assert cli("decode model codes.csv --out rows.parquet --json").json["latent_dim"] == 1
    assert read("rows.parquet")["id"].tolist() == ["=1+1", "007", "a,b"]


def test_the_code_for_missing_is_remembered_and_the_rows_that_remain_are_numbered(cli):
    x = surface()
    x[1, 2] = -9999
    np.savetxt("x.txt", x)
    cli("train x.txt --latent 2 --network pca --missing-value -9999 --out model")
    assert "Left out 1 of 300 rows" in cli("encode model x.txt --out codes.csv").err
    assert read("codes.csv")["source_row"].tolist() == [0, *range(2, 300)]


def test_source_row_counts_empty_rows(cli, model):
    rows = frame(6)
    rows.iloc[[1, 5]] = rows.iloc[3, 0] = np.nan
    rows.to_csv("gaps.csv", index=False)
    assert "2 rows of empty cells" in cli("encode model gaps.csv --missing drop --out codes.csv").err
    assert read("codes.csv")["source_row"].tolist() == [0, 2, 4]


def test_long_identifiers_stay_exact_beside_a_null(cli, model):
    numbers = [2**62 + 1, None, 2**62 + 2]
    pq.write_table(pa.table({"key": numbers, **frame(3)}), "keys.parquet")
    cli("encode model keys.parquet --out codes.parquet")
    assert read("codes.parquet")["key"].tolist() == [str(number or "") for number in numbers]


def test_a_model_of_a_transposed_file_reads_later_files_either_way(cli):
    rows = frame().rename(index="s{}".format)
    rows.T.to_csv("turned.csv")
    rows.to_csv("upright.csv")
    cli("train turned.csv --transpose --test upright.csv --latent 2 --network pca --out model")
    cli("encode model turned.csv --out a.csv")
    cli("encode model upright.csv --out b.csv")
    assert read("a.csv").equals(read("b.csv")) and read("a.csv")["index"].tolist() == rows.index.tolist()


def test_a_model_keeps_reading_columns_that_would_now_be_left_out(cli):
    rows = frame().assign(PATIENTID=np.arange(300) * 7 % 300, time=np.arange(300) / 10)
    Autoencoder(network="pca").fit(rows).save("model")
    rows.to_csv("all.csv", index=False)
    written = cli("encode model all.csv --out codes.csv --json").json
    assert (written["columns"], written["ignored"]) == (7, [])


def test_what_an_array_cannot_hold_is_named(cli, model):
    assert "'id', 'site'" in cli("encode model data.csv --out codes.npy").err


def test_wrong_inputs_and_existing_files_are_refused(cli, model):
    frame().drop(columns="heat").to_csv("short.csv", index=False)
    assert cli("encode model short.csv --out codes.csv").refused("'heat'")
    assert cli("encode model data.csv --latent 3 --out codes.csv").refused("from 1 to 2")
    assert cli("decode model data.csv --out codes.csv").refused("up to 2")
    assert cli("encode . data.csv --out codes.csv").refused("no model.json")
    assert not Path("codes.csv").exists()
    assert cli("encode model data.csv --out short.csv").refused("--force")
    assert cli("encode model data.csv --out short.csv --force").status == 0
    assert "code_0" in read("short.csv")
