"""Rows of counts are compared by their shares: a row's total, its depth, only says how much was sampled."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aebound._util.blocks import row_blocks
from aebound._util.spelling import option, read_option
from aebound._util.wording import column_phrase, exact, row_phrase
from aebound.data.dataset import Dataset
from aebound.errors import InputError

_FILLING_PASSES = 4


@dataclass(frozen=True, eq=False)
class CommonDepth:
    """
    Attributes:
        depth: The median total of the training rows that hold a count.
        centre: The mean of the scaled training rows. No row of counts scales to it.
    """

    depth: float
    centre: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> CommonDepth:
        if values.shape[1] < 2:
            raise InputError(f"Shares of a row need at least 2 columns. Use another {option('scale')}.")
        totals = values.sum(axis=1, dtype=np.float64)
        if not (totals > 0).any():
            raise InputError(f"No training row has a count above 0, which {option('scale', 'counts')} needs.")
        depth = float(np.median(totals[totals > 0]))
        logs = sum(log_counts(values[rows], depth).sum(axis=0) for rows in row_blocks(values))
        return cls(depth, np.asarray(logs) / (len(values) * np.log1p(depth)))


def shares(rows: Any) -> Any:
    """Each row over its total, as float64. A row of zeros stays so. An export traces this."""
    if isinstance(rows, np.ndarray):
        rows = rows.astype(np.float64, order="C")
        if (least := rows.min(initial=0)) < 0:
            raise _negative(exact(least), "")
    rows /= rows.max(axis=1, keepdims=True).clip(min=np.finfo(np.float64).smallest_subnormal)  # No overflow.
    rows /= rows.sum(axis=1, keepdims=True).clip(min=1)
    return rows


def log_counts(values: Any, depth: float) -> Any:
    return values.__array_namespace__().log1p(depth * shares(values))


def mean_shares(values: np.ndarray, gaps: np.ndarray | None = None) -> np.ndarray:
    """Each column's share of a row, on average. What the `gaps` hold plays no part."""
    if gaps is None:
        sums = sum(shares(values[rows]).sum(axis=0) for rows in row_blocks(values))
        return shares(np.asarray(sums)[None])[0]
    # A row's total depends on what fills its gaps, and that on the shares.
    mean, present = np.zeros(values.shape[1]), (~gaps).sum(axis=0).clip(min=1)
    for _ in range(_FILLING_PASSES):
        sums = shares(fill_counts(values, gaps, mean)).sum(axis=0, where=~gaps)
        mean = shares((sums / present)[None])[0]
    return mean


def fill_counts(values: Any, gaps: Any, mean: np.ndarray) -> Any:
    """`mean` in the `gaps`, at the depth that each row's other cells show. Unscaled, it could swamp them."""
    if not isinstance(values, np.ndarray):
        return _filled_at_depth(values, gaps, mean)
    filled = values.astype(np.result_type(values.dtype, np.float32), order="C")
    for rows in row_blocks(values):
        filled[rows] = _filled_at_depth(filled[rows], np.ascontiguousarray(gaps[rows]), mean)
    return filled


def _filled_at_depth(block: Any, gaps: Any, mean: np.ndarray) -> Any:
    xp = block.__array_namespace__()
    seen = xp.where(gaps, 0, block).sum(axis=1, dtype=np.float64, keepdims=True)
    due = xp.where(gaps, 0, mean).sum(axis=1, keepdims=True)
    return xp.where(gaps, mean * (xp.where(due > 0, seen, 1) / xp.where(due > 0, due, 1)), block)


def root_shares(values: np.ndarray) -> np.ndarray:
    """Rows without their depth, by a map that has nothing to fit. The root evens out Poisson noise."""
    roots = np.empty(values.shape, np.float32)
    for rows in row_blocks(values):
        roots[rows] = np.sqrt(shares(values[rows]))
    return roots


def without_depth(data: Dataset) -> Dataset:
    """The rows as the split must see them: unequal depths would hide copies and alike neighbours."""
    check_counts(data)
    values = data.values
    if data.filled is not None:
        values = fill_counts(values, data.filled, mean_shares(values, data.filled))
    return replace(data, values=root_shares(values))


def check_counts(data: Dataset) -> None:
    """Raise `InputError`, with its place, at a negative value."""
    if data.values.min(initial=0) < 0:
        measured = data.values if data.filled is None else np.where(data.filled, 0, data.values)
        row, feature = map(int, np.unravel_index(measured.argmin(), measured.shape))
        if (least := measured[row, feature]) < 0:
            place = f" at {data.describe_row(row)}, {column_phrase(data.label(feature))}"
            raise _negative(exact(least), place)
    if data.stream is not None and (lows := data.stream.extremes[0]).min() < 0:
        feature = int(lows.argmin())
        where = row_phrase(int(data.stream.extreme_rows[0, feature]), None)
        raise _negative(exact(lows[feature]), f" at {where}, {column_phrase(data.label(feature))}")


def _negative(value: str, place: str) -> InputError:
    return InputError(
        f"Counts cannot be negative, but there is {value}{place}. Give {option('scale', 'counts')} raw "
        f"counts, or use {read_option('missing_value', value)} if it means that a count is missing."
    )
