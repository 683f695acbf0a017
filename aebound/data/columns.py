"""Decide which columns of a table are features."""

import re
from collections.abc import Sequence

import numpy as np

from aebound.data.options import ReadOptions, as_words
from aebound.data.table import Table
from aebound.data.wording import counted, is_positional, listing, quoted
from aebound.errors import InputError

_LABEL_NAME = re.compile(r"labels?|class|target|date|datetime|timestamp|unnamed: 0(\.\d+)*", re.IGNORECASE)
# These also name measurements (Id is a drain current), so they count only above whole numbers.
_IDENTIFIER_NAME = re.compile(r"(?i:id|idx|index|.*[ _.-]id)|.*[a-z](Id|ID)")
_POSITIONS = re.compile(r"(\d+)(?:\s*-\s*(\d+))?", re.ASCII)
_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]+")
_ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "identifier", "mrn", "barcode", "accession"}
# Whom or what a row was measured on. Alone, or with a word for "number", these name it.
_SUBJECT = (
    "patient|pat|pt|u?subj|subject|participant|person|individual|respondent|donor|animal|mouse|user|customer|"
    "client|student|employee|household|account|sample|specimen|case|record|session|visit|encounter|trial|run|"
    "batch|lot|site|station|device|machine|engine|unit|serial|order|item|product|store|speaker"
)
_NAMES_A_SUBJECT = re.compile(
    rf"({_SUBJECT})(id|no|nr|num|number|code|key)|id({_SUBJECT})|[ps]id|"
    r"patient|subj|subject|participant|person|individual|respondent|donor|user|customer|specimen|speaker"
)


def is_identifier(name: str) -> bool:
    """Whether a column's name says that it tells whom or what each row belongs to."""
    words = [word.lower() for word in _WORD.findall(name)]
    return bool(words) and bool(
        _ID_WORDS & {words[0], words[-1]} or _NAMES_A_SUBJECT.fullmatch("".join(words))
    )


def choose_features(table: Table, options: ReadOptions) -> list[int]:
    """The positions of the features: those asked for, or else all that look like measurements."""
    chosen = find_columns(table, options.columns, "--columns")
    unwanted = _unwanted(table, options)
    features = [j for j in chosen or range(table.width) if j not in unwanted]
    if not chosen and table.feature_shape is None:
        features = [j for j in features if _is_measurement(table, j)]
    if not features:
        raise InputError(
            f"No column of numbers is left among {listing(table.labels)}. "
            "Name the features with --columns, or check --separator and --drop."
        )
    return features


def match_features(
    table: Table, columns: Sequence[str] | None, feature_count: int, options: ReadOptions
) -> list[int]:
    """The positions of features that are already known, from a first file or a saved model."""
    if columns is not None:
        positions = {label: j for j, label in enumerate(table.labels)}
        absent = [name for name in columns if name not in positions]
        if not absent:
            return [positions[name] for name in columns]
        if table.names is not None and not all(map(is_positional, columns)):
            raise InputError(
                f"The data lacks {counted(len(absent), 'column')} that the model uses: {listing(absent)}. "
                f"It has {listing(table.labels)}."
            )
    # Values are looked at last: in a short file, a feature can count the rows by chance.
    features = [j for j in range(table.width) if not _is_named_otherwise(table, j)]
    if len(features) != feature_count:
        features = choose_features(table, options)
    if len(features) != feature_count:
        raise InputError(
            f"The data has {counted(len(features), 'column')} of numbers, but the model uses "
            f"{feature_count:,}. Give it the same columns, or choose them with --columns or --drop."
        )
    # pandas numbers columns that have no names, and the numbers move with them.
    found, in_order = [table.labels[j] for j in features], list(map(str, range(feature_count)))
    if found != in_order and set(found) == set(in_order):
        raise InputError(
            f"The columns are numbered out of order ({listing(found)}), and the model has no names to match "
            "them by. Sort them, or give them without names."
        )
    return features


def find_group(table: Table, options: ReadOptions) -> int | None:
    """The position of the `group` column. None if there is none, or if it stands beside the table."""
    if options.group is None or options.group in table.beside:
        return None
    found = find_columns(table, options.group, "--group")
    if len(found) != 1:
        raise InputError(f"--group takes one column, but {options.group!r} names {len(found)}.")
    return found[0]


def find_columns(table: Table, given: object, option: str) -> list[int]:
    """The positions that names, positions and ranges stand for, in the order given."""
    words = [word for word in as_words(given) if word not in table.beside]
    positions = {label: j for j, label in enumerate(table.labels)} if words else {}
    found: list[int] = []
    for word in words:
        for part in [word] if word in positions else filter(None, map(str.strip, word.split(","))):
            found += _find_one(part, positions, option)
    return list(dict.fromkeys(found))


def _find_one(word: str, positions: dict[str, int], option: str) -> range:
    span = _POSITIONS.fullmatch(word)
    first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, -1)
    in_table = first <= last < len(positions)
    if word in positions:
        named = positions[word]
        if in_table and word.isdigit() and first != named:
            raise InputError(
                f"{option} {word} could be the column named {word} or the one at position {word}. Ranges are "
                f"positions: write {option} {named}-{named} for the first, or {word}-{word} for the second."
            )
        return range(named, named + 1)
    if in_table:
        return range(first, last + 1)
    raise InputError(
        f"{option} {quoted(word)} names no column. The columns are {listing(list(positions))}, "
        f"at positions 0-{len(positions) - 1}."
    )


def _unwanted(table: Table, options: ReadOptions) -> set[int | None]:
    return {*find_columns(table, options.drop, "--drop"), find_group(table, options)}


def _is_named_otherwise(table: Table, position: int) -> bool:
    """Whether a column is text, or has the name of a label or an index. pandas and R give theirs none."""
    name = table.names[position] if table.names else None
    return (
        position in table.text_columns
        or bool(_LABEL_NAME.fullmatch(name or ""))
        or (position, name) == (0, "")
    )


def _is_measurement(table: Table, position: int) -> bool:
    if _is_named_otherwise(table, position):
        return False
    column = table.numbers[:, position]
    if np.isfinite(column[0]) and column[0] % 1:  # Spares a pass over most columns.
        return True
    column = column[np.isfinite(column)].astype(np.float64)
    if not len(column):
        return False
    if (column % 1).any():
        return True
    return not (_IDENTIFIER_NAME.fullmatch(table.labels[position]) or _counts_rows(column, position))


def _counts_rows(column: np.ndarray, position: int) -> bool:
    # A short run can be chance, unless it stands and starts where a counter would.
    long_enough = len(column) >= 8 or (len(column) >= 3 and position == 0 and column[0] in (0, 1))
    return long_enough and bool((np.diff(column) == 1).all())
