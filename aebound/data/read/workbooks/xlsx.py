"""What Calamine does not tell of an .xlsx sheet: how far it reaches, and which formulas have no value."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from aebound._util.wording import quoted
from aebound.data import limits
from aebound.errors import InputError

# Calamine's cell, Python's, and the text of it.
BYTES_PER_CELL = 128
_BLOCK_BYTES = 2**22
_WORKBOOK, _RELATIONS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
# A cell that closes itself has a style and nothing else.
_COLUMN = re.compile(rb' r="([A-Z]{1,3})\d++"[^>]*+(?<!/)>')
_LAST_ROW = re.compile(rb'.* r="[A-Z]{1,3}(\d++)"[^>]*+(?<!/)>', re.DOTALL)
_ANY_FORMULA = re.compile(rb"[<:]f[ >/]")
_FORMULA = re.compile(
    rb' r="([A-Z]{1,3})(\d+)"([^>]*+)>\s*'  # A cell,
    rb"<(?:\w+:)?f\b[^>]*+(?:(?<=/)>|>[^<]*+<[^>]*+>)\s*"  # its formula,
    rb"(?:<(?:\w+:)?v>([^<]*))?"  # and its value.
)


def check_archive(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            limits.check_unpacking(path.stat().st_size, sum(each.file_size for each in archive.infolist()))


def check_sheet(path: Path, name: str) -> dict[str, tuple[int, int]]:
    """Refuse a sheet that reaches too far, and give the row and column of each formula that has no value.

    Calamine takes memory for every cell between a sheet's corners, however few are filled.
    """
    if not zipfile.is_zipfile(path):
        return {}
    with zipfile.ZipFile(path) as archive:
        if not {_WORKBOOK, _RELATIONS} <= set(archive.namelist()):
            return {}
        columns, height, formulas = set[bytes](), 0, list[tuple[bytes, ...]]()
        for block in _blocks(archive, name):
            columns.update(_COLUMN.findall(block))
            height = max(height, int(last[1])) if (last := _LAST_ROW.match(block)) else height
            formulas += _FORMULA.findall(block) if _ANY_FORMULA.search(block) else []
        never_opened = re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(_WORKBOOK))
    last_column = max(columns, key=_position, default=b"A")
    try:
        limits.check_unpacking(path.stat().st_size, height * (_position(last_column) + 1) * BYTES_PER_CELL)
    except InputError as error:
        raise InputError(
            f"The sheet {quoted(name)} reaches to cell {last_column.decode()}{height}, past the limit "
            "on memory. Clear any stray cells, or save the table as CSV."
        ) from error
    # Programs that write formulas leave the value out, or put 0 for all of them. Text may be truly empty.
    zeros = never_opened and all(value in (b"0", b"") for *_, value in formulas)
    return {
        (column + row).decode(): (int(row) - 1, _position(column))
        for column, row, attributes, value in formulas
        if zeros or not (value or b't="str"' in attributes)
    }


def _blocks(archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A sheet's XML, cut between rows."""
    try:
        sheets, relations = (ElementTree.fromstring(archive.read(each)) for each in (_WORKBOOK, _RELATIONS))
        sheet = next(each for each in sheets.iterfind(".//{*}sheet") if each.get("name") == name)
        number = next(value for key, value in sheet.items() if key.endswith("}id"))
        target = next(each.attrib["Target"] for each in relations if each.get("Id") == number)
        member = target[1:] if target.startswith("/") else f"xl/{target}"
        member = next(each for each in archive.namelist() if each.lower() == member.lower())
    except (ElementTree.ParseError, KeyError, StopIteration) as error:
        raise InputError(f"The workbook is damaged: its sheet {quoted(name)} cannot be found.") from error
    with archive.open(member) as file:
        rest = b""
        while block := file.read(_BLOCK_BYTES):
            rows, _, rest = (rest + block).rpartition(b"row>")
            yield rows
        yield rest


def _position(column: bytes) -> int:
    """A is 0, and AA is 26."""
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(column))) - 1
