"""The same rows in each format that embeddings come in: whole, in parts, and through a pipe."""

import gzip
import io
import json
import os
import sys
import threading

import ml_dtypes
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import save

from aebound.data import Schema, limits, read_data
from aebound.data.read import table
from aebound.errors import InputError

# Even bfloat16 holds these exactly.
X = (np.random.default_rng(0).integers(-100, 100, (90, 16)) / 64).astype(np.float32)
NAMES = [f"w{i}" for i in range(len(X))]
# The lists of tokens differ in length, but not within the last rows.
TABLE = pa.table({"name": NAMES, "v": list(X), "tokens": [[0.5] * (i % 3 * (i < 60) + 1) for i in range(90)]})


def arrow(columns, writer=pa.ipc.new_file, compression=None):
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with writer(file := io.BytesIO(), columns.schema, options=options) as opened:
        opened.write_table(columns, max(35, len(columns) // 3))
    return file.getvalue()


def parquet():
    pq.write_table(TABLE, file := io.BytesIO())
    return file.getvalue()


GLOVE = "".join(f"{name} {' '.join(map(str, row))}\n" for name, row in zip(NAMES, X.tolist(), strict=True))
FILES = {
    "jsonl": "".join(json.dumps(row) + "\n" for row in TABLE.to_pylist()).encode(),
    "parquet": parquet(),
    "feather": arrow(TABLE),
    "zstd feather": arrow(TABLE.set_column(0, "name", TABLE["name"].dictionary_encode()), compression="zstd"),
    "arrow stream": arrow(TABLE, pa.ipc.new_stream),
    "safetensors": save({"v": X}),
    "bfloat16": save({"v": X.astype(ml_dtypes.bfloat16), "ids": np.arange(90)}),
    "word2vec": f"90 16\n{GLOVE}".encode(),
    "glove": GLOVE.encode(),
}
each_file = pytest.mark.parametrize("content", FILES.values(), ids=FILES)


@each_file
def test_a_model_of_one_format_reads_the_same_rows_from_any_other(saved, content):
    first = read_data(saved(content))
    assert_array_equal(first.values, X)
    for other in FILES.values():
        assert_array_equal(Schema.of(first).read(saved(other)).values, X)


@each_file
def test_large_files_stream(saved, content, monkeypatch):
    schema = Schema.of(whole := read_data(path := saved(content)))
    monkeypatch.setattr(limits, "STREAMED_BYTES", 1000)
    monkeypatch.setattr(table, "_MOST_PART_ROWS", 25)
    streamed = read_data(path, stream=True)
    assert (streamed.columns, streamed.ignored) == (whole.columns, whole.ignored)
    assert_array_equal(streamed.stream.stored.read([0], 90)[0]["values"], X)
    parts = list(schema.read_parts(path))
    assert len(parts) >= 4
    assert_array_equal(np.concatenate([part.values for part in parts]), X)


@each_file
def test_cut_files_get_one_line(read, content):
    for kept in (len(content) // 2 + 3, len(content) - 20):
        with pytest.raises(InputError, match=r"\A.*(truncated|damaged).*\Z"):
            read(content[:kept])


@each_file
def test_files_beyond_the_memory_are_refused(read, content, monkeypatch):
    monkeypatch.setattr(limits, "memory_budget", lambda: 5000)
    with pytest.raises(InputError, match="half of this machine's memory"):
        read(content)


@pytest.mark.parametrize("name", ["feather", "safetensors", "word2vec"])
def test_gzip(read, name):
    assert_array_equal(read(gzip.compress(FILES[name])).values, X)


def test_feather_that_expands_too_far_is_refused_before_it_is_unpacked(read, monkeypatch):
    content = arrow(pa.table({"text": ["a" * 2**22]}), compression="zstd")
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="would unpack"):
        read(content)


def test_several_tensors_need_a_key(read):
    content = save({"queries": X, "passages": 2 * X})
    with pytest.raises(InputError, match=r"'passages', 'queries'.*key="):
        read(content)
    assert_array_equal(read(content, key="passages").values, 2 * X)


def pipe_in(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))


@each_file
def test_standard_input(content, monkeypatch):
    pipe_in(monkeypatch, content)
    schema = Schema.of(read_data("-", stream=True))
    pipe_in(monkeypatch, content)
    assert_array_equal(next(schema.read_parts("-")).values, X)
    with pytest.raises(InputError, match="Standard input: Nothing arrived"):
        read_data("-")


def test_messages_name_standard_input_and_it_has_a_limit(monkeypatch):
    pipe_in(monkeypatch, b"[1,")
    with pytest.raises(InputError, match=r"^Standard input: The JSON"):
        read_data("-")
    pipe_in(monkeypatch, FILES["glove"])
    monkeypatch.setattr(limits, "memory_budget", lambda: 100)
    with pytest.raises(InputError, match="A pipe may bring"):
        read_data("-")


def test_a_named_pipe_gives_new_rows_each_time(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    for rows in (X, 2 * X):
        writer = threading.Thread(target=pipe.write_bytes, args=[save({"v": rows})], daemon=True)
        writer.start()
        assert_array_equal(read_data(pipe).values, rows)
        writer.join()
