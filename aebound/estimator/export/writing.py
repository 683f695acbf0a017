"""From a fitted model to a file: convert, check in onnxruntime, and only then write."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from aebound._util.extras import from_extra
from aebound._util.files import atomic_file, writing_to
from aebound._util.spelling import option
from aebound._util.wording import first_line
from aebound.errors import InputError
from aebound.estimator.export.check import blurred_by_float32, checked_differences
from aebound.estimator.export.destination import check_onnx_path
from aebound.estimator.export.function import INPUT, OUTPUTS, WholeModel
from aebound.estimator.export.missing import MissingCells
from aebound.estimator.export.probes import complete_rows
from aebound.estimator.fitted import Saved

if TYPE_CHECKING:
    from aebound.estimator.autoencoder import Autoencoder

_OPSET = 21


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
    model: Autoencoder, path: str | Path, *, input_type: str | None = None, overwrite: bool = False
) -> OnnxFile:
    if input_type not in (None, "float32", "float64"):
        raise InputError(f"{option('input_type')} must be float32 or float64, not {input_type!r}.")
    check_onnx_path(path, overwrite)
    saved = model._saved
    missing, rows = MissingCells.of(saved), complete_rows(saved)
    blurred = blurred_by_float32(model, rows)
    input_type = input_type or ("float64" if blurred else "float32")
    content, run = _converted(saved, missing, input_type)
    differences = checked_differences(model, run, rows.astype(input_type), missing)
    path = check_onnx_path(path, overwrite)  # A file may have appeared meanwhile.
    with writing_to(path), atomic_file(path) as draft:
        draft.write_bytes(content)
    return OnnxFile(input_type, blurred, missing.treatment, len(rows), differences)


def _converted(saved: Saved, missing: MissingCells, input_type: str) -> tuple[bytes, Callable[..., Any]]:
    """The file's bytes, and a function that runs those very bytes."""
    converter, onnx, runtime = (from_extra(name, "onnx") for name in ("jax2onnx", "onnx", "onnxruntime"))
    function = WholeModel(saved, missing)
    try:
        with jax.enable_x64():
            graph = converter.to_onnx(
                function,
                [jax.ShapeDtypeStruct(("batch", len(saved.schema.means)), np.dtype(input_type))],
                model_name="aebound",
                opset=_OPSET,
                input_names=[INPUT],
                output_names=OUTPUTS,
            )
        graph.producer_name, graph.producer_version = "aebound", version("aebound")
        onnx.helper.set_model_props(graph, _metadata(saved, missing))
        content = graph.SerializeToString()
        onnx.checker.check_model(content)
        session = runtime.InferenceSession(content, providers=["CPUExecutionProvider"])
    except MemoryError:
        raise
    except Exception as error:  # Each of the three libraries has errors of its own.
        raise InputError(
            f"The network cannot be written as ONNX: {first_line(error)}. Build it from layers that jax2onnx "
            "covers, or use it through aebound."
        ) from error
    return content, lambda rows: session.run(OUTPUTS, {INPUT: rows})


def _metadata(saved: Saved, missing: MissingCells) -> dict[str, str]:
    """Every value is JSON."""
    facts = {
        "columns": saved.schema.columns,
        "feature_shape": saved.schema.feature_shape,
        "scale": saved.scaling.kind,
        "missing": missing.treatment,
        "missing_value": saved.schema.reading.missing_words,
    }
    return {name: json.dumps(fact) for name, fact in facts.items()}
