"""Tell the kinds of text file apart. Unlike a binary format, each shows itself only over several lines."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from aebound._util.spelling import read_option
from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.table import Parts, Table
from aebound.data.read.text import words
from aebound.data.read.text.delimited import read_text
from aebound.data.read.text.lines import after_lines, read_characters
from aebound.errors import InputError

_CHARACTERS_TO_JUDGE = 2**19
_ARFF = re.compile(r"(?:\s|%.*+)*+@relation\b", re.IGNORECASE)
# A table may start with a bracket too, but a JSON list has commas, and nothing after it on its line.
_SCALAR = r'(?:"[^"]*+"|[-+.\deE]++|null|NaN|-?Infinity|true|false)\s*+'
_LIST = rf"\[\s*+(?:[\[{{]|\]?\s*\Z|(?:{_SCALAR},\s*+)++(?:[\[{{]|(?:{_SCALAR})?(?:\Z|\] *+$)))"
_JSON = re.compile(rf'\s*+(?:\{{\s*+["}}]|{_LIST})', re.MULTILINE)
_COMMENTS = re.compile(r"(?:\s*+(?:#|//|```|/\*).*+\n)++")
_LINE_ABOVE_RECORDS = re.compile(r'\s*+.*+\n(?=(?:\s*+\{\s*+"[^"]*+"\s*+:.*+\n){2})')


def read(path: Path, options: ReadOptions, known: Sequence[str] | None) -> Table:
    start = read_characters(path, options.encoding, _CHARACTERS_TO_JUDGE)
    if _ARFF.match(start) and options.skip_rows is None:
        from aebound.data.read.text import arff  # noqa: PLC0415

        return arff.read(path, options, known)
    if layout := words.find_layout(start, options):
        try:
            return words.read(path, layout, options, known)
        except InputError:
            # Without a count of its words, it may be a plain table with footnotes or a total.
            if layout.claimed is None:
                with suppress(InputError):
                    return read_text(path, options, known)
            raise
    if _is_json(start, options):
        from aebound.data.read.text import json  # noqa: PLC0415

        return json.read(path, start, options, known)
    return read_text(path, options, known)


def open_parts(path: Path, options: ReadOptions) -> Parts | None:
    """Word vectors and JSON Lines have a row on each line. Only a large file's lines are counted."""
    if path.stat().st_size <= limits.streaming_bytes():
        return None
    start = read_characters(path, options.encoding, _CHARACTERS_TO_JUDGE)
    if layout := words.find_layout(start, options):
        return words.open_parts(path, layout, options)
    from aebound.data.read.text import json  # noqa: PLC0415

    return json.open_parts(path, start, options) if _is_json(start, options) else None


def _is_json(start: str, options: ReadOptions) -> bool:
    """JSON under a comment or a damaged line is refused, as its commas would make it pass for a table."""
    if options.separator is not None:
        return False
    skipped = options.skip_rows or 0
    start = after_lines(start, skipped)
    if _JSON.match(start):
        return True
    above = _COMMENTS.match(start) or _LINE_ABOVE_RECORDS.match(start)
    if above and _JSON.match(start, above.end()):
        skipped += above[0].count("\n")
        raise InputError(
            f"JSON starts on line {skipped + 1}, but what stands above it is no JSON. Remove that, "
            f"or give {read_option('skip_rows', skipped)}."
        )
    return False
