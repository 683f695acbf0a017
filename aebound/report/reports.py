"""The objects that users get: findings, with their sentence, tables, JSON, plots and models."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import msgspec

from aebound import estimator
from aebound._util.files import plain_number
from aebound._util.wording import counted, rounded_percent, size_ranges
from aebound.data.split.order import DRIFT
from aebound.errors import InputError
from aebound.report import plots, scored_text, sentences, text
from aebound.report.findings import FloorFindings, SizeFindings, TrainingFindings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from aebound.estimator import Autoencoder, Saved
    from aebound.estimator.trainer_model import TrainerModel


class Report:
    """What every command prints and writes."""

    notes: tuple[str, ...]

    @property
    def sentence(self) -> str:
        """The result in plain words."""
        raise NotImplementedError

    def tables(self, source: str | None) -> text.View:
        """What a terminal shows above the sentence. `source` is the data's name."""
        return iter(())

    def to_dict(self) -> dict[str, Any]:
        """Everything but models and samples, as JSON types. NaN and infinity become None."""
        shown = {part.name: getattr(self, part.name) for part in fields(cast(Any, self)) if part.compare}
        return msgspec.json.decode(msgspec.json.encode(shown, enc_hook=plain_number))


@dataclass(frozen=True, kw_only=True)
class SizeReport(SizeFindings, Report):
    """The smallest latent size that meets a target. `SizeFindings` describes the fields."""

    saved: Mapping[int, Saved] = field(default_factory=dict, repr=False, compare=False)
    from_trainer: Mapping[int, TrainerModel] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def model(self) -> Autoencoder | TrainerModel | None:
        """The model of size `best_latent_dim`."""
        return self.model_at(self.best_latent_dim) if self.best_latent_dim else None

    def model_at(self, size: int) -> Autoencoder | TrainerModel:
        """The fitted estimator of any measured size, or the model that a trainer gave for it."""
        if size in self.from_trainer:
            return self.from_trainer[size]
        if size not in self.saved and any(row.latent_dim == size and not row.removed for row in self.sizes):
            raise InputError(
                f"Size {size} was measured in an earlier run, and only its errors were kept. Train it again."
            )
        if size not in self.saved:
            sizes = [*self.saved, *self.from_trainer]
            measured = f"Choose from {size_ranges(sizes)}" if sizes else "No size was"
            raise InputError(f"Size {size!r} was not measured. {measured}.")
        return estimator.restored(self.saved[size])

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write every measured size's model into a folder, where `aebound.load` finds them."""
        if self.best_latent_dim is None:
            raise InputError(f"There is no model to save. {self.sentence}")
        if not self.saved:
            raise InputError("A trainer's models are not aebound's to save. Save each in the trainer itself.")
        estimator.write_models(path, list(self.saved.values()), self.best_latent_dim, overwrite=overwrite)

    @property
    def sentence(self) -> str:
        answer = scored_text.sentence(self, self.scoring) if self.scoring else sentences.size_sentence(self)
        return answer + sentences.noise_sentence(self) + f" {DRIFT}" * self.drifts

    def tables(self, source: str | None) -> text.View:
        return scored_text.view(source, self, self.scoring) if self.scoring else text.size_view(source, self)

    def plot(self) -> Figure:
        """Each size's share of the variance, or its score, beside PCA's, with the target and the answer."""
        return plots.plot_scores(self, self.scoring) if self.scoring else plots.plot_sizes(self)


class FloorReport(FloorFindings, Report):
    """Floors, with no training. `FloorFindings` describes the fields."""

    @property
    def sentence(self) -> str:
        return (sentences.floor_sentence(self) + sentences.noise_sentence(self)).strip()

    def tables(self, source: str | None) -> text.View:
        return text.floor_view(source, self)

    def plot(self) -> Figure:
        """The floors, the least K, or both, against the size."""
        return plots.plot_floors(self)


@dataclass(frozen=True, kw_only=True)
class TrainingReport(TrainingFindings, Report):
    """One trained autoencoder. `TrainingFindings` describes the fields."""

    saved: Saved = field(repr=False, compare=False)

    @cached_property
    def model(self) -> Autoencoder:
        """The fitted estimator."""
        return estimator.restored(self.saved)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the model into a folder, where `aebound.load` finds it."""
        estimator.write_models(path, [self.saved], self.latent_dim, overwrite=overwrite)

    @property
    def sentence(self) -> str:
        return sentences.training_sentence(self) + f" {DRIFT}" * self.drifts

    def tables(self, source: str | None) -> text.View:
        return text.training_view(source, self)

    def plots(self) -> dict[str, Figure]:
        """The learning curve, the latent space and, for images, reconstructions, by name."""
        return plots.plot_training(self)


@dataclass(frozen=True)
class Written(Report):
    """What went into a file.

    Attributes:
        columns: The number of features in a row of data.
        ignored: The source's other columns.
        error, kept: How well the encoded rows decode, summed over features and in scaled units.
    """

    out: str
    rows: int
    columns: int
    ignored: tuple[str, ...]
    scale: str
    latent_dim: int
    error: float | None
    kept: float | None
    notes: tuple[str, ...]

    @property
    def sentence(self) -> str:
        rows = counted(self.rows, "row")
        if self.kept is None:
            return f"Wrote {rows} of {counted(self.columns, 'column')} to {self.out}."
        return (
            f"Wrote {rows} of {counted(self.latent_dim, 'code unit')} to {self.out}. They keep "
            f"{rounded_percent(self.kept, 2)} of the variance, "
            f"with an error of {self.error:.4g}, summed over features."
        )
