import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal

from aebound.data import ReadOptions, Schema, read_data
from aebound.errors import InputError

X = np.random.default_rng(0).normal(size=(9, 40)).round(3)
BESIDE = pd.DataFrame({"text": [f"note, {i}" for i in range(9)], "price": X[::-1, 0]})
SPELLINGS = {
    "list": lambda row: str(row.tolist()),
    "pgvector": lambda row: str(row.tolist()).replace(" ", ""),
    "postgres": lambda row: "{" + ",".join(map(str, row)) + "}",
    "numpy print": str,
    "numpy repr": lambda row: repr(row.astype(np.float32)),
    "numpy scalars": lambda row: str(list(row)),
    "matrix": lambda row: str(row.reshape(4, 10)),
    "in quotes": lambda row: str(list(map(str, row))),
    "tuple": lambda row: str(tuple(row.tolist())),
    "no brackets": lambda row: " ".join(map(str, row)),
}


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_vectors_in_a_cell_of_text(read, spell):
    frame = BESIDE.assign(v=list(map(spell, X)))
    for dataset in (read(frame.to_csv(index=False)), read(frame.to_parquet())):
        assert_array_equal(dataset.values, X)
        assert (dataset.columns[0], dataset.ignored) == ("v[0]", ("text", "price"))


@pytest.mark.parametrize("spelling", ["pgvector", "numpy print"])
@pytest.mark.parametrize("columns", [["v"], ["text", "v"]])
@pytest.mark.parametrize("layout", [{"sep": ","}, {"sep": "\t"}, {"sep": ";"}, {"header": False}], ids=str)
def test_a_vector_does_not_hide_the_separator_or_the_header(read, spelling, columns, layout):
    frame = BESIDE.assign(v=list(map(SPELLINGS[spelling], X)))[columns]
    assert_array_equal(read(frame.to_csv(index=False, **layout)).values, X)


def test_vectors_without_quotes(read):
    assert_array_equal(read("n,v\n" + "".join(f"a{i},{x.tolist()}\n" for i, x in enumerate(X))).values, X)
    assert_array_equal(read("".join(f"{x}\n" for x in X)).values, X)


@pytest.mark.parametrize(
    "cell, message",
    [
        (str(np.arange(2000.0)), r"printed with '\.\.\.'"),
        ("[1.5, 2.5, 3", "cut short"),
        ("[1.5, oops]", "holds 'oops'"),
        ("[1.5, 2.5]", "differ in length"),
    ],
    ids=["elided", "cut", "word", "short"],
)
def test_a_damaged_vector_stops_the_run_unless_it_is_dropped(read, cell, message):
    content = BESIDE.assign(v=[*(str(row.tolist()) for row in X[:8]), cell]).to_csv(index=False)
    with pytest.raises(InputError, match=rf"(?=.*row 9 \(line 10).*{message}"):
        read(content)
    assert read(content, drop="v").columns == ("price",)


def test_vectors_that_are_all_elided_are_refused(read):
    with pytest.raises(InputError, match="printed with"):
        read(BESIDE.assign(v=[np.resize(row, 1536) for row in X]).to_csv(index=False))


def test_missing_vectors_and_entries(read):
    cells = ["", str([None, *X[1, 1:].tolist()]), *(str(row.tolist()) for row in X[2:])]
    assert_array_equal(read(BESIDE.assign(v=cells).to_csv(index=False), missing="drop").values, X[2:])


@pytest.mark.parametrize(
    "cells", [["[1, 2]", "[3]", "[]"], ["(0, 5]"] * 3, ["[0, 5)"] * 3, ["[12]"] * 3, ["[10 kg]"] * 3]
)
def test_tags_intervals_and_footnotes_stay_text(read, cells):
    assert read(BESIDE.assign(v=cells * 3).to_csv(index=False)).columns == ("price",)


def test_a_vector_is_chosen_and_dropped_by_its_name(read):
    content = parquet(a=X[:, 0], v=list(X), w=list(X[:, :2]))
    assert_array_equal(read(content, columns="v").values, X)
    assert read(content, columns="w,a").columns == ("w[0]", "w[1]", "a")
    assert read(content, columns="v[3]").columns == ("v[3]",)
    dataset = read(content, drop="v")
    assert (dataset.columns, dataset.ignored) == (("a", "w[0]", "w[1]"), ("v",))


def test_the_fields_of_a_struct_are_columns(read):
    assert read(parquet(s=[{"a": a, "t": {"v": v}} for a, *v in X[:, :3]])).columns == (
        "s.a",
        "s.t.v[0]",
        "s.t.v[1]",
    )


def test_a_model_refuses_longer_vectors_than_it_was_trained_on(read, saved):
    schema = Schema.of(read(parquet(v=list(X[:, :16]))))
    with pytest.raises(InputError, match="longer than the model's, which have 16"):
        schema.read(saved(parquet(v=list(X))))
    schema = Schema.of(read(parquet(v=list(X)), columns="0-15"))
    assert_array_equal(schema.read(saved(parquet(v=list(X)))).values, X[:, :16])


def test_ragged_and_binary_columns_do_not_block_the_file(read):
    odd = {"ragged": [[0.5] * i for i in range(9)], "blob": [bytes([255, i]) for i in range(9)]}
    dataset = read(parquet(a=X[:, 0], **odd), drop="ragged")
    assert dataset.extras.iloc[2].tolist() == ["[0.5,0.5]", "0xff02"]
    assert_array_equal(read(parquet(v=list(X), **odd)).values, X)
    with pytest.raises(InputError, match=r"'ragged' holds vectors that differ in length.*drop='ragged'"):
        read(parquet(a=X[:, 0], **odd))


@pytest.mark.parametrize(
    "column",
    [
        pa.array(list(X), pa.list_(pa.float64())),
        pa.array(list(X), pa.large_list(pa.float64())),
        pa.array(list(X), pa.list_(pa.float64(), 40)),
        pa.array(X.reshape(9, 4, 10).tolist()),
        pa.array(X.astype(str).tolist()),
        pa.FixedShapeTensorArray.from_numpy_ndarray(X.reshape(9, 4, 10)),
    ],
    ids=lambda column: str(column.type)[:16],
)
def test_arrow_backed_lists(read, column):
    others = {"kind": pa.array(["a"] * 9).dictionary_encode(), "words": pa.array([["a", "b"]] * 9)}
    others |= {"blob": pa.array([b"\xff"] * 9), "source": pa.array([{"path": "a", "bytes": b"\xff"}] * 9)}
    frame = pa.table({"v": column, **others}).to_pandas(types_mapper=pd.ArrowDtype)
    assert_array_equal(read(frame.to_parquet()).values, X)
    assert_array_equal(read_data(frame, ReadOptions(drop="kind")).values, X)
