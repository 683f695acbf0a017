"""Decide whether the first rows of a text table hold names or codes, which may well be numbers."""

from collections.abc import Sequence

import numpy as np

from aebound._util.wording import is_positional, quoted
from aebound.data.read.text.numerals import is_missing, rough_number
from aebound.errors import InputError

_COLUMNS_TO_JUDGE = 200
_ENOUGH_ROWS = 8


def first_row_is_header(
    first: list[str], body: list[list[str]], *, line: int, quoted_alone: bool, known: Sequence[str] | None
) -> bool:
    """Compare the first row with those below, and raise `InputError` if it could be either.

    Args:
        first: The cells of the first row.
        body: The cells of some rows below it.
        line: The first row's line, for messages.
        quoted_alone: Whether its numbers stand in quotes, and theirs do not.
        known: For a second file, the names that the first one had.
    """
    if known and set(known) <= set(first):
        return True
    if not body:
        return all(rough_number(cell) is None for cell in first)

    rows = [row[:_COLUMNS_TO_JUDGE] for row in [first, *body]]
    values = np.array([[rough_number(cell) for cell in row] for row in rows], np.float64)
    present = np.array([[not is_missing(cell) for cell in row] for row in rows])
    numeric = 2 * np.isfinite(values[1:]).sum(axis=0) >= present[1:].sum(axis=0).clip(min=1)
    words = [first[j] for j in np.flatnonzero(numeric & present[0] & np.isnan(values[0]))]
    numbered = numeric & np.isfinite(values[0])
    if not numbered.any():
        return bool(words) or not numeric.any()
    if quoted_alone or len(words) >= max(2, numbered.sum()):
        return True

    empty_corner = not first[0] and present[1:, 0].all()
    captioned = any(_is_word_above_codes([row[j] for row in rows]) for j in np.flatnonzero(~numeric))
    supported = bool(words or empty_corner or captioned)
    verdict = _numbers_are_names(values[0, numbered], values[1:, numbered], supported)
    if words and not verdict:
        raise InputError(
            f"Row 1 (line {line} of the file) could be a header, or data with the stray word "
            f"{quoted(words[0])} in column {first.index(words[0])}. Use --header yes, or correct the cell."
        )
    if verdict is None and known is not None and all(map(is_positional, known)):
        return False  # The first file had no header.
    if verdict is None or (captioned and not verdict):
        raise InputError(
            f"Line {line} could be column names or data: {quoted(', '.join(first[:8]))} is unlike the rows "
            "below it. Use --header yes or --header no."
        )
    return verdict


def is_row_of_codes(row: list[str], below: list[list[str]]) -> bool | None:
    """Whether whole numbers under the header describe the columns. None if they could also be data.

    There are three signs: a word where the rows have dates or numbers, fractions in the rows, and a jump
    to them. A word and one more settle it.
    """
    if len(below) < 4:
        return False
    rows = [cells[:_COLUMNS_TO_JUDGE] for cells in [row, *below[:12]]]
    values = np.array([[rough_number(cell) for cell in cells] for cells in rows], np.float64)
    numbered = np.isfinite(values[0]) & np.isfinite(values[1])
    codes, data = values[0, numbered], values[1:, numbered]
    if len(codes) < 3 or (codes % 1).any():
        return False
    worded = _is_word_above_codes([cells[0] for cells in rows])
    rounder = np.mean((data > np.floor(data)).any(axis=0)) > 0.5
    jumps = np.mean(np.abs(codes - data[0]) > 2 * np.fmax.reduce(np.abs(np.diff(data, axis=0)))) > 0.5
    if worded:
        return bool(rounder or jumps)
    return None if rounder and jumps else False


def _is_word_above_codes(column: list[str]) -> bool:
    """A word above dates, or above names such as S001, is a header's."""
    has_digit = [any(map(str.isdigit, cell)) for cell in column]
    return len(column) > 3 and not is_missing(column[0]) and not has_digit[0] and all(has_digit[1:])


def _numbers_are_names(names: np.ndarray, rows: np.ndarray, supported: bool) -> bool | None:
    """Whether numbers are names (positions, years, wavelengths) for the rows below. None if it is unclear.

    Such names are distinct. Two signs settle it: a pattern that chance would not give, and a difference
    from the rows. `supported` says that the row's other cells look like a header's.
    """
    if len(np.unique(names)) < len(names):
        return False
    cells = rows[np.isfinite(rows)]
    low, high = np.nanmin(rows, axis=0), np.nanmax(rows, axis=0)
    # A few rows say little about a column's range.
    margin = high - low if len(rows) >= _ENOUGH_ROWS else 3 * np.abs(cells).max()
    far = np.mean((names < low - margin) | (names > high + margin)) > 0.5
    rounder = not (names % 1).any() and np.mean(cells % 1 != 0) > 0.8
    unlike = bool(far or rounder)

    if len(names) == 1:
        if names[0] == 0 and rounder and len(rows) >= _ENOUGH_ROWS:  # As pandas names a lone column.
            return True if supported else None
        return None if supported and unlike else False
    if _is_patterned(names) and np.mean([_is_patterned(row) for row in rows]) < 0.5:
        # Years stand far closer together than the amounts below them.
        jumps = np.abs(np.diff(rows))
        close = not (names % 1).any() and np.mean(jumps > 30 * np.abs(np.diff(names))) > 0.5
        if len(names) == 2 and not (unlike and (names[0] == 0 or supported)):
            return None if unlike or close else False
        if unlike or close or len(names) >= 6 or (supported and len(names) >= 4):
            return True
        return None if names[0] == 0 and names[1] == 1 else False
    if far:
        return True if supported and rounder else None
    if rounder and len(names) >= 5 and len(rows) >= _ENOUGH_ROWS:
        return None
    return None if rounder and supported else False


def _is_patterned(row: np.ndarray) -> bool:
    """Whether numbers rise or fall in a way that is unlikely for so many."""
    steps = np.diff(row)
    if len(steps) == 1:
        return bool(steps[0] == 1)
    ordered = (steps > 0).all() or (steps < 0).all()
    return bool(ordered and (len(row) >= 12 or np.ptp(steps) <= 0.002 * len(row) * np.abs(steps).max()))
