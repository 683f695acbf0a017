"""The table of file formats. A file's format is told from its first bytes, as extensions often lie."""

import importlib
import re
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from aebound._util.wording import first_line
from aebound.data.options import ReadOptions
from aebound.data.read.binary import open_unpacked
from aebound.data.read.table import Parts, Table
from aebound.errors import InputError


class Format(NamedTuple):
    """
    Attributes:
        module: The file in this folder that has ``read(path, options) -> Table`` and, if the format can be
            streamed, ``open_parts(path, options) -> Parts | None``. It is imported when first needed.
        start: A regular expression for the first bytes, after any gzip is undone.
        suffixes: A file that is named so but starts otherwise is refused, and not read as text.
    """

    module: str
    start: bytes
    suffixes: tuple[str, ...] = ()


# The first that matches is used. Any other file is refused below, or read as a text table.
FORMATS = (
    Format("npy", rb"\x93NUMPY", (".npy",)),
    Format("npz", rb"PK\x03\x04|PK\x05\x06", (".npz",)),
    Format("safetensors", rb"....\0{4}\{", (".safetensors",)),
    Format("idx", rb"\x00\x00[\x08\x09\x0b-\x0e]."),
    Format("parquet", rb"PAR1[^0-9A-Za-z,;\t ]", (".parquet",)),  # Not a text column named PAR1.
    Format("feather", rb"ARROW1\0\0|\xff{4}...\0", (".feather", ".arrow")),
)

_UNSUPPORTED = {
    rb"\x80[\x02-\x05]": "a pickle, which is never loaded, as it can run code",
    rb"\x89HDF|MATLAB \d": "an HDF5 or MATLAB file",
    rb"\xd0\xcf\x11\xe0": "a spreadsheet",
    rb"FEA1[^0-9A-Za-z,;\t ]": "in the first version of Feather",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed, and not with gzip",
}
_DAMAGE = (ValueError, EOFError, struct.error, tokenize.TokenError, zipfile.BadZipFile, zlib.error)
_START_BYTES = 64


def read_path(path: Path, options: ReadOptions, known: Sequence[str] | None) -> Table:
    """A file, or a folder of images. `known` is the features' names, if an earlier file has settled them."""
    if path.is_dir():
        from aebound.data.read.images import read_images  # noqa: PLC0415

        return read_images(path)
    if path.exists() and not path.is_file():
        raise InputError("This is a device. Save the data to a file first.")
    with open_unpacked(path) as file:
        start = file.read(_START_BYTES)
    if reader := _reader(start):
        return reader.read(path, options)
    if start.startswith((b"\x89PNG", b"\xff\xd8\xff")):
        raise InputError("The file is a single image. Give the folder that holds it.")
    for magic, what in _UNSUPPORTED.items():
        if re.match(magic, start):
            raise InputError(f"The file is {what}. Save the data as CSV, Parquet or .npy.")
    if any(path.suffix.lower() in each.suffixes for each in FORMATS):
        raise InputError(f"The file does not begin as {path.suffix} files do. It is damaged or misnamed.")
    from aebound.data.read.text import kinds  # noqa: PLC0415

    return kinds.read(path, options, known)


def open_parts(path: Path, options: ReadOptions) -> Parts | None:
    """None unless this is a file that can be read in parts, which one in gzip cannot."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        reader = _reader(start := file.read(_START_BYTES))
    if reader is None and not any(re.match(magic, start) for magic in (rb"\x1f\x8b", *_UNSUPPORTED)):
        reader = importlib.import_module(f"{__package__}.text.kinds")
    opener = getattr(reader, "open_parts", None)
    return None if opener is None else opener(path, options)


def _reader(start: bytes) -> ModuleType | None:
    for each in FORMATS:
        if re.match(each.start, start, re.DOTALL):
            return importlib.import_module(f"{__package__}.{each.module}")
    return None


@contextmanager
def file_faults() -> Iterator[None]:
    """Turn what libraries raise on a bad file into `InputError`."""
    try:
        yield
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot be read: {error.strerror or first_line(error)}.") from error
    except _DAMAGE as error:
        raise InputError(f"The file is truncated or damaged: {first_line(error)}.") from error


@contextmanager
def naming(source: Any) -> Iterator[None]:
    """Start each message with the file's name, as a command may read two."""
    try:
        yield
    except InputError as error:
        if isinstance(source, str | Path):
            raise InputError(f"{getattr(source, 'origin', source)}: {error}") from error
        raise
