"""One pass over a large file: check every value, draw a sample, and store the rows for streaming.

Each host passes over its own rows, and all of them end with the same sample and the same statistics.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from aebound._util.blocks import sample_rows
from aebound._util.wording import column_phrase
from aebound.data.columns.features import choose_features
from aebound.data.dataset import Dataset, Stream
from aebound.data.options import ReadOptions
from aebound.data.read.assembly import as_text_frame, assemble
from aebound.data.read.missing import Gaps, column_means, find_missing
from aebound.data.read.table import Table
from aebound.data.split.clues import group_hashes
from aebound.data.split.dependence import pair_count, pairs_look_alike
from aebound.data.stream import hosts
from aebound.data.stream.large import LargeFile
from aebound.data.stream.stored import StoredRows
from aebound.errors import InputError

_SAMPLE_BYTES = 2**27
_SAMPLE_ROWS = (256, 100_000)
_ROWS_TO_JUDGE_A_COLUMN = 100

Arrays = dict[str, Any]


def scan(file: LargeFile, features: list[int], options: ReadOptions) -> Dataset:
    """A uniform random sample of the rows, in the file's order, with the rest of them as its `stream`."""
    head, own = file.head, hosts.own_rows(file.rows)
    means = _means(file, features, options) if options.missing == "mean" else None
    first = assemble(head, features, options, means)
    dtype = first.values.dtype if means is None else np.result_type(first.values.dtype, np.float32)
    may_change = options.drops_rows or options.missing == "mean"
    if file.stored is not None and features == list(range(head.width)) and not may_change:
        stored = StoredRows.in_place(file.path, *file.stored, len(features), own)
    else:
        stored = StoredRows.copy(dtype, len(features), len(group_hashes(first)), own)

    sampled = sample_rows(file.rows, int(np.clip(file.rows_in(_SAMPLE_BYTES), *_SAMPLE_ROWS)))
    # Sampled rows lie far apart, so some of their successors are needed to tell if neighbours are alike.
    successors = sampled[sample_rows(len(sampled), pair_count(len(features)))] + 1

    def pass_over() -> Arrays:
        drawn, gaps = [], Gaps()
        extremes: list[tuple[np.ndarray, np.ndarray]] = []
        for table in file.parts(own):
            _check_same_choice(table, head, features, options)
            part = assemble(table, features, options, means)
            part = replace(part, values=part.values.astype(dtype, copy=False))
            stored.add(part, table.source_rows)
            gaps += part.gaps
            drawn.append(_draw(part, sampled, successors, options))
            if len(part.values):
                extremes = [_extremes([*extremes, (part.values, part.source_rows[:, None])])]
        found = _joined(drawn) | gaps.as_arrays()
        return found | dict(zip(("extremes", "extreme_rows"), *extremes, strict=True)) if extremes else found

    shares = _on_every_host(pass_over)
    gaps = sum(map(Gaps.from_arrays, shares), Gaps())
    found = _joined([{name: share.pop(name) for name in _drawn_names(first, options)} for share in shares])
    notes = gaps.notes(file.rows, options)
    if not len(found["rows"]):
        raise InputError(f"Hardly any row is complete. {notes[0]} Use --missing mean, or --drop columns.")
    extremes = _extremes([(s["extremes"], s["extreme_rows"]) for s in shares if "extremes" in s])
    status = file.path.stat()
    stream = Stream(
        stored,
        file.rows,
        file.rows - (0 if means is not None else gaps.rows),
        *extremes,
        dependent=_neighbours_alike(found),
        version=(status.st_size, status.st_mtime_ns),
    )
    notes.append(
        f"The file is too large to hold, so it is streamed. All {stream.kept_rows:,} rows were checked. A "
        f"random sample of {len(found['rows']):,} gives the scaling, PCA, the floors and any held-out rows."
    )
    extras = {name: found[f"extra {j}"] for j, name in enumerate(first.ignored)}
    return Dataset(
        values=found["values"],
        feature_shape=first.feature_shape,
        columns=first.columns,
        ignored=first.ignored,
        extras=as_text_frame(extras) if extras else None,
        notes=(*head.notes, *notes),
        groups=found.get("groups"),
        row_numbers=found["rows"],
        gaps=gaps,
        filled=found["filled"] if means is not None and gaps.cells else None,
        stream=stream,
    )


def _on_every_host(work: Callable[[], Arrays]) -> list[Arrays]:
    """Each host's result. Bad input on one host stops them all, where the others would wait for it."""
    if hosts.host_count() == 1:
        return [work()]
    try:
        own = {name: _sendable(array) for name, array in work().items()}
    except (InputError, OSError) as error:
        own = {"error": np.array(str(error))}
    shares = hosts.gather(own)
    for share in shares:
        if "error" in share:
            raise InputError(str(share["error"]))
    return shares


def _sendable(array: np.ndarray) -> np.ndarray:
    return array.astype(str) if array.dtype == object else array


def _means(file: LargeFile, features: list[int], options: ReadOptions) -> np.ndarray:
    def add_up() -> Arrays:
        totals = np.zeros((2, len(features)))
        for table in file.parts(hosts.own_rows(file.rows)):
            values, absent = find_missing(table, features, options)
            present = np.ones(values.shape, bool) if absent is None else ~absent
            totals += values.sum(axis=0, where=present, dtype=np.float64), present.sum(axis=0)
        return {"totals": totals}

    sums, counts = np.sum([share["totals"] for share in _on_every_host(add_up)], axis=0)
    return column_means(sums, counts, file.head, features)


def _check_same_choice(table: Table, head: Table, features: list[int], options: ReadOptions) -> None:
    """The features were chosen from the first rows, where a column may happen to be empty."""
    if len(features) == head.width or len(table.numbers) < _ROWS_TO_JUDGE_A_COLUMN:
        return
    late: set[int] = set()
    with suppress(InputError):  # Every feature is empty in this part, which is dealt with elsewhere.
        late = set(choose_features(table, options)) - set(features) - head.text_columns
    if late := {j for j in late if not np.isfinite(head.numbers[:, j]).any()}:
        raise InputError(
            f"The first rows hold no measurements in {column_phrase(table.labels[min(late)])}, but some rows "
            f"from {table.describe_row(0)} on do. Name the features with --columns, or use --drop."
        )


def _draw(part: Dataset, sampled: np.ndarray, successors: np.ndarray, options: ReadOptions) -> Arrays:
    numbers = part.source_rows
    chosen, following = (_positions(numbers, wanted) for wanted in (sampled, successors))
    drawn = {"values": part.values[chosen], "rows": numbers[chosen]}
    drawn |= {"next values": part.values[following], "next rows": numbers[following]}
    if options.missing == "mean":
        drawn["filled"] = (
            np.zeros(drawn["values"].shape, bool) if part.filled is None else part.filled[chosen]
        )
    if part.groups is not None:
        drawn["groups"] = part.groups[chosen]
    if part.extras is not None:
        cells = part.extras.iloc[chosen].to_numpy(object)
        drawn |= {f"extra {j}": column for j, column in enumerate(cells.T)}
    return drawn


def _drawn_names(part: Dataset, options: ReadOptions) -> list[str]:
    nothing = np.arange(0)
    return list(_draw(part, nothing, nothing, options))


def _positions(numbers: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where the sorted `numbers` hold one of the sorted `wanted`."""
    if len(numbers):
        wanted = wanted[slice(*np.searchsorted(wanted, [numbers[0], numbers[-1] + 1]))]
    return np.flatnonzero(np.isin(numbers, wanted))


def _joined(pieces: list[Arrays]) -> Arrays:
    if len(pieces) == 1:
        return pieces[0]
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def _extremes(pieces: list[tuple[np.ndarray, np.ndarray]]) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest value with their rows, from pairs of values and their row numbers."""
    values, rows = np.empty((2, pieces[0][0].shape[1]), pieces[0][0].dtype), None
    for piece, numbers in pieces:
        ends = np.stack([piece.min(axis=0), piece.max(axis=0)])
        if rows is None:
            rows, beaten = np.empty(ends.shape, np.int64), np.ones(ends.shape, bool)
        else:
            beaten = np.stack([ends[0] < values[0], ends[1] > values[1]])
        values[beaten] = ends[beaten]
        # Finding the row is slower than finding the value, and few columns need it.
        for side, columns in enumerate(map(np.flatnonzero, beaten)):
            places = (piece[:, columns] == ends[side, columns]).argmax(axis=0)
            rows[side, columns] = np.broadcast_to(numbers, piece.shape)[places, columns]
    assert rows is not None
    return values, rows


def _neighbours_alike(found: Arrays) -> bool:
    _, before, after = np.intersect1d(found["rows"] + 1, found["next rows"], return_indices=True)
    pairs = np.stack([found["values"][before], found["next values"][after]])
    # Copies are dealt with on their own.
    return pairs_look_alike(pairs[:, (pairs[0] != pairs[1]).any(axis=1)])
