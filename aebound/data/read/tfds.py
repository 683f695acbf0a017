"""Data sets that tensorflow-datasets has already prepared on this machine. Nothing is downloaded."""

import importlib.util
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from aebound._util.extras import from_extra
from aebound._util.wording import first_line, listing
from aebound.data import limits
from aebound.data.read.npz import choose_key
from aebound.data.read.table import Table, array_table
from aebound.errors import InputError

_NAME = re.compile(
    r"(?P<name>\w+(?:/[\w-][\w.-]*)?)(?::(?P<version>\d+\.\d+\.\d+))?(?::(?P<split>[A-Za-z].*))?"
)


def read_tfds(spec: str, key: str | None) -> Table:
    """Read ``NAME[/CONFIG][:VERSION][:SPLIT]``. The default split is ``train``."""
    parts = _NAME.fullmatch(spec)
    if parts is None:
        raise InputError("Write tfds:NAME, tfds:NAME/CONFIG or tfds:NAME:SPLIT.")
    folder = _prepared_folder(parts["name"], parts["version"])
    tfds = from_extra("tensorflow_datasets", "tfds")

    # Unlike a builder found by name, one made from a folder has no way to fetch anything.
    builder = tfds.builder_from_directory(folder)
    splits = list(builder.info.splits)
    split = parts["split"] or (splits[0] if len(splits) == 1 else "train")
    if re.split(r"[\[+]", split)[0] not in splits:
        raise InputError(f"There is no split {split!r}. Add one of {listing(splits)}, as in tfds:NAME:SPLIT.")
    tensors = {
        name: info
        for name, info in builder.info.features.get_tensor_info().items()
        if hasattr(info, "shape") and np.dtype(info.np_dtype).kind in "biuf"
    }
    shapes = {name: (0, *(size or 2 for size in info.shape)) for name, info in tensors.items()}
    key = choose_key(shapes, key or ("image" if "image" in shapes else None))
    labels = [name for name, info in tensors.items() if name != key and info.shape == ()]

    rows: list[np.ndarray] = []
    beside: dict[str, list[Any]] = {name: [] for name in labels}
    try:
        count = builder.info.splits[split].num_examples
    except (AssertionError, KeyError, ValueError) as error:
        raise InputError(f"Cannot select the split {split!r}: {first_line(error)}.") from error
    for example in _examples(builder, split):
        rows.append(np.asarray(example[key]))
        if len(rows) == 1:
            limits.check_shape((count, *rows[0].shape), rows[0].itemsize)
        elif rows[-1].shape != rows[0].shape:
            raise InputError(
                f"The feature {key!r} has shapes {rows[0].shape} and {rows[-1].shape}. Bring the examples to "
                "one shape, and save them as .npy."
            )
        for name in labels:
            beside[name].append(example[name])
    table = array_table(rows)
    table.beside.update(beside)
    return table


def _prepared_folder(name: str, version: str | None) -> Path:
    """TFDS keeps each data set in NAME/[CONFIG/]VERSION under its data folder."""
    root = Path(os.environ.get("TFDS_DATA_DIR", "~/tensorflow_datasets")).expanduser()
    pattern = f"{version or '*.*.*'}/dataset_info.json"
    infos = [*(root / name).glob(pattern)] or [*(root / name).glob(f"*/{pattern}")]
    folders = [info.parent for info in infos if re.fullmatch(r"\d+\.\d+\.\d+", info.parent.name)]
    if not folders:
        raise InputError(
            f"It is not prepared in {root}, and aebound never downloads. Run tfds build {name} "
            "--file_format=array_record first, or set TFDS_DATA_DIR."
        )
    if len(configs := sorted({folder.parent.name for folder in folders})) > 1:
        raise InputError(f"It has configurations {listing(configs)}. Name one: tfds:{name}/{configs[0]}.")
    return max(folders, key=lambda folder: [int(part) for part in folder.name.split(".")])


def _examples(builder: Any, split: str) -> Iterable[dict[str, Any]]:
    if getattr(builder.info.file_format, "value", "tfrecord") == "tfrecord":
        if importlib.util.find_spec("tensorflow") is None:
            raise InputError(
                "It is stored as TFRecord, which only TensorFlow reads. Install that, or prepare the data "
                "set again with --file_format=array_record."
            )
        yield from builder.as_dataset(split=split).as_numpy_iterator()
        return
    try:
        source = builder.as_data_source(split=split)
        for start in range(0, len(source), 1024):
            yield from source.__getitems__(range(start, min(start + 1024, len(source))))
    except ImportError as error:
        raise InputError(f"Decoding it needs a package that is missing: {first_line(error)}.") from error
    except (OSError, RuntimeError) as error:
        raise InputError(f"Its files are damaged: {first_line(error)}. Prepare it again.") from error
