"""The elements of an older MATLAB file, sized and checked before SciPy, which trusts them, is given any."""

import io
import struct
import zlib
from pathlib import Path

from aebound.data import limits
from aebound.errors import InputError

_HEADER_BYTES = 128
_NUMBER_TYPES, _ARRAY, _COMPRESSED = (1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18), 14, 15
_COMPLEX = 0x800
# Text and numbers have flags, a shape, a name and values. A sparse matrix has two lists of indices too.
_ELEMENTS_BY_CLASS = dict.fromkeys(range(4, 16), 4) | {5: 6}


def unpacked_file(path: Path) -> io.BytesIO:
    """The file without its compression."""
    size = path.stat().st_size
    limits.check_bytes(2 * size)
    content = memoryview(path.read_bytes())
    header, body = content[:_HEADER_BYTES], content[_HEADER_BYTES:]
    if 0 in header[:4]:  # Version 4 has neither compression nor elements.
        return io.BytesIO(content)
    tag = struct.Struct("<II" if header[-2:] == b"IM" else ">II")
    unpacked, total = io.BytesIO(), 0
    unpacked.write(header)
    while body:
        kind, length = tag.unpack_from(body)
        variable, body = body[: tag.size + length], body[tag.size + length :]
        if len(variable) < tag.size + length:
            raise InputError("The file ends within a variable. It is truncated: copy or save it again.")
        if kind == _COMPRESSED:
            packed = variable[tag.size :]
            _, length = tag.unpack(zlib.decompressobj().decompress(packed[: 2**12], tag.size))
            limits.check_expansion(size, total := total + length)
            limits.check_bytes(2 * total)
            stream = zlib.decompressobj()
            variable = memoryview(stream.decompress(packed, tag.size + length + 1))
            if len(variable) != tag.size + length or not stream.eof:
                raise ValueError("a variable has the wrong length")
        _check_elements(variable, tag)
        unpacked.write(variable)
    unpacked.seek(0)
    return unpacked


def _check_elements(content: memoryview, tag: struct.Struct, *, only_numbers: bool = False) -> int:
    """Each element has a type and a length, and an array holds further elements. Returns their number."""
    count = 0
    while content:
        kind, length = tag.unpack_from(content)
        kind, length = (kind & 0xFFFF, 0) if kind >> 16 else (kind, length)  # Short data lies within the tag.
        inner, content = content[tag.size :][:length], content[tag.size + length + -length % 8 :]
        if len(inner) < length or kind not in (_NUMBER_TYPES if only_numbers else (_ARRAY, *_NUMBER_TYPES)):
            raise ValueError("a variable has an unknown type or length")
        if kind == _ARRAY and inner:
            flags, _ = tag.unpack_from(inner, tag.size)
            expected = _ELEMENTS_BY_CLASS.get(flags & 0xFF)
            found = _check_elements(inner, tag, only_numbers=expected is not None)
            if expected is not None and found < expected + bool(flags & _COMPLEX):
                raise ValueError("a variable lacks its values")
        count += 1
    return count
