"""Where `--out` points: checked before the work, and written so that a failure loses nothing."""

import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import aebound
from aebound import estimator
from aebound._util.files import (
    ABOUT_MODELS,
    all_or_nothing,
    atomic_file,
    check_folder,
    discard,
    signed_json,
    writing_to,
)
from aebound._util.wording import first_line
from aebound.errors import InputError
from aebound.report import plots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MODEL = "model.json"
# Each starts with its report. `size` and `train` share their names, as each replaces the other's model.
WITH_MODEL = (*ABOUT_MODELS, _MODEL)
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
        draw: Callable[[], Mapping[str, Figure]],
        save: Callable[..., None] | None = None,
        model_name: str = "the model",
    ) -> str:
        """Write a run's results in place of the earlier ones, and return a sentence that lists them.

        A model is on the disk, with its report, before anything is drawn.
        """
        self._check()  # Files may have appeared during a long run.
        model, report_name = [model_name] * (save is not None), self.names[0]
        pictures: dict[str, bytes]
        fault: str | None
        # With no model to lose, the pictures join the report, so that a full disk replaces neither.
        pictures, fault = _drawn(draw) if save is None else ({}, None)
        way_on = "Nothing there was replaced. Put that right, and give the same command again."
        with _saying(f"Could not save {_joined([*model, *pictures, report_name])} to {self.path}", way_on):
            self._replace({**pictures, report_name: signed_json(report).encode()}, save)
        if _MODEL in self.names:
            shutil.rmtree(self.checkpoints, ignore_errors=True)
        wrote = f"Wrote {_joined([*model, report_name])} to {self.path}"
        if save is not None:
            pictures, fault = _drawn(draw)
            with _saying(f"{wrote}, but not {_joined([*pictures])}"):
                self._add(pictures)
        if fault:
            raise InputError(f"{wrote}, but could not draw the plots: {fault}.")
        return f"Wrote {_joined([*model, *pictures, report_name])} to {self.path}"

    @all_or_nothing()
    def _replace(self, files: Mapping[str, bytes], save: Callable[..., None] | None) -> None:
        # The report goes first and comes last, so that a folder that has one holds the results of one run.
        discard(self.path / name for name in self.names if name != _MODEL)
        if save is not None:
            save(self.path, overwrite=True)
        elif _MODEL in self.names:
            estimator.remove_model(self.path)
        self._add(files)

    @all_or_nothing()
    def _add(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            with atomic_file(self.path / name) as draft:
                draft.write_bytes(content)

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


def _drawn(draw: Callable[[], Mapping[str, Figure]]) -> tuple[dict[str, bytes], str | None]:
    """The pictures' files, or why there are none. A user's Matplotlib settings can raise anything."""
    try:
        return {f"{name}.png": plots.png_bytes(figure) for name, figure in draw().items()}, None
    except Exception as error:
        return {}, first_line(error)


@contextmanager
def _saying(outcome: str, way_on: str = "") -> Iterator[None]:
    """Put the system's reason for a failed write into a message about the whole result."""
    try:
        yield
    except (OSError, InputError) as error:
        if not isinstance(cause := error.__cause__ or error, OSError):
            raise
        raise InputError(f"{outcome}: {cause.strerror or first_line(cause)}. {way_on}".strip()) from cause


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
