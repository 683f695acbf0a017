"""Where readers meet gzip, writers and a model's memory of its first file."""

import gzip
import json

import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse

from aebound.data import ReadOptions, Schema, limits, read_data, read_matching, table_writer
from aebound.errors import InputError
from tests.data.matrices import annotated, counts, save_hdf5

X = counts()
CODES = np.int8([[-127, 5], [0, 127], [3, -4]])
NAMES = ["code_0", "code_1"]
SAVERS = {
    "a.npz": lambda path: np.savez(path, rows=X),
    "a.mat": lambda path: io.savemat(path, {"rows": X}),
    "a.h5": lambda path: save_hdf5(path, rows=X),
    "a.parquet": lambda path: pd.DataFrame({"v": list(X)}).to_parquet(path),
    "a.json": lambda path: path.write_text(json.dumps({"rows": X.tolist(), "units": ["m"]})),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_later_file_may_be_gzipped_and_lack_the_key(tmp_path, saved, name):
    first = save_hdf5(tmp_path / "first.h5", spectra=X, dark=X + 1)
    schema = Schema.of(read_data(first, ReadOptions(key="spectra")))
    SAVERS[name](tmp_path / name)
    later = saved(gzip.compress((tmp_path / name).read_bytes()), "later.gz")
    for data in (schema.read(later), schema.read_held_out(later), *schema.read_parts(later)):
        assert_array_equal(data.values, X)
        assert name.endswith("parquet") or "'rows'" in data.notes[0]


def test_a_remembered_key_is_not_guessed_at(tmp_path):
    schema = Schema.of(read_data(annotated(X + 1, layers={"counts": X}), ReadOptions(key="counts")))
    for later in (annotated(X), save_hdf5(tmp_path / "a.h5", X=X, raw=X)):
        with pytest.raises(InputError, match="The training data was the array 'counts'"):
            schema.read(later)
        assert_array_equal(schema.read(later, ReadOptions(key="X")).values, X)


def test_a_gzipped_anndata_is_streamed(tmp_path, saved, monkeypatch):
    annotated(sparse.csr_array(X)).write_h5ad(tmp_path / "a.h5ad")
    monkeypatch.setattr(limits, "STREAMED_BYTES", 100)
    data = read_data(saved(gzip.compress((tmp_path / "a.h5ad").read_bytes())), stream=True)
    assert data.stream is not None
    assert_array_equal(data.values, X)


def test_hdf5_after_a_user_block(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w", userblock_size=2048) as file:
        file["X"] = X
    assert_array_equal(read_data(tmp_path / "a.h5").values, X)


@pytest.mark.parametrize("suffix", ["npy", "parquet", "feather", "h5", "h5ad"])
def test_int8_codes_keep_their_type(tmp_path, suffix):
    with table_writer(path := tmp_path / f"a.{suffix}", NAMES, holds_codes=True) as add_rows:
        add_rows(CODES, pd.DataFrame({"id": ["007", "1", "2"]}), {"row_error": np.float32([0.5, 1, 2])})
    assert_array_equal(read_matching(path, NAMES, 2).values, CODES, strict=True)


def test_int8_codes_cannot_leave_gaps_in_an_anndata(tmp_path):
    annotated(X).write_h5ad(source := tmp_path / "a.h5ad")
    extras = pd.DataFrame({"source_row": [0, 2, 3], "obs_names": ["cell0", "cell2", "cell3"]})
    writer = table_writer(tmp_path / "b.h5ad", NAMES, holds_codes=True, source=source)
    with pytest.raises(InputError, match="int8 has no NaN"), writer as add_rows:
        add_rows(CODES, extras)
    assert list(tmp_path.iterdir()) == [source]


def test_a_gene_that_is_dropped_by_name_is_carried():
    data = read_data(annotated(X), ReadOptions(columns="g2,g3,g4", drop=["g3"]))
    assert list(data.extras) == ["obs_names", "donor", "depth", "g3"]
    assert_array_equal(data.extras["g3"].astype(float), X[:, 3])


@pytest.mark.parametrize("width", [2, 14])
def test_vectors_as_r_prints_them(read, width):
    rows = np.random.default_rng(0).normal(size=(9, width))
    cells = [f"c({', '.join(map(str, row))})" for row in rows]
    assert_array_equal(read(pd.DataFrame({"name": "a", "v": cells}).to_csv(index=False)).values, rows)
