"""Where a user's network gets its weights: from its own initialisers, or from a larger size."""

import math
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from aebound._util.blocks import sample_rows, total_variance
from aebound._util.spelling import option
from aebound.data.gaps import Filler
from aebound.errors import InputError
from aebound.models.custom.modules import Modules
from aebound.models.custom.network import BOX, CustomArchitecture, open_box
from aebound.models.model import Model

SAMPLED_ROWS = 256
# In units of the sample's furthest code: out of the way until the box is tightened.
_FREE_BOX = 256
_NEGLIGIBLE_SHARE = 0.01

_init = jax.jit(Modules.init, static_argnums=0)


def initial_custom(shape: CustomArchitecture, rows: np.ndarray, seed: int, filler: Filler | None) -> Model:
    sample = rows[sample_rows(len(rows), SAMPLED_ROWS)]
    sample = sample if filler is None else filler.drawn(sample)
    # A fixed number of rows, so that folds share the compiled code.
    variables = _init(shape.modules, np.uint32(seed), np.resize(sample, (SAMPLED_ROWS, sample.shape[1])))
    model = opened(Model(shape, jax.device_get(variables), filler))
    _require_separate_rows(model, shape.modules, sample)
    return boxed(model, sample)


def opened(model: Model) -> Model:
    """With the encoder's own codes, as training needs them."""
    return replace(model, variables={**model.variables, BOX: open_box(model.latent_dim)})


def boxed(model: Model, rows: np.ndarray, *, centred: bool = True) -> Model:
    """In a roomy box around these rows' codes. Unless `centred`, its centre is the code of zeros."""
    model = opened(model)
    codes = model.centred_codes(model.drawn(rows))
    centre = codes.mean(axis=0) * np.float32(centred)
    half_width = np.full_like(centre, _FREE_BOX * np.abs(codes - centre).max() or 1)
    return model.replacing(BOX, centre=centre, half_width=half_width)


def differ_only_in_units(larger: CustomArchitecture, smaller: CustomArchitecture) -> bool:
    """Whether every axis that differs between the two is as long as the code."""
    first, second = larger.modules.shapes, smaller.modules.shapes
    sizes = (larger.latent_dim, smaller.latent_dim)

    def alike(one: Any, other: Any) -> bool:
        axes = zip(one.shape, other.shape, strict=False)
        return one.ndim == other.ndim and all(pair == sizes or pair[0] == pair[1] for pair in axes)

    same_names = len({jax.tree.structure(first), jax.tree.structure(second)}) == 1
    return same_names and jax.tree.all(jax.tree.map(alike, first, second))


def inherited(model: Model, smaller: CustomArchitecture, rows: np.ndarray) -> Model:
    """A start for the `smaller` modules: these weights, less the units that the rows would miss least."""
    sample = model.drawn(rows[sample_rows(len(rows), SAMPLED_ROWS)])
    kept = np.sort(np.argsort(-_errors_without(model, sample), kind="stable")[: smaller.latent_dim])

    def cut(wanted: Any, values: np.ndarray) -> np.ndarray:
        for axis in np.flatnonzero(np.not_equal(values.shape, wanted.shape)):
            values = np.take(values, kept, axis)
        return values

    shapes = smaller.modules.shapes
    variables = jax.tree.map(cut, shapes, {name: model.variables[name] for name in shapes})
    return opened(Model(smaller, variables, model.filler))


def range_notes(modules: Modules, rows: np.ndarray) -> list[str]:
    """A note if the decoder's last activation keeps it from the scaled rows."""
    low, high = modules.output_range
    sample = np.nan_to_num(rows[sample_rows(len(rows), 16 * SAMPLED_ROWS)])
    beyond = np.square(sample - sample.clip(low, high), dtype=np.float64).sum(axis=1).mean()
    if beyond <= _NEGLIGIBLE_SHARE * total_variance(sample):
        return []
    limits = f"from {low:g} to {high:g}" if high < math.inf else f"of at least {low:g}"
    return [
        f"The decoder gives only values {limits}, and the scaled rows go beyond, which alone costs an error "
        f"of {beyond:.3g}. Remove its last activation, or use {option('scale', 'minmax')}."
    ]


def _errors_without(model: Model, rows: np.ndarray) -> np.ndarray:
    """The error with each unit in turn held at its mean."""
    codes = model.encode(rows)
    mean, units = codes.mean(axis=0), np.arange(model.latent_dim)
    decoded = (model.decode(np.where(units == unit, mean, codes)) for unit in units)
    return np.array([np.square(each - rows, dtype=np.float64).sum() for each in decoded])


def _require_separate_rows(model: Model, modules: Modules, rows: np.ndarray) -> None:
    """Rows that inform each other would pass information round the bottleneck."""
    codes = model.centred_codes(rows)
    sides = {"encoder": (model.centred_codes, rows), "decoder": (model.decode_centred, codes)}
    for side, (apply, inputs) in sides.items():
        together, alone = apply(inputs)[0], apply(inputs[:1])[0]
        if np.abs(together - alone).max() > 1e-3 * np.abs(together).max():
            raise InputError(
                f"In evaluation mode, the {side}'s output for a row depends on the other rows of its batch."
                + (modules.channel_advice * ("conv" in modules.program) or " Keep the first axis for rows.")
            )
