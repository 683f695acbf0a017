"""How a source is read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from aebound._util.spelling import option
from aebound.errors import InputError

ColumnSpec = str | int | Sequence[str | int]

_SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " ", "pipe": "|"}
_DECIMAL_NAMES = {"point": ".", ".": ".", "comma": ",", ",": ","}


class RememberedKey(str):
    """A `key` that was given for an earlier file. A later one that leaves no choice need not have it."""

    __slots__ = ()


@dataclass(frozen=True)
class ReadOptions:
    """What the user says about a source. Whatever is left unset is worked out from the source.

    Attributes:
        key: The array of a file that holds several, the layer of an AnnData, or the feature of a TFDS set.
        drop: Columns to leave out: names, or positions and ranges counted from 0, such as ``"0,5-9"``.
        columns: The only columns to use, in the same notation.
        group: The column whose equal values mark rows that must stay on one side of a split.
        missing: What an empty cell leads to: ``"error"``, ``"drop"`` (its row), ``"mean"`` (a fill that
            counts as measured) or ``"mask"`` (the row is kept, and only its measured cells are scored).
        missing_value: Numbers or words that mean "missing". Their rows are dropped, unless `missing` is
            ``"mean"`` or ``"mask"``. ``"pressure=0"`` confines a number to one column.
        separator: One character, or ``comma``, ``semicolon``, ``tab``, ``pipe`` or ``space`` (any run).
        decimal: ``point`` or ``comma``.
        header: Whether the first row holds names: ``"yes"`` or ``"no"``, or a bool. A number says how many
            rows the header has, with the names in the first.
        skip_rows: How many lines stand above the table.
        encoding: The text encoding, by its Python name. The default is UTF-8.
        transpose: Whether each column is one observation. If unset, a table that looks so is refused.
        sheet: The name of a workbook's sheet.
    """

    key: str | None = None
    drop: ColumnSpec | None = ()
    columns: ColumnSpec | None = ()
    group: str | int | None = None
    missing: str | None = "error"
    missing_value: str | float | Sequence[str | float] | None = ()
    separator: str | None = None
    decimal: str | None = None
    header: bool | int | str | None = None
    skip_rows: int | None = None
    encoding: str | None = None
    transpose: bool | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        mark = self.separator_mark or ""
        rules = {
            "missing": (self.missing in ("error", "drop", "mean", "mask"), "error, drop, mean or mask"),
            "decimal": (self.decimal in (*_DECIMAL_NAMES,), "point or comma"),
            "header": (
                self.header in (True, False, "yes", "no") or self.header_rows is not None,
                "yes, no or a number of rows",
            ),
            "transpose": (self.transpose in (True, False), "True or False"),
            "skip_rows": ((self.skip_rows or 0) >= 0, "at least 0"),
            "separator": (
                len(mark) == 1 and mark.isascii() and mark not in '"\r\n\0',
                "one character, or comma, semicolon, tab, space or pipe",
            ),
        }
        for name, (valid, expected) in rules.items():
            if (value := getattr(self, name)) is not None and not valid:
                raise InputError(f"{option(name)} must be {expected}, not {value!r}.")

    @property
    def separator_mark(self) -> str | None:
        return None if self.separator is None else _SEPARATOR_NAMES.get(self.separator, self.separator)

    @property
    def decimal_mark(self) -> str | None:
        return None if self.decimal is None else _DECIMAL_NAMES[self.decimal]

    @property
    def has_header(self) -> bool | None:
        return None if self.header is None else self.header in (True, "yes") or bool(self.header_rows)

    @property
    def header_rows(self) -> int | None:
        return int(str(self.header)) if str(self.header).isdecimal() else None

    @property
    def drops_rows(self) -> bool:
        return self.missing in ("drop", "mask") or (self.missing != "mean" and bool(self.missing_words))

    @property
    def missing_words(self) -> tuple[str, ...]:
        return as_words(self.missing_value)


DEFAULT_OPTIONS = ReadOptions()


def as_words(given: object) -> tuple[str, ...]:
    """An option that was given never, once or several times, as a tuple of text."""
    if given is None:
        return ()
    if isinstance(given, Iterable) and not isinstance(given, str):
        return tuple(str(item) for item in given)
    return (str(given),)
