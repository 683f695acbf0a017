"""All that the file computes, as one JAX function of raw rows."""

from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from aebound.data.scale.scaling import LARGEST_SCALED
from aebound.estimator.export.missing import MissingCells, best_guesses
from aebound.estimator.fitted import Saved
from aebound.estimator.scores import squared_moves
from aebound.models import Model

INPUT = "rows"
OUTPUTS = ("codes", "reconstruction", "row_error")


class WholeModel:
    """`transform`, `inverse_transform` of that, and `row_errors`. It must be traced with 64-bit mode on.

    A graph cannot raise, so a row that `transform` refuses is NaN in every output.
    """

    def __init__(self, saved: Saved, missing: MissingCells) -> None:
        self.model, self.scaling, self.missing = _without_gain(saved.model), saved.scaling, missing

    def __call__(self, rows: Any) -> tuple[Any, Any, Any]:
        gaps = self.missing.among(rows)
        if self.missing.treatment != "refuse":
            rows = self.scaling.fill(rows, gaps)
        scaled, refused = self._scaled(rows, gaps)
        codes = jnp.where(refused, np.float32(np.nan), self.model.as_codes(self._network("encode", scaled)))
        # From here the reconstruction reads only the codes, so that the decoder can be cut out of the file.
        # Clipping may lose a NaN.
        unknown = _any(codes != codes)
        decoded = self._network("decode", self.model.as_centred(codes))
        reconstruction = self.scaling.inverse_formula(decoded.astype(np.float64)).astype(rows.dtype)
        errors = self._errors(rows, scaled, decoded)
        # `row_errors` puts a random draw in each masked cell. An error without it would be lower.
        unscored = unknown | _any(gaps) if self.missing.treatment == "mask" else unknown
        return codes, jnp.where(unknown, np.nan, reconstruction), jnp.where(unscored[:, 0], np.nan, errors)

    def _scaled(self, rows: Any, gaps: Any) -> tuple[Any, Any]:
        """The encoder's input, and which rows `transform` refuses."""
        treatment = self.missing.treatment
        # In float32, a large offset would swallow the digits that vary.
        scaled = self.scaling.formula()(rows.astype(np.float64)).astype(np.float32)
        faults = jnp.abs(scaled) > LARGEST_SCALED
        if self.scaling.counts is not None:
            faults |= rows < 0
        refused = _any(faults | gaps if treatment == "refuse" else faults)
        if treatment == "mask" and self.model.filler is not None:
            scaled = best_guesses(self.model.filler, scaled.astype(np.float64), gaps).astype(np.float32)
            refused |= ~_any(~gaps)
        return scaled, refused

    def _errors(self, rows: Any, scaled: Any, decoded: Any) -> Any:
        """As in `JudgedRows`, the network reads a set point as it was in training, and the move is added."""
        moved = 0
        if (set_points := self.scaling.span == 0).any():
            moved = squared_moves(self.scaling, rows, scaled).sum(axis=1).astype(np.float32)
            scaled = jnp.where(set_points, 0, scaled)
            decoded = self._network("decode", self._network("encode", scaled))
        return jnp.sum(jnp.square(decoded - scaled), axis=1) + moved

    def _network(self, method: str, values: Any) -> Any:
        # As it was trained: a module that makes arrays of its own would otherwise make them in float64.
        with jax.enable_x64(False):
            return self.model.network.apply(self.model.variables, values, method=method)


def _any(cells: Any) -> Any:
    return jnp.any(cells, axis=1, keepdims=True)


def _without_gain(model: Model) -> Model:
    """Narrowing takes the factor that enforces K into the weights, so the file need not work it out."""
    if not model.architecture.constrained:
        return model
    free = replace(model.architecture, constrained=False)
    return replace(model.narrowed(model.latent_dim), architecture=free)
