"""The commands that use a saved model."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import aebound
from aebound import jobs
from aebound.cli import console, destinations, parsing
from aebound.cli import options as o
from aebound.cli.options import option
from aebound.errors import InputError


@o.with_groups
def encode(
    model: o.ModelFolder,
    data: o.Data,
    *,
    out: o.OutFile,
    latent: Annotated[
        int | None,
        option(
            o.OUTPUT, "L", "Another saved size, or an ordered model's first L units.", parser=parsing.count
        ),
    ] = None,
    dtype: Annotated[
        Literal["float32", "float16", "int8"], option(o.OUTPUT, "TYPE", "float32, float16 or int8.")
    ] = "float32",
    errors: Annotated[
        bool, option(o.OUTPUT, o.FLAG, "Add each row's worst_column and row_error.", "--errors")
    ] = False,
    false_alarms: Annotated[
        float | None,
        option(
            o.OUTPUT,
            "RATE",
            "Add is_anomaly too, with this share of normal rows flagged.",
            parser=parsing.rate,
        ),
    ] = None,
    calibrate: Annotated[
        str | None, option(o.OUTPUT, "FILE", "Take the threshold from these new, normal rows.")
    ] = None,
    force: o.Force = False,
    json: o.Json = False,
    reading: o.Group,
) -> None:
    """Turn rows into codes, with a saved model.

    The rows keep their order, and the columns that the model does not use are copied beside the codes.
    """
    out = destinations.check_file(out, data, force)
    if errors and out.suffix.lower() == ".npy":
        raise InputError("--errors adds a named column, which .npy cannot hold. Write .csv or .parquet.")
    if calibrate is not None:
        destinations.check_file(out, calibrate, force)
    options = aebound.ReadOptions(**reading)
    written = jobs.encode_file(
        model,
        data,
        out,
        options,
        width=latent,
        dtype=dtype,
        errors=errors,
        false_alarms=false_alarms,
        calibrate=calibrate,
    )
    console.show(written, data, json)


@o.with_groups
def decode(
    model: o.ModelFolder,
    codes: Annotated[str, typer.Argument(metavar="CODES", help="A file of codes, as encode writes them.")],
    *,
    out: o.OutFile,
    force: o.Force = False,
    json: o.Json = False,
    reading: o.Group,
) -> None:
    """Turn codes back into rows, in the data's own units and columns."""
    out = destinations.check_file(out, codes, force)
    options = aebound.ReadOptions(**reading)
    console.show(jobs.decode_file(model, codes, out, options), codes, json)


def export(
    model: o.ModelFolder,
    *,
    out: Annotated[Path, option(o.OUTPUT, "FILE", "The .onnx file to write.")],
    latent: Annotated[
        int | None,
        option(
            o.OUTPUT, "L", "Another saved size, or an ordered model's first L units.", parser=parsing.count
        ),
    ] = None,
    input_type: Annotated[
        Literal["float32", "float64"] | None,
        option(o.OUTPUT, "TYPE", "float32 or float64. By default float32, unless that would blur the rows."),
    ] = None,
    force: o.Force = False,
    json: o.Json = False,
) -> None:
    """Write a saved model as one ONNX file, which runs without JAX.

    It takes rows in the data's own units, and gives codes, reconstruction and row_error.
    """
    report = jobs.export_model(model, out, width=latent, input_type=input_type, overwrite=force)
    console.show(report, None, json)
