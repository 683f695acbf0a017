import json
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
import python_calamine
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse

from aebound import Autoencoder, ReadOptions, load
from aebound.data import read_data, table_writer, write_table
from aebound.data.write import xlsx
from aebound.errors import InputError
from tests.data.matrices import annotated, counts

TEXTS = ["=1+1", "007", "'@a", "<r>x</r>", "_x0041_", "{=A1}"]


def sheet_rows(path):
    return python_calamine.load_workbook(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def from_frame(frame):
    return frame[["code_0", "code_1"]].to_numpy(), list(frame["id"]), list(frame["flag"])


def from_hdf5(path):
    with h5py.File(path) as file:
        return file["codes"][:], list(file["id"].asstr()), list(file["flag"])


def from_matlab(path):
    saved = io.loadmat(path, squeeze_me=True)
    return saved["codes"], list(saved["id"]), list(saved["flag"])


def from_anndata(path):
    saved = anndata.read_h5ad(path)
    return saved.obsm["X_aebound"], list(saved.obs["id"]), list(saved.obs["flag"])


READERS = {
    "parquet": lambda path: from_frame(pd.read_parquet(path)),
    "feather": lambda path: from_frame(pd.read_feather(path)),
    "jsonl": lambda path: from_frame(pd.DataFrame(map(json.loads, path.read_text().splitlines()))),
    "xlsx": lambda path: from_frame(pd.DataFrame(sheet_rows(path)[1:], columns=sheet_rows(path)[0])),
    "mat": from_matlab,
    "h5": from_hdf5,
    "h5ad": from_anndata,
}


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
@pytest.mark.parametrize("suffix", READERS)
def test_other_programs_read_the_parts_back(tmp_path, suffix, dtype):
    codes, flags = np.random.default_rng(0).uniform(-100, 100, (6, 2)).astype(dtype), np.arange(6) > 3
    with table_writer(path := tmp_path / f"a.{suffix}", ["code_0", "code_1"], holds_codes=True) as add_rows:
        for part in (slice(4), slice(4, 6)):
            add_rows(codes[part], pd.DataFrame({"id": TEXTS[part]}), {"flag": flags[part]})
    found, *others = READERS[suffix](path)
    assert others == [TEXTS, flags.tolist()]
    assert_array_equal(found.astype(dtype), codes)
    if suffix not in ("jsonl", "xlsx") and (suffix, dtype) != ("mat", np.float16):
        assert found.dtype == dtype


@pytest.mark.parametrize("suffix", ["h5", "h5ad", "xlsx"])
def test_a_failed_write_leaves_nothing(tmp_path, suffix):
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match="Cannot be written: File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, before[1]))
        try:
            write_table(tmp_path / f"a.{suffix}", counts(2000), extras=pd.DataFrame({"id": ["a"] * 2000}))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(tmp_path.iterdir())


def test_word2vec(tmp_path):
    codes = np.float32([[0.1, 1], [0.25, 0]])
    write_table(path := tmp_path / "a.vec", codes, extras=pd.DataFrame({"word": ['"', "été"]}))
    assert path.read_text("utf-8") == '2 2\n" 0.1 1\nété 0.25 0\n'
    with pytest.raises(InputError, match="'word' holds 'New York'"):
        write_table(path, codes, extras=pd.DataFrame({"word": ["a", "New York"]}))


def test_a_sheet_gives_its_text_back_and_keeps_its_limits(tmp_path, monkeypatch):
    write_table(path := tmp_path / "a.xlsx", counts(6, 2), ["0.5", "-2"], pd.DataFrame({"=id": TEXTS}))
    assert (read_data(path).columns, read_data(path).extras["=id"].tolist()) == (("0.5", "-2"), TEXTS)
    monkeypatch.setattr(xlsx, "_fill", None)
    for shape, text in [((2**20, 1), None), ((1, 2**14 + 1), None), ((1, 1), "a" * 2**15)]:
        with pytest.raises(InputError, match="A sheet holds at most"):
            write_table(path, np.zeros(shape), extras=text and pd.DataFrame({"id": [text]}))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("size", [1, 2])
def test_codes_decode_alike_from_each_format(cli, size):
    model = Autoencoder(size, network="pca").fit("data.csv")
    model.save("model")
    expected = model.inverse_transform(model.transform("data.csv"))
    for suffix in ("xlsx", "mat", "h5", "h5ad"):
        assert cli(f"encode model data.csv --errors --out codes.{suffix} --json").json
        assert cli(f"decode model codes.{suffix} --out rows.{suffix} --json").json
        rows = read_data(f"rows.{suffix}", ReadOptions(drop="row_error"))
        assert rows.columns == model.columns_
        assert rows.extras["id"].iloc[-2] == "0001"
        assert_allclose(rows.values, expected, atol=1e-4)


def test_codes_go_into_a_copy_of_an_anndata(cli):
    rows = counts(100)
    rows[7, 1] = np.nan
    source = annotated(sparse.csr_array(rows), layers={"ones": np.ones_like(rows)}, uns={"title": "A"})
    source.obs["row_error"] = 5
    source.write_h5ad("cells.h5ad")
    before = Path("cells.h5ad").read_bytes()
    Autoencoder(2, network="pca").fit(source[8:]).save("model")
    assert cli("encode model cells.h5ad --out cells.h5ad --force").refused("is the file being read")
    assert cli("encode model cells.h5ad --out codes.h5ad --errors --missing drop --json").json
    assert Path("cells.h5ad").read_bytes() == before

    written, model = anndata.read_h5ad("codes.h5ad"), load("model")
    assert (written.uns["title"], written.layers["ones"].sum(), written.X.nnz) == ("A", 600, source.X.nnz)
    assert list(written.obs) == ["donor", "depth", "row_error (input)", "row_error", "worst_column"]
    pd.testing.assert_frame_equal(written.obs.iloc[:, :2], source.obs.iloc[:, :2])
    assert np.isnan(written.obsm["X_aebound"][7]).all()
    assert_allclose(written.obsm["X_aebound"][8:], model.transform(rows[8:]), atol=1e-6)
    assert_allclose(written.obs["row_error"][8:], model.row_errors(rows[8:]), rtol=1e-4)

    assert cli("decode model codes.h5ad --out rows.h5ad --missing drop --json").json
    decoded = anndata.read_h5ad("rows.h5ad")
    pd.testing.assert_frame_equal(decoded.obs, written.obs.drop("cell7"))
    assert list(decoded.var_names) == list(source.var_names)
    assert_allclose(decoded.X[7:], model.inverse_transform(model.transform(rows[8:])), atol=1e-4)
