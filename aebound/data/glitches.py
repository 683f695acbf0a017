"""Stop when one value or one row would decide the answer.

A far value is not enough, as heavy tails and sparse columns are full of them. A glitch is cut off from
the rest by a gap that the column's own tail does not explain.
"""

import shlex
from dataclasses import replace

import numpy as np

from aebound.data.blocks import row_blocks, sample_rows
from aebound.data.dataset import Dataset
from aebound.data.wording import column_phrase, counted, exact
from aebound.errors import InputError

_MIN_ROWS = 10
_MIN_GAP = 8.0  # How many times farther out than the next value a glitch lies.
_MIN_SPARSE_GAP = 100.0
_MAX_GLITCHES = 5  # Distinct values on one side of a column that may hide each other.
_FALSE_ALARMS = 1e-3  # For a whole table, if its tails follow power laws.
_MIN_TAIL_INDEX = 0.3  # A sample can easily make a tail look lighter than it is.
_MIN_SHARE = 0.05  # Of the other rows' sum of squares. Among held-out rows it weighs ten times as much.
_CODES = (999, 999.9, 999.25, 999.99, 9999, 9999.9, 9999.99, 99999, 999999, 9999999)
_OTHER_WAYS = "--scale robust to limit its weight, or --keep-outliers to keep it as it is."


def check_glitches(dataset: Dataset, scale: str) -> None:
    """Raise `InputError` if a single value or row would dominate under this scaling."""
    kind = scale
    values = dataset.values
    # Robust scaling tames glitches, and bytes have no room for one.
    if kind == "robust" or len(values) < _MIN_ROWS or values.dtype.itemsize == 1:
        return
    sample = np.sort(values[sample_rows(len(values), 2000)], axis=0).astype(np.float64)
    trim = len(sample) // 10
    centre, width = sample[len(sample) // 2], sample[-1 - trim] - sample[trim]
    per_column = kind in ("minmax", "standard", "grouped")

    # The farthest value of a streamed file is the farthest of this many samples.
    samples = dataset.row_count / len(values)

    with np.errstate(over="ignore"):
        checked = _with_farthest_row(dataset, centre)
        if (row := _glitch_row(checked.values, centre, width, per_column, samples)) is not None:
            raise InputError(
                f"One row would decide the answer: {checked.describe_row(row)} lies far from all the others "
                f"in most columns. Remove it (with --missing-value, if it holds a code), or use {_OTHER_WAYS}"
            )
        # With one range for all columns, a glitch matters only beside the spread of them all.
        spread = np.clip(sample, sample[trim // 5], sample[-1 - trim // 5]).var(axis=0).sum()
        least_squares = 0.0 if per_column else _MIN_SHARE * len(values) * spread
        checked, tail_index = _with_extremes(dataset, centre), _usual_tail_index(sample, centre, width)
        glitch = _glitch_cell(checked.values, centre, width, least_squares, tail_index, samples)
    if glitch is not None:
        if (stream := dataset.stream) is not None:
            checked = replace(
                checked, row_numbers=np.append(dataset.source_rows, stream.extreme_rows[:, glitch[0]])
            )
        raise InputError(_describe(checked, *glitch))


def _with_extremes(dataset: Dataset, centre: np.ndarray) -> Dataset:
    """A streamed file's sample, and two more rows with each column's extremes where the sample lacks them."""
    if (stream := dataset.stream) is None:
        return dataset
    ends = np.where(np.isin(stream.extreme_rows, dataset.source_rows), centre, stream.extremes)
    return replace(dataset, values=np.concatenate([dataset.values, ends.astype(dataset.values.dtype)]))


def _with_farthest_row(dataset: Dataset, centre: np.ndarray) -> Dataset:
    """A streamed file's sample, and what is known of the row that holds the extremes of the most columns."""
    if (stream := dataset.stream) is None:
        return dataset
    rows, counts = np.unique(stream.extreme_rows[stream.extremes != centre], return_counts=True)
    if not len(rows) or (row := rows[counts.argmax()]) in dataset.source_rows:
        return dataset
    cells = np.select(list(stream.extreme_rows == row), list(stream.extremes.astype(np.float64)), centre)
    values = np.concatenate([dataset.values, cells[None].astype(dataset.values.dtype)])
    return replace(dataset, values=values, row_numbers=np.append(dataset.source_rows, row))


def _glitch_cell(
    values: np.ndarray,
    centre: np.ndarray,
    width: np.ndarray,
    least_squares: float,
    tail_index: float,
    samples: float,
) -> tuple[int, np.ndarray] | None:
    """A column, and the mask of its rows that hold glitches."""
    columns = values.shape[1]
    # Each column of a wide table matters less.
    min_gap = max(_MIN_GAP, np.sqrt(columns) / 2)
    extremes = np.stack([values.min(axis=0), values.max(axis=0)]).astype(np.float64)
    reach = np.abs(extremes - centre)
    is_code = _is_code(extremes)
    candidates = is_code | (reach > min_gap * width)
    # A column that is mostly one value has no spread to judge by. It is held against the rest of the table,
    # or against its own level.
    largest = np.sort(np.abs(extremes).max(axis=0))[-2:][0]
    sparse_limit = _MIN_SPARSE_GAP * np.where(centre > 0, np.minimum(centre, largest), largest)
    candidates &= is_code | (width > 0) | (reach > sparse_limit)

    for side, j in zip(*np.nonzero(candidates), strict=True):
        column = values[:, j].astype(np.float64)
        distances = (column - centre[j]) * (1 if side else -1)
        if is_code[side, j] and _is_cut_off(column, extremes[side, j]):
            glitches = column == extremes[side, j]
        elif width[j] > 0:
            glitches = distances >= _start_of_glitches(
                distances, width[j], min_gap, tail_index, tails=2 * columns * samples
            )
        else:
            glitches = distances == reach[side, j]
            runner_up = np.abs(distances[~glitches]).max(initial=0)
            # Scaled on its own, a constant column with one odd value is harmless.
            matters = runner_up > 0 or least_squares > 0 or reach[side, j] > _MIN_SPARSE_GAP * largest
            limit = max(sparse_limit[j], _MIN_SPARSE_GAP * runner_up)
            glitches &= matters and glitches.sum() == 1 and reach[side, j] > limit > 0
        if (
            glitches.any()
            and np.sum(np.square(column[glitches] - np.median(column[~glitches]))) > least_squares
        ):
            return int(j), glitches
    return None


def _is_code(values: np.ndarray) -> np.ndarray:
    sizes = np.abs(np.asarray(values, np.float64))
    return np.asarray(np.isclose(sizes[..., None], _CODES, rtol=1e-7, atol=0).any(axis=-1))


def _is_cut_off(column: np.ndarray, code: float) -> bool:
    """Whether a well-known code for "missing" lies far outside the other values, however often it occurs."""
    others = column[column != code]
    if not len(others) or (code > 0 and not others.any()):
        return False
    return bool(
        np.abs(others - code).min() > 3 * np.ptp(others) and abs(code - others.mean()) > abs(code) / 2
    )


def _start_of_glitches(
    distances: np.ndarray, width: float, min_gap: float, least_index: float, tails: float
) -> float:
    """The distance from which on all values are glitches, or infinity.

    In a power-law tail of index 1/ξ, k times the logarithm of the ratio of the k-th largest value to the
    next is exponential with mean ξ (Rényi). Hill's estimator gives ξ from the values below the gap.
    """
    most = max(1, len(distances) // 50)
    depth = _tail_depth(len(distances))
    count = min(len(distances), most + depth + 1)
    top = np.sort(np.partition(distances, -count)[-count:])[::-1].clip(min=0)
    gaps = top[:most] / np.maximum(top[1 : most + 1], width)
    for k in np.flatnonzero(gaps >= min_gap):
        distinct = len(np.unique(top[: k + 1]))
        tail_index = max(least_index, float(_hill(top[k + 1 : k + 2 + depth], width)))
        surprise = np.log(tails / _FALSE_ALARMS)
        if distinct <= _MAX_GLITCHES and distinct * np.log(gaps[k]) > surprise * tail_index:
            return float(top[k])
    return np.inf


def _usual_tail_index(sample: np.ndarray, centre: np.ndarray, width: np.ndarray) -> float:
    """The least that any column is credited with. In a table of heavy tails, a light one is chance."""
    spread, depth = width > 0, _tail_depth(len(sample))
    if spread.sum() < 3:
        return _MIN_TAIL_INDEX
    sides = sample[: -2 - depth : -1] - centre, centre - sample[: depth + 1]
    usual = max(np.median(_hill(side[:, spread], width[spread])) for side in sides)
    return max(_MIN_TAIL_INDEX, 1.25 * float(usual))  # The shift in `_hill` makes it run low.


def _tail_depth(rows: int) -> int:
    return int(np.clip(rows // 5, 3, 60))


def _hill(distances: np.ndarray, width: np.ndarray | float) -> np.ndarray:
    """Hill's estimate of ξ from the largest distances, in falling order. The shift keeps it finite at 0."""
    logs = np.log(distances + width / 2)
    return np.asarray(np.mean(logs[:-1] - logs[-1], axis=0))


def _glitch_row(
    values: np.ndarray, centre: np.ndarray, width: np.ndarray, per_column: bool, samples: float
) -> int | None:
    """A row that is far out in most columns at once, such as a row of totals or one in other units."""
    spread = width > 0
    if spread.sum() < 3:
        return None
    weights = spread / np.where(spread, width, 1) if per_column else spread.astype(np.float64)
    squares = np.concatenate(
        [np.square((values[rows] - centre) * weights).sum(axis=1) for rows in row_blocks(values)]
    )
    row = int(squares.argmax())
    if np.mean((np.abs(values[row] - centre) > 2 * width)[spread]) <= 0.5:
        return None
    distances = np.sqrt(squares)
    start = _start_of_glitches(distances, np.median(distances), _MIN_GAP / 2, _MIN_TAIL_INDEX, tails=samples)
    glitches = distances >= start
    return row if glitches.sum() == 1 and squares[row] > _MIN_SHARE * squares[~glitches].sum() else None


def _describe(dataset: Dataset, feature: int, glitches: np.ndarray) -> str:
    column, row = dataset.values[:, feature], int(glitches.argmax())
    others, value = column[~glitches], exact(column[row])
    # A glitch here may be an honest reading in another column.
    elsewhere = np.count_nonzero(dataset.values == column[row]) > np.count_nonzero(column == column[row])
    argument = (
        shlex.quote(f"{dataset.label(feature)}={value}") if elsewhere and not _is_code(column[row]) else value
    )
    alike = "at least " * (dataset.stream is not None) + counted(int(glitches.sum()) - 1, "more row")
    more = f" (and {alike} like it)" if glitches.sum() > 1 else ""
    return (
        f"One value would decide the answer: {value} at {dataset.describe_row(row)}, "
        f"{column_phrase(dataset.label(feature))}{more}, where the others lie between {others.min():.6g} and "
        f"{others.max():.6g}. Use --missing-value {argument} to leave out its row, {_OTHER_WAYS}"
    )
