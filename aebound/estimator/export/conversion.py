"""The traced model as the bytes of an ONNX file, and those bytes running in onnxruntime."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from aebound._util.extras import from_extra
from aebound._util.wording import first_line
from aebound.errors import InputError
from aebound.estimator.export.function import INPUT, OUTPUTS, WholeModel
from aebound.estimator.export.missing import MissingCells
from aebound.estimator.fitted import Saved

_OPSET = 21
# jax2onnx replaces functions while it traces, and does not put these back. Its `cumsum` refuses valid calls.
_LEFT_REPLACED = ((jnp, "cumsum"), (nn.MultiHeadAttention, "__call__"))


@contextmanager
def _libraries_restored() -> Iterator[None]:
    originals = [(owner, name, getattr(owner, name)) for owner, name in _LEFT_REPLACED]
    try:
        yield
    finally:
        for owner, name, original in originals:
            setattr(owner, name, original)


@contextmanager
def _faults_named() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # Each of the three libraries has errors of its own.
        raise InputError(
            f"The network cannot be written as ONNX: {first_line(error)}. Build it from layers that jax2onnx "
            "covers, or use it through aebound."
        ) from error


@_libraries_restored()
def converted(saved: Saved, missing: MissingCells, input_type: str) -> tuple[bytes, Callable[..., Any]]:
    """The file's bytes, and a function that runs those very bytes."""
    converter, onnx, runtime = (from_extra(name, "onnx") for name in ("jax2onnx", "onnx", "onnxruntime"))
    function = WholeModel(saved, missing)
    with _faults_named():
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

    @_faults_named()
    def run(rows: np.ndarray) -> list[np.ndarray]:
        return session.run(OUTPUTS, {INPUT: rows})

    return content, run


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
