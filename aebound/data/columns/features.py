"""Decide which columns of a table are features."""

import re
from collections.abc import Sequence

from aebound._util.spelling import read_option
from aebound._util.wording import column_phrase, counted, is_positional, listing
from aebound.data.columns.measurements import find_doubt, measurements, without_descriptions
from aebound.data.options import ReadOptions, as_words
from aebound.data.read.table import Table
from aebound.errors import InputError

# Where features are matched by their number, these are never among them.
_NEVER_COUNTED = re.compile(r"labels?|class|target|date|datetime|timestamp|unnamed: 0(\.\d+)*", re.IGNORECASE)
_ENTRY = re.compile(r"(.*)\[(\d+)\]", re.ASCII)
_POSITIONS = re.compile(r"(\d+)(?:\s*-\s*(\d+))?", re.ASCII)


def choose_features(table: Table, options: ReadOptions, *, as_given: bool = False) -> list[int]:
    """The positions of the features: those asked for, or else all that look like measurements.

    `as_given` takes every column of numbers for a measurement.
    """
    chosen = find_columns(table, options.columns, "columns")
    guessed = not chosen and table.feature_shape is None and not as_given
    if not chosen:
        chosen = sorted(set(range(table.width)) - table.text_columns - table.categories)
    if guessed and chosen:
        chosen = measurements(table, chosen)
    unwanted = _unwanted(table, options)
    if not (features := [j for j in chosen if j not in unwanted]):
        raise InputError(
            f"No column of numbers is left among {listing(table.labels)}. "
            f"Name the features with {read_option('columns')}, "
            f"or check {read_option('separator')} and {read_option('drop')}."
        )
    return without_descriptions(table, features) if guessed else features


def check_features(table: Table, features: list[int], options: ReadOptions) -> None:
    """Raise `InputError` if a feature that the user did not name may well be an identifier or a class."""
    if table.feature_shape is not None or as_words(options.columns):
        return
    if doubt := find_doubt(table, features):
        position, cause = doubt
        raise InputError(
            f"The values of {column_phrase(table.labels[position])} are {cause}. "
            f"Leave it out with {read_option('drop', _as_ranges(table, [position]))}, "
            f"or keep it with {read_option('columns', _as_ranges(table, features))}."
        )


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
    features = [j for j in range(table.width) if not _is_never_counted(table, j)]
    features = without_descriptions(table, features)
    if table.categories and table.width == feature_count:
        features = list(range(table.width))
    if len(features) != feature_count:
        features = choose_features(table, options)
    if len(features) != feature_count:
        raise InputError(
            f"The data has {counted(len(features), 'column')} of numbers, but the model uses "
            f"{feature_count:,}. Give it the same columns, "
            f"or choose them with {read_option('columns')} or {read_option('drop')}."
        )
    # pandas numbers columns that have no names, and the numbers move with them.
    found, in_order = [table.labels[j] for j in features], list(map(str, range(feature_count)))
    if found != in_order and set(found) == set(in_order):
        raise InputError(
            f"The columns are numbered out of order ({listing(found)}), and the model has no names to match "
            "them by. Sort them, or give them without names."
        )
    return features


def check_vectors(columns: Sequence[str], ignored: Sequence[str], ignored_now: Sequence[str]) -> None:
    """Raise `InputError` if a later file's vector is longer. Its first entries have the model's names."""
    used, known = set(columns), set(ignored)
    for label in ignored_now:
        entry = _ENTRY.fullmatch(label)
        if entry and label not in known and f"{entry[1]}[{int(entry[2]) - 1}]" in used:
            raise InputError(
                f"The vectors in {column_phrase(entry[1])} are longer than the model's, which have "
                f"{counted(int(entry[2]), 'value')}. Give it vectors of the kind that it was trained on."
            )


def find_group(table: Table, options: ReadOptions) -> int | None:
    """The position of the `group` column. None if there is none, or if it stands beside the table."""
    if options.group is None or options.group in table.beside:
        return None
    found = find_columns(table, options.group, "group")
    if len(found) != 1:
        raise InputError(
            f"{read_option('group')} takes one column, but {options.group!r} names {len(found)}."
        )
    return found[0]


def find_columns(table: Table, given: object, field: str) -> list[int]:
    """The positions that names, positions and ranges stand for, in the order given to the option `field`."""
    words = [word for word in as_words(given) if word not in table.beside]
    positions = {label: j for j, label in enumerate(table.labels)} if words else {}
    found: list[int] = []
    for word in words:
        for part in [word] if word in positions else filter(None, map(str.strip, word.split(","))):
            found += _find_one(part, positions, field)
    return list(dict.fromkeys(found))


def named_as_unwanted(table: Table, options: ReadOptions) -> set[int]:
    """The columns that the options leave out by name, which a reader need not look into."""
    dropped, chosen = (
        {part for word in as_words(given) for part in (word, *map(str.strip, word.split(",")))}
        for given in (options.drop, options.columns)
    )
    unwanted = {
        j for name in dropped if not _POSITIONS.fullmatch(name) for j in _parts_of(name, table.labels)
    }
    # Positions count a vector's entries, so nothing can be left out before them.
    if chosen and not any(map(_POSITIONS.fullmatch, chosen | dropped)):
        wanted = {j for name in chosen for j in _parts_of(name.rsplit("[", 1)[0], table.labels)}
        unwanted |= {j for j, label in enumerate(table.labels) if j not in wanted and label not in chosen}
    return unwanted


def _parts_of(name: str, labels: Sequence[str]) -> list[int]:
    """The column of this name, or else the entries of a vector or the fields of a nested object."""
    if name in labels:
        return [labels.index(name)]
    return [j for j, label in enumerate(labels) if label.startswith((f"{name}[", f"{name}.", f"{name}/"))]


def _find_one(word: str, positions: dict[str, int], field: str) -> Sequence[int]:
    span = _POSITIONS.fullmatch(word)
    first, last = (int(span[1]), int(span[2] or span[1])) if span else (0, -1)
    in_table = first <= last < len(positions)
    if word in positions:
        named = positions[word]
        if in_table and word.isdigit() and first != named:
            raise InputError(
                f"{read_option(field, word)} could be the column named {word} or the one at position {word}. "
                f"Ranges are positions: write {read_option(field, f'{named}-{named}')} for the first, "
                f"or {word}-{word} for the second."
            )
        return range(named, named + 1)
    if in_table:
        return range(first, last + 1)
    if not span and (parts := _parts_of(word, list(positions))):
        return parts
    raise InputError(
        f"{read_option(field, word)} names no column. The columns are {listing(list(positions))}, "
        f"at positions 0-{len(positions) - 1}."
    )


def _unwanted(table: Table, options: ReadOptions) -> set[int | None]:
    return {*find_columns(table, options.drop, "drop"), find_group(table, options)}


def _as_ranges(table: Table, positions: list[int]) -> str:
    """What to type for these columns. A lone number could be taken for a name."""
    among = set(positions)
    firsts, lasts = ([j for j in positions if j + step not in among] for step in (-1, 1))
    return ",".join(
        str(first) if first == last and str(first) not in table.labels else f"{first}-{last}"
        for first, last in zip(firsts, lasts, strict=True)
    )


def _is_never_counted(table: Table, position: int) -> bool:
    """Whether a column is text, or has the name of a label or an index. pandas and R give theirs none."""
    name = table.names[position] if table.names else None
    return (
        position in table.text_columns
        or position in table.categories
        or bool(_NEVER_COUNTED.fullmatch(name or ""))
        or (position, name) == (0, "")
    )
