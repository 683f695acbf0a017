"""A model that a user's own trainer made, of which only its reconstructions are known."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from aebound._util.spelling import option
from aebound.data import Scaling
from aebound.data.read.objects.tensors import to_numpy
from aebound.data.schema import Schema
from aebound.errors import InputError


@dataclass(frozen=True, eq=False)
class TrainerModel:
    """Called on rows in the data's own units, it gives their reconstructions in those units.

    Attributes:
        function: What the trainer returned. It takes and gives scaled rows.
    """

    latent_dim: int
    function: Callable[[np.ndarray], Any]
    scaling: Scaling = field(repr=False)
    schema: Schema = field(repr=False)

    def __call__(self, x: Any) -> np.ndarray:
        rows = self.scaling.invert(self.reconstructed(self.scaled(x)))
        return rows.reshape(len(rows), *self.schema.feature_shape)

    def transform(self, x: Any) -> np.ndarray:
        """The codes, if `function` has an `encode` that makes them from scaled rows."""
        if not hasattr(self.function, "encode"):
            raise InputError(
                f"The function from {option('trainer')} gives only reconstructions. For codes, return an "
                "object that also has encode(rows)."
            )
        rows = self.scaled(x)
        return to_numpy(self.function.encode(rows)).reshape(len(rows), -1)

    def scaled(self, x: Any) -> np.ndarray:
        """Rows as `function` takes them."""
        data = self.scaling.filled(self.schema.read(self.schema.with_names(x)))
        return self.scaling.apply(data.values).reshape(-1, *self.schema.feature_shape)

    def row_errors(self, x: Any) -> np.ndarray:
        """Each row's squared error, summed over features, in scaled units."""
        return self.scaled_errors(self.scaled(x))

    def scaled_errors(self, rows: np.ndarray) -> np.ndarray:
        return np.square(self.reconstructed(rows) - rows.reshape(len(rows), -1), dtype=np.float64).sum(axis=1)

    def reconstructed(self, rows: np.ndarray) -> np.ndarray:
        """What `function` makes of a copy of some scaled rows, checked and flat."""
        rows = rows.reshape(len(rows), *self.schema.feature_shape)
        given, fault = (
            self.function(rows.copy()),
            f"The function from {option('trainer')}, at size {self.latent_dim},",
        )
        if given is None or isinstance(given, tuple | dict):
            raise InputError(f"{fault} gave a {type(given).__name__}. Return the reconstructions alone.")
        try:
            output = np.asarray(to_numpy(given), np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{fault} gave a {type(given).__name__} that is not an array of numbers."
            ) from error
        if _long_axes(output.shape) not in (_long_axes(rows.shape), _long_axes((len(rows), rows[0].size))):
            raise InputError(
                f"{fault} gave the shape {output.shape} for rows of shape {rows.shape}. "
                "Return a reconstruction of each row, in its own shape."
            )
        output = output.reshape(len(rows), -1)
        if spoilt := np.count_nonzero(~np.isfinite(output).all(axis=1)):
            raise InputError(
                f"{fault} gave NaN or infinity for {spoilt:,} of {len(rows):,} rows. "
                "If training diverged, lower its learning rate."
            )
        return output


def _long_axes(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]
