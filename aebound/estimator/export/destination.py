"""Where the file goes. This is checked before the work, and again before anything is replaced."""

from pathlib import Path

from aebound._util.files import check_folder, writing_to
from aebound._util.spelling import option
from aebound.errors import InputError


def check_onnx_path(given: str | Path, overwrite: bool) -> Path:
    path = Path(given).expanduser()
    with writing_to(path):
        if path.suffix.lower() != ".onnx" or path.is_dir():
            raise InputError(f"{path}: Give the name of a file that ends in .onnx.")
        check_folder(path.parent, ())
        if path.exists() and not overwrite:
            raise InputError(
                f"{path} exists. Give {option('overwrite', True)} to replace it, or another name."
            )
    return path
