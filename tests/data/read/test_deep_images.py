import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from aebound.data import read_data
from aebound.errors import InputError

RGB = np.random.default_rng(0).integers(0, 2**16, (3, 4, 3), dtype=np.uint16)
OPAQUE = np.full((3, 4, 1), 2**16 - 1, np.uint16)


def png(pixels):
    """Pillow writes no colour of 16 bits."""
    height, width, channels = pixels.shape
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", width, height, 16, {1: 0, 2: 4, 3: 2, 4: 6}[channels]),
        b"IDAT": zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in pixels)),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))
        for name, body in chunks.items()
    )


def tiff(compressed):
    body = (zlib.compress if compressed else bytes)(RGB.astype("<u2").tobytes())
    tags = {256: 4, 257: 3, 258: 16, 259: 8 if compressed else 1, 262: 2, 273: 8, 277: 3, 279: len(body)}
    listed = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    return b"II*\0" + struct.pack("<I", 8 + len(body)) + body + struct.pack("<H", 8) + listed + bytes(4)


IMAGES = {
    "colour.png": (png(RGB), RGB),
    "colour and alpha.png": (png(np.dstack([RGB, OPAQUE])), RGB),
    "grey and alpha.png": (png(np.dstack([RGB[..., 0], OPAQUE])), RGB[..., 0]),
    "grey as colour.png": (png(RGB[..., [0, 0, 0]]), RGB[..., 0]),
    "clear.png": (png(np.dstack([RGB, 0 * OPAQUE])), OPAQUE[..., 0]),
    "plain.tif": (tiff(False), RGB),
    "deflated.tif": (tiff(True), RGB),
    "binary.pnm": (b"P6 4 3 65535\n" + RGB.astype(">u2").tobytes(), RGB),
    "text.pnm": (f"P3\n# note\n4 3\n65535\n{' '.join(map(str, RGB.flat))}\n".encode(), RGB),
    "grey.pgm": (b"P5 4 3 65535\n" + RGB[..., 0].astype(">u2").tobytes(), RGB[..., 0]),
}


@pytest.mark.parametrize("name", IMAGES)
def test_sixteen_bits_are_kept(saved, name):
    content, pixels = IMAGES[name]
    dataset = read_data(saved(content, name).parent)
    assert (dataset.feature_shape, dataset.values.dtype) == (pixels.shape, np.uint16)
    assert_array_equal(dataset.values[0], pixels.ravel())


@pytest.mark.parametrize("name", ["colour.png", "binary.pnm"])
def test_a_cut_image_is_named(saved, name):
    with pytest.raises(InputError, match=f"{name} cannot be read"):
        read_data(saved(IMAGES[name][0][:-40], name).parent)
