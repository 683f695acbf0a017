"""Arrow's IPC file, which is Feather, and its stream, as Hugging Face caches it. Whole or in parts."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from aebound._util.wording import first_line
from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.table import Parts, Table
from aebound.data.read.tables.frames import frame_table, joined, part_table
from aebound.errors import InputError

_FILE_START = b"ARROW1\0\0"
_STREAM_END = b"\xff\xff\xff\xff\0\0\0\0"


class _Size(NamedTuple):
    rows: int
    cells: int
    unpacked: int


def read(path: Path, options: ReadOptions) -> Table:
    with _mapped(path) as content:
        sizes = _measure(content)
        limits.check_bytes(sum(max(8 * size.cells, size.unpacked) for size in sizes))
        if not (batches := list(_batches(content))):
            raise InputError("The file holds no rows.")
        return frame_table(pa.Table.from_batches(batches), options)


def open_parts(path: Path, options: ReadOptions) -> Parts:
    with _mapped(path) as content:
        sizes = _measure(content)
        # A batch is unpacked whole, whereas a plain one stays on the disk.
        limits.check_bytes(max((size.unpacked for size in sizes), default=0))
    unspread: set[str] = set()

    def tables(rows: range, most: int) -> Iterator[Table]:
        with _mapped(path) as content:
            for part in joined(_slices(content, rows, most), most):
                yield part_table(part, options, unspread)

    size = sum(max(4 * each.cells, each.unpacked) for each in sizes)
    return Parts(path, sum(each.rows for each in sizes), size, tables)


@contextmanager
def _mapped(path: Path) -> Iterator[pa.Buffer]:
    try:
        with pa.memory_map(str(path)) as file:
            yield file.read_buffer()
    except InputError:
        raise
    except (pa.ArrowException, OSError, struct.error, ValueError) as error:
        raise InputError(f"The Arrow file is truncated or damaged: {first_line(error)}.") from error


def _is_file(content: pa.Buffer) -> bool:
    return bool(content[: len(_FILE_START)] == _FILE_START)


def _batches(content: pa.Buffer) -> Iterator[pa.RecordBatch]:
    if _is_file(content):
        file = pa.ipc.open_file(content)
        batches = map(file.get_batch, range(file.num_record_batches))
    else:
        batches = pa.ipc.open_stream(content)
    for batch in batches:
        batch.validate(full=True)  # Arrow trusts a file's offsets, and a wrong one would crash it.
        yield batch


def _slices(content: pa.Buffer, rows: range, most: int) -> Iterator[pa.RecordBatch]:
    start = 0
    for batch in _batches(content):
        wanted = range(max(0, rows.start - start), min(len(batch), rows.stop - start))
        yield from (batch[first : min(first + most, wanted.stop)] for first in wanted[::most])
        if (start := start + len(batch)) >= rows.stop:
            return


def _measure(content: pa.Buffer) -> list[_Size]:
    """The size of each batch and dictionary, from their headers."""
    if _is_file(content):
        limits.check_columns(len(pa.ipc.open_file(content).schema))
        # The footer lists them: dictionaries in its field 2, and batches in its field 3.
        end = content.size - len(b"ARROW1") - 4
        footer = content[end - _read(content, "<i", end) : end]
        root = _read(footer, "<I", 0)
        starts = [start for index in (2, 3) for start in _structs(footer, root, index, 3)[:, 0].tolist()]
        messages = [pa.ipc.read_message(content[start:]) for start in starts]
    else:
        limits.check_columns(len(pa.ipc.open_stream(content).schema))
        messages = list(pa.ipc.MessageReader.open_stream(content))[1:]
        if content[-len(_STREAM_END) :] != _STREAM_END:
            raise InputError(
                "The Arrow stream has no end mark. It is truncated, or its writer was not closed."
            )
    sizes = list(map(_size, messages))
    limits.check_expansion(content.size, sum(max(size.cells, size.unpacked) for size in sizes))
    return sizes


def _size(message: pa.ipc.Message) -> _Size:
    """pyarrow tells a batch's size only by unpacking it, so this follows Arrow's Message.fbs."""
    header = message.metadata
    batch = _follow(header, _field(header, _read(header, "<I", 0), 2))
    if is_dictionary := message.type == "dictionary":
        batch = _follow(header, _field(header, batch, 1))
    lengths = _structs(header, batch, 1, 2)[:, 0].tolist()
    buffers = _structs(header, batch, 2, 2).tolist() if _field(header, batch, 3) else []
    # A compressed buffer starts with its full length.
    unpacked = sum(max(0, _read(message.body, "<q", start)) for start, length in buffers if length)
    if min(lengths, default=0) < 0:
        raise ValueError("a column has a negative length")
    return _Size(0 if is_dictionary or not lengths else lengths[0], sum(lengths), unpacked)


def _read(buffer: pa.Buffer, kind: str, position: int) -> int:
    return int(struct.unpack_from(kind, buffer, position)[0])


def _field(buffer: pa.Buffer, table: int, index: int) -> int:
    """Where a field of a FlatBuffers table stands, or 0 if it is absent."""
    listing, entry = table - _read(buffer, "<i", table), 4 + 2 * index
    offset = _read(buffer, "<H", listing + entry) if entry < _read(buffer, "<H", listing) else 0
    return offset and table + offset


def _follow(buffer: pa.Buffer, position: int) -> int:
    return position + _read(buffer, "<I", position)


def _structs(buffer: pa.Buffer, table: int, index: int, width: int) -> np.ndarray:
    """A field that lists structs, each as long as `width` 64-bit numbers."""
    if not (field := _field(buffer, table, index)):
        return np.zeros((0, width), np.int64)
    start = _follow(buffer, field)
    return np.frombuffer(buffer, "<i8", width * _read(buffer, "<I", start), start + 4).reshape(-1, width)
