"""Find the table among the lists and dictionaries that JSON gives."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from aebound._util.spelling import option, read_option
from aebound._util.wording import listing, quoted, row_phrase
from aebound.data import limits
from aebound.data.columns.measurements import SHORTEST_SERIES
from aebound.data.options import ReadOptions, RememberedKey
from aebound.data.read.table import Table, array_table
from aebound.data.read.tables.frames import frame_table
from aebound.data.read.tables.vectors import as_numbers
from aebound.errors import InputError

MOST_LEVELS = 32
_BYTES_PER_FIELD = 100
_BYTES_PER_CELL = 24
_ROW_LABEL = re.compile(r"\d+|\d{4}-\d\d-\d\d.*")


@dataclass
class Memory:
    """What the first part of a file settles for the others: its fields, and those that hold no vectors."""

    names: list[str] | None = None
    unspread: set[str] = field(default_factory=set)


def document_table(value: Any, options: ReadOptions, known: Sequence[str] | None) -> Table:
    """A list of rows, any of pandas' orients, or an object that wraps one of them."""
    if isinstance(value, dict) and options.key in value:
        value, options = value[options.key], replace(options, key=None)
    if not isinstance(value, dict):
        return rows_table(value if isinstance(value, list) else [], options)
    if isinstance(value.get("data"), list) and (table := _described_table(value, options)):
        return table
    nested = {name: each for name, each in value.items() if isinstance(each, list | dict) and each}
    deep = {name: each for name, each in nested.items() if _holds(each, list | dict)}
    # A file of JSON Lines may have only one.
    is_known = known and any(name.startswith((f"{key}[", f"{key}.")) for key in nested for name in known[:1])
    if not deep and (is_known or not nested or any(map(_is_scalar, value.values()))):
        return rows_table([value], options)

    if len(nested) == 1:
        [(name, inner)] = nested.items()
        if deep and (isinstance(inner, list) or not all(map(_ROW_LABEL.fullmatch, inner))):
            return document_table(inner, options, known)
    lists = {name: each for name, each in nested.items() if isinstance(each, list)}
    if len(lists) > 1 and len(set(map(len, lists.values()))) == 1 and deep.keys() <= lists.keys():
        kinds = [type(each[0]) for each in deep.values()]
        if len(kinds) == len(set(kinds)):  # Two tables of one length are more likely two sets of rows.
            return _crossed_table(lists, options, known)
    if not lists and len(nested) == len(value) and not _are_tables(nested):
        return _crossed_table(nested, options, known)
    if len(deep) == 1 and (options.key is None or isinstance(options.key, RememberedKey)):
        [(name, inner)] = deep.items()
        table = document_table(inner, options, known)
        others = listing([other for other in nested if other != name])
        table.notes.append(f"Read {quoted(name)}, and not {others}. {read_option('key')} chooses another.")
        return table
    cause = "Several fields could be the data" if options.key is None else f"{option('key')} names no field"
    raise InputError(
        f"{cause}. Choose among {listing(list(deep or nested))} with {read_option('key', 'NAME')}."
    )


def rows_table(
    rows: list[Any], options: ReadOptions, lines: np.ndarray | None = None, memory: Memory | None = None
) -> Table:
    """Rows that are all objects, all lists, or all single values."""
    if not rows:
        raise InputError("The JSON holds no rows.")
    shapes = [_shape(row) for row in rows]
    if len(set(shapes)) > 1:
        odd = next(row for row, shape in enumerate(shapes) if shape != shapes[0])
        place = row_phrase(odd, None) if lines is None else f"line {lines[odd]}"
        raise InputError(f"The rows differ: the first is {shapes[0]}, but {place} is {shapes[odd]}.")
    if isinstance(rows[0], dict):
        memory = memory or Memory()
        return frame_table(_records_frame(rows, memory), options, memory.unspread, lines)
    if (array := as_numbers(rows)) is not None:
        return replace(array_table(array), lines=lines)
    if _is_scalar(rows[0]):
        return frame_table(pd.DataFrame({0: _column(rows)}, columns=pd.RangeIndex(1)), options, lines=lines)
    names, worded = None, [all(isinstance(cell, str) for cell in row) for row in rows[:2]]
    if options.has_header or (options.has_header is None and worded == [True, False]):
        names, rows, lines = rows[0], rows[1:], None if lines is None else lines[1:]
    return frame_table(_frame(names, list(zip(*rows, strict=True))), options, lines=lines)


def compact(row: Any) -> tuple[Any, int]:
    """A row with its fields on one level and its long vectors as arrays, and its rough size in bytes."""
    if not isinstance(row, dict):
        row = _as_array(row)
        return row, _size(row)
    row = {name: _as_array(cell) for name, cell in _flat(row).items()}
    return row, sum(map(_size, row.values()))


def _as_array(cell: Any) -> Any:
    array = as_numbers(cell) if type(cell) is list and len(cell) >= SHORTEST_SERIES else None
    return cell if array is None else array


def _size(cell: Any) -> int:
    if isinstance(cell, list | dict):
        return _BYTES_PER_FIELD * len(repr(cell)) // 4
    return _BYTES_PER_FIELD + (len(cell) if isinstance(cell, str) else getattr(cell, "nbytes", 0))


def _flat(record: dict[str, Any], prefix: str = "", level: int = 0) -> dict[str, Any]:
    if level == 0 and dict not in map(type, record.values()):
        return record
    if level > MOST_LEVELS:
        raise InputError(f"The JSON is nested over {MOST_LEVELS} levels deep, which is the limit.")
    flat: dict[str, Any] = {}
    for name, cell in record.items():
        flat |= _flat(cell, f"{prefix}{name}.", level + 1) if type(cell) is dict else {prefix + name: cell}
    return flat


def _records_frame(records: list[dict[str, Any]], memory: Memory) -> pd.DataFrame:
    records = list(map(_flat, records))
    names = list(dict.fromkeys(name for record in records for name in record))
    if memory.names is None:
        memory.names = names
    late = set(names).difference(memory.names)
    for record in records if late else ():
        if name := next((n for n in late & record.keys() if not isinstance(record[n], str | None)), None):
            raise InputError(
                f"The field {quoted(name)} is not in the first rows, from which a large file's columns are "
                "chosen. Move a row that has it to the top."
            )
    limits.check_shape((len(records), len(memory.names)), _BYTES_PER_CELL)
    return _frame(memory.names, [[record.get(name) for record in records] for name in memory.names])


def _frame(names: Sequence[Any] | None, columns: Sequence[Sequence[Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(map(_column, columns))))
    return frame.set_axis(pd.RangeIndex(len(columns)) if names is None else list(map(str, names)), axis=1)


def _column(cells: Sequence[Any]) -> Any:
    """Whole numbers with gaps stay objects, as pandas would round long ones to floats."""
    kinds = set(map(type, cells))
    if float in kinds and kinds <= {float, int, type(None)}:
        return np.array(cells, np.float64)
    if kinds in ({int}, {bool}) and (array := np.array(cells)).dtype.kind in "biu":
        return array
    return pd.Series(np.fromiter(cells, object, len(cells)), dtype=object)


def _described_table(value: dict[str, Any], options: ReadOptions) -> Table | None:
    """pandas' orients "split" and "table", which say where the names and the index are."""
    rows, names, schema = value["data"], value.get("columns"), value.get("schema")
    if isinstance(schema, dict) and rows and all(isinstance(row, dict) for row in rows):
        frame = _records_frame(rows, Memory())
        index = [name for name in schema.get("primaryKey") or () if name in frame]
        return frame_table(_indexed(frame.drop(columns=index), frame[index]), options)
    if not isinstance(names, list) or not rows or set(map(_shape, rows)) != {_shape(names)}:
        return None
    frame = _frame(None if names == list(range(len(names))) else names, list(zip(*rows, strict=True)))
    if isinstance(labels := value.get("index"), list) and len(labels) == len(rows):
        frame = _indexed(frame, _frame(["index"], [list(map(str, labels))]))
    return frame_table(frame, options)


def _indexed(frame: pd.DataFrame, index: pd.DataFrame) -> pd.DataFrame:
    """An index that only counts the rows is none."""
    counts = list(index) == ["index"] and list(map(str, index["index"])) == list(map(str, range(len(index))))
    return frame if index.empty or counts else frame.set_axis(index.set_index(list(index)).index)


def _crossed_table(outer: dict[str, Any], options: ReadOptions, known: Sequence[str] | None) -> Table:
    """An object of objects or of lists. Its keys name either the columns or the rows."""
    keys, inners = list(outer), list(outer.values())
    named = isinstance(inners[0], dict)
    inner_keys = list(dict.fromkeys(key for inner in inners for key in inner)) if named else None
    limits.check_bytes(len(keys) * len(inner_keys or inners[0]) * _BYTES_PER_CELL)
    grid = [[inner.get(key) for key in inner_keys] for inner in inners] if inner_keys else inners
    by_column = options.transpose
    if by_column is None:
        by_column = _keys_are_columns(keys, inner_keys, grid, known or ())
    if by_column:
        frame, labels = _frame(keys, grid), inner_keys
    else:
        frame = _records_frame(inners, Memory()) if named else _frame(None, list(zip(*grid, strict=True)))
        labels = keys
    if labels:
        frame = _indexed(frame, _frame(["index"], [labels]))
    return replace(frame_table(frame, options), is_transposed=bool(options.transpose))


def _keys_are_columns(
    keys: list[str], inner_keys: list[str] | None, grid: list[list[Any]], known: Sequence[str]
) -> bool:
    if known and (set(known) <= set(keys)) != (set(known) <= set(inner_keys or ())):
        return set(known) <= set(keys)
    # A column's cells are of one type, and a row's need not be.
    mixed = [_are_mixed(lines) for lines in (grid, zip(*grid, strict=True))]
    if mixed[0] != mixed[1]:
        return mixed[1]
    outer, inner = len(keys), len(grid[0])
    if inner_keys is None and not all(isinstance(cell, int | float | None) for cell in grid[0]):
        return True
    numbered = [bool(side) and all(map(_ROW_LABEL.fullmatch, side or ())) for side in (keys, inner_keys)]
    if numbered == [False, True] and (inner >= outer or outer <= SHORTEST_SERIES):
        return True
    if numbered == [True, False] and (outer >= inner or inner <= SHORTEST_SERIES):
        return False
    if all(numbered) and inner > outer:  # As pandas saves an array.
        return True
    if numbered[0] == numbered[1] and min(outer, inner) <= SHORTEST_SERIES < max(outer, inner):
        return outer < inner  # So few rows would be no data set.
    raise InputError(
        f"The {outer:,} keys {listing(keys, 3)}, with {inner:,} values each, could name the columns or the "
        f"rows. Use {read_option('transpose', True)} if they name the columns, or "
        f"{read_option('transpose', False)} if they name the rows."
    )


def _are_mixed(lines: Any) -> bool:
    """Whether any line holds several kinds of value. Some writers leave the point out of a whole number."""
    for line in lines:
        if len({float if kind is int else kind for kind in set(map(type, line))} - {type(None)}) > 1:
            return True
    return False


def _are_tables(nested: dict[str, Any]) -> bool:
    """Whether a few objects each hold a whole table, as those of a training and a test set do."""
    first = next(iter(nested.values()))
    has_rows = any(isinstance(cell, list) and _holds(cell, list | dict) for cell in first.values())
    return len(nested) <= SHORTEST_SERIES and has_rows and not all(map(_ROW_LABEL.fullmatch, first))


def _holds(container: list[Any] | dict[str, Any], kinds: Any) -> bool:
    cells = container.values() if isinstance(container, dict) else container
    return isinstance(next((cell for cell in cells if cell is not None), None), kinds)


def _is_scalar(value: Any) -> bool:
    return not isinstance(value, list | dict | np.ndarray)


def _shape(row: Any) -> str:
    if isinstance(row, dict):
        return "an object"
    return "a single value" if _is_scalar(row) else f"a list of {len(row):,}"
