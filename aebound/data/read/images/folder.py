"""A folder of images of one size, read in the order of their paths."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageMode, ImageOps

from aebound._util.files import is_ours
from aebound._util.wording import counted, listing
from aebound.data import limits
from aebound.data.read.images.pixels import deep_channels, has_deep_channels, opened_image
from aebound.data.read.table import Table, array_table
from aebound.errors import InputError

_SUFFIXES = (
    ".png",
    ".jpg",
    ".jpeg",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".pgm",
    ".ppm",
    ".pbm",
    ".pnm",
)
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
        with opened_image(folder / path, str(path)) as image:
            depth = (
                2 if has_deep_channels(image) else np.dtype(ImageMode.getmode(image.mode).typestr).itemsize
            )
            limits.check_shape((len(paths), *image.size, len(image.getbands())), depth)
            if getattr(image, "n_frames", 1) > 1 and image.format != "MPO":  # A camera's JPEG with a preview.
                raise InputError(f"{path} holds several frames. Save each as a file, or all as one .npy.")
            images.append(_pixels(image, folder / path, str(path)))
        _check_alike(images[0], images[-1], paths[0], path)

    if any(image.ndim == 3 for image in images):
        limits.check_shape((len(images), *images[0].shape[:2], 3), images[0].itemsize)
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


def _pixels(image: Image.Image, path: Path, name: str) -> np.ndarray:
    """The picture as a viewer shows it: upright, and on white where it is transparent."""
    if has_deep_channels(image):
        return _grey_if_alike(_on_white(deep_channels(image, path, name), image.info.get("transparency")))
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        return _on_white(np.asarray(image, np.uint16)[..., None], image.info.get("transparency"))[..., 0]
    if image.mode in ("I", "F"):  # Converting would clip them to 8 bits.
        return np.asarray(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, _WHITE), image.convert("RGBA"))
    if image.mode in ("1", "L"):
        return np.asarray(image if image.mode == "L" else image.convert("L"))
    return _grey_if_alike(np.asarray(image if image.mode == "RGB" else image.convert("RGB")))


def _on_white(channels: np.ndarray, clear_colour: Any) -> np.ndarray:
    """16-bit channels without their alpha."""
    white = np.iinfo(np.uint16).max
    if channels.shape[2] in (2, 4):
        alpha = channels[..., -1:] / white
        return np.rint(alpha * channels[..., :-1] + (1 - alpha) * white).astype(np.uint16)
    if clear_colour is None:
        return channels
    return np.where((channels == clear_colour).all(axis=2, keepdims=True), white, channels)


def _grey_if_alike(channels: np.ndarray) -> np.ndarray:
    """Grey saved as colour would count each error three times."""
    first, *others = np.moveaxis(channels, 2, 0)
    return first.copy() if all(np.array_equal(first, other) for other in others) else channels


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
