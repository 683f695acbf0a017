"""A folder of images of one size, read in the order of their paths."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from aebound._util.files import is_ours
from aebound._util.wording import counted, first_line, listing
from aebound.data import limits
from aebound.data.read.table import Table, array_table
from aebound.errors import InputError

_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".pbm")
_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_WHITE = (255, 255, 255, 255)


def read_images(folder: Path) -> Table:
    """Subfolders are searched too, and their names kept beside the rows, as they usually are classes."""
    found = sorted(
        (path.relative_to(folder) for path in folder.rglob("*") if path.is_file()),
        key=lambda path: path.parts,
    )
    visible = [path for path in found if not any(part.startswith(".") for part in path.parts)]
    # Earlier results may stand among the data. Their report spares opening every file to find out.
    results = {path.parent for path in visible if path.suffix == ".json" and is_ours(folder / path)}
    visible = [
        path for path in visible if not results or path.parent not in results or not is_ours(folder / path)
    ]
    paths = [path for path in visible if path.suffix.lower() in _SUFFIXES]
    others = [path.as_posix() for path in visible if path.suffix.lower() not in _SUFFIXES]
    if not paths:
        advice = f" Name one of its files: {listing(others)}." if others else ""
        raise InputError(f"The folder holds no images.{advice}")

    images: list[np.ndarray] = []
    for path in paths:
        with _opened(folder, path) as image:
            limits.check_shape((len(paths), *image.size, len(image.getbands())), 1)
            if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":  # A camera's JPEG with a preview.
                raise InputError(f"{path} holds several frames. Save each as a file, or all as one .npy.")
            images.append(_pixels(image))
        _check_alike(images[0], images[-1], paths[0], path)

    if any(image.ndim == 3 for image in images):
        limits.check_shape((len(images), *images[0].shape[:2], 3), 1)
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    table = array_table(np.stack(images))
    table.beside["file"] = [path.as_posix() for path in paths]
    if len({path.parent for path in paths}) > 1:
        table.beside["folder"] = [path.parent.as_posix() for path in paths]
    if others:
        table.notes.append(
            f"Skipped {counted(len(others), 'file')} that hold no images: {listing(others, 3)}."
        )
    return table


@contextmanager
def _opened(folder: Path, path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(folder / path, formats=_FORMATS)  # Our own limit is far lower.
        with image:
            yield image
    except (OSError, SyntaxError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as an image: {first_line(error)}. Remove it.") from error


def _pixels(image: Image.Image) -> np.ndarray:
    """The picture as a viewer shows it: upright, and on white where it is transparent."""
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith(("I", "F")):  # Converting would clip 16 bits to 8.
        pixels = np.asarray(image)
        return pixels.astype(pixels.dtype.newbyteorder("="))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, _WHITE), image.convert("RGBA"))
    if image.mode in ("1", "L"):
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    pixels = np.asarray(image if image.mode == "RGB" else image.convert("RGB"))
    # Grey saved as colour would count each error three times.
    red, green, blue = np.moveaxis(pixels, 2, 0)
    return red.copy() if np.array_equal(red, green) and np.array_equal(red, blue) else pixels


def _check_alike(first: np.ndarray, other: np.ndarray, first_path: Path, other_path: Path) -> None:
    if first.shape[:2] != other.shape[:2]:
        raise InputError(
            f"{other_path} is {other.shape[1]}×{other.shape[0]} pixels, but {first_path} is "
            f"{first.shape[1]}×{first.shape[0]}. Resize the images to one size."
        )
    if first.dtype != other.dtype:
        raise InputError(
            f"{other_path} has {other.dtype} pixels, but {first_path} has {first.dtype}. Use one bit depth."
        )
