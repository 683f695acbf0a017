"""One image's pixels at their full depth. Pillow keeps only 8 bits of each channel of a colour image."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
from PIL import Image, ImageFile, ImageOps

from aebound._util.wording import first_line
from aebound.errors import InputError

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_BITS_PER_SAMPLE, _PLANAR_CONFIGURATION = 258, 284
_OTHER_BYTE = {"16B": "16L", "16L": "16B", "16N": "16B" if np.little_endian else "16L"}


@contextmanager
def opened_image(source: Path | bytes, name: str) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            # Our own limit is far lower.
            image = Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=_FORMATS)
        with image:
            yield image
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{name} cannot be read as an image: {first_line(error)}. Remove it.") from error


def has_deep_channels(image: Image.Image) -> bool:
    """Whether an image that is not yet loaded has several channels of more than 8 bits."""
    if len(image.getbands()) == 1:
        return False
    if image.format == "TIFF":
        return bool(np.max(image.getexif().get(_BITS_PER_SAMPLE, 1)) > 8)
    if image.format == "PPM":
        arguments = _tiles(image)[0].args
        return not isinstance(arguments, str) and arguments[-1] > 255
    return image.format == "PNG" and _tiles(image)[0].args.endswith(";16B")


def deep_channels(image: Image.Image, source: Path | bytes, name: str) -> np.ndarray:
    """The 16-bit channels of such an image, upright: grey or red, green and blue, and then any alpha."""
    if image.format == "PPM":
        return _deep_pnm(image, source if isinstance(source, bytes) else source.read_bytes(), name)
    arguments = _tiles(image)[0].args
    channels, _, depth = (arguments if isinstance(arguments, str) else arguments[0]).partition(";")
    if channels == "LA":
        return _unpacked_as(image, "RGBA").view(">u2").astype(np.uint16)
    in_planes = image.format == "TIFF" and image.getexif().get(_PLANAR_CONFIGURATION) == 2
    if in_planes or channels not in ("RGB", "RGBA", "RGBX") or depth not in _OTHER_BYTE:
        raise InputError(f"{name} stores 16-bit colour in a way that cannot be read whole. Save it as PNG.")
    # Told that the bytes are in the other order, Pillow keeps the low ones.
    with opened_image(source, name) as again:
        low = _unpacked_as(again, f"{channels};{_OTHER_BYTE[depth]}")
    return _unpacked_as(image, f"{channels};{depth}").astype(np.uint16) << 8 | low


def _tiles(image: Image.Image) -> list[Any]:
    """How Pillow means to decode the file."""
    return cast(ImageFile.ImageFile, image).tile


def _unpacked_as(image: Image.Image, layout: str) -> np.ndarray:
    _tiles(image)[:] = [
        tile._replace(args=layout if isinstance(tile.args, str) else (layout, *tile.args[1:]))
        for tile in _tiles(image)
    ]
    ImageOps.exif_transpose(image, in_place=True)
    return np.ascontiguousarray(image)


def _deep_pnm(image: Image.Image, content: bytes, name: str) -> np.ndarray:
    """A colour file holds the same numbers as a grey one of three times the width."""
    tile, grey = _tiles(image)[0], {b"P3": "P2", b"P6": "P5"}[content[:2]]
    header = f"{grey} {3 * image.width} {image.height} {tile.args[-1]}\n".encode()
    with opened_image(header + content[tile.offset :], name) as wide:
        return np.asarray(wide).astype(np.uint16).reshape(image.height, image.width, 3)
