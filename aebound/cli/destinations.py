"""Where `--out` points: checked before the work, and written file by file, each whole or not at all."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import aebound
from aebound import estimator
from aebound._util.files import atomic_file, check_folder, signed_json, writing_to
from aebound.errors import InputError
from aebound.report import plots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MODEL = "model.json"
# Each starts with its report. `size` and `train` share their names, as each replaces the other's model.
WITH_MODEL = ("report.json", _MODEL, "sizes.png", "learning-curve.png", "latent.png", "reconstructions.png")
FLOORS = ("floors.json", "floors.png")


@dataclass(frozen=True)
class Results:
    """A command's files in a folder. Files by other names, or not written by us, are never touched."""

    path: Path
    names: tuple[str, ...]
    force: bool

    @classmethod
    def checked(cls, path: Path | None, names: tuple[str, ...], force: bool) -> Results | None:
        if path is None:
            return None
        results = cls(path.expanduser(), names, force)
        results._check()
        return results

    @property
    def checkpoints(self) -> Path:
        return self.path / ".aebound-checkpoints"

    def write(
        self,
        report: Mapping[str, Any],
        figures: Mapping[str, Figure],
        save: Callable[..., None] | None = None,
        model_name: str = "the model",
    ) -> str:
        """Write a run's results, and return a sentence that lists them."""
        files = {f"{name}.png": plots.png_bytes(figure) for name, figure in figures.items()}
        # The report goes first and comes last, so that a folder that has one holds the results of one run.
        files[self.names[0]] = signed_json(report).encode()
        self._check()  # Files may have appeared during a long run.
        with writing_to(self.path):
            for name in self.names:
                if name != _MODEL:
                    (self.path / name).unlink(missing_ok=True)
            if save is not None:
                save(self.path, overwrite=True)
            elif _MODEL in self.names:
                estimator.remove_model(self.path)
            for name, content in files.items():
                with atomic_file(self.path / name) as draft:
                    draft.write_bytes(content)
        if _MODEL in self.names:
            shutil.rmtree(self.checkpoints, ignore_errors=True)
        written = [*[model_name] * (save is not None), *files]
        return f"Wrote {', '.join(written[:-1])} and {written[-1]} to {self.path}"

    def _check(self) -> None:
        check_folder(self.path, self.names)
        if not self.force and any((self.path / name).exists() for name in self.names):
            raise InputError(
                f"{self.path} holds earlier results. Give --force to replace them, or another --out."
            )


def check_file(path: Path, source: str, force: bool) -> Path:
    """The path of a table that may be written."""
    path, read = path.expanduser(), Path(source).expanduser()
    with writing_to(path):
        aebound.data.check_table_path(path)
        check_folder(path.parent, ())
        if path.exists() and read.exists() and path.samefile(read):
            raise InputError(f"{path} is the file being read. Give another --out.")
        if path.exists() and not force:
            raise InputError(f"{path} exists. Give --force to replace it, or another --out.")
    return path
