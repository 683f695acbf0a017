"""A saved model written as an ONNX file."""

from dataclasses import dataclass
from pathlib import Path

from aebound import estimator
from aebound._util.spelling import option
from aebound._util.wording import counted
from aebound.report.reports import Report


@dataclass(frozen=True)
class Exported(Report):
    """What an ONNX file takes, and how closely it follows its model.

    Attributes:
        rows: How many made-up rows it was checked on.
        columns: The number of features in a row.
        ignored: The training data's other columns, which the file does not take.
        missing: What becomes of a missing cell: "mean", "mask", or "refuse", which gives the row NaN.
        differences: Each output's largest difference from the model's own.
    """

    out: str
    rows: int
    columns: int
    ignored: tuple[str, ...]
    scale: str
    latent_dim: int
    input_type: str
    missing: str
    differences: dict[str, float]
    notes: tuple[str, ...]

    @property
    def sentence(self) -> str:
        return (
            f"Wrote {self.out}, which turns {self.input_type} rows of {counted(self.columns, 'column')} into "
            f"{counted(self.latent_dim, 'code unit')}. In onnxruntime, its codes differ from the model's by "
            f"at most {self.differences['codes']:.1e}."
        )


def export_model(
    folder: Path,
    out: Path,
    *,
    width: int | None = None,
    input_type: str | None = None,
    overwrite: bool = False,
) -> Exported:
    """`width` picks a size, as in `load`."""
    out = estimator.check_onnx_path(out, overwrite)
    saved = estimator.read_model(folder.expanduser(), width)
    file = estimator.write_onnx(saved, out, input_type=input_type, overwrite=overwrite)
    notes = []
    if file.blurred:
        remedy = (
            "so the file takes float64."
            if file.input_type == "float64"
            else f"and rounding rows to it changes their results. {option('input_type', 'float64')} does not."
        )
        notes.append(f"A column varies too little beside its size for float32, {remedy}")
    if file.missing == "mask":
        notes.append("A row with gaps gets its codes and its reconstruction, but its row_error is NaN.")
    if (counts := saved.scaling.counts) is not None:
        notes.append(f"The reconstruction holds expected counts at a common depth of {counts.depth:,.6g}.")
    return Exported(
        out=str(out),
        rows=file.probes,
        columns=len(saved.schema.means),
        ignored=saved.schema.ignored,
        scale=saved.scaling.kind,
        latent_dim=saved.model.latent_dim,
        input_type=file.input_type,
        missing=file.missing,
        differences=file.differences,
        notes=tuple(notes),
    )
