"""From a fitted model to a file: convert, check in onnxruntime, and only then write."""

from dataclasses import dataclass
from pathlib import Path

from aebound._util.files import atomic_file, writing_to
from aebound._util.spelling import option
from aebound.errors import InputError
from aebound.estimator.export.check import blurred_by_float32, checked_differences
from aebound.estimator.export.conversion import converted
from aebound.estimator.export.destination import check_onnx_path
from aebound.estimator.export.missing import MissingCells
from aebound.estimator.export.probes import complete_rows
from aebound.estimator.fitted import Saved


@dataclass(frozen=True)
class OnnxFile:
    """
    Attributes:
        blurred: Whether float32 is too coarse for the model's rows.
        missing: As `MissingCells.treatment`.
        probes, differences: How many complete rows it was checked on, and each output's largest difference.
    """

    input_type: str
    blurred: bool
    missing: str
    probes: int
    differences: dict[str, float]


def write_onnx(
    saved: Saved, path: str | Path, *, input_type: str | None = None, overwrite: bool = False
) -> OnnxFile:
    if input_type not in (None, "float32", "float64"):
        raise InputError(f"{option('input_type')} must be float32 or float64, not {input_type!r}.")
    check_onnx_path(path, overwrite)
    missing, rows = MissingCells.of(saved), complete_rows(saved)
    blurred = blurred_by_float32(saved, rows)
    input_type = input_type or ("float64" if blurred else "float32")
    content, run = converted(saved, missing, input_type)
    differences = checked_differences(saved, run, rows.astype(input_type), missing)
    path = check_onnx_path(path, overwrite)  # A file may have appeared meanwhile.
    with writing_to(path), atomic_file(path) as draft:
        draft.write_bytes(content)
    return OnnxFile(input_type, blurred, missing.treatment, len(rows), differences)
