"""Missing cells in an exported file: which they are, and what takes their place."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from aebound._util.spelling import read_option
from aebound._util.wording import positional_label
from aebound.data import ReadOptions
from aebound.data.gaps import Filler
from aebound.data.schema import Schema
from aebound.errors import InputError
from aebound.estimator.fitted import Saved


@dataclass(frozen=True, eq=False)
class MissingCells:
    """
    Attributes:
        treatment: "mean" or "mask", as the model was trained, or "refuse" if `transform` takes no gaps.
        markers: Each number that means "missing", with the mask of the features in which it does.
    """

    treatment: str
    markers: tuple[tuple[float, np.ndarray], ...]

    @classmethod
    def of(cls, saved: Saved) -> MissingCells:
        reading, markers = saved.schema.reading, []
        for word in reading.missing_words:
            if (number := _number(word)) is not None:
                markers.append((number, _marked_features(saved.schema, word, number)))
        if reading.missing == "mask" and saved.model.filler is not None:
            return cls("mask", tuple(markers))
        return cls("mean" if reading.missing == "mean" else "refuse", tuple(markers))

    def among(self, rows: Any) -> Any:
        gaps = ~(jnp.abs(rows) < np.inf)
        for number, features in self.markers:
            with np.errstate(over="ignore"):  # Rounded as the rows were.
                gaps |= (rows == np.asarray(number, rows.dtype)) & features
        return gaps


def best_guesses(filler: Filler, scaled: Any, gaps: Any) -> Any:
    """`Filler.expected`, for traced rows. ONNX cannot solve a linear system, so this eliminates by hand."""
    width, factors = filler.loadings.shape
    varies = filler.deviation > 0
    standard = jnp.where(gaps, 0, scaled - filler.mean) / np.where(varies, filler.deviation, 1)
    precision = jnp.where(gaps, 0, varies / filler.noise)
    loadings = jnp.asarray(filler.loadings)
    products = jnp.reshape(loadings[:, :, None] * loadings[:, None, :], (width, factors**2))
    gram = jnp.reshape(precision @ products, (-1, factors, factors)) + np.eye(factors)
    system = jnp.concatenate([gram, ((precision * standard) @ loadings)[:, :, None]], axis=2)
    # Gauss-Jordan. The matrix is positive definite, so it needs no pivoting.
    for at, unit in enumerate(np.eye(factors)):
        row = system[:, at : at + 1, 1:] / system[:, at : at + 1, :1]
        system = system[:, :, 1:] - (system[:, :, :1] - unit[:, None]) * row
    guesses = filler.mean + filler.deviation * (system[:, :, 0] @ filler.loadings.T)
    return jnp.where(gaps, jnp.minimum(jnp.maximum(guesses, filler.low), filler.high), scaled)


def as_table(schema: Schema, rows: np.ndarray) -> Any:
    """Rows of features among the training data's other columns, any of which a marker may name."""
    if schema.columns is None:
        return rows
    labels = [*schema.columns, *schema.ignored]
    frame = pd.DataFrame(np.pad(rows, ((0, 0), (0, len(schema.ignored)))), columns=labels)
    by_position = list(map(positional_label, range(len(labels))))
    return frame[by_position] if set(by_position) == set(labels) else frame


def _number(word: str) -> float | None:
    with suppress(ValueError):
        if np.isfinite(number := float(word.rpartition("=")[2])):
            return number
    return None


def _marked_features(schema: Schema, word: str, number: float) -> np.ndarray:
    """The reader is asked, as it knows all the ways to name columns."""

    def marked(table: Any) -> np.ndarray:
        filled = schema.read(table, ReadOptions(missing="mean", missing_value=word)).filled
        return np.zeros(len(schema.means), bool) if filled is None else filled[0]

    table = as_table(schema, np.full((1, len(schema.means)), number))
    features = marked(table)
    # A model does not record where the columns that it left out stood.
    if schema.named and schema.ignored:
        moved = marked(table[[*schema.ignored, *table.columns.difference(schema.ignored, sort=False)]])
        if not np.array_equal(features, moved):
            raise InputError(
                f"The model was trained with {read_option('missing_value', word)}, and does not record which "
                "feature stood at that position. Train it with the column's name in place of its position."
            )
    return features
