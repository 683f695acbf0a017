"""Tell the kinds of text file apart. Unlike a binary format, each shows itself only over several lines."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from aebound.data import limits
from aebound.data.options import ReadOptions
from aebound.data.read.table import Parts, Table
from aebound.data.read.text import words
from aebound.data.read.text.delimited import read_text
from aebound.data.read.text.lines import read_characters
from aebound.errors import InputError

_CHARACTERS_TO_JUDGE = 2**19
_ARFF = re.compile(r"(?:\s|%.*+)*+@relation\b", re.IGNORECASE)
# A table may start with a bracket too, but a JSON list has commas, and nothing after it on its line.
_SCALAR = r'(?:"[^"]*+"|[-+.\deE]++|null|NaN|-?Infinity|true|false)\s*+'
_JSON = re.compile(
    rf'\s*+(?:\{{\s*+["}}]|\[\s*+(?:{_SCALAR},\s*+)*+(?:[\[{{]|{_SCALAR}\Z|\Z|(?:{_SCALAR})?\] *+$))', re.M
)


def read(path: Path, options: ReadOptions, known: Sequence[str] | None) -> Table:
    start = read_characters(path, options.encoding, _CHARACTERS_TO_JUDGE)
    if _ARFF.match(start) and options.skip_rows is None:
        from aebound.data.read.text import arff  # noqa: PLC0415

        return arff.read(path, options, known)
    if layout := words.find_layout(start, options):
        try:
            return words.read(path, layout, options)
        except InputError:
            # Without a count of its words, it may be a plain table with footnotes or a total.
            if layout.count is None:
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
    return options.separator is None and options.skip_rows is None and _JSON.match(start) is not None
