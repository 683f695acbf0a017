"""The learning curve of one run. It is kept beside the checkpoints, so that a resumed run has all of it."""

import hashlib
import json
from dataclasses import asdict
from pathlib import Path

import numpy as np

from aebound._util.blocks import sample_rows
from aebound.models import Model
from aebound.report.findings import EpochResult
from aebound.training import Check
from aebound.training.checkpoints import read_progress, write_progress

# Scoring more rows at every check would be a large part of the training time.
_ROWS_PER_CHECK = 5000
_FILE = "history.safetensors"


def measure(model: Model, training: np.ndarray, validation: np.ndarray, epoch: float) -> EpochResult:
    errors = (float(model.row_errors(rows).mean()) for rows in (training, validation))
    return EpochResult(float(epoch), next(errors), next(errors), float(model.lipschitz()))


class History:
    """`record` is a training hook. `recipe` is whatever else the run depends on, beside its rows.

    The run keeps its checkpoints in `checkpoints`. They go if the curve that led to them is lost.
    """

    def __init__(
        self, training: np.ndarray, validation: np.ndarray, recipe: object, folder: Path | None
    ) -> None:
        self._training = training[sample_rows(len(training), _ROWS_PER_CHECK)]
        self._validation = validation
        self.checkpoints: Path | None = None
        self.points: list[EpochResult] = []
        self._planned_epochs = 0.0
        if folder is not None:
            digest = hashlib.sha256(repr(recipe).encode())
            for rows in (training, validation):
                digest.update(np.ascontiguousarray(rows).data)
            self.checkpoints = folder / digest.hexdigest()[:32]
            if (saved := read_progress(self.checkpoints / _FILE)) is None:
                for path in self.checkpoints.glob("*.safetensors"):
                    path.unlink()
            else:
                self._planned_epochs, points = json.loads(saved["json"].tobytes())
                self.points = [EpochResult(**point) for point in points]

    def record(self, check: Check) -> None:
        model = check.model.tightened(self._training)
        # A run that resumes, or starts again after diverging, goes over some epochs a second time.
        self.points = [point for point in self.points if point.epoch < check.epoch]
        self.points.append(measure(model, self._training, self._validation, check.epoch))
        self._planned_epochs = float(check.epoch * check.steps / check.step)
        if self.checkpoints is not None:
            text = json.dumps([self._planned_epochs, [asdict(point) for point in self.points]])
            write_progress(self.checkpoints / _FILE, {"json": np.frombuffer(text.encode(), np.uint8)})

    def epoch_at(self, share: float) -> float:
        """The epoch at which this share of the schedule was done."""
        return round(share * self._planned_epochs, 6)
