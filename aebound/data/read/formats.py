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
from typing import Any, Literal, NamedTuple

from aebound._util.extras import from_extra
from aebound._util.wording import first_line
from aebound.data.options import ReadOptions
from aebound.data.read.binary import is_gzipped, open_unpacked
from aebound.data.read.table import Parts, Table
from aebound.errors import InputError


class Format(NamedTuple):
    """
    Attributes:
        module: The module in here that has ``read(path, options) -> Table`` and, if the format can be
            streamed, ``open_parts(path, options) -> Parts | None``. It is imported when first needed.
        start: A regular expression for the first bytes, after any gzip is undone.
        suffixes: A file that is named so but starts otherwise is refused, and not read as text.
        member: For a zip archive, a regular expression for the name of a file that it must hold.
        takes_known: Whether `read` has a third argument, the `known` of `read_path`.
        gzip: Whether a file in gzip is read ``"whole"``, also in ``"parts"``, or from an unpacked ``"copy"``.
        extra: The package's extra that installs what the module imports.
    """

    module: str
    start: bytes
    suffixes: tuple[str, ...] = ()
    member: str | None = None
    takes_known: bool = False
    gzip: Literal["whole", "parts", "copy"] = "copy"
    extra: str | None = None


# Version 4 has no signature, only a variable's type, its shape, a flag and the length of its name.
_MATLAB_4 = (
    rb"([\x00-\x34]\0{3}.{8}[\0\x01]\0{3}[\x02-\x40]\0{3}|\0\0[\x03\x04].{9}\0{3}[\0\x01]\0{3}.)[A-Za-z]"
)
_WORKBOOK = r"xl/workbook\.(xml|bin)|content\.xml"
_HDF5 = Format(
    "arrays.hdf5", rb"\x89HDF|MATLAB 7\.\d MAT", (".h5", ".hdf5", ".h5ad"), takes_known=True, extra="hdf5"
)


# The first that matches is used. Any other file is refused below, or read as a text table.
FORMATS = (
    Format("arrays.npy", rb"\x93NUMPY", (".npy",), gzip="whole"),
    Format("workbooks.workbook", rb"PK\x03\x04", member=_WORKBOOK, takes_known=True),
    Format("workbooks.workbook", rb"\xd0\xcf\x11\xe0", takes_known=True),
    Format("arrays.npz", rb"PK\x03\x04|PK\x05\x06", (".npz", ".xlsx", ".xlsb", ".ods")),
    _HDF5,
    Format("arrays.matlab", rb"MATLAB 5\.0 MAT|" + _MATLAB_4),
    Format("arrays.matrix_market", rb"(?i)(\xef\xbb\xbf)?[ \t]*%%?MatrixMarket", gzip="parts"),
    Format("arrays.safetensors", rb"....\0{4}\{", (".safetensors",)),
    Format("arrays.idx", rb"\x00\x00[\x08\x09\x0b-\x0e].", gzip="whole"),
    Format("tables.parquet", rb"PAR1[^0-9A-Za-z,;\t ]", (".parquet",)),  # Not a text column named PAR1.
    Format("tables.feather", rb"ARROW1\0\0|\xff{4}...\0", (".feather", ".arrow")),
)

_UNSUPPORTED = {
    rb"\x80[\x02-\x05]": "a pickle, which is never loaded, as it can run code",
    rb"FEA1[^0-9A-Za-z,;\t ]": "in the first version of Feather",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": "compressed, and not with gzip",
}
_DAMAGE = (
    *(ValueError, EOFError, OverflowError, RecursionError, NotImplementedError),
    *(struct.error, tokenize.TokenError, zipfile.BadZipFile, zlib.error),
)
_START_BYTES = 64


def read_path(path: Path, options: ReadOptions, known: Sequence[str] | None) -> Table:
    """A file, or a folder of images. `known` is the features' names, if an earlier file has settled them."""
    if path.is_dir():
        from aebound.data.read.images.folder import read_images  # noqa: PLC0415

        return read_images(path)
    if path.exists() and not path.is_file():
        raise InputError("This is a device. Save the data to a file first.")
    start, found = _recognised(path)
    if found is not None:
        return _reader(found).read(path, options, *[known] * found.takes_known)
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
    """None unless this is a file that can be read in parts."""
    if not path.is_file():
        return None
    start, found = _recognised(path)
    if is_gzipped(path) and (found is None or found.gzip != "parts"):
        return None
    if found is None and any(re.match(magic, start) for magic in _UNSUPPORTED):
        return None
    reader = importlib.import_module(f"{__package__}.text.kinds") if found is None else _reader(found)
    opener = getattr(reader, "open_parts", None)
    return None if opener is None else opener(path, options)


def needs_unpacking(path: Path) -> bool:
    """Whether this is gzip round a format whose library must move about in the file."""
    found = _recognised(path)[1] if is_gzipped(path) else None
    return found is not None and found.gzip == "copy"


def _recognised(path: Path) -> tuple[bytes, Format | None]:
    """The first bytes, and the format that they show."""
    with open_unpacked(path) as file:
        start = file.read(_START_BYTES)
    for each in FORMATS:
        if re.match(each.start, start, re.DOTALL) and (each.member is None or _holds(path, each.member)):
            return start, each
    return start, _HDF5 if _has_user_block(path) else None


def _has_user_block(path: Path) -> bool:
    """HDF5 may start after 512 bytes of anything, or after a larger power of two."""
    with path.open("rb", buffering=0) as file:
        for power in range(9, path.stat().st_size.bit_length()):
            file.seek(2**power)
            if file.read(8) == b"\x89HDF\r\n\x1a\n":
                return True
    return False


def _holds(path: Path, member: str) -> bool:
    if is_gzipped(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return any(re.fullmatch(member, name) for name in archive.namelist())


def _reader(found: Format) -> ModuleType:
    name = f"{__package__}.{found.module}"
    return importlib.import_module(name) if found.extra is None else from_extra(name, found.extra)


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
