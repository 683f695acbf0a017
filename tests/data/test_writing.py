import csv

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from aebound.data import read_data, write_table
from aebound.errors import InputError

CODES = np.random.default_rng(0).normal(size=(5, 2)).astype(np.float32)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "npy"])
@pytest.mark.parametrize("columns", [None, ("0.5", "-0.25")])
def test_written_values_read_back(tmp_path, suffix, columns):
    write_table(path := tmp_path / "new" / f"codes.{suffix}", CODES, columns)
    dataset = read_data(path)
    assert_array_equal(dataset.values.astype(np.float32), CODES)
    assert dataset.columns == (None if suffix == "npy" else columns or ("column 0", "column 1"))


def test_no_cell_is_a_formula(tmp_path):
    identifiers = ["=1+1", "@SUM(A1)", "-2+3", "007", "-1"]
    write_table(path := tmp_path / "codes.csv", CODES, ["+a", "z"], pd.DataFrame({"=id": identifiers}))
    rows = list(csv.reader(path.read_text().splitlines()))
    assert rows[0] == ["'=id", "'+a", "z"]
    assert [row[0] for row in rows[1:]] == ["'=1+1", "'@SUM(A1)", "'-2+3", "007", "-1"]
    assert read_data(path).extras["=id"].tolist() == identifiers


def test_identifier_named_like_a_feature_is_not_lost(tmp_path):
    write_table(path := tmp_path / "codes.csv", CODES, ["z0", "z1"], pd.DataFrame({"z0": list("abcde")}))
    dataset = read_data(path)
    assert (dataset.columns, dataset.ignored) == (("z0", "z1"), ("z0 (input)",))


def test_unusable_paths(tmp_path):
    with pytest.raises(InputError, match=r"must end in .csv"):
        write_table(tmp_path / "codes.docx", CODES)
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot be written"):
        write_table(tmp_path / "file" / "codes.csv", CODES)
