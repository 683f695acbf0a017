import gzip
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from aebound.data import limits, read_data
from aebound.data.read import table
from aebound.errors import InputError

X = np.random.default_rng(0).normal(size=(20, 14)).round(4)
FRAME = pd.DataFrame(X[:, :3], columns=list("abc"))
RECORDS = [
    {"id": 2**62 + i, "meta": {"stars": i % 3 + 0.5}, "text": f"é {i}", "embedding": row}
    for i, row in enumerate(X.tolist())
]


def lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


EMBEDDINGS = {
    "lines": lines(RECORDS),
    "from Windows": "\ufeff" + lines(RECORDS).replace("\n", "\r\n\r\n"),
    "gzip": gzip.compress(lines(RECORDS).encode()),
    "list": json.dumps(RECORDS, indent=1),
    "as jq prints": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped": json.dumps({"object": "list", "data": RECORDS, "usage": {"tokens": 7}}),
    "by field": json.dumps({name: [record[name] for record in RECORDS] for name in RECORDS[0]}),
    "by id": json.dumps({f"doc {i}": record for i, record in enumerate(RECORDS)}),
    "numbers in quotes": lines(r | {"embedding": list(map(str, r["embedding"]))} for r in RECORDS),
    "half a character": lines(record | {"title": "\ud83d"} for record in RECORDS),
    "vectors as text": lines(record | {"embedding": str(record["embedding"])} for record in RECORDS),
}


@pytest.mark.parametrize("content", EMBEDDINGS.values(), ids=EMBEDDINGS)
def test_the_vector_is_the_features_and_the_other_fields_are_carried(read, content):
    dataset = read(content)
    assert_array_equal(dataset.values, X)
    assert dataset.columns[-1] == "embedding[13]"
    assert dataset.extras[["id", "text"]].iloc[1].tolist() == [str(2**62 + 1), "é 1"]


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table", "values"])
@pytest.mark.parametrize(
    "frame",
    [FRAME, FRAME[:2], FRAME.set_axis([f"s{i}" for i in range(20)]), FRAME.assign(n="x"), FRAME[::-2]],
    ids=["plain", "short", "named rows", "with text", "thinned"],
)
def test_pandas_orients(read, frame, orient):
    dataset = read(frame.to_json(orient=orient))
    assert_array_equal(dataset.values, frame[list("abc")])
    assert orient == "values" or dataset.columns == ("a", "b", "c")


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(X.tolist()),
        json.dumps(X.tolist(), indent=2),
        json.dumps(X.reshape(20, 2, 7).tolist()),
        lines(X.tolist()),
        json.dumps({"embeddings": X.tolist()}),
        json.dumps({"X": X.tolist(), "y": [0, 1] * 10}),
        json.dumps([list("abcdefghijklmn"), *X.tolist()]),
        pd.DataFrame(X).to_json(),
    ],
    ids=range(8),
)
def test_arrays_of_arrays(read, content):
    assert_array_equal(read(content).values, X)


def test_keys_that_could_name_rows_or_columns_stop_the_run(read):
    content = json.dumps({f"w{i}": row for i, row in enumerate(X.tolist())})
    with pytest.raises(InputError, match="could name the columns or the rows"):
        read(content)
    assert_array_equal(read(content, transpose=False).values, X)
    assert_array_equal(read(content, transpose=True).values, X.T)


def test_lines_above_the_json_can_be_skipped(read):
    for content in (lines(RECORDS), json.dumps(RECORDS)):
        assert_array_equal(read("# saved in May\n" + content, skip_rows=1).values, X)


def test_whole_numbers_at_the_top_of_a_streamed_file_do_not_round_the_rest(saved, monkeypatch):
    monkeypatch.setattr(limits, "STREAMED_BYTES", 100)
    monkeypatch.setattr(table, "_MOST_PART_ROWS", 5)
    streamed = read_data(saved(lines([[0] * 14] * 5 + X.tolist())), stream=True)
    assert_array_equal(streamed.values[5:], X)


def test_a_title_in_brackets_is_no_json(read):
    assert_array_equal(read("[2024]\n" + FRAME.to_csv(index=False)).values, FRAME)


def test_several_tables_need_a_key(read):
    content = json.dumps({"train": X.tolist(), "test": (2 * X).tolist()})
    with pytest.raises(InputError, match=r"'train', 'test'.*key="):
        read(content)
    assert_array_equal(read(content, key="test").values, 2 * X)


def test_nested_fields_are_columns_and_can_be_dropped_together(read):
    content = lines({"a": a, "s": {"b": b, "t": {"c": c}}} for a, b, c in FRAME.to_numpy().tolist())
    assert read(content).columns == ("a", "s.b", "s.t.c")
    assert read(content, drop="s").columns == ("a",)


def test_gaps_are_missing_and_long_numbers_stay_exact(read):
    rows = [*RECORDS[:3], {"embedding": None}, {"embedding": [np.nan, *X[0, 1:]]}, {"embedding": [None] * 14}]
    with pytest.raises(InputError, match=r"29 missing values.*line 4"):
        read(lines(rows))
    dataset = read(lines(rows), missing="drop")
    assert dataset.extras["id"].tolist() == [str(2**62 + i) for i in range(3)]


BROKEN = {
    "cut lines": (lines(RECORDS)[:-20], "truncated or damaged at line 20"),
    "cut list": (json.dumps(RECORDS)[:-20], "truncated or damaged at line 1"),
    "short vector": (lines([*RECORDS, {"embedding": [1.5]}]), "line 21 .* has 1 value, where others have 14"),
    "word for a vector": (lines([*RECORDS, {"embedding": "timeout"}]), "line 21 .* not a vector"),
    "short row": (lines([[1, 2], [3]]), "line 2 is a list of 1"),
    "under a comment": ("// saved in May\n" + json.dumps(RECORDS), "JSON starts on line 2.*skip_rows=1"),
    "cut at the top": (lines(RECORDS)[30:], "JSON starts on line 2"),
    "empty": ("[]", "no rows"),
    "deep": (2 * ('{"a":' * 50 + "1" + "}" * 50 + "\n"), "32 levels"),
    "very deep": ("[" * 10**5, "JSON"),
}


@pytest.mark.parametrize("content, message", BROKEN.values(), ids=BROKEN)
def test_broken_files(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    "content",
    [json.dumps([[]] * 20_000), lines({f"k{i}": 1} for i in range(500))],
    ids=["empty lists", "distinct fields"],
)
def test_small_files_that_take_much_memory_are_refused(read, monkeypatch, content):
    monkeypatch.setattr(limits, "memory_budget", lambda: 2**20)
    with pytest.raises(InputError, match="half of this machine's memory"):
        read(content)
