"""The serialised examples in the files of a prepared TFDS data set."""

import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from aebound.errors import InputError

_RECORDS_AT_ONCE = 256


def read_records(info: Any, files: list[Any]) -> Iterator[bytes]:
    """TFDS's own data source ignores a slice of Parquet files, and needs TensorFlow for TFRecord."""
    kind = getattr(info.file_format, "value", "tfrecord")
    if kind not in _READERS:
        raise InputError(f"It is stored as {kind}, which is not read. Prepare it with file_format='parquet'.")
    for file in files:
        count = 0
        for record in islice(_READERS[kind](file.filename), file.skip, file.skip + file.take):
            count += 1
            yield record
        if count < file.take:
            raise EOFError(f"{Path(file.filename).name} is cut short")


def _parquet_records(path: str) -> Iterator[bytes]:
    import pyarrow.parquet as pq  # noqa: PLC0415

    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(_RECORDS_AT_ONCE):
            yield from batch.column(0).to_pylist()


def _array_records(path: str) -> Iterator[bytes]:
    from array_record.python.array_record_module import ArrayRecordReader  # noqa: PLC0415

    reader = ArrayRecordReader(path)
    try:
        count = reader.num_records()
        for start in range(0, count, _RECORDS_AT_ONCE):
            yield from reader.read(start, min(start + _RECORDS_AT_ONCE, count))
    finally:
        reader.close()


def _tf_records(path: str) -> Iterator[bytes]:
    """Each record has its length and a checksum before it, and a checksum after it."""
    size = Path(path).stat().st_size
    with Path(path).open("rb") as file:
        while header := file.read(12):
            if file.tell() + (length := struct.unpack("<QI", header)[0]) + 4 > size:
                return
            yield file.read(length + 4)[:-4]


_READERS = {"parquet": _parquet_records, "array_record": _array_records, "tfrecord": _tf_records}
